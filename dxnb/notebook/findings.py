"""What a coverage view knows of its inputs beside the training inputs: their gaps, and whether they drifted."""

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from dxnb.core.domain import Domain
from dxnb.core.text import percent, plural, printable
from dxnb.coverage.gaps.result import Gaps
from dxnb.coverage.history import Point
from dxnb.coverage.surprise.result import Surprise
from dxnb.coverage.surprise.verdict import Verdict
from dxnb.coverage.watch import Watch

if TYPE_CHECKING:
    from dxnb.plots.drawing import ResultFigure

GAPS_KEPT_AS = "dxnb_gaps"
_MOST_CALLS = 60
_FEWEST_INPUTS = 20  # In one bar. The share of a single input is all or nothing.


class Call(NamedTuple):
    """One call of a monitored model, or a run of small ones."""

    label: str
    verdict: Verdict

    def __str__(self) -> str:
        verdict = self.verdict
        share = f"{percent(verdict.n_unfamiliar, verdict.n_inputs)} of {plural(verdict.n_inputs, 'input')} unfamiliar"
        return f"{self.label}: {share}{', drifted' * verdict.drifted}"


class Findings(NamedTuple):
    """Any part may be missing."""

    gaps: Gaps | None = None
    surprise: Surprise | None = None
    calls: tuple[Call, ...] = ()
    notes: tuple[str, ...] = ()  # Why a part is missing.

    @classmethod
    def of(cls, watch: Watch) -> "Findings":
        if watch._request.profile is None:
            return cls()
        reason = watch.why_no_surprise()
        return cls(None, watch.surprise(), calls_of(watch.points), (reason,) if reason else ())

    def text(self, coverage_text: str) -> str:
        """The findings come first. Inputs that did not drift get one line."""
        parts = [] if self.gaps is None else [repr(self.gaps)]
        if self.surprise is not None:
            parts.append(repr(self.surprise) if self.surprise.drifted else printable(self.surprise._title()))
        return "\n\n".join([*parts, coverage_text, *map(printable, self.notes)])

    def figures(self, domain: Domain | None) -> list["ResultFigure"]:
        """To stand above the coverage's."""
        from dxnb.plots.drawing import figure_of
        from dxnb.plots.drift import calls_figure
        from dxnb.plots.surprise import surprise_figure

        figures = [] if self.gaps is None else [figure_of(self.gaps)]
        if (surprise := self.surprise) is not None:
            figures += [surprise_figure(surprise, domain)] if surprise.drifted else []
            if len(self.calls) > 1 or not surprise.drifted:
                verdicts = [call.verdict for call in self.calls] if len(self.calls) > 1 else []
                title = "The calls so far" if surprise.drifted else surprise._title()
                figures.append(calls_figure(title, verdicts))
        return figures


def calls_of(points: Sequence[Point]) -> tuple[Call, ...]:
    """The latest of those that were scored, oldest first."""
    runs: list[list[Call]] = []
    n_inputs = _FEWEST_INPUTS  # Of the last run.
    for call in _scored_calls(points):
        if max(n_inputs, call.verdict.n_inputs) >= _FEWEST_INPUTS:
            runs.append([])
            n_inputs = 0
        runs[-1].append(call)
        n_inputs += call.verdict.n_inputs
    return tuple(run[0] if len(run) == 1 else _joined(run) for run in runs[-_MOST_CALLS:])


def verdict_on(points: Sequence[Point]) -> Verdict | None:
    """On the inputs of all the calls that were scored."""
    return _joined(calls).verdict if (calls := _scored_calls(points)) else None


def _scored_calls(points: Sequence[Point]) -> list[Call]:
    return [Call(point.label, point.surprise) for point in points if point.kind == "call" and point.surprise]


def _joined(calls: list[Call]) -> Call:
    """A verdict rests on counts, and those add up."""
    verdicts = [call.verdict for call in calls]
    whole = dataclasses.replace(
        verdicts[0],
        n_inputs=sum(it.n_inputs for it in verdicts),
        n_unfamiliar=sum(it.n_unfamiliar for it in verdicts),
        by_layer={key: sum(it.by_layer[key] for it in verdicts) for key in verdicts[0].by_layer},
        _n_above=tuple(map(sum, zip(*(it._n_above for it in verdicts), strict=True))),
    )
    return Call(plural(len(calls), "call"), whole)
