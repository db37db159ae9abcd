"""What the readers do with a batch: check it, slice it, and bring it into memory."""

import itertools
import numbers
import os
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from dxnb.backends.base import adapt, dataset_of, is_tensor, xp
from dxnb.core import checks, nests
from dxnb.core.arguments import argument, either, option
from dxnb.core.errors import Error, ModelError, summarize_error
from dxnb.core.types import Array, Model, Nest

ValueRange = tuple[float, float]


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


def is_endless(x: Any) -> bool:
    return (dataset := dataset_of(x)) is not None and dataset.is_endless


def streamed(x: Any, max_batches: int | None, n_inputs: int = 1) -> Iterator[Item]:
    """A dataset's batches. As in Keras, a list is `[x, y]`, unless it has an array for each of several inputs."""
    dataset = dataset_of(x)
    assert dataset is not None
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
            "a batched tf.data.Dataset, a keras.utils.PyDataset or a DataLoader."
        )
    return x.tocsr() if hasattr(x, "tocsr") else x


def is_irregular(part: Any) -> bool:
    """Is it a sparse or a ragged tensor?"""
    return is_tensor(part) and not xp.is_dense(part)


def is_on_accelerator(part: Any) -> bool:
    """A tensor that NumPy cannot read where it lies."""
    return is_tensor(part) and getattr(getattr(part, "device", None), "type", "cpu") != "cpu"


def as_array(part: Any) -> Array:
    """`np.asarray`, also of a tensor that lies on an accelerator, requires a gradient or holds bfloat16."""
    return np.asarray(xp.to_numpy(part) if is_tensor(part) and xp.is_dense(part) else part)


def concatenated(*parts: Any) -> Array:
    return np.concatenate(list(map(as_array, parts)))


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
        values = as_array(part.toarray() if hasattr(part, "toarray") else part)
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
                f"out, pass it as {either('the labels', '--labels')}, or encode it as in training."
            )


def finite_range(part: Any) -> ValueRange | None:
    """Of the finite values. None for text, or where there are none."""
    if not isinstance(part, np.ndarray) or part.dtype.kind in "OSU" or not part.size:
        return None
    low, high = float(part.min()), float(part.max())
    return (low, high) if np.isfinite([low, high]).all() else finite_range(part[np.isfinite(part)])
