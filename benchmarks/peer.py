"""dnn-tip's criteria, driven the way its own examples do: tap the layers, then call each method on a batch."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from dnn_tip import neuron_coverage

import dxnb
from dxnb.backends.tensorflow.runtime import keras, tf
from dxnb.core.types import Array, Model
from dxnb.coverage.criteria import Criterion


def shared_criteria(k: int) -> list[Criterion]:
    """The five that both have, with dxnb set to dnn-tip's convention for NC."""
    return [dxnb.NC(0.5, scaling="none"), dxnb.KMNC(k), dxnb.NBC(0.5), dxnb.SNAC(0.5), dxnb.TKNC(1)]


class DnnTip:
    def __init__(self, model: Model, profile: dxnb.Profile, k: int) -> None:
        tapped = keras.Model(model.input, [model.get_layer(key).output for key in profile.low])
        averages = profile.neurons == "channel"

        def activations(x: Any) -> list[Any]:
            outputs = tapped(x, training=False)
            return [tf.reduce_mean(o, [1, 2]) if averages and o.shape.rank == 4 else o for o in outputs]

        self._activations = tf.function(
            activations, input_signature=[tf.TensorSpec(model.input_shape)], autograph=False
        )
        low, high, std = (list(part.values()) for part in (profile.low, profile.high, profile.std))
        self._methods: Sequence[Callable[[list[Array]], tuple[Array, Array]]] = [
            neuron_coverage.NAC(0.5),
            neuron_coverage.KMNC(low, high, k),
            neuron_coverage.NBC(low, high, std, 0.5),
            neuron_coverage.SNAC(high, std, 0.5),
            neuron_coverage.TKNC(1),
        ]

    def hits(self, x: Array, batch_size: int) -> list[Array]:
        """For each of `shared_criteria`, what any input hit."""
        union: list[Any] = [False] * len(self._methods)
        for start in range(0, len(x), batch_size):
            layers = [np.asarray(layer) for layer in self._activations(x[start : start + batch_size])]
            union = [old | method(layers)[1].any(0) for old, method in zip(union, self._methods, strict=True)]
        return union
