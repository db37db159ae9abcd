"""Search tests for groups on which a model fails more often: ranges of a column, and regions inside the model."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dxnb.audit.context import Context
from dxnb.audit.parts import Part, parts_of
from dxnb.core.text import number
from dxnb.core.types import Array
from dxnb.coverage.gaps.clusters import Clusters

_FEWEST, _N_BINS, _MOST_COLUMNS, _MOST_CATEGORIES = 8, 20, 2048, 50
_N_RANGES, _N_REGIONS = 4, 2
_LEAST_SCORE = 2.5  # In standard errors.


class Group(NamedTuple):
    """Some of the tests."""

    subject: str  # Its name for `accept=`, which stays the same when its bounds move.
    words: str  # They follow "the tests".
    is_member: Array


class _Column(NamedTuple):
    name: str
    values: Array  # Numbers, or strings.


def ranges(context: Context, is_failed: Array, is_searched: Array) -> list[Group]:
    """The best few, at most one for each column. Only the tests in `is_searched` have a say."""
    scored = [
        _best(list(_categories(it) if it.values.dtype == object else _ranges(it, is_searched)), is_failed, is_searched)
        for it in _columns(context)
    ]
    ranked = sorted((it for it in scored if it), key=lambda it: -it[0])
    return [group for _, group in ranked[:_N_RANGES]]


def regions(context: Context, is_failed: Array, is_searched: Array) -> list[Group]:
    """Balls among the model's features, around the centres of clusters of the tests."""
    features = np.nan_to_num(context.features(context.test), posinf=0, neginf=0)
    clusters = Clusters.fit(features[is_searched], [features.shape[1]], context.request.seed)
    distances = clusters.distances(clusters.embedded(features)).T
    sizes = _FEWEST * 2 ** np.arange(12)
    radii = np.sort(distances[:, is_searched], 1)[:, sizes[sizes <= is_searched.sum() / 4] - 1]
    balls = [own <= radius for own, row in zip(distances, radii, strict=True) for radius in row]
    groups, found = [Group("region", "that look alike to it", ball) for ball in balls], list[Group]()
    while len(found) < _N_REGIONS and (best := _best(groups, is_failed, is_searched)):
        found.append(best[1])
        is_searched = is_searched & ~best[1].is_member
    return found


def _best(groups: list[Group], is_failed: Array, is_searched: Array) -> tuple[float, Group] | None:
    """By the difference of two rates, in standard errors."""
    failed = is_failed[is_searched]
    if not groups or failed.all() or not failed.any():
        return None
    members = np.array([group.is_member[is_searched] for group in groups])
    sizes, rate = members.sum(1), failed.mean()
    variances = rate * (1 - rate) * sizes * (1 - sizes / len(failed))
    scores = (members[:, failed].sum(1) - rate * sizes) / np.sqrt(np.maximum(variances, 1e-9))
    scores[(sizes < _FEWEST) | (sizes > len(failed) - _FEWEST)] = 0
    return (float(scores.max()), groups[scores.argmax()]) if scores.max() >= _LEAST_SCORE else None


def _columns(context: Context) -> Iterator[_Column]:
    parts = parts_of(context.test.inputs, context.request.domain)
    for at, part in enumerate(parts):
        suffix = f" of input {at}" if len(parts) > 1 and not part.names else ""
        yield from (_Column(name + suffix, values) for name, values in _described(part))
    if context.task.name == "regress" and context.task.width == 1:
        yield _Column("the label", context.predictions(context.test).labels[:, 0])


def _described(part: Part) -> Iterator[tuple[str, Array]]:
    """A table by its columns, and anything else by what a person would notice first."""
    kind, values, names = part
    if kind == "table":
        names = names or [f"column {at}" for at in range(min(values.shape[1], _MOST_COLUMNS))]
        yield from zip(names[:_MOST_COLUMNS], values.T, strict=False)
    elif kind == "text":
        if names:
            yield names[0], values
        if len(set(values)) > _MOST_CATEGORIES:
            yield "the number of words" + f" in {names and names[0]}" * bool(names), _word_counts(values)
    else:
        flat = values.reshape(len(values), -1)
        if kind == "picture":
            yield "the mean brightness", flat.mean(1)
        yield "the contrast" if kind == "picture" else "the loudness (RMS)", flat.std(1)


def _word_counts(texts: Array) -> Array:
    return np.array([len(text.split()) for text in texts], float)


def _categories(column: _Column) -> Iterator[Group]:
    levels, codes, counts = np.unique(column.values, return_inverse=True, return_counts=True)
    for at in np.argsort(-counts, kind="stable")[:_MOST_CATEGORIES]:
        yield Group(f"{column.name} = {levels[at]}", f"where {column.name} is {levels[at]!r}", codes == at)


def _ranges(column: _Column, is_searched: Array) -> Iterator[Group]:
    """The bounds are rounded first, so that a group is exactly what its words say."""
    name, values = column
    is_known = np.isfinite(values)
    if not is_known.all():
        yield Group(name, f"where {name} is missing", ~is_known)
    known = values[is_known & is_searched]
    if len(levels := np.unique(known)) <= _N_BINS:
        for level in levels:
            yield Group(name, f"where {name} is {number(level, 6)}", values == level)
        if len(levels) <= 2:
            return
    else:
        levels = np.quantile(known, np.arange(1, _N_BINS) / _N_BINS, method="lower")
    digits = next((it for it in range(2, 12) if _are_told_apart(levels, it)), 12)
    bounds = sorted({(float(text.replace(",", "")), text) for text in (number(level, digits) for level in levels)})
    for at, (low, low_text) in enumerate(bounds):
        yield Group(name, f"where {name} is below {low_text}", values < low)
        yield Group(name, f"where {name} is {low_text} or more", is_above := values >= low)
        for high, high_text in bounds[at + 1 :]:
            yield Group(name, f"where {name} is at least {low_text} and below {high_text}", is_above & (values < high))


def _are_told_apart(levels: Array, digits: int) -> bool:
    return len({number(level, digits) for level in levels}) == len(np.unique(levels))
