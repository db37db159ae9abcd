"""Inputs of whole numbers, such as uint8 pixels: in a `preprocess`, and in a model that declares them."""

import copy
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from dxnb.backends.base import Backend, ModelAdapter, is_tensor, xp
from dxnb.backends.records import NARROW
from dxnb.core import nests
from dxnb.core.types import Array, Nest

Function = Callable[[Nest], Nest]


def has_integers(piece: Nest) -> bool:
    return any(map(_is_integer, nests.flatten(piece)))


def tensors(backend: Backend, piece: Nest, dtype: str | None = None) -> Nest:
    """With the whole numbers in `dtype`, if that is given."""

    def tensor(part: Any) -> Any:
        is_held = isinstance(part, np.ndarray) and (backend.has_text_tensors or part.dtype.kind not in "OSUT")
        return backend.xp.asarray(part) if is_held else part

    return nests.map_structure(tensor, _cast(piece, dtype))


def narrow_as_float(part: Any) -> Any:
    return xp.astype(part, "float32") if is_tensor(part) and xp.dtype_name(part) in NARROW else part


def dtype_for(backend: Backend, preprocess: Function, piece: Nest) -> str | None:
    """The dtype in which tensors give what NumPy gives with no overflow. None leaves them as they are.

    A tensor of uint8 wraps round at `x - 128`, and one of int64 drops the fraction of a mean. But a function may
    also go by the dtype, as `tf.image.convert_image_dtype` does.
    """
    arrays = copy.deepcopy(_cast(piece, "int64"))  # Keras's own functions write into an array.
    expected = _attempt(preprocess, arrays) or _attempt(preprocess, tensors(backend, arrays))
    wide = "int64" if expected and all(map(_is_integer, expected)) else "float32"
    is_narrow = any(_is_integer(part) and part.dtype.name in NARROW for part in nests.flatten(piece))
    for dtype in (wide, None) if is_narrow else (None, wide):
        if _agree(_attempt(preprocess, tensors(backend, piece, dtype)), expected):
            return dtype
    return None


def goes_by_dtype(backend: Backend, preprocess: Function, piece: Nest) -> bool:
    """Does it give other values for the same numbers as floats?"""
    as_floats = _attempt(preprocess, tensors(backend, piece, "float32"))
    rightly = _attempt(preprocess, tensors(backend, piece, dtype_for(backend, preprocess, piece)))
    return bool(as_floats and rightly and not _agree(as_floats, rightly))


def works_on_floats(adapter: ModelAdapter, x: Nest) -> bool:
    """Does the model give the same where floats are kept as they are, and not cast to the dtype that it declares?"""
    with adapter.state_preserved():
        return _agree(_attempt(functools.partial(adapter.forward, keep_floats=True), x), _attempt(adapter.forward, x))


def _is_integer(part: Any) -> bool:
    return isinstance(part, np.ndarray) and part.dtype.kind in "iu"


def _cast(piece: Nest, dtype: str | None) -> Nest:
    return nests.map_structure(lambda part: part.astype(dtype) if dtype and _is_integer(part) else part, piece)


def _attempt(function: Function, x: Nest) -> list[Array] | None:
    try:
        return [np.asarray(part) for part in nests.flatten(function(x))]
    except Exception:
        return None  # It takes another dtype. If it takes none, the real call says why.


def _agree(ours: list[Array] | None, theirs: list[Array] | None) -> bool:
    def close(one: Array, other: Array) -> bool:
        if one.dtype.kind in "OSU" or other.dtype.kind in "OSU" or one.shape != other.shape:
            return np.array_equal(one, other)
        one, other = one.astype(np.float64), other.astype(np.float64)
        return np.allclose(one, other, 0, 1e-4 * np.abs(other[np.isfinite(other)]).max(initial=0), equal_nan=True)

    return bool(ours and theirs and len(ours) == len(theirs) and all(map(close, ours, theirs)))
