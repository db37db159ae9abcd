"""What each cell added to the monitors that it fed, and whether its inputs drifted."""

import weakref
from collections.abc import Callable
from typing import Any

from dxnb.core.text import percent, plural
from dxnb.coverage import summary
from dxnb.coverage.history import Point
from dxnb.coverage.watch import Watch
from dxnb.notebook.findings import verdict_on


class Badges:
    """The gains in coverage of each cell, by the cell's id."""

    def __init__(self) -> None:
        self._by_cell: dict[str, list[tuple[weakref.ref[Watch], int, dict[str, Any]]]] = {}
        # For each monitor that the running cell may feed: its latest point before, and how often it had been reset.
        self._before: dict[Watch, tuple[Point | None, int]] = {}

    def begin(self, cell_id: str | None, watches: list[Watch]) -> None:
        self._by_cell.pop(cell_id or "", None)
        self._before.clear()
        for watch in watches:
            self.expect(watch)

    def expect(self, watch: Watch) -> None:
        self._before[watch] = watch.points[-1] if watch.points else None, watch.n_resets

    def end(self, cell_id: str | None) -> None:
        watched, self._before = self._before, {}
        for watch, (start, n_resets) in watched.items():
            start = start if n_resets == watch.n_resets else None
            if cell_id and watch.points and watch.points[-1].n_inputs > (start.n_inputs if start else 0):
                badge = _gain(watch.model_name, start, watch.points[-1]) | _drift(start, watch.points)
                self._by_cell.setdefault(cell_id, []).append((weakref.ref(watch), watch.n_resets, badge))

    def forget(self, watch: Watch) -> None:
        """For a monitor that another replaces: its gains are no part of the new total."""
        self._before.pop(watch, None)
        self._keep(lambda other, _: other is not watch)

    def shown(self) -> dict[str, list[dict[str, Any]]]:
        """Without what a reset has since undone."""
        self._keep(lambda watch, n_resets: watch is None or watch.n_resets == n_resets)
        return {cell_id: [badge for *_, badge in badges] for cell_id, badges in list(self._by_cell.items()) if badges}

    def _keep(self, stands: Callable[[Watch | None, int], bool]) -> None:
        for badges in list(self._by_cell.values()):
            badges[:] = [(ref, n_resets, badge) for ref, n_resets, badge in badges if stands(ref(), n_resets)]


def _gain(model_name: str, start: Point | None, end: Point) -> dict[str, Any]:
    gains = []
    for criterion, label in summary.labels(list(end._counts)).items():
        added = end._counts[criterion] - (start._counts.get(criterion, 0) if start else 0)
        text = summary.shown(criterion, added, end._n_neurons)
        unit = f"{label} pattern{'s' if added != 1 else ''}" if criterion._counts_patterns else label
        gains.append({"name": criterion.name.upper(), "text": f"+{text} {unit}"})
    n_inputs = end.n_inputs - (start.n_inputs if start else 0)
    return {"model": model_name, "inputs": plural(n_inputs, "input"), "gains": gains}


def _drift(start: Point | None, points: list[Point]) -> dict[str, Any]:
    """From the calls, since a monitor that the cell detached has no point for the cell."""
    verdict = verdict_on([point for point in points if point.n_inputs > (start.n_inputs if start else 0)])
    if verdict is None or not verdict.drifted:
        return {}
    # A slight change in every input drifts too, with no more flags than usual.
    share = f", {percent(verdict.n_unfamiliar, verdict.n_inputs)} unfamiliar" * (verdict.share >= 2 * verdict.rate)
    return {"drift": {"text": f"Drifted{share}", "detail": verdict.sentence()}}
