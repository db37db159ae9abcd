"""What the criteria read from one batch. Each quantity is put in the graph once, and only if asked for."""

import functools
import math

import numpy as np

from dxnb.backends.tensorflow.runtime import tf
from dxnb.core.types import Array, Tensor, Variable
from dxnb.model.activations import Activations
from dxnb.model.layout import Layout

NO_ITEM = -1


class Signals:
    def __init__(self, activations: Activations, layout: Layout, deepest_rank: int = 0) -> None:
        self.activations = activations
        self.layout = layout
        self._deepest_rank = deepest_rank

    @functools.cached_property
    def _finite(self) -> Tensor:
        return tf.math.is_finite(self.activations.values)

    @functools.cached_property
    def valid(self) -> Tensor:
        return self._finite if self.activations.present is None else self._finite & self.activations.present

    @functools.cached_property
    def values(self) -> Tensor:
        """With minus infinity for padding, NaN and infinity, so that they exceed nothing."""
        return tf.where(self.valid, self.activations.values, -math.inf)

    @functools.cached_property
    def by_layer(self) -> list[Tensor]:
        # XLA ranks -0.0 below 0.0, where they should tie.
        return list(tf.split(tf.where(self.values == 0, 0.0, self.values), self.layout.widths, axis=1))

    @functools.cached_property
    def highest(self) -> Tensor:
        return tf.reduce_max(self.values, 0)

    @functools.cached_property
    def lowest(self) -> Tensor:
        return tf.reduce_min(tf.where(self.valid, self.activations.values, math.inf), 0)

    @functools.cached_property
    def sound_inputs(self) -> Tensor:
        """For each input: did it keep every neuron finite?"""
        sound = self._finite if self.activations.present is None else self._finite | ~self.activations.present
        by_row = tf.reduce_all(sound, 1)
        return by_row if self.activations.n_calls == 1 else tf.reduce_all(self.by_call(by_row), 0)

    def by_call(self, rows: Tensor) -> Tensor:
        return tf.reshape(rows, [self.activations.n_calls, -1])

    def items(self, is_hit: Tensor, numbers: Tensor | Array | None = None) -> Tensor:
        """(inputs, any): the numbers of what each input hits, by default the columns', and NO_ITEM elsewhere."""
        numbers = np.arange(is_hit.shape[1]) if numbers is None else numbers
        rows = tf.where(is_hit, tf.cast(numbers, tf.int64), np.int64(NO_ITEM))
        return tf.concat(tf.split(rows, self.activations.n_calls), 1)

    @functools.cached_property
    def per_input(self) -> Tensor:
        """(inputs, neurons): the highest over a shared layer's calls, or minus infinity for none."""
        if self.activations.n_calls == 1:
            return self.values
        return tf.reduce_max(tf.reshape(self.values, [self.activations.n_calls, -1, self.layout.size]), 0)

    def ranks(self, k: int) -> Array:
        """The rank within its layer of each column of `top(k)`."""
        return np.concatenate([np.arange(min(k, width)) for width in self.layout.widths])

    def top(self, k: int) -> Tensor:
        """Each layer's k highest neurons, best first, as flat indices. One past the last stands for none."""
        wanted = self.ranks(self._deepest_rank) < k
        return self._ranking if wanted.all() else tf.gather(self._ranking, np.flatnonzero(wanted), axis=1)

    @functools.cached_property
    def _ranking(self) -> Tensor:
        depths = [min(self._deepest_rank, width) for width in self.layout.widths]
        # top_k is stable: ties go to the lower index.
        tops = [tf.math.top_k(layer, depth) for layer, depth in zip(self.by_layer, depths, strict=True)]
        offsets = np.repeat(self.layout.starts, depths).astype(np.int64)
        # A GPU leaves arithmetic in int32 to the host.
        indices = tf.concat([tf.cast(top.indices, tf.int64) for top in tops], 1) + offsets
        exists = tf.concat([top.values for top in tops], 1) > -math.inf
        return tf.where(exists, indices, np.int64(self.layout.size))


def mark(flags: Variable, indices: Tensor) -> None:
    """Set these flags in place. The raw op takes one scalar for all, where `scatter_update` wants a copy each."""
    tf.raw_ops.ResourceScatterUpdate(resource=flags.handle, indices=indices, updates=tf.ones((), flags.dtype))
