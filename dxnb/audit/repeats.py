"""`dxnb.find_repeats`: which tests repeat a training input, or nearly do?"""

import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from dxnb.audit.parts import Part, digests, parts_of
from dxnb.audit.sketches import Sketcher
from dxnb.core import checks, nests, progress
from dxnb.core.arguments import argument, naming
from dxnb.core.domain import Domain
from dxnb.core.errors import Error, Interrupted
from dxnb.core.types import Array, Nest
from dxnb.data import batches, order
from dxnb.data.reader import BatchReader, Limit

NONE = -1
# A near repeat lies within this share of the distance to the 20th nearest training input. A table has fewer
# dimensions, so its rows come close more easily.
_NEAR, _NEAR_IN_TABLES, _N_NEIGHBOURS = 0.4, 0.1, 20
_ROUNDING = 1e-5  # Of a squared distance.
_MOST_VALUES, _MOST_ROWS = 2**22, 2048  # At a time.


def find_repeats(
    x_test: Any, x_train: Any, *, near: bool = True, domain: Domain | None = None, max_batches: int | None = None
) -> Array:
    """For each test, the place of a training input that it repeats, or -1. `x_test[found < 0]` are the fair tests.

    Args:
        x_test, x_train: Arrays, DataFrames, sentences or batched datasets, in the same form. Both are read whole.
        near: Count slightly changed copies too, such as neighbouring frames of a video.
        domain: Its `sample_rate` tells a short sound from a table's row.
        max_batches: Read at most so many batches of each.

    Raises:
        dxnb.Error: If an argument cannot be used.
    """
    near = checks.flag("near", near)
    try:
        order.check_in_order(x_test, "x_test")
        with naming(x="x_test"):
            matcher = Matcher((x for _, x in _read(x_test, max_batches)), domain)
        with naming(x="x_train"):
            found = matcher.matched(_read(x_train, max_batches))
    except KeyboardInterrupt:
        raise Interrupted(None) from None
    return found.twins if near else np.where(found.is_exact, found.twins, NONE)


class Repeats(NamedTuple):
    """Each array has a row for each test."""

    twins: Array  # The place of the training input that it repeats, or NONE.
    is_exact: Array
    distance: Array  # To that input, as a share of the distance to its other neighbours.


class Matcher:
    """It keeps a digest and a sketch of each test. The training inputs pass by in batches."""

    def __init__(self, tests: Iterable[Nest], domain: Domain | None) -> None:
        self._domain, self._rows = domain, dict[bytes, list[int]]()
        self._sketches: list[Array] = []
        self._count = 0
        for batch in tests:
            if not self._count:
                self._columns = getattr(batch, "columns", None)
                first = parts_of(batch, domain)
                self._form, self._sketcher, self.is_table = _form(first), Sketcher(first), _is_table(first)
            self.add(self._parts(batch))

    def add(self, parts: list[Part]) -> None:
        """More tests."""
        for digest in digests(parts):
            self._rows.setdefault(digest, []).append(self._count)
            self._count += 1
        self._sketches.append(self._sketcher(parts))

    def matched(self, training: Iterable[tuple[Array, Nest]]) -> Repeats:
        """`training` gives each batch with the places of its inputs."""
        tests, waiting = np.concatenate(self._sketches), dict(self._rows)
        exact, nearest = np.full(len(tests), NONE), np.full(len(tests), NONE)
        closest, n_seen = np.full((len(tests), _N_NEIGHBOURS), np.inf, np.float32), 0
        for places, batch in training:
            parts = self._parts(batch)
            for place, digest in zip(places.tolist(), digests(parts), strict=True):
                if digest in waiting:
                    exact[waiting.pop(digest)] = place
            sketches, n_seen = self._sketcher(parts), n_seen + len(places)
            for start in range(0, len(tests), _MOST_ROWS):
                rows = slice(start, start + _MOST_ROWS)
                squared = _squared_distances(tests[rows], sketches)
                is_nearer = squared.min(1) < closest[rows].min(1)
                nearest[rows] = np.where(is_nearer, places[squared.argmin(1)], nearest[rows])
                joined = np.hstack([closest[rows], squared])
                closest[rows] = np.partition(joined, _N_NEIGHBOURS - 1, axis=1)[:, :_N_NEIGHBOURS]
        closest.sort(axis=1)
        # In a small set the 20th nearest input is no neighbour.
        around = closest[:, min(np.clip(n_seen // 100, 5, _N_NEIGHBOURS), n_seen) - 1]
        distance = np.sqrt((closest[:, 0] + _ROUNDING) / (around + _ROUNDING))
        is_near: Array = distance < (_NEAR_IN_TABLES if self.is_table else _NEAR)
        is_exact: Array = exact != NONE
        return Repeats(np.where(is_near & ~is_exact, nearest, exact), is_exact, np.where(is_exact, 0, distance))

    def _parts(self, batch: Nest) -> list[Part]:
        columns = getattr(batch, "columns", None)
        if self._columns is not None and columns is not None and columns.is_unique:
            batch = batch[self._columns] if set(columns) == set(self._columns) else batch
        if _form(parts := parts_of(batch, self._domain)) != self._form:
            raise Error(
                f"{argument('x')} holds {_form(parts)}, and the first tests {self._form}. Pass inputs of one form and "
                "size."
            )
        return parts


def rows_at_a_time(x: Nest) -> int:
    n_values = sum(math.prod(part.shape[1:]) for part in nests.flatten(x) if part is not None)
    return int(np.clip(_MOST_VALUES // max(1, n_values), 1, _MOST_ROWS))


def _read(x: Any, max_batches: int | None) -> Iterator[tuple[Array, Nest]]:
    reader, n_read = BatchReader(x, None, Limit(max_batches)), 0
    count = None if reader.is_stream else batches.length_of(reader.first.x)
    with progress.bar(f"Reading {argument('x')}", count, "inputs") as bar:
        for item in reader:
            for start in range(0, batches.length_of(item.x), size := rows_at_a_time(item.x)):
                length = batches.length_of(batch := batches.sliced(item.x, start, size))
                yield n_read + np.arange(length), batch
                n_read += length
                bar.update(length)


def _form(parts: list[Part]) -> str:
    return " and ".join("text" if it.kind == "text" else f"{it.kind}s of shape {it.values.shape[1:]}" for it in parts)


def _is_table(parts: list[Part]) -> bool:
    """Sentences are not, also where they are a DataFrame's only column."""
    kinds = [part.kind for part in parts]
    return set(kinds) <= {"table", "text"} and kinds != ["text"]


def _squared_distances(left: Array, right: Array) -> Array:
    squared = (-2 * left) @ right.T
    squared += (left**2).sum(1, keepdims=True)
    squared += (right**2).sum(1)
    return np.asarray(np.maximum(squared, 0, out=squared))
