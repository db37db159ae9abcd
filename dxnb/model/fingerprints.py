"""Fingerprints that tell whether two results speak of the same model."""

from dxnb.backends.tensorflow.runtime import keras, tf
from dxnb.backends.tensorflow.weights import _bit_sum, _learnt, _on_host
from dxnb.core.digest import digest
from dxnb.core.types import Model


def weights(model: Model) -> str:
    return digest(_on_host(weight) for weight in _learnt(model))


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
