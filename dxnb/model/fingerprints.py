"""Fingerprints that tell whether two results speak of the same model."""

import json
import re
from collections.abc import Iterable

import numpy as np
import xxhash

from dxnb.backends.tensorflow import layer_kinds, tree
from dxnb.backends.tensorflow.runtime import keras, tf
from dxnb.core.types import Array, Layer, Model, Tensor, Variable

_WATCHED_PER_WEIGHT = 2**16


def digest(parts: Iterable[Array | str]) -> str:
    running = xxhash.xxh3_128()  # Ten times as fast as SHA-256, and these guard against mistakes, not forgery.
    for part in parts:
        running.update(part.encode() if isinstance(part, str) else np.ravel(part).view(np.uint8).data)
    return running.hexdigest()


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


def weights(model: Model) -> str:
    return digest(_on_host(weight) for weight in _learnt(model))


def _on_host(weight: Variable) -> Array:
    """Without a copy, where NumPy can share the tensor's memory."""
    tensor = tf.convert_to_tensor(weight.value)
    return np.asarray(memoryview(tensor) if tensor.dtype == tf.float32 else tensor)


class WeightWatch:
    """Notices changed weights on the device, cheaply enough to ask after every call."""

    def __init__(self, model: Model) -> None:
        watched = [weight.value for weight in _learnt(model) if keras.backend.is_float_dtype(weight.dtype)]
        with tf.init_scope():
            self._checksum = tf.function(
                lambda: tf.add_n([tf.zeros((), tf.int64), *map(_bit_sum, watched)]), autograph=False
            ).get_concrete_function()
            self.checksum = int(self._checksum())

    def changed(self) -> bool:
        """Since the last time of asking."""
        before, self.checksum = self.checksum, int(self._checksum())
        return before != self.checksum


def _bit_sum(weight: Variable) -> Tensor:
    # A large table is sampled: training moves the small weights beside it too.
    stride = weight.shape.num_elements() // _WATCHED_PER_WEIGHT | 1
    values = tf.reshape(weight, [-1])
    bits = tf.bitcast(tf.cast(values[::stride] if stride > 1 else values, tf.float32), tf.uint32)
    return tf.reduce_sum(tf.cast(bits, tf.int64))
