"""A model's architecture and weights, in an order that renaming and freezing layers do not change."""

import json
import re
from collections.abc import Callable, Iterator

import numpy as np

from dxnb.backends.tensorflow import layer_kinds, tree
from dxnb.backends.tensorflow.runtime import keras, tf
from dxnb.core.digest import digest
from dxnb.core.types import Array, Layer, Model, Tensor, Variable

_WATCHED_PER_WEIGHT = 2**16


def architecture(model: Model) -> str:
    """Never from names: running a cell again turns `dense` into `dense_3`."""

    def describe(layer: Layer) -> str:
        shapes = sorted(list(weight.shape) for weight in layer.weights)  # Freezing a layer reorders its weights.
        return json.dumps([type(layer).__name__, layer_kinds.activation_name(layer), shapes])

    return digest(describe(leaf.layer) for leaf in tree.leaves(model))


def _by_name(weight: Variable) -> list[str | int]:
    """Automatic names count up, and `variable_9` must come before `variable_10`."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", weight.name))]


def _learnt(model: Model) -> list[Variable]:
    """The weights in an order that freezing or renaming layers does not change."""
    found = {}
    for leaf in tree.leaves(model):
        for weight in sorted(leaf.layer.weights, key=_by_name):
            if weight.dtype != "string":
                found[id(weight)] = weight
    return list(found.values())


def on_host(model: Model) -> Iterator[Array]:
    return map(_on_host, _learnt(model))


def checksum_function(model: Model) -> Callable[[], int]:
    watched = [weight.value for weight in _learnt(model) if keras.backend.is_float_dtype(weight.dtype)]
    with tf.init_scope():
        function = tf.function(lambda: tf.add_n([tf.zeros((), tf.int64), *map(_bit_sum, watched)]), autograph=False)
        graph = function.get_concrete_function()

    def checksum() -> int:
        with tf.init_scope():  # The user's call may be under trace.
            return int(graph())

    return checksum


def _on_host(weight: Variable) -> Array:
    """Without a copy, where NumPy can share the tensor's memory."""
    tensor = tf.convert_to_tensor(weight.value)
    return np.asarray(memoryview(tensor) if tensor.dtype == tf.float32 else tensor)


def _bit_sum(weight: Variable) -> Tensor:
    # A large table is sampled: training moves the small weights beside it too.
    stride = weight.shape.num_elements() // _WATCHED_PER_WEIGHT | 1
    values = tf.reshape(weight, [-1])
    bits = tf.bitcast(tf.cast(values[::stride] if stride > 1 else values, tf.float32), tf.uint32)
    return tf.reduce_sum(tf.cast(bits, tf.int64))


def broken_weight(model: Model) -> str | None:
    """The path of the first weight that holds NaN or infinity."""
    floats = (weight for weight in model.weights if keras.backend.is_float_dtype(weight.dtype))
    return next((weight.path for weight in floats if not np.isfinite(weight.numpy().astype(np.float64)).all()), None)
