"""The game of one layer: run the model on the clean input, with some of its neurons as on the perturbed one."""

import contextlib
import functools
import operator
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from dxnb.backends.base import xp
from dxnb.core import nests
from dxnb.core.errors import Error, ModelError, summarize_error, wrap_user_error
from dxnb.core.types import Array, Nest, Tensor
from dxnb.data.space import feature_axes
from dxnb.excitable.game_layers import GameLayers
from dxnb.excitable.losses import ADVICE, Loss, OwnLoss
from dxnb.model import swapping
from dxnb.model.group import compiled, kept
from dxnb.model.runner import is_smooth
from dxnb.model.swapping import LayerOutputs

# A graph for one layer leaves out all that comes before it, but each takes as long to trace as the whole model.
_MOST_GRAPHS = 12
_LEAST_SCALE = 1e-300


class Recording(NamedTuple):
    """One pass of the clean inputs, which every coalition is played against."""

    activations: LayerOutputs
    outputs: Tensor  # (inputs, width): logits, or a regressor's values.
    loss: Tensor
    means: Tensor  # (inputs, neurons): each one's activation.


class ActivationPair(NamedTuple):
    """A batch of clean inputs and their perturbed twins, as the model saw them."""

    x: Nest
    perturbed_x: Nest
    targets: Tensor
    clean: Recording
    perturbed: Recording
    changes: LayerOutputs
    moves: Array  # (inputs, neurons): does the perturbation change the neuron at all?
    scale: Array  # For each input, the larger of its two losses.

    def __len__(self) -> int:
        return len(self.scale)


class Game:
    """It holds no model, and is kept with the model for the next call."""

    def __init__(self, players: GameLayers, own_loss: OwnLoss | None) -> None:
        self.players, self.layout, self.loss = players, players.layout, Loss(players, own_loss)
        self.backend = players.model_group.backend
        self._band = -(-len(self.layout.groups) // _MOST_GRAPHS)  # The layers that share a graph.
        self._record = self._compiled(self._recording)
        self._compare = self.backend.compile(self._comparing)
        self._measure = self.backend.compile(_relative_changes)
        self._reset = self._compiled(self._resetting)
        self._ascend = self._compiled(self._ascending)
        self._plays: dict[tuple[int, bool], Callable[..., dict[str, Tensor]]] = {}

    def _compiled(self, function: Callable[..., Any], *, pad: bool = False) -> Callable[..., Any]:
        return compiled(self.players.model_group.runners, function, pad=pad)

    @classmethod
    def of(cls, players: GameLayers, own_loss: OwnLoss | None) -> "Game":
        key = None if own_loss else ("game", players)
        return kept(players.model_group.runners, key, lambda: cls(players, own_loss))

    def record(self, x: Nest, targets: Tensor, name: str = "x") -> Recording:
        with self._blamed(name):
            recording: Recording = self._record(x, targets)
        return recording

    def activation_pair(self, x: Nest, perturbed_x: Nest, targets: Tensor) -> ActivationPair:
        clean, perturbed = self.record(x, targets), self.record(perturbed_x, targets, "perturbed")
        for group, *both in zip(self.layout.groups, clean.activations, perturbed.activations, strict=True):
            if len({repr([call.shape for call in calls]) for calls in both}) > 1:
                raise Error(
                    f"perturbed= gives layer {group.key!r} an output of another shape than x does, so its neurons "
                    "cannot be swapped. Pad both to one length."
                )
        changes, moves = self._compare(clean.activations, perturbed.activations)
        scale = np.maximum(np.abs([clean.loss, perturbed.loss]).max(0), _LEAST_SCALE)
        return ActivationPair(
            x, perturbed_x, self.backend.xp.asarray(targets), clean, perturbed, changes, np.asarray(moves), scale
        )

    def relative_changes(self, activation_pair: ActivationPair) -> Array:
        """(inputs, layers): the length of each layer's change, as a share of the length of its clean output.

        Where that is 0, the share is infinite, or NaN if nothing changes.
        """
        return xp.to_numpy(self._measure(activation_pair.clean.activations, activation_pair.changes))

    def worth(self, activation_pair: ActivationPair, layer: int, inputs: Array, coalitions: Tensor) -> Array:
        """The loss for each row: one of the deal's inputs, and a flag for each neuron that is perturbed."""
        return np.asarray(
            self._play(activation_pair, layer, inputs, self.backend.xp.astype(coalitions, "float32"), False)["loss"]
        )

    def gradients(
        self, activation_pair: ActivationPair, layer: int, inputs: Array, shares: Array
    ) -> tuple[Array, Array]:
        """With all neurons a share of the way to their perturbed values: the loss, and its gradient along each."""
        width = self.layout.widths[layer]
        played = self._play(
            activation_pair,
            layer,
            inputs,
            xp.tile(self.backend.xp.asarray(shares[:, None], "float32"), [1, width]),
            True,
        )
        return np.asarray(played["loss"]), np.asarray(played["gradients"])[:, :width] * self.unit(activation_pair)[
            inputs, None
        ]

    def reset(self, perturbed_x: Nest, clean: Recording, chosen: Array) -> tuple[Tensor, Tensor]:
        """On the perturbed inputs with the chosen neurons as on the clean ones: the model's output, and its logits."""
        with explained("perturbed"):
            head, outputs = self._reset(perturbed_x, clean.activations, self.backend.xp.asarray(chosen))
        return head, outputs

    def ascent(self, x: Nest, targets: Tensor) -> list[Tensor | None]:
        """For each array of `x`, the sign of the loss's gradient. None where there is no gradient."""
        with self._blamed("x"):
            signs: list[Tensor | None] = self._ascend(x, targets)
        return signs

    @contextlib.contextmanager
    def _blamed(self, name: str) -> Iterator[None]:
        """The model has been tried on x, and a loss of the user's has not."""
        with wrap_user_error("loss=", ADVICE) if self.loss.own and name == "x" else explained(name):
            yield

    def unit(self, activation_pair: ActivationPair) -> Array:
        """A confident model's gradients would vanish in float32, so they are taken in units of its loss."""
        return (
            np.ones(len(activation_pair))
            if self.loss.own or self.players.model_group.task.name == "regress"
            else activation_pair.scale
        )

    def _play(
        self, activation_pair: ActivationPair, layer: int, inputs: Array, weights: Tensor, with_gradients: bool
    ) -> dict[str, Tensor]:
        first = layer - layer % self._band
        band = slice(first, first + self._band)
        if (first, with_gradients) not in self._plays:
            function = functools.partial(self._playing, first, with_gradients)
            self._plays[first, with_gradients] = self._compiled(function, pad=True)
        if padding := max(self.layout.widths[band]) - self.layout.widths[layer]:
            weights = xp.pad(weights, [[0, 0], [0, padding]])
        rows = {
            "input": self.backend.xp.asarray(inputs),
            "weights": weights,
            "unit": self.backend.xp.asarray(self.unit(activation_pair)[inputs]),
        }
        shared = (
            activation_pair.x,
            activation_pair.targets,
            activation_pair.clean.activations[band],
            activation_pair.changes[band],
            self.backend.xp.asarray(layer),
        )
        with explained("x"):
            return self._plays[first, with_gradients](rows, *shared)

    def _recording(self, x: Nest, targets: Tensor) -> Recording:
        head, seen = self.players.run(x)
        seen = [[swapping.widened(call) for call in calls] for calls in seen]
        means = self._flat(seen, xp.mean)
        return Recording(seen, self.players.outputs(head)[:, 0], self.loss(head, targets), means)

    def _comparing(self, clean: LayerOutputs, perturbed: LayerOutputs) -> tuple[LayerOutputs, Tensor]:
        changes = nests.map_structure(operator.sub, perturbed, clean)
        return changes, self._flat(nests.map_structure(xp.abs, changes), xp.max) > 0

    def _flat(self, outputs: LayerOutputs, over_space: Any) -> Tensor:
        """(inputs, neurons). For a shared layer, the highest over its calls."""
        by_layer = [
            xp.max([swapping.by_neuron(over_space, call, self.layout, layer) for call in calls], 0)
            for layer, calls in enumerate(outputs)
        ]
        return xp.concat([xp.astype(part, "float32") for part in by_layer], 1)

    def _playing(
        self,
        first: int,
        with_gradients: bool,
        rows: dict[str, Tensor],
        x: Nest,
        targets: Tensor,
        clean: LayerOutputs,
        changes: LayerOutputs,
        playing: Tensor,
    ) -> dict[str, Tensor]:
        inputs = rows["input"]

        def mixed(weights: Tensor, layer: int, call: int, own: Tensor) -> Tensor:
            if not 0 <= (at := layer - first) < len(clean):
                return own
            start, change = (xp.take(part[at][call], inputs) for part in (clean, changes))
            shares = xp.astype(weights[:, : self.layout.widths[layer]], start.dtype)
            swapped = start + swapping.over_output(shares, own, self.layout, layer) * change
            return swapped if len(clean) == 1 else xp.where(playing == layer, xp.astype(swapped, own.dtype), own)

        def worth(weights: Tensor) -> tuple[Tensor, None]:
            taken = nests.map_structure(lambda part: None if part is None else xp.take(part, inputs), x)
            head, _ = self.players.run(taken, functools.partial(mixed, weights))
            return self.loss(head, xp.take(targets, inputs)), None

        if not with_gradients:
            return {"loss": worth(rows["weights"])[0]}
        loss, _, gradient = self.backend.value_and_grad(worth, rows["weights"], cotangent=1 / rows["unit"])
        return {"loss": loss, "gradients": xp.zeros_like(rows["weights"]) if gradient is None else gradient}

    def _resetting(self, perturbed_x: Nest, clean: LayerOutputs, chosen: Tensor) -> tuple[Tensor, Tensor]:
        by_layer = xp.split(chosen, self.layout.widths, 1)

        def reset(layer: int, call: int, own: Tensor) -> Tensor:
            flags = swapping.over_output(by_layer[layer], own, self.layout, layer)
            return xp.where(flags, xp.astype(clean[layer][call], own.dtype), own)

        head, _ = self.players.run(perturbed_x, reset)
        return head, self.players.outputs(head)[:, 0]

    def _ascending(self, x: Nest, targets: Tensor) -> list[Tensor | None]:
        parts = nests.flatten(x)

        def objective(smooth: list[Tensor]) -> tuple[Tensor, None]:
            moving = iter(smooth)
            inputs = nests.pack_as(x, [next(moving) if is_smooth(part) else part for part in parts])
            loss = self.loss(self.players.run(inputs)[0], targets)
            # The logarithm has the same signs, but they never round to zero.
            return loss if self.loss.own else xp.log(loss + _LEAST_SCALE), None

        gradients = self.backend.value_and_grad(objective, list(filter(is_smooth, parts)))[2]
        signs = (None if gradient is None else _sign(gradient) for gradient in gradients)
        return [next(signs) if is_smooth(part) else None for part in parts]


def _relative_changes(clean: LayerOutputs, changes: LayerOutputs) -> Tensor:
    def length(calls: list[Tensor]) -> Tensor:
        squares = [xp.sum(xp.square(call), feature_axes(call)) for call in calls]
        return xp.astype(xp.sqrt(xp.add_all(squares)), "float32")

    return xp.stack([length(change) / length(own) for own, change in zip(clean, changes, strict=True)], 1)


def _sign(gradient: Tensor) -> Tensor:
    return xp.where(xp.isnan(gradient), xp.zeros_like(gradient), xp.sign(gradient))


@contextlib.contextmanager
def explained(name: str) -> Iterator[None]:
    try:
        yield
    except (ModelError, ValueError, TypeError) as error:
        raise Error(
            f"{name} does not run through the model: {summarize_error(error)}. Pass what the model takes."
        ) from None
    except LookupError as error:
        raise Error(
            f"The model has no gradient: {summarize_error(error)}. Pass method='sampled' and perturbed=."
        ) from None
