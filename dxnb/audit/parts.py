"""Inputs of any form as plain arrays, each of a known kind, for the checks that read the inputs themselves."""

import hashlib
from typing import Any, Literal, NamedTuple

import numpy as np

from dxnb.backends.base import is_tensor, xp
from dxnb.core import nests, shapes
from dxnb.core.domain import Domain
from dxnb.core.types import Array, Nest
from dxnb.data import batches


class Part(NamedTuple):
    """`values` has a row for each input. A table's is (inputs, columns), and text is one column of strings."""

    kind: Literal["picture", "sound", "table", "text"]
    values: Array
    names: list[str] | None = None  # Of its columns, where they have any.


def parts_of(x: Nest, domain: Domain | None = None) -> list[Part]:
    """A DataFrame gives one table of its numbers, and a part for each other column."""
    arrays = nests.flatten(x)
    keys = sorted(x) if isinstance(x, dict) and len(x) == len(arrays) else [None] * len(arrays)
    parts = []
    for key, array in zip(keys, arrays, strict=True):
        if hasattr(array, "iloc"):
            parts += _of_frame(array.to_frame(key or array.name or "x") if array.ndim == 1 else array)
        elif array is not None:
            parts += _of_array(array, key and str(key), domain if len(arrays) == 1 else None)
    return parts


def digests(parts: list[Part]) -> list[bytes]:
    """One for each input, the same for equal inputs whatever their dtypes."""
    hashes = [hashlib.sha256() for _ in parts[0].values]
    for kind, values, _ in parts:
        for each, row in zip(hashes, values, strict=True):
            # Adding 0 turns -0.0 into 0.0.
            each.update(repr(row).encode(errors="replace") if kind == "text" else (row + 0).tobytes())
    return [each.digest() for each in hashes]


def _of_frame(frame: Any) -> list[Part]:
    is_number = np.array([dtype.kind in "biuf" for dtype in frame.dtypes])
    numbers = frame.loc[:, is_number]
    parts = [Part("text", _strings(column), [str(name)]) for name, column in frame.loc[:, ~is_number].items()]
    if is_number.any():
        parts.insert(0, Part("table", numbers.to_numpy(np.float64, na_value=np.nan), batches.columns_of(numbers)))
    return parts


def _of_array(array: Any, key: str | None, domain: Domain | None) -> list[Part]:
    is_sparse = hasattr(array, "toarray")
    values = array.toarray() if is_sparse else xp.to_numpy(array) if is_tensor(array) else np.asarray(array)
    shape, flat = values.shape[1:], values.reshape(len(values), -1)
    names = [key] if key and flat.shape[1] == 1 else list(domain.names) if domain and domain.names else None
    names = names if names and len(names) == flat.shape[1] else None
    if values.dtype.kind not in "biuf":
        import pandas

        if flat.shape[1] == 1 and isinstance(flat[0, 0], str | bytes):
            return [Part("text", _strings(flat[:, 0]), names)]
        columns = names or [f"column {at}" for at in range(flat.shape[1])]
        return _of_frame(pandas.DataFrame(flat, columns=columns).infer_objects())
    is_long = bool(shape) and (shape[0] > shapes.WIDEST_TABLE or bool(domain and domain.sample_rate))
    if is_long and shapes.is_sound(shape) and not is_sparse:
        return [Part("sound", values.astype(np.float32).reshape(len(values), shape[0], -1))]
    if (axis := shapes.row_axis(shape)) is not None:
        last = np.moveaxis(values, 1, 3) if axis else values.reshape(*values.shape[:3], -1)
        return [Part("picture", last.astype(np.float32))]
    return [Part("table", flat.astype(np.float64), names)]


def _strings(cells: Any) -> Array:
    return np.array([it.decode(errors="replace") if isinstance(it, bytes) else str(it) for it in cells], object)
