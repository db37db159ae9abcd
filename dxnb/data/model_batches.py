"""Read a model's inputs a batch at a time, as the tensors that it takes, without copying them whole."""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from dxnb.backends.base import adapt, xp
from dxnb.backends.records import Hook
from dxnb.core import checks, nests
from dxnb.core.types import Model, Nest
from dxnb.data import missing
from dxnb.data.batches import (
    ValueRange,
    columns_of,
    finite_range,
    in_memory,
    is_irregular,
    is_on_accelerator,
    is_stream,
    joined_ranges,
    length_of,
    n_inputs_of,
    sliced,
)
from dxnb.data.reader import BatchReader, Limit

SAMPLE_SIZE = 8


class ModelBatches:
    """The inputs `x` of one model. Iterate it once."""

    def __init__(self, model: Model, x: Any, *, batch_size: int | None, max_batches: int | None) -> None:
        self._adapter = adapt(model)
        # Where the model takes them by their places.
        self.columns = columns_of(x) if n_inputs_of(model) == 1 else None
        self.batch_size = checks.optional_count("batch_size", batch_size)
        self.is_stateful = self._adapter.is_stateful()
        if self.batch_size is None and self.is_stateful:
            self.batch_size = self._declared_batch_size()
        self._max_batches = checks.optional_count("max_batches", max_batches)
        # An array is cut in `read`, since the default size of its batches is not known until the model is traced.
        limit = Limit(self._max_batches if is_stream(x) else None)
        self._reader = BatchReader(x, None, limit, n_inputs=n_inputs_of(model), arrange=self._adapter.arranged)
        self._is_stream, self._first = self._reader.is_stream, self._reader.first.x
        self._n_read = 0
        # Of each array in a batch, over the batches read so far. None for text.
        self.ranges: list[ValueRange | None] = [None] * len(nests.flatten(self._first))

    def sample(self) -> Nest:
        """A few inputs, to trace the model with."""
        size = self.batch_size or self._declared_batch_size() or SAMPLE_SIZE
        return self._prepared(sliced(self._first, 0, size), 0)[0]

    def _declared_batch_size(self) -> int | None:
        slots = self._adapter.inputs()
        return slots[0].shape[0] if slots else None

    def total(self, default_size: int) -> int | None:
        if self._is_stream:
            return None
        most = self._max_batches and self._max_batches * (self.batch_size or default_size)
        return min(length_of(self._first), most or sys.maxsize)

    def read(self, default_size: int) -> Iterator[tuple[Nest, int]]:
        """Each batch with its length. A dataset keeps its own batches, unless `batch_size` is smaller."""
        size = self.batch_size or (sys.maxsize if self._is_stream else default_size)
        for chunk in (item.x for item in self._reader):
            length = self.total(default_size) or length_of(chunk)
            known = _ranges_on_accelerator(chunk, length)
            for piece in (sliced(chunk, start, size) for start in range(0, length, size)):
                batch, ranges = (
                    (self._adapter.conformed(piece), known) if known else self._prepared(piece, self._n_read)
                )
                self.ranges = joined_ranges(self.ranges, ranges)
                self._n_read += length_of(piece)
                yield batch, length_of(piece)

    def _prepared(self, piece: Nest, first_row: int) -> tuple[Nest, list[ValueRange | None]]:
        as_column = self._adapter.inputs() is None
        piece = nests.map_structure(lambda part: in_memory(part, as_column=as_column), piece)
        ranges = list(map(finite_range, nests.flatten(piece)))
        missing.check_filled(self._adapter, self._watched, piece, first_row)
        return self._adapter.conformed(piece), ranges

    def _watched(self, piece: Nest, hook: Hook) -> Nest:
        return self._adapter.forward(self._adapter.conformed(piece), hook)


def _ranges_on_accelerator(chunk: Nest, length: int) -> list[ValueRange | None] | None:
    """Finite tensors that lie there stay there, and only their ends are read. None for any other chunk."""
    if not all(is_on_accelerator(part) and not is_irregular(part) for part in nests.flatten(chunk)):
        return None
    parts = nests.flatten(sliced(chunk, 0, length))
    ends = xp.to_numpy(xp.stack([xp.astype(end(part), "float32") for part in parts for end in (xp.min, xp.max)]))
    return [(low, high) for low, high in ends.reshape(-1, 2).tolist()] if np.isfinite(ends).all() else None
