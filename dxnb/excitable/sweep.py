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
from dxnb.model.group import compiled, kept
from dxnb.model.swapping import LayerOutputs

# How far the steps' sum may miss the change in loss, as a share of all that the loss rises and falls on the way.
TOLERANCE = 0.1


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

    @classmethod
    def of(cls, game: Game, sample: Nest) -> "Sweep":
        key = None if game.loss.own else ("sweep", game.players)
        return kept(game.players.model_group.runners, key, lambda: cls(game, sample))

    def shares(self, pair: ActivationPair, n_steps: int) -> list[Shares]:
        """For each layer. Only two points' activations are held at a time."""
        unit = self._game.unit(pair)
        with explained("x"):
            start, end = self._path.point(pair.x), self._path.point(pair.perturbed_x)
            if not start:
                raise Error("method='sweep' cannot move x by degrees, nor any embedding of it. Pass method='path'.")
            # The first pass has no step behind it. Stand-ins of the right shapes let one graph serve it too.
            step, gains = _Step(start, start, pair.clean.activations, pair.clean.activations), []
            for share in np.linspace(0, 1, n_steps + 1):
                step, own = self._step(pair.x, start, end, pair.targets, unit, np.asarray(share), step)
                gains.append(own)
        values, whole = sum(own.by_neuron for own in gains[1:]), sum(own.by_input for own in gains[1:])
        losses = [own.loss for own in gains]
        flat = np.where(pair.moves, xp.to_numpy(values), 0) * unit[:, None]
        is_settled = self._is_settled(pair, xp.to_numpy(whole) * unit, xp.to_numpy(xp.stack(losses, 1)))
        by_layer = [flat[:, span] for _, span in self._game.layout.spans()]
        return [Shares(part, np.zeros(part.shape), part.sum(1), is_settled) for part in by_layer]

    def _is_settled(self, pair: ActivationPair, whole: Array, losses: Array) -> Array:
        """`whole` is the same sum at the input, past which nothing can go."""
        change = xp.to_numpy(pair.perturbed.loss) - xp.to_numpy(pair.clean.loss)
        noise = self._game.players.runner.rounding_error * pair.scale
        return np.asarray(np.abs(whole - change) <= TOLERANCE * np.abs(np.diff(losses)).sum(1) + noise)

    def _stepping(
        self, x: Nest, start: Point, end: Point, targets: Tensor, unit: Tensor, share: Tensor, before: _Step
    ) -> tuple[_Step, _Gains]:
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
        return after, _Gains(*self._gains(before, after), loss)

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
