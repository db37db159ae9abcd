"""What the architectures share."""

from collections.abc import Sequence

from dxnb.backends.tensorflow.runtime import keras
from dxnb.core.types import Model, Tensor

# Keras's 0.99 would leave the statistics behind in a training of a few hundred batches.
MOMENTUM = 0.9


def normalised(x: Tensor, name: str, *, relu: bool = True) -> Tensor:
    x = keras.layers.BatchNormalization(momentum=MOMENTUM, name=f"{name}_bn")(x)
    return keras.layers.ReLU(name=f"{name}_relu")(x) if relu else x


def dense(x: Tensor, widths: Sequence[int], **options: object) -> Tensor:
    for number, units in enumerate(widths, 1):
        x = keras.layers.Dense(units, name=f"fc{number}", **{"activation": "relu", **options})(x)
    return x


def classifier(inputs: Tensor, x: Tensor, n_classes: int, name: str) -> Model:
    """The softmax is a layer of its own, as in the papers' models."""
    logits = keras.layers.Dense(n_classes, name="logits")(x)
    return keras.Model(inputs, keras.layers.Activation("softmax", name="softmax")(logits), name=name)
