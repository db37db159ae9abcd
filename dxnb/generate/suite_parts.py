"""Take some of a suite's findings, and join suites."""

import dataclasses
from typing import TYPE_CHECKING, Any

import numpy as np

from dxnb.core import checks
from dxnb.core.domain import Domain
from dxnb.core.errors import Error
from dxnb.core.types import Array
from dxnb.data.space import ON_THE_GRID
from dxnb.generate.suite_data import Findings, SuiteData

if TYPE_CHECKING:
    from dxnb.generate.suite import Suite

# The settings that a replay goes by, and what a message calls them.
_JUDGED_BY = {"task": "task", "oracle": "oracle", "output": "output", "preprocessed": "preprocess"}


def places(rows: Any, count: int) -> Array:
    """The findings that `suite[rows]` names."""
    try:
        chosen = np.atleast_1d(np.arange(count)[rows])
    except (IndexError, TypeError, ValueError):
        chosen = None
    if chosen is None or chosen.ndim != 1:
        raise Error(
            f"[{checks.brief(rows)}] does not choose among {count:,} findings. Pass a slice, places below that, or a "
            "flag for each."
        )
    return chosen


def taken(suite: "Suite", at: Array) -> "Suite":
    """The outcomes and the coverage stay those of the whole, since only the models could count them again."""
    data = suite._data
    return suite._with(
        dataclasses.replace(data, findings=Findings(*(part[at] for part in data.findings)), origins=data.searches),
        causes=None if suite.causes is None else [suite.causes[place] for place in at],
        confidence=None if suite.confidence is None else suite.confidence[at],
    )


def joined(left: "Suite", right: "Suite") -> "Suite":
    """A search that both come from is counted once."""
    ours, theirs = left._data, right._data
    origins = tuple(dict.fromkeys(ours.searches + theirs.searches))
    is_new = [search not in ours.searches for search in theirs.searches]
    new_seeds = np.repeat(is_new, [search.n_seeds for search in theirs.searches])
    if ours.encoding and theirs.encoding and (encoding := ours.encoding.joined(theirs.encoding)):
        ours, theirs = ours.recoded(encoding), theirs.recoded(encoding)
    _check_alike(_identity(left, ours), _identity(right, theirs))
    settings, coverage, fitness = ours.settings, left.coverage, left.fitness
    if any(is_new):
        others = [*settings.get("joined", ()), _own(theirs.settings), *theirs.settings.get("joined", ())]
        settings = {**_own(settings), "joined": others}
        coverage = {name: own | right.coverage[name] for name, own in left.coverage.items()}
        fitness = _rows_of_both(left.fitness, None if right.fitness is None else right.fitness[new_seeds])
    data = dataclasses.replace(
        ours,
        findings=Findings(*map(np.concatenate, zip(ours.findings, theirs.findings, strict=True))),
        outcomes=np.concatenate([ours.outcomes, theirs.outcomes[new_seeds]]),
        domain=ours.domain if ours.domain == theirs.domain else _around_both(ours, theirs),
        settings=settings,
        class_names=ours.class_names or theirs.class_names,
        origins=origins,
    )
    has_causes = left.causes is not None or right.causes is not None
    return left._with(
        data,
        causes=[cause for it in (left, right) for cause in it.causes or [None] * len(it)] if has_causes else None,
        confidence=_rows_of_both(left.confidence, right.confidence),
        coverage=coverage,
        fitness=fitness,
        notes=list(dict.fromkeys(left.notes + right.notes)),
    )


def _own(settings: dict[str, Any]) -> dict[str, Any]:
    """Without the searches that were joined to it, and the fingerprints that would make it a checkpoint."""
    return {name: value for name, value in settings.items() if name not in ("joined", "seeds", "labels")}


def _rows_of_both(ours: Array | None, theirs: Array | None) -> Array | None:
    if ours is None or theirs is None or ours.shape[1:] != theirs.shape[1:]:
        return None
    return np.concatenate([ours, theirs])


def _around_both(left: SuiteData, right: SuiteData) -> Domain:
    """Domains that were inferred from other seeds differ. A grid is kept where the two share it."""
    ours, theirs = left.space, right.space
    low, high = np.minimum(ours.low, theirs.low), np.maximum(ours.high, theirs.high)
    gap = np.maximum(ours.gap, theirs.gap)
    unit = np.where(gap > 0, gap, 1)
    has_grid = gap > 0
    for space in (ours, theirs):
        offset = (space.low - low) / unit
        has_grid = has_grid & (np.isclose(space.gap, gap) | (space.span == 0))
        has_grid = has_grid & (np.abs(offset - offset.round()) < ON_THE_GRID)
    levels = np.where(has_grid, np.round((high - low) / unit) + 1, 0).astype(np.int64)
    return dataclasses.replace(left.domain, low=low, high=high, levels=levels if levels.any() else None)


def _check_alike(ours: dict[str, Any], theirs: dict[str, Any]) -> None:
    for name, value in ours.items():
        if value != theirs[name]:
            raise Error(
                f"These suites cannot be joined: they differ in {name} ({checks.brief(value)} and "
                f"{checks.brief(theirs[name])}). Search the same models, with the same kind of inputs."
            )


def _holds_numbers(data: SuiteData) -> bool:
    return data.encoding is None or data.encoding.is_plain


def _identity(suite: "Suite", data: SuiteData) -> dict[str, Any]:
    is_reach = data.settings["method"] == "reach"
    return {
        "models": data.model_names,
        "weights": [coverage._data.provenance.weights for coverage in suite.coverage.values()],
        "criterion": [coverage.criteria for coverage in suite.coverage.values()],
        "goal": [data.settings.get(key) for key in ("method", "neuron", "criterion")] if is_reach else "a failure",
        **{name: data.settings.get(key) for key, name in _JUDGED_BY.items()},
        "shape": data.space.shape,
        "columns": data.space.feature_names,
        "kinds of column": None if _holds_numbers(data) else data.encoding,
        "sample rate": data.domain.sample_rate,
    }
