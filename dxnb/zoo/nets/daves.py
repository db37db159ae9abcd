"""NVIDIA's DAVE-2 in the three variants of DeepXplore, with a narrower first dense layer for so few frames."""

from dxnb.backends.tensorflow.runtime import keras
from dxnb.core.types import Model, Tensor
from dxnb.zoo.nets.parts import dense

KINDS = ("dave_orig", "dave_norminit", "dave_dropout")


def _strided(x: Tensor, **options: object) -> Tensor:
    for number, shape in enumerate([(24, 5, 2), (36, 5, 2), (48, 5, 2), (64, 3, 1), (64, 3, 1)], 1):
        x = keras.layers.Conv2D(*shape, activation="relu", name=f"conv{number}")(x)
    # With ReLU, all ten units of the last layer may die, and the model then steers straight on.
    return dense(keras.layers.Flatten(name="flatten")(x), (256, 100, 50, 10), activation="elu", **options)


def _with_dropout(x: Tensor) -> Tensor:
    for number, filters in enumerate((16, 32, 64), 1):
        x = keras.layers.Conv2D(filters, 3, 1 + (number == 1), activation="relu", name=f"conv{number}")(x)
        x = keras.layers.MaxPooling2D(name=f"pool{number}")(x)
    x = keras.layers.Flatten(name="flatten")(x)
    for number, (units, rate) in enumerate([(256, 0.5), (100, 0.25), (20, 0)], 1):
        x = keras.layers.Dense(units, activation="relu", name=f"fc{number}")(x)
        x = keras.layers.Dropout(rate, name=f"dropout{number}")(x) if rate else x
    return x


def dave(kind: str) -> Model:
    frame = keras.Input((100, 100, 3), name="frame")
    x = frame * 4 - 2
    if kind == "dave_dropout":
        x = _with_dropout(x)
    else:
        x = _strided(x, **({"kernel_initializer": "lecun_normal"} if kind == "dave_norminit" else {}))
    return keras.Model(frame, keras.layers.Dense(1, name="angle")(x), name=kind)
