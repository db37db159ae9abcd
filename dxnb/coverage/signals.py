"""What the criteria read from one batch. Each quantity is put in the graph once, and only if asked for."""

import functools
import math

import numpy as np

from dxnb.backends.base import xp
from dxnb.core.types import Array, Tensor
from dxnb.model.activations import Activations
from dxnb.model.layout import Layout

NO_ITEM = -1


class Signals:
    """One batch's neuron values, with the extremes and ranks that follow from them."""

    def __init__(self, activations: Activations, layout: Layout, deepest_rank: int = 0) -> None:
        self.activations = activations
        self.layout = layout
        self._deepest_rank = deepest_rank

    @functools.cached_property
    def _finite(self) -> Tensor:
        return xp.isfinite(self.activations.values)

    @functools.cached_property
    def valid(self) -> Tensor:
        return self._finite if self.activations.present is None else self._finite & self.activations.present

    @functools.cached_property
    def values(self) -> Tensor:
        """With minus infinity for padding, NaN and infinity, so that they exceed nothing."""
        return xp.where(self.valid, self.activations.values, -math.inf)

    @functools.cached_property
    def _layers_by_width(self) -> dict[int, list[int]]:
        found: dict[int, list[int]] = {}
        for layer, width in enumerate(self.layout.widths):
            found.setdefault(width, []).append(layer)
        return found

    @functools.cached_property
    def _blocks(self) -> list[Tensor]:
        """(rows, layers, width) for each width. A deep model has few widths, and so gets few ops."""
        # XLA ranks -0.0 below 0.0, where they should tie.
        by_layer = xp.split(xp.where(self.values == 0, 0.0, self.values), self.layout.widths, axis=1)
        return [xp.stack([by_layer[layer] for layer in layers], 1) for layers in self._layers_by_width.values()]

    def above(self, bars: Tensor) -> Tensor:
        """(rows, neurons): which values exceed their layer's bar in `bars`, which is (rows, layers)."""
        # Block by block, since gathering a bar for every neuron costs several times more.
        found: dict[int, Tensor] = {}
        for layers, block in zip(self._layers_by_width.values(), self._blocks, strict=True):
            own = xp.take(bars, np.array(layers)[:, None], axis=1)
            found.update(zip(layers, xp.unstack(block > own, axis=1), strict=True))
        return xp.concat([found[layer] for layer in sorted(found)], 1)

    @functools.cached_property
    def highest(self) -> Tensor:
        return xp.max(self.values, 0)

    @functools.cached_property
    def lowest(self) -> Tensor:
        return xp.min(xp.where(self.valid, self.activations.values, math.inf), 0)

    @functools.cached_property
    def finite_inputs(self) -> Tensor:
        """For each input: did it keep every neuron finite?"""
        sound = self._finite if self.activations.present is None else self._finite | ~self.activations.present
        by_row = xp.all(sound, 1)
        return by_row if self.activations.n_calls == 1 else xp.all(self.by_call(by_row), 0)

    def by_call(self, rows: Tensor) -> Tensor:
        """(calls, inputs), from a value for each row. A shared layer has a row for each call and input."""
        return xp.reshape(rows, [self.activations.n_calls, -1])

    def items(self, is_hit: Tensor, numbers: Tensor | Array | None = None) -> Tensor:
        """(inputs, any): the numbers of what each input hits, by default the columns', and NO_ITEM elsewhere."""
        numbers = np.arange(is_hit.shape[1]) if numbers is None else numbers
        rows = xp.where(is_hit, xp.astype(xp.asarray(numbers, like=is_hit), "int64"), np.int64(NO_ITEM))
        return xp.concat(xp.split(rows, self.activations.n_calls), 1)

    @functools.cached_property
    def per_input(self) -> Tensor:
        """(inputs, neurons): the highest over a shared layer's calls, or minus infinity for none."""
        if self.activations.n_calls == 1:
            return self.values
        return xp.max(xp.reshape(self.values, [self.activations.n_calls, -1, self.layout.size]), 0)

    def ranks(self, k: int) -> Array:
        """The rank within its layer of each column of `top(k)`."""
        by_width = self._layers_by_width.items()
        return np.concatenate([np.tile(np.arange(min(k, width)), len(layers)) for width, layers in by_width])

    def top(self, k: int) -> Tensor:
        """Each layer's k highest neurons, best first, as flat indices. One past the last stands for none."""
        wanted = self.ranks(self._deepest_rank) < k
        return self._ranking if wanted.all() else xp.take(self._ranking, np.flatnonzero(wanted), axis=1)

    @functools.cached_property
    def _ranking(self) -> Tensor:
        starts, found = np.array(self.layout.starts, np.int64), []
        for (width, layers), block in zip(self._layers_by_width.items(), self._blocks, strict=True):
            depth = min(self._deepest_rank, width)
            values, indices = xp.top_k(block, depth)
            flat = xp.where(values > -math.inf, indices + starts[layers, None], np.int64(self.layout.size))
            found.append(xp.reshape(flat, [-1, len(layers) * depth]))
        return xp.concat(found, 1)
