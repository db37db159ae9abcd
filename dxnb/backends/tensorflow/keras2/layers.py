"""What a rebuilt model holds where Keras 3 has no equal. Importing this starts TensorFlow, and registers them."""

import functools
import json
from typing import Any

from dxnb.backends.tensorflow.keras2.screening import screen
from dxnb.backends.tensorflow.runtime import keras, tf
from dxnb.core.types import Nest, Tensor


@keras.saving.register_keras_serializable("dxnb")
def hard_sigmoid_keras2(x: Tensor) -> Tensor:
    """Keras 2's `hard_sigmoid`. Keras 3 gives that name to a gradient of 1/6."""
    return keras.ops.clip(0.2 * x + 0.5, 0.0, 1.0)


@keras.saving.register_keras_serializable("dxnb")
class Keras2Layer(keras.layers.Layer):
    """A Keras 3 layer that has tf_keras run one Keras 2 layer. It takes and gives flat lists, or one tensor.

    Args:
        description: The JSON of a Keras 2 model that holds that layer alone.
        output_specs: The shape and dtype of each output.
        activation: The function that the layer ends in, which tells dxnb what kind of neurons it has.
        data_format: Where its channels are.
    """

    def __init__(
        self, description: str, output_specs: list[Any], activation: Any, data_format: str | None, **options: Any
    ) -> None:
        import tf_keras

        from dxnb.backends.tensorflow.keras2.custom import custom_objects

        super().__init__(**{**options, "autocast": False})
        self.description, self.output_specs = description, json.dumps(output_specs)
        self.activation, self.data_format = keras.activations.get(activation), data_format
        screen(json.loads(description))  # This layer may itself come from a file.
        model = tf_keras.models.model_from_json(description, custom_objects(json.loads(description)))
        # Or a copy of this layer would take the model for a class of the user's.
        self._run: Any = functools.partial(model)
        # These share their memory with tf_keras's, so training or assigning one changes both.
        self.values = [
            keras.Variable(weight, trainable=weight.trainable and self.trainable, name=f"weight_{position}")
            for position, weight in enumerate(model.weights)
            if isinstance(weight, tf.Variable)
        ]
        self.supports_masking = True

    def build(self, input_shape: Any) -> None:
        """The weights exist already."""

    def call(self, inputs: list[Tensor], training: bool | None = None) -> Nest:
        outputs = tf.nest.flatten(self._run(inputs, training=bool(training)))
        for output, (shape, _) in zip(outputs, json.loads(self.output_specs), strict=True):
            output.set_shape(shape)  # Alone, a layer such as tf.reshape cannot know it.
        for loss in self._run.func.losses if training else []:
            self.add_loss(loss)
        return outputs[0] if len(outputs) == 1 else outputs

    def compute_mask(self, inputs: Nest, previous_mask: Nest) -> None:
        """tf_keras has put its mask on each output."""

    def compute_output_spec(self, *args: Any, **kwargs: Any) -> Nest:
        outputs = [keras.KerasTensor(tuple(shape), dtype) for shape, dtype in json.loads(self.output_specs)]
        return outputs[0] if len(outputs) == 1 else outputs

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "description": self.description,
            "output_specs": json.loads(self.output_specs),
            "activation": keras.activations.serialize(self.activation),
            "data_format": self.data_format,
        }
