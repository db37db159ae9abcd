"""The operations of `backends.namespace.Namespace` in TensorFlow. Importing this module starts it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dxnb.backends.namespace import FLAG_BLOCK
from dxnb.backends.tensorflow.runtime import tf
from dxnb.core.types import Array, Tensor, Variable

abs, sign, floor, round, square, sqrt = tf.abs, tf.sign, tf.floor, tf.round, tf.square, tf.sqrt
log, tanh, atanh, isfinite, isnan = tf.math.log, tf.tanh, tf.atanh, tf.math.is_finite, tf.math.is_nan
maximum, minimum, where, divide_or_zero, add_all = tf.maximum, tf.minimum, tf.where, tf.math.divide_no_nan, tf.add_n
all, any, max, min = tf.reduce_all, tf.reduce_any, tf.reduce_max, tf.reduce_min
sum, mean, logsumexp, count_nonzero = tf.reduce_sum, tf.reduce_mean, tf.reduce_logsumexp, tf.math.count_nonzero
argmax, argmin, sort = tf.argmax, tf.argmin, tf.sort
astype, reshape, permute_dims, broadcast_to = tf.cast, tf.reshape, tf.transpose, tf.broadcast_to
concat, stack, split, unstack, repeat, tile, pad = tf.concat, tf.stack, tf.split, tf.unstack, tf.repeat, tf.tile, tf.pad
zeros_like, ones_like, shape, with_shape = tf.zeros_like, tf.ones_like, tf.shape, tf.ensure_shape
relu, sigmoid, log_sigmoid, softmax = tf.nn.relu, tf.sigmoid, tf.math.log_sigmoid, tf.nn.softmax
softplus, softsign, stop_gradient = tf.nn.softplus, tf.nn.softsign, tf.stop_gradient


def asarray(values: Any, dtype: Any = None, *, like: Tensor | None = None) -> Tensor:
    """A copy of an array, where `tf.convert_to_tensor` might share its memory with the user's."""
    if isinstance(values, np.ndarray | np.generic | int | float):
        return tf.constant(values, dtype)
    return tf.convert_to_tensor(values, dtype)


def arange(stop: int | Tensor, *, like: Tensor | None = None) -> Tensor:
    return tf.range(stop, dtype=tf.int64)


def full(shape: Sequence[int | Tensor], value: Any, dtype: Any, *, like: Tensor | None = None) -> Tensor:
    return tf.fill(shape, tf.constant(value, dtype))


def to_numpy(x: Tensor) -> Array:
    values: Array = (_densified(x) if isinstance(x, tf.SparseTensor) else x).numpy()
    return values


def view(x: Tensor) -> Array:
    return np.asarray(memoryview(x))


def dtype_name(x: Tensor) -> str:
    return str(x.dtype.name)


def is_floating(x: Tensor) -> bool:
    return bool(x.dtype.is_floating)


def is_dense(x: Tensor) -> bool:
    return not isinstance(x, tf.SparseTensor | tf.RaggedTensor)


def length(x: Tensor) -> Tensor:
    return tf.shape(x, tf.int64)[0]


def rows(x: Tensor, start: int, size: int) -> Tensor:
    if isinstance(x, tf.SparseTensor):
        return tf.sparse.slice(x, [start] + [0] * (x.shape.rank - 1), [size, *x.shape[1:]])
    with tf.device(getattr(x, "device", None)):  # Or all of it would be copied to the GPU, to be cut there.
        return x[start : start + size]


def take(x: Tensor, indices: Tensor, axis: int = 0) -> Tensor:
    if not isinstance(x, tf.SparseTensor):
        return tf.gather(x, indices, axis=axis)
    taken = tf.sparse.from_dense(tf.gather(_densified(x), indices))
    taken.set_shape([None, *x.shape[1:]])
    return taken


def take_per_row(x: Tensor, indices: Tensor) -> Tensor:
    return tf.gather(x, indices, batch_dims=1)


def one_hot(indices: Tensor, depth: int, dtype: Any = "float32") -> Tensor:
    return tf.one_hot(indices, depth, dtype=dtype)


def top_k(x: Tensor, k: int) -> tuple[Tensor, Tensor]:
    values, indices = tf.math.top_k(x, k)
    return values, tf.cast(indices, tf.int64)  # A GPU leaves arithmetic in int32 to the host.


def window_mean(images: Tensor, window: tuple[int, int]) -> Tensor:
    return tf.nn.avg_pool2d(images, window, 1, "VALID")


def resize_by_area(images: Tensor, size: Sequence[int]) -> Tensor:
    return tf.image.resize(images, size, "area")


def read(variable: Variable) -> Tensor:
    if variable.dtype == tf.int8:  # After a scatter, TensorFlow would copy all of these flags at every read.
        tf.raw_ops.DisableCopyOnRead(resource=variable.handle)
    return variable.read_value()


def assign(variable: Variable, value: Tensor) -> None:
    variable.assign(value, read_value=False)


def assign_add(variable: Variable, amount: Tensor) -> None:
    variable.assign_add(amount, read_value=False)


def scatter(variable: Variable, indices: Tensor, values: Tensor | int) -> None:
    """The raw op takes one scalar for all, where `scatter_update` wants a copy each."""
    updates = tf.convert_to_tensor(values, variable.dtype)
    tf.raw_ops.ResourceScatterUpdate(resource=variable.handle, indices=indices, updates=updates)


def count_flags(flags: Variable) -> Tensor:
    """Eight to a 64-bit word. A block's words can be added before a byte overflows its sign."""
    words = tf.bitcast(tf.reshape(read(flags), [-1, FLAG_BLOCK // 8, 8]), tf.int64)
    partial_sums = tf.bitcast(tf.reduce_sum(words, 1)[:-1], tf.int8)
    return tf.reduce_sum(tf.cast(partial_sums, tf.int64))


def _densified(x: Tensor) -> Tensor:
    return tf.sparse.to_dense(tf.sparse.reorder(x))
