"""A model as the Adversarial Robustness Toolbox takes it."""

from typing import Any

from art.estimators.classification import TensorFlowV2Classifier

from dxnb.model.runtime import Model, keras


def classifier(logits: Model) -> Any:
    loss = keras.losses.CategoricalCrossentropy(from_logits=True)
    return TensorFlowV2Classifier(
        logits, logits.output_shape[-1], logits.input_shape[1:], loss_object=loss, clip_values=(0.0, 1.0)
    )
