"""Three ways to each neuron's share of the change in loss."""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dxnb.backends.base import xp
from dxnb.core.errors import Error
from dxnb.core.text import plural
from dxnb.core.types import Array, Tensor
from dxnb.excitable.game import ActivationPair, Game
from dxnb.model.batch_splitter import BatchSplitter
from dxnb.model.layout import Layout

METHODS = ("path", "sampled", "exact", "sweep")  # The last is another game, which sweep.py plays.
MOST_EXACT = 16
TOLERANCE = 0.01  # Of `path`'s residual, as a share of the sum of the values' sizes.
_FIRST_POINTS = 4
_ROUNDING = 1e-5  # What float32 leaves uncertain in a loss, as a share of it. Never a thousandth of its change.
_ROUNDING_PER_ROUNDING_ERROR = 0.05


class Shares(NamedTuple):
    """The Shapley values of one layer's neurons for a batch, with their standard errors."""

    values: Array  # (inputs, neurons)
    stderr: Array
    total: Array
    is_settled: Array  # For each input. False where `path` ran out of points, or `sweep` had too few steps.


def check_exact(layout: Layout) -> None:
    if wide := [group for group in layout.groups if group.width > MOST_EXACT]:
        narrow = [group.key for group in layout.groups if group.width <= MOST_EXACT]
        instead = f", or layers={narrow[:4]}" if narrow else ""
        digits = wide[0].width * math.log10(2)
        cost = f"{2 ** wide[0].width:,}" if digits < 15 else f"about 10^{digits:.0f}"
        raise Error(
            f"method='exact' would run the model 2^{wide[0].width} times ({cost}) for each input, since layer "
            f"{wide[0].key!r} has {plural(wide[0].width, 'neuron')}. It takes up to {MOST_EXACT}. "
            f"Pass method='sampled'{instead}."
        )


@dataclasses.dataclass(frozen=True)
class Estimator:
    """Computes Shapley values exactly, by sampled permutations, or by an integral along the path."""

    game: Game
    method: str
    n_rows: int  # That go through the model at once.
    permutations: int
    max_points: int
    seed: int
    _splitter: BatchSplitter = dataclasses.field(default_factory=BatchSplitter, compare=False)

    def shares(
        self, activation_pair: ActivationPair, layer: int, first_input: int, tick: Callable[[int], object]
    ) -> Shares:
        """`tick` hears how many more inputs are done."""
        group, span = list(self.game.layout.spans())[layer]
        moves = activation_pair.moves[:, span]
        if self.method == "path":
            shares = self._path(activation_pair, layer, moves)
            tick(len(activation_pair))
            return shares
        shares, change = _blank(moves), np.abs(np.subtract(activation_pair.perturbed.loss, activation_pair.clean.loss))
        for row in range(len(activation_pair)):
            # A neuron that does not move adds nothing to any coalition, so the others' values are the same without it.
            if len(players := np.flatnonzero(moves[row])):
                if self.method == "exact":
                    values, stderr, total = self._exact(activation_pair, layer, row, players)
                else:
                    generator = np.random.default_rng([self.seed, first_input + row, group.position])
                    values, stderr, total = self._sampled(activation_pair, layer, row, players, generator)
                if np.abs(values).max() > _ROUNDING * min(activation_pair.scale[row], 100 * change[row]):
                    shares.values[row, players], shares.stderr[row, players], shares.total[row] = values, stderr, total
            tick(1)
        return shares

    def _worths(
        self, activation_pair: ActivationPair, layer: int, row: int, count: int, coalitions: Callable[[Array], Tensor]
    ) -> Array:
        """Of `count` coalitions, which are made from their numbers a batch at a time."""

        def play(start: int, size: int) -> Array:
            return self.game.worth(
                activation_pair, layer, np.full(size, row), coalitions(np.arange(start, start + size))
            )

        return np.concatenate(self._splitter.map(play, count, self.n_rows))

    def _exact(
        self, activation_pair: ActivationPair, layer: int, row: int, players: Array
    ) -> tuple[Array, Array, float]:
        count = len(players)
        bits = np.zeros(self.game.layout.widths[layer], np.int64)
        bits[players] = 1 << np.arange(count)
        worth = self._worths(activation_pair, layer, row, 2**count, lambda numbers: numbers[:, None] & bits > 0)
        numbers = np.arange(2**count)
        by_size = np.array([1 / (count * math.comb(count - 1, size)) for size in range(count)])
        others = [numbers[numbers & bit == 0] for bit in bits[players]]
        values = [
            by_size[np.bitwise_count(without)] @ (worth[without | bit] - worth[without])
            for without, bit in zip(others, bits[players], strict=True)
        ]
        return np.array(values), np.zeros(count), worth[-1] - worth[0]

    def _sampled(
        self, activation_pair: ActivationPair, layer: int, row: int, players: Array, generator: np.random.Generator
    ) -> tuple[Array, Array, float]:
        """Each order is followed by its reverse. The pairs are independent, so their spread gives the error."""
        count, n_pairs = len(players), self.permutations // 2
        forward = generator.permuted(np.tile(np.arange(count), (n_pairs, 1)), axis=1)
        places = np.concatenate([forward, count - 1 - forward])  # Of each player, in each order.
        ranks = np.full((len(places), self.game.layout.widths[layer]), count, np.int32)
        ranks[:, players] = places
        on_device = self.game.backend.xp.asarray(ranks)

        def coalitions(numbers: Array) -> Tensor:
            order, size = np.divmod(numbers, count + 1)
            return xp.take(on_device, order) < size[:, None].astype(np.int32)

        worth = self._worths(activation_pair, layer, row, len(places) * (count + 1), coalitions).reshape(
            len(places), -1
        )
        gains = np.take_along_axis(np.diff(worth), places, 1)
        pairs = (gains[:n_pairs] + gains[n_pairs:]) / 2
        scale = activation_pair.scale[row]  # A tiny loss's square would vanish.
        return pairs.mean(0), (pairs / scale).std(0, ddof=1) * scale / math.sqrt(n_pairs), worth[0, -1] - worth[0, 0]

    def _path(self, activation_pair: ActivationPair, layer: int, moves: Array) -> Shares:
        """Twice the points for those inputs whose values do not add up yet."""
        shares, points = _blank(moves), min(_FIRST_POINTS, self.max_points)
        waiting, is_first = np.flatnonzero(moves.any(1)), True
        noise = _ROUNDING_PER_ROUNDING_ERROR * self.game.players.runner.rounding_error * activation_pair.scale
        while len(waiting):
            nodes, weights = _quadrature(points)
            if is_first:  # The far end tells the total.
                nodes, weights = np.append(nodes, 1), np.append(weights, 0)
            last_loss, values = self._integrated(activation_pair, layer, waiting, nodes, weights)
            if is_first:
                total = last_loss - np.asarray(activation_pair.clean.loss)[waiting]
                is_rounding = ~values.any(1) & (np.abs(total) <= noise[waiting])
                shares.total[waiting] = np.where(is_rounding, 0, total)
            shares.values[waiting] = values = np.where(moves[waiting], values, 0)
            residual = np.abs(values.sum(1) - shares.total[waiting])
            waiting = waiting[residual > TOLERANCE * np.abs(values).sum(1) + noise[waiting]]
            if points == self.max_points:
                break
            points, is_first = min(2 * points, self.max_points), False
        shares.is_settled[waiting] = False
        return shares

    def _integrated(
        self, activation_pair: ActivationPair, layer: int, inputs: Array, nodes: Array, weights: Array
    ) -> tuple[Array, Array]:
        """For each input: the loss at the last node, and each neuron's weighted sum of gradients."""
        places, at_node = np.divmod(np.arange(len(inputs) * len(nodes)), len(nodes))
        losses, sums = np.empty(len(places)), np.zeros((len(inputs), self.game.layout.widths[layer]))

        def play(start: int, size: int) -> None:
            rows = slice(start, start + size)
            losses[rows], gradients = self.game.gradients(
                activation_pair, layer, inputs[places[rows]], nodes[at_node[rows]]
            )
            parts = np.where(np.isfinite(gradients), gradients, 0) * weights[at_node[rows], None]
            owners, starts = np.unique(places[rows], return_index=True)
            sums[owners] += np.add.reduceat(parts, starts)

        self._splitter.map(play, len(places), self.n_rows)
        return losses[len(nodes) - 1 :: len(nodes)], sums


def _blank(moves: Array) -> Shares:
    return Shares(np.zeros(moves.shape), np.zeros(moves.shape), np.zeros(len(moves)), np.ones(len(moves), bool))


@functools.cache
def _quadrature(points: int) -> tuple[Array, Array]:
    """Gauss-Legendre's nodes and weights, from 0 to 1."""
    nodes, weights = np.polynomial.legendre.leggauss(points)
    return (nodes + 1) / 2, weights / 2
