"""A monitor's history: the figures after each call, epoch and cell."""

import dataclasses
from collections.abc import Mapping
from typing import Literal

from dxnb.core.text import percent, plural
from dxnb.coverage import criteria, summary
from dxnb.coverage.criteria import Criterion, Key
from dxnb.coverage.surprise.verdict import Verdict

LONGEST = 10_000


@dataclasses.dataclass(frozen=True, repr=False)
class Point:
    """The coverage so far, at one moment. `point["nc"]` reads as on a Coverage."""

    kind: Literal["call", "epoch", "cell"]
    label: str  # "predict", "epoch 3" or "cell 7", say.
    n_inputs: int
    training: bool  # Did inputs run in training mode since the previous point of this kind?
    weights_changed: bool  # Since the profile was made or, without one, since the first input.
    _counts: Mapping[Criterion, int]
    _n_neurons: int
    _n_training: int
    # Of the inputs since the previous point of this kind. None in training, and without a profile of these weights.
    surprise: Verdict | None = None

    def __getitem__(self, criterion: Key) -> float:
        found = criteria.find(criterion, list(self._counts))
        return summary.figure(found, self._counts[found], self._n_neurons)

    def __repr__(self) -> str:
        parts = [plural(self.n_inputs, "input")]
        parts += [f"{c.name.upper()} {summary.shown(c, n, self._n_neurons)}" for c, n in self._counts.items()]
        if self.surprise:
            parts += [f"{percent(self.surprise.n_unfamiliar, self.surprise.n_inputs)} unfamiliar"]
            parts += ["drifted"] if self.surprise.drifted else []
        parts += (["training mode"] if self.training else []) + (["weights changed"] if self.weights_changed else [])
        return f"<{self.label}: {', '.join(parts)}>"


def shortened(points: list[Point]) -> list[Point]:
    """Keep memory flat under a loop of calls: the older half loses every other point of a call."""
    older, newer = points[: LONGEST // 2], points[LONGEST // 2 :]
    kept = [point for index, point in enumerate(older) if point.kind != "call" or index % 2 == 0]
    return kept + newer
