"""Conductance (Dhamdhere et al., 2019): every layer's values from one sweep along the input's path."""

from typing import NamedTuple

import numpy as np

from dxnb.backends.base import xp
from dxnb.core import nests
from dxnb.core.errors import Error
from dxnb.core.types import Array, Nest, Tensor
from dxnb.data.space import feature_axes
from dxnb.excitable.estimators import Shares
from dxnb.excitable.game import ActivationPair, Game, explained
from dxnb.excitable.input_path import InputPath, Point, between
from dxnb.model import swapping
from dxnb.model.batch_splitter import BatchSplitter
from dxnb.model.group import compiled, kept
from dxnb.model.swapping import LayerOutputs

# How far the steps' sum may miss the change in loss, as a share of all that the loss rises and falls on the way.
TOLERANCE = 0.1
_LEAST_AT_ONCE = 8  # Steps in one pass. With fewer, the point that two passes share costs more than is saved.


class _Step(NamedTuple):
    """One pass forward and back, at one point of the path. The gradients are in the unit of the pair."""

    point: Point
    point_gradients: Point
    activations: LayerOutputs
    gradients: LayerOutputs


class _Gains(NamedTuple):
    """What one step adds to the loss."""

    by_neuron: Tensor  # (inputs, neurons)
    by_input: Tensor  # (inputs,): the same sum, taken at the input itself.
    loss: Tensor  # At its end.


class Sweep:
    """A neuron's value sums, over the steps, its change times the mean of the gradients at the step's two ends."""

    def __init__(self, game: Game, sample: Nest) -> None:
        self._game, self._path = game, InputPath(game.players.runner, sample)
        self._step = compiled(game.players.model_group.runners, self._stepping)
        self._stretch = compiled(game.players.model_group.runners, self._stretching)

    @classmethod
    def of(cls, game: Game, sample: Nest) -> "Sweep":
        key = None if game.loss.own else ("sweep", game.players)
        return kept(game.players.model_group.runners, key, lambda: cls(game, sample))

    def shares(self, pair: ActivationPair, n_steps: int, n_rows: int) -> list[Shares]:
        """For each layer. A pass takes one point of the path, or several if `n_rows` has room for many."""
        unit = self._game.unit(pair)
        with explained("x"):
            start, end = self._path.point(pair.x), self._path.point(pair.perturbed_x)
            if not start:
                raise Error("method='sweep' cannot move x by degrees, nor any embedding of it. Pass method='path'.")
            path, shares = (pair.x, start, end, pair.targets, unit), np.linspace(0, 1, n_steps + 1)
            if (at_once := n_rows // len(pair) - 1) >= _LEAST_AT_ONCE:
                gains, losses = self._in_stretches(path, shares, at_once)
            else:
                # The first pass has no step behind it. Stand-ins of the right shapes let one graph serve it too.
                step, gains = _Step(start, start, pair.clean.activations, pair.clean.activations), []
                for share in shares:
                    step, own = self._step(*path, np.asarray(share), step)
                    gains.append(own)
                gains, losses = gains[1:], [own.loss for own in gains]
        values, whole = sum(own.by_neuron for own in gains), sum(own.by_input for own in gains)
        flat = np.where(pair.moves, xp.to_numpy(values), 0) * unit[:, None]
        is_settled = self._is_settled(pair, xp.to_numpy(whole) * unit, xp.to_numpy(xp.stack(losses, 1)))
        by_layer = [flat[:, span] for _, span in self._game.layout.spans()]
        return [Shares(part, np.zeros(part.shape), part.sum(1), is_settled) for part in by_layer]

    def _in_stretches(self, path: tuple[Nest, ...], shares: Array, at_once: int) -> tuple[list[_Gains], list[Tensor]]:
        """Each stretch's gains, and the loss at every point. Neighbours both hold the point between them."""
        gains: list[_Gains] = BatchSplitter(is_quiet=True).map(
            lambda first, count: self._stretch(path, shares[first : first + count + 1]), len(shares) - 1, at_once
        )
        return gains, [gains[0].loss[0], *(loss for own in gains for loss in xp.unstack(own.loss[1:]))]

    def _stretching(self, path: tuple[Nest, ...], shares: Tensor) -> _Gains:
        """All of these points in one pass, with a block of rows for each."""
        n_inputs, n_points = len(path[-1]), len(shares)
        rows = xp.arange(n_points * n_inputs, like=shares) % n_inputs
        x, start, end, targets, unit = nests.map_structure(
            lambda part: None if part is None else xp.take(part, rows), path
        )
        points, loss = self._passing(x, start, end, targets, unit, xp.repeat(shares, n_inputs, axis=0))
        before = nests.map_structure(lambda part: xp.stop_gradient(part)[:-n_inputs], points)
        after = nests.map_structure(lambda part: xp.stop_gradient(part)[n_inputs:], points)
        by_neuron, by_input = (
            xp.sum(xp.reshape(part, [n_points - 1, n_inputs, *part.shape[1:]]), 0)
            for part in self._gains(before, after)
        )
        return _Gains(by_neuron, by_input, xp.reshape(loss, [n_points, n_inputs]))

    def _is_settled(self, pair: ActivationPair, whole: Array, losses: Array) -> Array:
        """`whole` is the same sum at the input, past which nothing can go."""
        change = xp.to_numpy(pair.perturbed.loss) - xp.to_numpy(pair.clean.loss)
        noise = self._game.players.runner.rounding_error * pair.scale
        return np.asarray(np.abs(whole - change) <= TOLERANCE * np.abs(np.diff(losses)).sum(1) + noise)

    def _stepping(
        self, x: Nest, start: Point, end: Point, targets: Tensor, unit: Tensor, share: Tensor, before: _Step
    ) -> tuple[_Step, _Gains]:
        after, loss = self._passing(x, start, end, targets, unit, share)
        return after, _Gains(*self._gains(before, after), loss)

    def _passing(
        self, x: Nest, start: Point, end: Point, targets: Tensor, unit: Tensor, share: Tensor
    ) -> tuple[_Step, Tensor]:
        point, swapper = between(start, end, share), self._game.players.swapper()
        with self._game.backend.tape() as tape:
            for part in point:
                tape.watch(part)
            loss = self._game.loss(self._path.head(x, point, swapper), targets)
        point_gradients, gradients = tape.gradient(loss, [point, swapper.seen], 1 / unit)
        by_layer = [_or_zeros(*layer) for layer in zip(gradients, swapper.seen, strict=True)]
        after = _Step(
            point, _or_zeros(point_gradients, point), *nests.map_structure(swapping.widened, (swapper.seen, by_layer))
        )
        return after, loss

    def _gains(self, before: _Step, after: _Step) -> tuple[Tensor, Tensor]:
        layout, by_layer = self._game.layout, []
        for layer, ends in enumerate(
            zip(before.activations, after.activations, before.gradients, after.gradients, strict=True)
        ):
            calls = [swapping.by_neuron(xp.sum, part, layout, layer) for part in map(_doubled_gain, *ends)]
            by_layer.append(xp.astype(xp.add_all(calls), "float32"))
        parts = map(_doubled_gain, before.point, after.point, before.point_gradients, after.point_gradients)
        by_input = sum(xp.sum(xp.astype(part, "float32"), feature_axes(part)) for part in parts)
        return _halved(xp.concat(by_layer, 1)), _halved(by_input)


def _or_zeros(gradients: list[Tensor | None], by: list[Tensor]) -> list[Tensor]:
    return [xp.zeros_like(own) if found is None else found for found, own in zip(gradients, by, strict=True)]


def _doubled_gain(start: Tensor, end: Tensor, first_gradient: Tensor, last_gradient: Tensor) -> Tensor:
    start, end, first_gradient, last_gradient = map(swapping.widened, (start, end, first_gradient, last_gradient))
    return (end - start) * (first_gradient + last_gradient)


def _halved(gains: Tensor) -> Tensor:
    """A step at which a gradient is not finite adds nothing."""
    return xp.astype(xp.where(xp.isfinite(gains), gains, xp.zeros_like(gains)), "float64") / 2
