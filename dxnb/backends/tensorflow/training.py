"""Train a model batch by batch, with nothing random but what the caller chooses."""

import contextlib
import math
import random
from collections.abc import Iterable, Iterator

import numpy as np

from dxnb.backends.tensorflow import optimizers
from dxnb.core import progress
from dxnb.core.types import Model, Nest


@contextlib.contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Around the building of a model. Keras draws each layer's seed from Python's generator, which is put back."""
    state = random.getstate()
    random.seed(seed)
    try:
        yield
    finally:
        random.setstate(state)


def train(model: Model, batches: Iterable[tuple[Nest, ...]], n_batches: int, label: str) -> float:
    """Gives the mean loss. A rate that has no schedule falls to 0 by a cosine, and is then put back.

    A batch holds the arguments of `train_on_batch`.
    """
    rates = [(rate, float(rate)) for rate in optimizers.fixed_rates(model.optimizer)]
    losses = []
    try:
        with progress.bar(label, n_batches, "batches") as bar:
            for step, batch in zip(range(n_batches), batches, strict=False):
                for rate, first in rates:
                    rate.assign(first * (1 + math.cos(math.pi * step / n_batches)) / 2)
                losses.append(model.train_on_batch(*batch, return_dict=True).get("loss", 0))
                bar.update()
    finally:
        for rate, first in rates:
            rate.assign(first)
    model.optimizer.finalize_variable_values(model.trainable_weights)  # As `fit` does: it applies a moving average.
    return float(np.mean(losses))
