"""Find the columns of a table whose values lie elsewhere in the tests than in the training set.

Pictures and sounds get a few columns too, such as their sharpness.
"""

import collections
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dxnb.audit import repeats
from dxnb.audit.parts import Part, parts_of
from dxnb.audit.problem import quoted
from dxnb.audit.sample import Sample
from dxnb.core.domain import Domain
from dxnb.core.text import number
from dxnb.core.types import Array
from dxnb.data import batches

_MOST_CATEGORIES = 50  # A column of more strings holds names or free text, which always differ.
_MOST_COLUMNS, _MOST_DIGITS = 2048, 12


class Shift(NamedTuple):
    """Values of one column that are commoner in the tests."""

    column: str  # Such as "column 3" or "the contrast".
    words: str  # Such as "is above 3".
    in_test: Array  # For each test: does it have such a value?
    train_share: float
    p_value: float  # Corrected for all columns and values.

    @property
    def excess(self) -> float:
        return float(self.in_test.mean() - self.train_share)


def shifts(test: Sample, train: Sample, domain: Domain | None) -> list[Shift]:
    """The largest of each column, the largest first. The p-values are bounds, as for Kolmogorov and Smirnov's test."""
    theirs, found = _columns(train, domain), []
    for name, ours in _columns(test, domain).items():
        if name not in theirs or ours.dtype != theirs[name].dtype:
            continue
        if groups := list((_categories if ours.dtype == object else _ranges)(ours, theirs[name])):
            words, in_test, in_train = max(groups, key=lambda it: it[1].mean() - it[2].mean())
            gap, size = in_test.mean() - in_train.mean(), 1 / (1 / len(in_test) + 1 / len(in_train))
            p_value = len(theirs) * len(groups) * math.exp(-2 * size * max(gap, 0) ** 2)
            found.append(Shift(name, words, in_test, float(in_train.mean()), min(1, p_value)))
    return sorted(found, key=lambda it: -it.excess)


def _columns(sample: Sample, domain: Domain | None) -> dict[str, Array]:
    """In batches, since a part is a copy."""
    size, pieces = repeats.rows_at_a_time(sample.inputs), collections.defaultdict(list)
    for start in range(0, len(sample), size):
        parts = parts_of(batches.sliced(sample.inputs, start, size), domain)
        for at, part in enumerate(parts):
            suffix = f" of input {at}" * (len(parts) > 1 and not part.names)
            for name, values in _measures(part):
                pieces[name + suffix].append(values)
    return {name: np.concatenate(values) for name, values in pieces.items()}


def _measures(part: Part) -> Iterator[tuple[str, Array]]:
    kind, values, names = part
    if kind == "table":
        names = names or list(map(str, range(values.shape[1])))
        yield from ((f"column {quoted(name)}", it) for name, it in zip(names[:_MOST_COLUMNS], values.T, strict=False))
    elif kind == "text":
        yield from ((f"column {quoted(name)}", values) for name in names or ())
    else:
        flat = values.reshape(len(values), -1)
        spread, steps = flat.std(1), np.abs(np.diff(values, axis=1)).reshape(len(values), -1).mean(1)
        if kind == "picture":
            yield "the mean brightness", flat.mean(1)
        yield "the contrast" if kind == "picture" else "the loudness (RMS)", spread
        yield "the sharpness" if kind == "picture" else "the treble", steps / np.where(spread > 0, spread, 1)


def _categories(ours: Array, theirs: Array) -> Iterator[tuple[str, Array, Array]]:
    if len(known := sorted(set(theirs))) <= _MOST_CATEGORIES:
        yield from ((f"is {quoted(value)}", ours == value, theirs == value) for value in known)
        is_new = np.array([value not in known for value in ours])
        yield "has a value that training never had", is_new, np.zeros(len(theirs), bool)


def _ranges(ours: Array, theirs: Array) -> Iterator[tuple[str, Array, Array]]:
    """A bound is rounded first, so that a group is exactly what its words say."""
    yield "is missing", np.isnan(ours), np.isnan(theirs)
    both = np.concatenate([ours, theirs])
    if not len(values := np.unique(both[np.isfinite(both)])):
        return
    below = [np.searchsorted(np.sort(it), values, "right") / len(it) for it in (ours, theirs)]
    above = [np.mean(~np.isnan(it)) - share for it, share in zip((ours, theirs), below, strict=True)]
    low, high = (_rounded(values, int(np.argmax(one - other))) for one, other in (below, above))
    yield f"is at most {number(low, _MOST_DIGITS)}", ours <= low, theirs <= low
    yield f"is above {number(high, _MOST_DIGITS)}", ours > high, theirs > high


def _rounded(values: Array, at: int) -> float:
    """A short number that has the same of these rising values above it as the one at `at`, or nearly."""
    least, beyond = float(values[at]), float(values[min(at + 1 + len(values) // 200, len(values) - 1)])
    tried = (float(f"{it:.{digits}g}") for digits in range(1, _MOST_DIGITS) for it in (least, (least + beyond) / 2))
    return next((bound for bound in tried if least <= bound < beyond), least)
