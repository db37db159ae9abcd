"""Ranges of one column of a table. A model may hardly heed a column, and then no cluster follows it."""

import zlib
from typing import NamedTuple

import numpy as np

from dxnb.core import nests
from dxnb.core.types import Array, Nest
from dxnb.coverage.gaps.columns import cell_text, plain_column

MOST_COLUMNS = 512
_N_QUANTILES, _LEAST_COMMON = 32, 0.005
# Cells are clipped to this, and a missing one lies below, so that a file's header can hold every end of a range.
_FAR, _MISSING = 2.0**120, -(2.0**121)


class ColumnRange(NamedTuple):
    """Both ends belong to it."""

    column: int
    low: float
    high: float

    def holds(self, cells: Array) -> Array:
        return (cells[:, self.column] >= self.low) & (cells[:, self.column] <= self.high)

    def text(self) -> str:
        """For a column of numbers."""
        if self.high == _MISSING:
            return "missing"
        low, high = cell_text(self.low, 4), cell_text(self.high, 4)
        if self.low == -_FAR or self.high == _FAR:
            return f"{high} or less" if self.low == -_FAR else f"{low} or more"
        return low if low == high else f"{low} to {high}"


def cells_of(batch: Nest) -> Array:
    """(rows, columns) in float32, with a word as its checksum."""

    def numbers(part: Array) -> Array:
        if part.dtype.kind not in "OSU":
            return np.asarray(np.nan_to_num(part.astype(float).clip(-_FAR, _FAR), nan=_MISSING))
        return np.array([zlib.crc32(word.encode(errors="replace")) % 2**24 for word in plain_column(part.ravel())])

    return np.column_stack([numbers(part) for part in nests.flatten(batch) if part is not None]).astype(np.float32)


class Ranges:
    """Those worth testing: each common value of a column, and for numbers all that lie between two quantiles."""

    def __init__(self, cells: Array, is_text: Array) -> None:
        self._ends = [_ends(column, is_text=flag) for column, flag in zip(cells.T, is_text, strict=True)]
        self._columns = np.repeat(np.arange(len(self._ends)), [len(ends) for ends in self._ends])

    def __getitem__(self, at: int) -> ColumnRange:
        return ColumnRange(int(self._columns[at]), *np.concatenate(self._ends)[at].tolist())

    def counts(self, cells: Array) -> Array:
        """How many of these rows each range holds."""
        counts = [np.zeros(0, np.int64)]
        for column, ends in zip(cells.T, self._ends, strict=True):
            ordered = np.sort(column)
            counts.append(np.searchsorted(ordered, ends[:, 1], "right") - np.searchsorted(ordered, ends[:, 0]))
        return np.concatenate(counts)


def _ends(column: Array, *, is_text: bool) -> Array:
    """(ranges, 2). The single values come first, and so win a tie."""
    values, counts = np.unique(column, return_counts=True)
    common, present = values[counts >= _LEAST_COMMON * len(column)], column[column > _MISSING]
    ends = [np.column_stack([common, common])]
    if not is_text and len(present):
        steps = np.unique(np.quantile(present, np.linspace(0, 1, _N_QUANTILES + 1), method="nearest"))
        lows, highs = np.append(-_FAR, steps[1:]), np.append(steps[:-1], _FAR)
        first, last = np.triu_indices(len(steps), 1)
        is_part = (first > 0) | (last < len(steps) - 1)
        ends.append(np.column_stack([lows[first], highs[last]])[is_part])
    return np.concatenate(ends).astype(np.float32)
