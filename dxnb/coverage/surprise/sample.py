"""A uniform sample of the training set, of bounded size, which adds up over batches and over shards."""

from typing import NamedTuple

import numpy as np

from dxnb.backends.base import xp
from dxnb.core.types import Array, Nest, Tensor
from dxnb.coverage.surprise.cases import Examples
from dxnb.coverage.surprise.features import WIDTH
from dxnb.coverage.surprise.rows import shown_rows

MOST_FEATURES = 10_000
_MOST_EXAMPLES, _MOST_EXAMPLE_BYTES = 2000, 2**25
# Features come to the host after so many rows: soon at first, so that fewer of the later inputs need be copied.
_FIRST_WAIT, _LONGEST_WAIT = 4096, 32_768


class Sample(NamedTuple):
    """Each input draws a random priority, and those with the lowest stay."""

    n_inputs: int  # Met, whether kept or not.
    priorities: Array  # Rising.
    index: Array  # type: ignore[assignment]
    features: Array
    inputs: list[Array]  # Of the first few, as they are drawn.

    def joined(self, later: "Sample") -> "Sample":
        """With the sample of the inputs that follow."""
        priorities = np.concatenate([self.priorities, later.priorities])
        order = np.argsort(priorities, kind="stable")[:MOST_FEATURES]
        index = np.concatenate([self.index, self.n_inputs + later.index])[order]
        features = np.concatenate([self.features, later.features])[order]
        at_hand = dict(enumerate(self.inputs)) | dict(enumerate(later.inputs, len(self.priorities)))
        inputs: list[Array] = []
        n_bytes = 0
        for at in order[:_MOST_EXAMPLES].tolist():
            if at not in at_hand or (n_bytes := n_bytes + at_hand[at].nbytes) > _MOST_EXAMPLE_BYTES:
                break
            inputs.append(at_hand[at])
        return Sample(self.n_inputs + later.n_inputs, priorities[order], index, features, inputs)

    def examples(self) -> Examples:
        return Examples(self.index[: len(self.inputs)], self.features[: len(self.inputs)], self.inputs)

    def finite_features(self) -> Array:
        """In the order of the training set, so that sharding does not change what is fitted to them."""
        features = self.features[np.argsort(self.index)]
        return np.asarray(features[np.isfinite(features).all((1, 2))])


class Sampler:
    """Features wait on the device, and come to the host thousands of rows at a time."""

    def __init__(self, n_layers: int) -> None:
        self._sample = Sample(0, np.zeros(0), np.zeros(0, np.int64), np.zeros((0, n_layers, WIDTH), np.float32), [])
        self._random = np.random.default_rng(0)
        self._features: list[Tensor] = []
        self._priorities: list[Array] = []
        self._inputs: dict[int, Array] = {}  # By place among the rows that wait.
        self._n_rows = self._n_bytes = 0

    def add(self, batch: Nest, features: Tensor) -> None:
        priorities, kept = self._random.random(features.shape[0]), self._sample
        # Only an input that beats the first one left out can ever be shown.
        bar = kept.priorities[len(kept.inputs)] if len(kept.inputs) < len(kept.priorities) else 1.0
        places = np.flatnonzero(priorities < bar)
        rows = shown_rows(batch, places)
        self._inputs.update(zip((self._n_rows + places).tolist(), rows, strict=False))
        self._features.append(features)
        self._priorities.append(priorities)
        self._n_rows += len(priorities)
        self._n_bytes += sum(row.nbytes for row in rows)
        wait = min(_FIRST_WAIT + 2 * kept.n_inputs, _LONGEST_WAIT)
        if self._n_rows >= wait or self._n_bytes >= _MOST_EXAMPLE_BYTES:
            self.sample()

    def sample(self) -> Sample:
        if self._n_rows:
            priorities = np.concatenate(self._priorities)
            order = np.argsort(priorities, kind="stable")
            features = np.concatenate([xp.to_numpy(part) for part in self._features])[order]
            inputs = [self._inputs[at] for at in order[: len(self._inputs)].tolist()]
            self._sample = self._sample.joined(Sample(self._n_rows, priorities[order], order, features, inputs))
            self._features, self._priorities, self._inputs = [], [], {}
            self._n_rows = self._n_bytes = 0
        return self._sample
