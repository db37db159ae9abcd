"""DeepXplore's method as its authors ran it, written afresh: one seed at a time, a compiled graph for each step."""

from collections.abc import Sequence

import numpy as np

from benchmarks import authors
from dxnb.backends.tensorflow.runtime import tf
from dxnb.core.types import Array, Model, Tensor

_STEP, _LAMBDA1 = 10 / 255, 1.0


class Original:
    """It has no neuron term, which only saves it time."""

    def __init__(self, models: Sequence[Model], target: int, mask: Array, *, clips: bool) -> None:
        logits = [authors.logits_of(model) for model in models]
        weights = tf.constant([-_LAMBDA1 if index == target else 1.0 for index in range(len(models))])

        def step(x: Tensor, label: Tensor) -> tuple[Tensor, Tensor]:
            with tf.GradientTape(watch_accessed_variables=False) as tape:
                tape.watch(x)
                outputs = tf.concat([model(x) for model in logits], 0)
                objective = tf.reduce_sum(weights * outputs[:, label])
            gradient = tape.gradient(objective, x)
            moved = x + _STEP * mask * gradient / (tf.sqrt(tf.reduce_mean(tf.square(gradient))) + 1e-5)
            return tf.argmax(outputs, 1), tf.clip_by_value(moved, 0, 1) if clips else moved

        specs = tf.TensorSpec([1, *mask.shape]), tf.TensorSpec([], tf.int64)
        self._step = tf.function(step, autograph=False).get_concrete_function(*specs)

    def reported(self, seeds: Array, labels: Array, steps: int) -> list[Array]:
        """`labels` are what the models agree on."""
        found = []
        for seed, label in zip(seeds, labels, strict=True):
            x, wanted = tf.constant(seed[None]), tf.constant(label)
            for _ in range(steps + 1):
                classes, moved = self._step(x, wanted)
                if np.ptp(classes):
                    found.append(x.numpy()[0])
                    break
                x = moved
        return found
