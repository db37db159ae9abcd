"""What is kept of one set as it is read: the features of many of its inputs, and some of the inputs themselves."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from dxnb.core import nests, shapes
from dxnb.core.types import Array, Nest
from dxnb.coverage.gaps.ranges import cells_of
from dxnb.coverage.surprise.rows import shown_rows
from dxnb.data.batches import is_irregular
from dxnb.data.pairs import Pair

MOST_JUDGED = 100_000
_MOST_FEATURE_BYTES, _MOST_INPUT_BYTES = 2**27, 2**26
_LONGEST_SIDE = 96  # Of a kept image.


class Kept(NamedTuple):
    """A uniform random sample of a set, in the set's order."""

    places: Array
    features: Array
    said: Array
    cells: Array  # As in `Members`.
    shown: Array  # The rows of the above whose inputs were kept too.
    inputs: list[Array]


class _Reservoir:
    """Keeps the rows with the lowest random keys."""

    def __init__(self, capacity: int) -> None:
        self._capacity, self._threshold = max(1, capacity), 1.0
        self._parts: list[tuple[Array, ...]] = []
        self._count = 0

    def wanted(self, keys: Array) -> Array:
        return np.flatnonzero(keys < self._threshold)

    def add(self, keys: Array, *columns: Array) -> None:
        self._parts.append((keys, *columns))
        self._count += len(keys)
        if self._count > 1.25 * self._capacity:
            self.columns()

    def columns(self) -> tuple[Array, ...]:
        keys, *columns = map(np.concatenate, zip(*self._parts, strict=True))
        self._parts.clear()
        if len(keys) > self._capacity:
            self._threshold = np.partition(keys, self._capacity)[self._capacity]
            rows = self.wanted(keys)
            keys, columns = keys[rows], [column[rows] for column in columns]
        self._parts, self._count = [(keys, *columns)], len(keys)
        return tuple(columns)


class SetSample:
    """Takes a set in batch by batch, in bounded memory."""

    def __init__(self, most_inputs: int, generator: np.random.Generator, *, keeps_cells: bool) -> None:
        self.n_read = self.n_not_finite = 0
        self._most_inputs, self._generator, self._keeps_cells = most_inputs, generator, keeps_cells
        self._reservoirs: tuple[_Reservoir, _Reservoir] | None = None

    def add(self, pair: Pair, features: Array, said: Array) -> None:
        cells = cells_of(pair.x) if self._keeps_cells else features[:, :0]
        if self._reservoirs is None:
            n_bytes = kept_rows(pair.x, np.arange(1))[0].nbytes
            n_judged = min(MOST_JUDGED, _MOST_FEATURE_BYTES // (features[0].nbytes + cells[0].nbytes))
            n_shown = min(n_judged, self._most_inputs, _MOST_INPUT_BYTES // max(1, n_bytes))
            self._reservoirs = _Reservoir(n_judged), _Reservoir(n_shown)
        judged, shown = self._reservoirs
        is_finite = np.isfinite(features).all(1)
        keys = np.where(is_finite, self._generator.random(pair.length), np.inf)
        rows = judged.wanted(keys)
        judged.add(keys[rows], pair.first + rows, features[rows], said[rows], cells[rows])
        rows = shown.wanted(keys)
        shown.add(keys[rows], pair.first + rows, kept_rows(pair.x, rows))
        self.n_read += pair.length
        self.n_not_finite += int((~is_finite).sum())

    def kept(self) -> Kept:
        assert self._reservoirs is not None
        (places, features, said, cells), (shown, inputs) = (it.columns() for it in self._reservoirs)
        return Kept(places, features, said, cells, np.searchsorted(places, shown), list(inputs))


def are_columns(batch: Nest) -> bool:
    """Is it a table that comes as an array for each column?"""
    parts = nests.flatten(batch)
    is_one_each = all(isinstance(part, np.ndarray) and part.size == len(part) for part in parts)
    return is_one_each and (len(parts) > 1 or isinstance(batch, Mapping))


def kept_rows(batch: Nest, places: Array) -> Array:
    """An array of objects, each one input. Where a table has words in some column, its rows keep their cells."""
    parts, rows = nests.flatten(batch), np.empty(len(places), object)
    if all(part is None or is_irregular(part) for part in parts):
        taken = [np.array("")] * len(places)
    elif are_columns(batch) and any(part.dtype.kind in "OSU" for part in parts) and len(parts) > 1:
        taken = list(np.column_stack([part[places].astype(object) for part in parts]))
    else:
        taken = list(map(_thinned, shown_rows(batch, places)))
    for at, row in enumerate(taken):
        rows[at] = row
    return rows


def _thinned(row: Array) -> Array:
    """A large image, by every few pixels."""
    if row.size <= _LONGEST_SIDE**2 or (axis := shapes.row_axis(row.shape)) is None or shapes.is_sound(row.shape):
        return row
    steps = [slice(None, None, -(-max(row.shape[axis : axis + 2]) // _LONGEST_SIDE))] * 2
    return row[(*[slice(None)] * axis, *steps)].copy()
