"""Speaker recognisers. They take a second of sound, and make its spectrogram inside."""

from dxnb.backends.tensorflow.runtime import keras
from dxnb.core.types import Model, Tensor
from dxnb.zoo.nets.parts import classifier, dense, normalised

_FLOOR = 1e-7  # Of the power, so that silence has a logarithm. About that of noise at 10 of the 32,768 levels.


def _planar(x: Tensor) -> Tensor:
    x = keras.layers.Reshape((*x.shape[1:], 1), name="as_image")(x)
    for number, filters in enumerate((8, 16, 32), 1):
        x = keras.layers.Conv2D(filters, 3, 2, "same", use_bias=False, name=f"conv{number}")(x)
        x = normalised(x, f"conv{number}")
    x = keras.layers.AveragePooling2D((x.shape[1], 1), name="pool")(x)  # Over time alone: pitch tells voices apart.
    return dense(keras.layers.Flatten(name="flatten")(x), [48])


def _time_delay(x: Tensor) -> Tensor:
    for number, size in enumerate((5, 3, 1), 1):
        x = normalised(keras.layers.Conv1D(48, size, use_bias=False, name=f"conv{number}")(x), f"conv{number}")
    return keras.layers.GlobalAveragePooling1D(name="pool")(x)


def _framewise(x: Tensor) -> Tensor:
    return keras.layers.GlobalAveragePooling1D(name="pool")(dense(x, [96, 64]))


BODIES = {"cnn": _planar, "tdnn": _time_delay, "mlp": _framewise}


def net(kind: str, name: str | None = None) -> Model:
    sound = keras.Input((8000,), name="sound")
    spectrogram = keras.layers.STFTSpectrogram("psd", 256, 128, trainable=False, name="spectrogram")
    power = spectrogram(keras.layers.Reshape((8000, 1), name="as_mono")(sound))
    return classifier(sound, BODIES[kind](keras.ops.log(power / _FLOOR + 1) / 4), 6, name or kind)
