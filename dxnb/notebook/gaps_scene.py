"""Gaps as their view receives them. labextension/src/gaps/scene.ts is the other end."""

from typing import Any

import numpy as np

from dxnb.core.errors import summarize_error
from dxnb.coverage.gaps.result import Gaps
from dxnb.plots.gaps import Drawer

_MOST_LINES = 3  # Of one gap's inputs, where they are text.


class GapsScene:
    """What the views of one result are sent."""

    def __init__(self, gaps: Gaps) -> None:
        self._gaps, self._drawer = gaps, Drawer(gaps)

    def whole(self, name: str = "gaps") -> dict[str, Any]:
        """`name` is the variable that holds the result."""
        gaps, points = self._gaps, self._gaps._map
        return {
            "title": gaps._title(),
            "nextStep": gaps._next_step(name),
            "remarks": gaps._small_print(),
            "regions": [self._region(rank) for rank in range(len(gaps.regions))],
            "points": np.column_stack([points.xy, points.is_test, points.gap]).astype("<f8").tobytes(),
        }

    def pointed(self, point: int) -> dict[str, Any]:
        """It always answers, since the browser asks for no other point until it has."""
        try:
            card = self._card(point)
        except Exception as error:
            why = f"Could not show this input: {summarize_error(error)}."
            card = {"label": "", "description": why, "png": None, "text": "", "sound": None}
        return {"point": point, **card}

    def _region(self, rank: int) -> dict[str, Any]:
        points = self._gaps._examples(rank)
        cards = list(map(self._card, points))
        shown = cards if all(card["png"] for card in cards) else cards[:_MOST_LINES]
        return {"summary": self._gaps.regions[rank].summary, "inputs": shown, "points": points}

    def _card(self, point: int) -> dict[str, Any]:
        words = {"label": f"#{self._gaps._map.index[point]}", "description": self._gaps._caption(point)}
        return words | self._drawer.thumbnail(point)
