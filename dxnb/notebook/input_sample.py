"""A bounded random sample of the inputs of many calls, kept so that the coverage view can search them."""

import collections
import contextlib
import copy
import heapq
import itertools
import threading
import weakref
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from dxnb.backends.base import adapt, is_tensor, xp
from dxnb.core import nests
from dxnb.core.domain import Domain
from dxnb.core.errors import Error
from dxnb.core.types import Array, Model, Nest
from dxnb.coverage.watch import Watch
from dxnb.data import batches

MOST_ROWS = 10_000
_MOST_BYTES = 2**26
_MOST_SOURCES = 4  # Datasets that are held, and shapes of input that are searched.


class Part(NamedTuple):
    """Inputs of one shape, or one dataset."""

    x: Any
    numbers: Array | None  # Each row's place among all the rows that were added. None for a dataset.


class _Row(NamedTuple):
    """One sampled input, with the random priority that decides whether it stays."""

    priority: float  # Random. The rows with the highest are kept.
    number: int
    arrays: list[Array]
    structure: Nest

    @property
    def n_bytes(self) -> int:
        return sum(array.nbytes for array in self.arrays)


class InputSample:
    """Reservoir sampling: each row has the same chance, whichever call brought it. The rows are copies.

    Reading a dataset would cost the user's call time and change its shuffling, so the latest few are held unread.
    """

    def __init__(self, most_rows: int = MOST_ROWS, most_bytes: int = _MOST_BYTES) -> None:
        self.n_rows = 0  # Added, whether kept or not.
        self.columns: list[str] | None = None
        self._most_rows, self._most_bytes = most_rows, most_bytes
        self._heap: list[_Row] = []
        self._datasets: list[Any] = []
        self._n_bytes, self._lowest_priority = 0, -np.inf
        self._random = np.random.default_rng(0)
        self._lock = threading.Lock()

    def __bool__(self) -> bool:
        return bool(self._heap or self._datasets)

    def add(self, model: Model, x: Any) -> None:
        if not is_at_hand(x):
            return
        with self._lock:
            if nest := _dense(model, x):
                self._add_rows(model, *nest)
                self.columns = batches.columns_of(x) or self.columns
            else:
                self._datasets = [*(other for other in self._datasets if other is not x), x][-_MOST_SOURCES:]

    def _add_rows(self, model: Model, nest: Nest, length: int) -> None:
        parts, as_column = nests.flatten(nest), adapt(model).inputs() is None
        first, self.n_rows = self.n_rows, self.n_rows + length
        row_bytes = 4 * sum(int(np.prod(part.shape[1:])) for part in parts)
        count = min(length, self._most_rows, max(1, self._most_bytes // max(1, row_bytes)))
        # The highest `count` of `length` random priorities, without drawing the others.
        priorities = -np.cumsum(self._random.exponential(size=count) / (length - np.arange(count)))
        if count < length:  # A later row must beat those that are left out here.
            self._lowest_priority = max(self._lowest_priority, priorities[-1])
        priorities = self._random.permutation(priorities[priorities >= self._lowest_priority])
        if not len(priorities):
            return
        places = np.sort(self._random.choice(length, len(priorities), replace=False))
        chosen = [batches.in_memory(_take(part, places), as_column=as_column) for part in parts]
        structure = nests.map_structure(lambda _: 0, nest)
        for at, (priority, place) in enumerate(zip(priorities.tolist(), places.tolist(), strict=True)):
            row = _Row(priority, first + place, [array[at : at + 1].copy() for array in chosen], structure)
            heapq.heappush(self._heap, row)
            self._n_bytes += row.n_bytes
        while len(self._heap) > self._most_rows or (self._n_bytes > self._most_bytes and len(self._heap) > 1):
            dropped = heapq.heappop(self._heap)
            self._n_bytes -= dropped.n_bytes
            self._lowest_priority = max(self._lowest_priority, dropped.priority)

    def parts(self) -> list[Part]:
        """The rows in the order in which they came, those of the commonest shape first, and then the datasets."""
        with self._lock:
            rows, datasets = sorted(self._heap, key=lambda row: row.number), list(self._datasets)
        by_shape = collections.defaultdict(list)
        for row in rows:
            by_shape[_shapes(row)].append(row)
        commonest = sorted(by_shape.values(), key=len, reverse=True)[:_MOST_SOURCES]
        return [*map(_joined, commonest), *(Part(dataset, None) for dataset in datasets)]

    @property
    def n_kept(self) -> int:
        return len(self._heap)

    @property
    def holds_datasets(self) -> bool:
        return bool(self._datasets)

    def in_batches(self, size: int) -> Iterator[batches.Item]:
        """The rows in the order in which they came. A batch also ends where their shape changes."""
        with self._lock:
            rows = sorted(self._heap, key=lambda row: row.number)
        for _, run in itertools.groupby(rows, _shapes):
            while batch := list(itertools.islice(run, size)):
                yield batches.Item(_joined(batch).x)

    def snapshot(self) -> "InputSample":
        """A copy that later inputs do not change."""
        with self._lock:
            other = copy.copy(self)
            other._heap = list(self._heap)
        return other


def _dense(model: Model, x: Any) -> tuple[Nest, int] | None:
    """The arrays and their length, if rows can be copied out of them."""
    if batches.is_stream(x):
        return None
    try:
        nest = adapt(model).arranged(batches.sliceable(x))
        parts = nests.flatten(nest)
        if any(part is None or batches.is_irregular(part) for part in parts):
            return None
        return nest, batches.common_length(nest)
    except Error:
        return None


def _take(part: Any, places: Array) -> Any:
    if is_tensor(part):
        return part if len(places) == part.shape[0] else xp.take(part, places)
    return getattr(part, "iloc", part)[places]


def _shapes(row: _Row) -> tuple[tuple[int, ...], ...]:
    return tuple(array.shape for array in row.arrays)


def _joined(rows: list[_Row]) -> Part:
    arrays = [np.concatenate(column) for column in zip(*(row.arrays for row in rows), strict=True)]
    return Part(nests.pack_as(rows[0].structure, arrays), np.array([row.number for row in rows]))


def is_at_hand(x: Any) -> bool:
    """Whether these inputs can be read again."""
    return bool(x) if isinstance(x, InputSample) else x is not None and not isinstance(x, Iterator)


def sample_of(model: Model, x: Any) -> InputSample:
    """Empty if `x` cannot be read: what a view keeps must never fail the user's own work."""
    sample = InputSample()
    _add_if_readable(sample, model, x)
    return sample


def _add_if_readable(sample: InputSample, model: Model, x: Any) -> None:
    with contextlib.suppress(Exception):  # The captions count only the inputs that were searched.
        sample.add(model, x)


class MonitorInputs:
    """The inputs behind one monitor: a sample of those since its last reset, and one of the training set."""

    def __init__(self, watch: Watch, train: Any = None, domain: Domain | None = None) -> None:
        self.train, self.domain = sample_of(watch.model(), train), domain
        self._watch = weakref.ref(watch)
        self._seen, self._n_resets = InputSample(), watch.n_resets
        watch.input_observers.append(self._add)

    @property
    def seen(self) -> InputSample:
        if (watch := self._watch()) is not None and watch.n_resets != self._n_resets:
            self._seen, self._n_resets = InputSample(), watch.n_resets
        return self._seen

    def stop(self) -> None:
        """Leave the samples to the views that hold them, since `Out` keeps a monitor for good."""
        if (watch := self._watch()) is not None:
            watch.input_observers.remove(self._add)

    def _add(self, x: Any) -> None:
        if (watch := self._watch()) is not None:
            _add_if_readable(self.seen, watch.model(), x)
