"""Find the columns of a table whose values lie elsewhere in the tests than in the training set."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dxnb.audit.parts import parts_of
from dxnb.audit.problem import quoted
from dxnb.core.domain import Domain
from dxnb.core.text import number
from dxnb.core.types import Array, Nest

_MOST_CATEGORIES = 50  # A column of more strings holds names or free text, which always differ.
_MOST_COLUMNS = 2048


class Shift(NamedTuple):
    """Values of one column that are commoner in the tests."""

    column: str
    words: str  # Such as "is above 3".
    in_test: Array  # For each test: does it have such a value?
    train_share: float
    p_value: float  # Corrected for all columns and values.

    @property
    def excess(self) -> float:
        return float(self.in_test.mean() - self.train_share)


def shifts(test: Nest, train: Nest, domain: Domain | None) -> list[Shift]:
    """The largest of each column, the largest first. The p-values are bounds, as for Kolmogorov and Smirnov's test."""
    theirs, found = dict(_columns(train, domain)), []
    for name, ours in _columns(test, domain):
        if name not in theirs or ours.dtype != theirs[name].dtype:
            continue
        if groups := list((_categories if ours.dtype == object else _ranges)(ours, theirs[name])):
            words, in_test, in_train = max(groups, key=lambda it: it[1].mean() - it[2].mean())
            gap, size = in_test.mean() - in_train.mean(), 1 / (1 / len(in_test) + 1 / len(in_train))
            p_value = len(theirs) * len(groups) * math.exp(-2 * size * max(gap, 0) ** 2)
            found.append(Shift(name, words, in_test, float(in_train.mean()), min(1, p_value)))
    return sorted(found, key=lambda it: -it.excess)


def _columns(x: Nest, domain: Domain | None) -> Iterator[tuple[str, Array]]:
    for kind, values, names in parts_of(x, domain):
        if kind == "table":
            names = names or list(map(str, range(values.shape[1])))
            yield from zip(names[:_MOST_COLUMNS], values.T, strict=False)
        elif kind == "text" and names:
            yield names[0], values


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
    low, high = (float(f"{values[np.argmax(one - other)]:.6g}") for one, other in (below, above))
    yield f"is at most {number(low, 6)}", ours <= low, theirs <= low
    yield f"is above {number(high, 6)}", ours > high, theirs > high
