"""Train a copy of a model on each half of a training set in turn, so that it judges only the other half.

A copy that judged its own examples would believe those that it kept and doubt those that it dropped, right or wrong.
"""

import numpy as np

from dxnb.core.types import Array
from dxnb.data.sampling import shuffled
from dxnb.repair.trainable_copy import TrainableCopy

TRAINING_BATCH = 64


class Halves:
    """One copy serves both, with a state for each."""

    def __init__(self, trainable: TrainableCopy, x: Array, seed: int) -> None:
        self._trainable, self._x, self._seed = trainable, x, seed
        self._is_second = np.random.default_rng(seed).permutation(len(x)) % 2 == 1
        self._states = [trainable.state()] * 2

    def round(self, number: int, is_doubted: Array, n_batches: int) -> Array:
        """The outputs for all the examples, after `n_batches` in all on those that are not doubted."""
        trainable, outputs = self._trainable, []
        for half, is_trained in enumerate((self._is_second, ~self._is_second)):
            trusted = next(it for it in (is_trained & ~is_doubted, is_trained, ~is_trained) if it.any())
            generator = np.random.default_rng([self._seed, number, half])
            batches = map(trainable.batch, shuffled(np.flatnonzero(trusted), TRAINING_BATCH, generator))
            trainable.go_back(self._states[half])
            trainable.train(batches, -(-n_batches // 2), f"Round {number}, half {half + 1}")
            self._states[half] = trainable.state()
            outputs.append(trainable.predictor.outputs(self._x))
        return np.where(self._is_second[:, None], outputs[1], outputs[0])
