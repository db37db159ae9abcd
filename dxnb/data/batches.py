"""Read whatever `model.predict` takes, a batch at a time, without copying it whole."""

import itertools
import numbers
import os
import sys
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from dxnb.backends.base import adapt, dataset_of, is_tensor, xp
from dxnb.backends.records import Hook
from dxnb.core import checks, nests
from dxnb.core.arguments import argument, option
from dxnb.core.errors import Error, ModelError, summarize_error
from dxnb.core.types import Array, Model, Nest
from dxnb.data import missing

ValueRange = tuple[float, float]
SAMPLE_SIZE = 8


class Batches:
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
        self._is_stream = is_stream(x)
        items = streamed(x, self._max_batches, n_inputs_of(model)) if self._is_stream else [Item(x)]
        chunks = (self._checked(item.x) for item in items)
        self._chunks = (chunk for chunk in chunks if length_of(chunk))
        self._first = next(self._chunks, None)
        if self._first is None:
            raise Error(f"{option('x', checks.brief(x))} holds no inputs. Pass at least one.")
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
        chunks = itertools.chain([self._first], self._chunks)
        size = self.batch_size or (sys.maxsize if self._is_stream else default_size)
        pieces = (sliced(chunk, start, size) for chunk in chunks for start in range(0, length_of(chunk), size))
        for piece in pieces if self._is_stream else itertools.islice(pieces, self._max_batches):
            batch, ranges = self._prepared(piece, self._n_read)
            self.ranges = joined_ranges(self.ranges, ranges)
            self._n_read += length_of(piece)
            yield batch, length_of(piece)

    def _checked(self, chunk: Any) -> Nest:
        chunk = self._adapter.arranged(sliceable(chunk))
        common_length(chunk)
        return chunk

    def _prepared(self, piece: Nest, first_row: int) -> tuple[Nest, list[ValueRange | None]]:
        as_column = self._adapter.inputs() is None
        piece = nests.map_structure(lambda part: in_memory(part, as_column=as_column), piece)
        ranges = list(map(finite_range, nests.flatten(piece)))
        missing.check_filled(self._adapter, self._watched, piece, first_row)
        return self._adapter.conformed(piece), ranges

    def _watched(self, piece: Nest, hook: Hook) -> Nest:
        return self._adapter.forward(self._adapter.conformed(piece), hook)


class Item(NamedTuple):
    """One batch of a dataset, as `fit` reads it."""

    x: Nest
    y: Any = None
    sample_weight: Any = None


def n_inputs_of(model: Model) -> int:
    """1 for a model that does not declare them."""
    return len(adapt(model).inputs() or [None])


def joined_ranges(ours: list[ValueRange | None], theirs: list[ValueRange | None]) -> list[ValueRange | None]:
    return [
        old if new is None else new if old is None else (min(old[0], new[0]), max(old[1], new[1]))
        for old, new in zip(ours, theirs, strict=True)
    ]


def is_stream(x: Any) -> bool:
    return dataset_of(x) is not None


def streamed(x: Any, max_batches: int | None, n_inputs: int = 1, *, has_limit: bool = True) -> Iterator[Item]:
    """A dataset's batches. As in Keras, a list is `[x, y]`, unless it has an array for each of several inputs."""
    dataset = dataset_of(x)
    assert dataset is not None
    if dataset.is_endless and max_batches is None:
        fix = ", and max_batches=None. Pass max_batches=100" if has_limit else ". Pass its .take(100)"
        raise Error(f"{argument('x')} is an endless dataset{fix}, say.")
    try:
        for item in itertools.islice(dataset.items(), max_batches):
            yield Item(*item[:3]) if _is_packed(item, n_inputs) else Item(item)
    except ModelError as error:
        raise Error(f"{argument('x')} fails as it is read: {summarize_error(error)}. Fix the dataset.") from None


def _is_packed(item: Any, n_inputs: int) -> bool:
    if not isinstance(item, list):
        return isinstance(item, tuple)
    if not 0 < len(item) <= 3 or not all(hasattr(part, "shape") for part in nests.flatten(item[0])):
        return False  # Plain rows.
    return n_inputs == 1 or len(item) != n_inputs or nests.is_nested(item[0])


def sliceable(x: Any) -> Nest:
    """Arrays, memory maps, HDF5 datasets and tables are left where they lie."""
    if isinstance(x, Mapping) and x:
        return {key: None if part is None else sliceable(part) for key, part in x.items()}
    if isinstance(x, list | tuple):
        if any(getattr(part, "shape", ()) or isinstance(part, Mapping) for part in x):
            parts = [None if part is None else sliceable(part) for part in x]
            return tuple(parts) if isinstance(x, tuple) else parts
        try:
            return np.asarray(x)
        except ValueError:
            raise Error(f"{argument('x')} holds rows of different lengths. Pad them to one length.") from None
    if type(x).__name__ == "Inputs":
        raise Error(f"{argument('x')} is the result of dxnb.read. Pass its .x.")
    if isinstance(x, str | os.PathLike):
        raise Error(
            f"{option('x', checks.brief(x))} is not a batch of inputs. For a file or folder, pass dxnb.read(name).x."
        )
    if len(getattr(x, "shape", ())) == 0 or x.shape[0] is None:
        raise Error(
            f"{option('x', checks.brief(x))} is not a batch of inputs. Pass an array, a list or dict of arrays, "
            "a batched tf.data.Dataset or a keras.utils.PyDataset."
        )
    return x.tocsr() if hasattr(x, "tocsr") else x


def is_irregular(part: Any) -> bool:
    """Is it a sparse or a ragged tensor?"""
    return is_tensor(part) and not xp.is_dense(part)


def columns_of(x: Any) -> list[str] | None:
    """A DataFrame's."""
    return [str(name) for name in x.columns] if hasattr(x, "columns") else None


def common_length(chunk: Nest) -> int:
    lengths = [int(part.shape[0]) for part in nests.flatten(chunk) if part is not None]
    if len(set(lengths)) > 1:
        raise Error(f"{argument('x')} holds arrays of different lengths, {lengths}. Give each a row for every input.")
    return lengths[0]


def length_of(chunk: Nest) -> int:
    return int(next(part for part in nests.flatten(chunk) if part is not None).shape[0])


def sliced(chunk: Nest, start: int, size: int) -> Nest:
    if start == 0 and size >= length_of(chunk):
        return chunk

    def rows(part: Any) -> Any:
        if is_tensor(part):
            return xp.rows(part, start, size)
        return None if part is None else getattr(part, "iloc", part)[start : start + size]

    return nests.map_structure(rows, chunk)


def in_memory(part: Any, *, as_column: bool) -> Any:
    """`as_column` reads a pandas Series as `predict` does."""
    if part is None or is_irregular(part):
        return part
    try:
        values = np.asarray(part.toarray() if hasattr(part, "toarray") else part)
        if values.dtype.kind == "O" and not all(isinstance(item, str | bytes) for item in values.flat):
            if not all(isinstance(item, numbers.Real | np.bool_) for item in values.flat):
                _refuse_empty_cells(part, values)
                _refuse_text_columns(part)
                raise TypeError("it holds objects that are neither all numbers nor all text")
            values = values.astype(np.float64)
    except (TypeError, ValueError, RuntimeError) as error:
        raise Error(
            f"{argument('x')} cannot be read as an array: {summarize_error(error)}. Convert it with "
            "x.astype('float32')."
        ) from None
    if values.dtype.kind in "cmM" or values.dtype.names:
        raise Error(
            f"{argument('x')} has dtype {values.dtype}, which is not real numbers. Convert it to float32 first."
        )
    if hasattr(part, "iloc") and values.ndim == 1 and as_column:
        values = values[:, None]
    return values if values.dtype.isnative else values.astype(values.dtype.newbyteorder("="))


def _refuse_empty_cells(part: Any, values: Array) -> None:
    """NaN is a number, which a model may fill in. None, pd.NA and a NaN among text are not."""
    import pandas

    table = pandas.DataFrame(part if hasattr(part, "iloc") else values.reshape(len(values), -1))
    for name, column in table.items():
        if column.dtype.kind != "f" and (is_empty := column.isna()).any():
            raise Error(
                f"{argument('x')} has no value in column {name!r}, row {is_empty.idxmax()}. Fill it in as in "
                "training, with fillna('missing'), say, or drop that row."
            )


def _refuse_text_columns(table: Any) -> None:
    for name, column in table.items() if hasattr(table, "columns") else ():
        if odd := [item for item in column if not isinstance(item, numbers.Real | np.bool_)]:
            raise Error(
                f"{argument('x')} holds {checks.brief(odd[0])} in column {name!r}, among numbers. Leave that column "
                "out, pass it as the labels, or encode it as in training."
            )


def finite_range(part: Any) -> ValueRange | None:
    """Of the finite values. None for text, or where there are none."""
    if not isinstance(part, np.ndarray) or part.dtype.kind in "OSU" or not part.size:
        return None
    low, high = float(part.min()), float(part.max())
    return (low, high) if np.isfinite([low, high]).all() else finite_range(part[np.isfinite(part)])
