"""Draw batches of rows at random, for training."""

from collections.abc import Iterator

import numpy as np

from dxnb.core.types import Array


def shuffled(among: Array, batch_size: int, generator: np.random.Generator) -> Iterator[Array]:
    """Endless batches of one size, so that training is traced once. All come up before any comes again."""
    waiting = among[:0]
    while True:
        while len(waiting) < batch_size:
            waiting = np.concatenate([waiting, generator.permutation(among)])
        batch, waiting = np.split(waiting, [batch_size])
        yield batch
