"""Inputs of whole numbers, such as uint8 pixels: in a `preprocess`, and in a model that declares them."""

import contextlib
import copy
import threading
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from dxnb.backends.tensorflow import internals
from dxnb.backends.tensorflow.patching import Method, Patches
from dxnb.backends.tensorflow.runtime import keras, tf
from dxnb.core.types import Array, Model, Nest

NARROW = ("uint8", "int8", "uint16", "int16")  # Pixels and samples, which float32 holds exactly.
Function = Callable[[Nest], Nest]


class _ThreadState(threading.local):
    keeps_floats = False


_thread = _ThreadState()


def has_integers(piece: Nest) -> bool:
    return any(map(_is_integer, keras.tree.flatten(piece)))


def tensors(piece: Nest, dtype: str | None = None) -> Nest:
    """With the whole numbers in `dtype`, if that is given."""
    piece = _cast(piece, dtype)
    return keras.tree.map_structure(lambda part: tf.constant(part) if isinstance(part, np.ndarray) else part, piece)


def narrow_as_float(part: Any) -> Any:
    return tf.cast(part, tf.float32) if isinstance(part, tf.Tensor) and part.dtype.name in NARROW else part


def dtype_for(preprocess: Function, piece: Nest) -> str | None:
    """The dtype in which tensors give what NumPy gives with no overflow. None leaves them as they are.

    A tensor of uint8 wraps round at `x - 128`, and one of int64 drops the fraction of a mean. But a function may
    also go by the dtype, as `tf.image.convert_image_dtype` does.
    """
    arrays = copy.deepcopy(_cast(piece, "int64"))  # Keras's own functions write into an array.
    expected = _attempt(preprocess, arrays) or _attempt(preprocess, tensors(arrays))
    wide = "int64" if expected and all(map(_is_integer, expected)) else "float32"
    is_narrow = any(_is_integer(part) and part.dtype.name in NARROW for part in keras.tree.flatten(piece))
    for dtype in (wide, None) if is_narrow else (None, wide):
        if _agree(_attempt(preprocess, tensors(piece, dtype)), expected):
            return dtype
    return None


def goes_by_dtype(preprocess: Function, piece: Nest) -> bool:
    """Does it give other values for the same numbers as floats?"""
    as_floats = _attempt(preprocess, tensors(piece, "float32"))
    rightly = _attempt(preprocess, tensors(piece, dtype_for(preprocess, piece)))
    return bool(as_floats and rightly and not _agree(as_floats, rightly))


@contextlib.contextmanager
def kept_as_floats(model: Model) -> Iterator[None]:
    """Around a call. Where the model would cast floats to uint8 or the like, they keep their type and gradient."""
    patches, outer = Patches(), _thread.keeps_floats
    try:
        _thread.keeps_floats = True
        for owner, method in internals.input_casts(model):
            patches.wrap(owner, method, _around_conversion)
        yield
    finally:
        _thread.keeps_floats = outer
        patches.release()


def works_on_floats(model: Model, call: Function, x: Nest) -> bool:
    """Does `call(x)` give the same inside `kept_as_floats`?"""
    with kept_as_floats(model):
        kept = _attempt(call, x)
    return _agree(kept, _attempt(call, x))


def _around_conversion(_: object, convert: Method, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Nest:
    def kept(given: Any, cast: Any) -> Any:
        if not (_thread.keeps_floats and isinstance(given, tf.Tensor) and given.dtype.is_floating):
            return cast
        return given + tf.stop_gradient(tf.cast(cast, given.dtype) - given) if cast.dtype.name in NARROW else cast

    return keras.tree.map_structure(kept, args[0], convert(*args, **kwargs))


def _is_integer(part: Any) -> bool:
    return isinstance(part, np.ndarray) and part.dtype.kind in "iu"


def _cast(piece: Nest, dtype: str | None) -> Nest:
    return keras.tree.map_structure(lambda part: part.astype(dtype) if dtype and _is_integer(part) else part, piece)


def _attempt(function: Function, x: Nest) -> list[Array] | None:
    try:
        return [np.asarray(part) for part in keras.tree.flatten(function(x))]
    except Exception:
        return None  # It takes another dtype. If it takes none, the real call says why.


def _agree(ours: list[Array] | None, theirs: list[Array] | None) -> bool:
    def close(one: Array, other: Array) -> bool:
        if one.dtype.kind in "OSU" or other.dtype.kind in "OSU" or one.shape != other.shape:
            return np.array_equal(one, other)
        one, other = one.astype(np.float64), other.astype(np.float64)
        return np.allclose(one, other, 0, 1e-4 * np.abs(other[np.isfinite(other)]).max(initial=0), equal_nan=True)

    return bool(ours and theirs and len(ours) == len(theirs) and all(map(close, ours, theirs)))
