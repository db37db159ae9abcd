"""The layers and functions that the user has registered with Keras 3, in a form that tf_keras can load."""

from typing import Any

import tf_keras

from dxnb.backends.tensorflow.keras2.screening import described_objects
from dxnb.backends.tensorflow.runtime import keras
from dxnb.core.types import Layer, Nest


class CustomLayer(tf_keras.layers.Layer):
    """A Keras 2 layer around the user's Keras 3 layer, through which tf_keras sets its weights."""

    keras3_class: Any

    def __init__(self, batch_input_shape: Any = None, **config: Any) -> None:
        shape = {} if batch_input_shape is None else {"batch_input_shape": batch_input_shape}
        super().__init__(name=config["name"], trainable=config.get("trainable", True), **shape)
        self.keras3_layer = self.keras3_class.from_config(config)

    def call(self, inputs: Nest, *args: Any, **kwargs: Any) -> Nest:
        outputs = self.keras3_layer(inputs, *args, **kwargs)
        self.values = [weight.value for weight in self.keras3_layer.weights]
        return outputs


def custom_objects(description: Any) -> dict[str, Any]:
    """Those that this description names."""
    found = {}
    for _, described in described_objects(description):
        config = described.get("config")
        values = config.values() if isinstance(config, dict) else [config]
        for name in [described["class_name"], described.get("registered_name"), *values]:
            if isinstance(name, str) and (registered := keras.saving.get_registered_object(name)) is not None:
                found[name] = _for_keras_2(registered)
    return found


def _for_keras_2(registered: Any) -> Any:
    is_layer = isinstance(registered, type) and issubclass(registered, keras.layers.Layer)
    return type(registered.__name__, (CustomLayer,), {"keras3_class": registered}) if is_layer else registered


def keras3_layer(layer: Layer) -> Layer | None:
    return layer.keras3_layer if isinstance(layer, CustomLayer) else None
