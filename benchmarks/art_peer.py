"""A model as the Adversarial Robustness Toolbox takes it."""

from typing import Any
from unittest import mock

import numpy as np
from art.estimators.classification import TensorFlowV2Classifier
from art.metrics import metrics

from dxnb.backends.tensorflow.runtime import keras
from dxnb.core.types import Array, Model


class _Classifier(TensorFlowV2Classifier):
    def class_gradient(self, x: Any, label: Any = None, **options: Any) -> Any:
        """ART 1.20's CLEVER passes a NumPy integer, which this refuses."""
        return super().class_gradient(x, int(label) if isinstance(label, np.integer) else label, **options)


def classifier(logits: Model) -> Any:
    loss = keras.losses.CategoricalCrossentropy(from_logits=True)
    return _Classifier(
        logits, logits.output_shape[-1], logits.input_shape[1:], loss_object=loss, clip_values=(0.0, 1.0)
    )


def clever(logits: Model, x: Array, n_batches: int, batch_size: int, radius: float) -> tuple[Array, Array]:
    """ART's L2 scores; and from the same samples, those with the steepest gradient seen in place of its fit."""
    peer, fit, scores = classifier(logits), metrics.weibull_min.fit, []
    for row in x:
        shares: list[float] = []

        def recorded(negated: Array, *arguments: Any, shares: list[float] = shares, **options: Any) -> Any:
            shares.append((fitted := fit(negated, *arguments, **options))[1] / negated.min())
            return fitted

        with mock.patch.object(metrics.weibull_min, "fit", recorded):
            each = metrics.clever(peer, row, n_batches, batch_size, radius, 2, pool_factor=n_batches, verbose=False)
        each = np.array([score for score in each if score is not None])
        scores.append((each.min(), np.min(np.where(each < radius, each * shares, radius))))
    fitted, plain = np.transpose(scores)
    return fitted, plain
