"""LeNet-1, -4 and -5, as DeepXplore and DeepGauge have them."""

from typing import Any

from dxnb.backends.tensorflow.runtime import keras
from dxnb.core.types import Model

# The channels of the two convolutions, and the widths of the hidden dense layers.
LENETS = {"lenet1": ((4, 12), ()), "lenet4": ((6, 16), (84,)), "lenet5": ((6, 16), (120, 84))}


def lenet(kind: str, *, name: str | None = None, seed: int | None = None) -> Model:
    """Untrained. The softmax is a layer of its own, which the papers' neuron counts rest on."""

    def named(layer: str, place: int) -> dict[str, Any]:
        initializer = keras.initializers.GlorotUniform(None if seed is None else seed + place)
        return {"name": layer, "kernel_initializer": initializer}

    channels, hidden = LENETS[kind]
    x = image = keras.Input((28, 28, 1), name="image")
    for number, filters in enumerate(channels, 1):
        x = keras.layers.Conv2D(filters, 5, padding="same", activation="relu", **named(f"conv{number}", number))(x)
        x = keras.layers.MaxPooling2D(2, name=f"pool{number}")(x)
    x = keras.layers.Flatten(name="flatten")(x)
    for number, units in enumerate(hidden, 1):
        x = keras.layers.Dense(units, activation="relu", **named(f"fc{number}", 2 + number))(x)
    x = keras.layers.Dense(10, **named("logits", 0))(x)
    return keras.Model(image, keras.layers.Activation("softmax", name="softmax")(x), name=name or kind)
