"""The seeds of a search, and their labels."""

import copy
from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import numpy as np

from dxnb.core import checks, nests, shapes
from dxnb.core.arguments import argument, option
from dxnb.core.errors import Error
from dxnb.core.types import Array
from dxnb.data import batches, collecting, missing, order
from dxnb.data.encoding import Encoding
from dxnb.data.reader import Limit

_VALUES_PER_CHUNK = 2**22


class Seeds:
    """An array is left where it lies, and read a few rows at a time. A dataset is read into memory."""

    def __init__(
        self, x: Any, y: Any = None, limit: Limit | None = None, *, encodes: bool = False, as_table: bool = False
    ) -> None:
        """With `encodes`, they may be any table, several arrays or text. See `Encoding.of` for `as_table`."""
        self.notes = order.notes_on(x)
        is_listed = isinstance(x, list | tuple)
        x, self.y, _ = collecting.collected(x, y, limit)
        if encodes and is_listed and isinstance(x, np.ndarray) and x.dtype.kind == "U":
            x = x.tolist()  # A function is handed its sentences as they came.
        self.encoding = Encoding.of(x, as_table=as_table) if encodes else None
        self.source = self.encoding.encoded(x) if self.encoding and not _is_readable(x, self.encoding) else _single(x)
        self.count: int = self.source.shape[0]
        self.shape: tuple[int, ...] = tuple(self.source.shape[1:])
        if 0 in self.shape:
            raise Error(f"{option('x', checks.brief(self.source))} holds no inputs. Pass at least one.")
        if self.rows(0, 1).dtype.kind in "OSU":
            raise Error(
                f"{argument('x')} holds text, which has no gradient. Pass it to dxnb.explore with "
                "constraint=dxnb.Conditions(typo=1), or for a table dxnb.Features()."
            )
        if not self.shape:
            raise Error(
                f"{option('x', checks.brief(self.source))} has no batch axis. Pass x[None] for one input, x[:, None] "
                "for a column, or .batch(n) for a dataset."
            )
        self.numbers = np.arange(self.count)  # Among all of the search's, if these are a shard.
        self.feature_names = self.encoding.column_names if self.encoding else batches.columns_of(self.source)
        self.learnt: dict[Hashable, Any] = {}  # What a step rule has worked out from all of them.
        self._scan()

    def _scan(self) -> None:
        """Each feature's least and greatest value, and whether it is always a whole number. NaN is a missing value."""
        lowest, highest = np.full(self.shape, np.nan), np.full(self.shape, np.nan)
        self.whole, self.fit_float32, self.fit_float64 = np.ones(self.shape, bool), True, True
        self.has_missing = False
        for start, chunk in self.chunks():
            if len(rows := np.flatnonzero(np.isinf(chunk).reshape(len(chunk), -1).any(1))):
                raise missing.error_for(np.where(np.isnan(chunk), 0, chunk), rows, start)
            is_missing = np.isnan(chunk)
            self.has_missing |= bool(is_missing.any())
            lowest, highest = np.fmin(lowest, np.fmin.reduce(chunk)), np.fmax(highest, np.fmax.reduce(chunk))
            self.whole &= ((chunk % 1 == 0) | is_missing).all(0)
            if shapes.is_table(self.shape):
                with np.errstate(over="ignore"):
                    self.fit_float32 &= bool(((chunk.astype(np.float32) == chunk) | is_missing).all())
            self.fit_float64 &= chunk.dtype.kind == "f" or max(-int(chunk.min()), int(chunk.max())) <= 2**53
        if np.isnan(lowest).all():
            raise missing.error_for(self.rows(0, 1), np.zeros(1, int), 0)
        # A feature that is always missing stays so, and any range will do for it.
        self.lowest, self.highest = (np.where(np.isnan(end), np.nanmin(lowest), end) for end in (lowest, highest))

    def allowing_bits(self, columns: Array) -> "Seeds":
        """The same seeds, as if those of these columns that hold only zeros or ones held both."""
        is_bit = columns & self.whole & (self.lowest >= 0) & (self.highest <= 1)
        wider = copy.copy(self)
        wider.lowest, wider.highest = np.where(is_bit, 0, self.lowest), np.where(is_bit, 1, self.highest)
        return wider

    def chunks(self) -> Iterator[tuple[int, Array]]:
        size = max(1, _VALUES_PER_CHUNK // int(np.prod(self.shape)))
        return ((start, self.rows(start, size)) for start in range(0, self.count, size))

    def rows(self, start: int, size: int) -> Array:
        values: Array = batches.in_memory(batches.sliced(self.source, start, size), as_column=False)
        return values.astype(np.uint8) if values.dtype == bool else values

    def at(self, index: Array) -> Array:
        runs = np.split(index, np.flatnonzero(np.diff(index) != 1) + 1)
        return np.concatenate([self.rows(int(run[0]), len(run)) for run in runs])

    def holding(self, source: Any, numbers: Array, y: Array | None) -> "Seeds":
        """Some of them. What was learnt from scanning all of them goes along."""
        some = copy.copy(self)
        some.source, some.y, some.count, some.numbers = source, y, len(numbers), numbers
        return some


def _is_readable(x: Any, encoding: Encoding) -> bool:
    """As numbers, where it lies."""
    return encoding.is_plain and all(isinstance(dtype, np.dtype) and dtype.kind != "O" for dtype in x.dtypes)


def _single(x: Any) -> Any:
    parts = nests.flatten(x) if isinstance(x, Mapping | list | tuple) else [x]
    if len(parts) > 1:
        raise Error(
            f"{argument('x')} holds {len(parts)} arrays, and one is needed here. Pass the labels as y=, join single "
            f"inputs with np.stack, or pass one array and a {option('preprocess')} that makes all of the model's "
            "inputs from it."
        )
    collecting.check_dense(parts[0])
    return parts[0]
