"""The game of one layer: run the model on the clean input, with some of its neurons as on the perturbed one."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from dxnb.backends.tensorflow.compile import Compiled, RowWise
from dxnb.backends.tensorflow.errors import noticing_full_memory
from dxnb.backends.tensorflow.runtime import keras, tf
from dxnb.core.errors import Error, summarize_error, wrap_user_error
from dxnb.core.types import Array, Nest, Rows, Tensor
from dxnb.excitable.game_layers import GameLayers
from dxnb.excitable.losses import ADVICE, Loss, OwnLoss
from dxnb.model import swapping
from dxnb.model.group import kept, xla_for
from dxnb.model.runner import is_smooth
from dxnb.model.swapping import LayerOutputs

# A graph for one layer leaves out all that comes before it, but each takes as long to trace as the whole model.
_MOST_GRAPHS = 12
_LEAST_SCALE = 1e-300


class Recording(NamedTuple):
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
        self._xla = xla_for(players.model_group.runners)
        self._band = -(-len(self.layout.groups) // _MOST_GRAPHS)  # The layers that share a graph.
        self._record = Compiled(self._recording, self._xla)
        self._compare = Compiled(self._comparing)
        self._reset = Compiled(self._resetting, self._xla)
        self._ascend = Compiled(self._ascending, self._xla)
        self._plays: dict[tuple[int, bool], RowWise] = {}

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
        return ActivationPair(x, perturbed_x, targets, clean, perturbed, changes, np.asarray(moves), scale)

    def worth(self, activation_pair: ActivationPair, layer: int, inputs: Array, coalitions: Tensor) -> Array:
        """The loss for each row: one of the deal's inputs, and a flag for each neuron that is perturbed."""
        return np.asarray(self._play(activation_pair, layer, inputs, tf.cast(coalitions, tf.float32), False)["loss"])

    def gradients(
        self, activation_pair: ActivationPair, layer: int, inputs: Array, shares: Array
    ) -> tuple[Array, Array]:
        """With all neurons a share of the way to their perturbed values: the loss, and its gradient along each."""
        width = self.layout.widths[layer]
        played = self._play(
            activation_pair, layer, inputs, tf.tile(tf.constant(shares[:, None], tf.float32), [1, width]), True
        )
        return np.asarray(played["loss"]), np.asarray(played["slopes"])[:, :width] * self._unit(activation_pair)[
            inputs, None
        ]

    def reset(self, perturbed_x: Nest, clean: Recording, chosen: Array) -> tuple[Tensor, Tensor]:
        """On the perturbed inputs with the chosen neurons as on the clean ones: the model's output, and its logits."""
        with _explained("perturbed"):
            head, outputs = self._reset(perturbed_x, clean.activations, tf.constant(chosen))
        return head, outputs

    def ascent(self, x: Nest, targets: Tensor) -> list[Tensor | None]:
        """For each array of `x`, the sign of the loss's gradient. None where there is no gradient."""
        with self._blamed("x"):
            signs: list[Tensor | None] = self._ascend(x, targets)
        return signs

    @contextlib.contextmanager
    def _blamed(self, name: str) -> Iterator[None]:
        """The model has been tried on x, and a loss of the user's has not."""
        blame = wrap_user_error("loss=", ADVICE) if self.loss.own and name == "x" else _explained(name)
        with blame, noticing_full_memory():
            yield

    def _unit(self, activation_pair: ActivationPair) -> Array:
        """The gradients of a confident model's loss would vanish in float32, so they are taken in units of that loss."""
        return (
            np.ones(len(activation_pair))
            if self.loss.own or self.players.model_group.task.name == "regress"
            else activation_pair.scale
        )

    def _play(
        self, activation_pair: ActivationPair, layer: int, inputs: Array, weights: Tensor, with_gradients: bool
    ) -> Rows:
        first = layer - layer % self._band
        band = slice(first, first + self._band)
        if (first, with_gradients) not in self._plays:
            function = functools.partial(self._playing, first, with_gradients)
            self._plays[first, with_gradients] = RowWise(function, self._xla)
        if padding := max(self.layout.widths[band]) - self.layout.widths[layer]:
            weights = tf.pad(weights, [[0, 0], [0, padding]])
        rows = {
            "input": tf.constant(inputs),
            "weights": weights,
            "unit": tf.constant(self._unit(activation_pair)[inputs]),
        }
        shared = (
            activation_pair.x,
            activation_pair.targets,
            activation_pair.clean.activations[band],
            activation_pair.changes[band],
            tf.constant(layer),
        )
        with _explained("x"):
            return self._plays[first, with_gradients](rows, *shared)

    def _recording(self, x: Nest, targets: Tensor) -> Recording:
        head, seen = self.players.run(x)
        seen = [[swapping.widened(call) for call in calls] for calls in seen]
        means = self._flat(seen, tf.reduce_mean)
        return Recording(seen, self.players.outputs(head)[:, 0], self.loss(head, targets), means)

    def _comparing(self, clean: LayerOutputs, perturbed: LayerOutputs) -> tuple[LayerOutputs, Tensor]:
        changes = keras.tree.map_structure(tf.subtract, perturbed, clean)
        return changes, self._flat(keras.tree.map_structure(tf.abs, changes), tf.reduce_max) > 0

    def _flat(self, outputs: LayerOutputs, over_space: Any) -> Tensor:
        """(inputs, neurons). For a shared layer, the highest over its calls."""
        by_layer = [
            tf.reduce_max([swapping.by_neuron(over_space, call, self.layout, layer) for call in calls], 0)
            for layer, calls in enumerate(outputs)
        ]
        return tf.concat([tf.cast(part, tf.float32) for part in by_layer], 1)

    def _playing(
        self,
        first: int,
        with_gradients: bool,
        rows: Rows,
        x: Nest,
        targets: Tensor,
        clean: LayerOutputs,
        changes: LayerOutputs,
        playing: Tensor,
    ) -> Rows:
        inputs, weights = rows["input"], rows["weights"]

        def mixed(layer: int, call: int, own: Tensor) -> Tensor:
            if not 0 <= (at := layer - first) < len(clean):
                return own
            start, change = (tf.gather(part[at][call], inputs) for part in (clean, changes))
            shares = tf.cast(weights[:, : self.layout.widths[layer]], start.dtype)
            swapped = start + swapping.over_output(shares, own, self.layout, layer) * change
            return swapped if len(clean) == 1 else tf.where(playing == layer, tf.cast(swapped, own.dtype), own)

        with tf.GradientTape(watch_accessed_variables=False) as tape:
            if with_gradients:
                tape.watch(weights)
            head, _ = self.players.run(keras.tree.map_structure(lambda part: _rows_of(part, inputs), x), mixed)
            loss = self.loss(head, tf.gather(targets, inputs))
        if not with_gradients:
            return {"loss": loss}
        return {"loss": loss, "slopes": tape.gradient(loss, weights, 1 / rows["unit"], tf.UnconnectedGradients.ZERO)}

    def _resetting(self, perturbed_x: Nest, clean: LayerOutputs, chosen: Tensor) -> tuple[Tensor, Tensor]:
        by_layer = tf.split(chosen, self.layout.widths, 1)

        def reset(layer: int, call: int, own: Tensor) -> Tensor:
            flags = swapping.over_output(by_layer[layer], own, self.layout, layer)
            return tf.where(flags, tf.cast(clean[layer][call], own.dtype), own)

        head, _ = self.players.run(perturbed_x, reset)
        return head, self.players.outputs(head)[:, 0]

    def _ascending(self, x: Nest, targets: Tensor) -> list[Tensor | None]:
        parts = keras.tree.flatten(x)
        smooth = [part for part in parts if is_smooth(part)]
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(smooth)
            loss = self.loss(self.players.run(x)[0], targets)
            if self.loss.own is None:  # The same signs, but they never round to zero.
                loss = tf.math.log(loss + _LEAST_SCALE)
        signs = (None if gradient is None else _sign(gradient) for gradient in tape.gradient(loss, smooth))
        return [next(signs) if is_smooth(part) else None for part in parts]


def _sign(gradient: Tensor) -> Tensor:
    gradient = tf.convert_to_tensor(gradient)
    return tf.where(tf.math.is_nan(gradient), tf.zeros_like(gradient), tf.sign(gradient))


def _rows_of(part: Any, rows: Tensor) -> Any:
    if isinstance(part, tf.SparseTensor):
        dense = tf.gather(tf.sparse.to_dense(tf.sparse.reorder(part)), rows)
        taken = tf.sparse.from_dense(dense)
        taken.set_shape([None, *part.shape[1:]])
        return taken
    return None if part is None else tf.gather(part, rows)


@contextlib.contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        with noticing_full_memory():
            yield
    except (tf.errors.OpError, ValueError, TypeError) as error:
        raise Error(
            f"{name} does not run through the model: {summarize_error(error)}. Pass what model.predict takes."
        ) from None
    except LookupError as error:
        raise Error(
            f"The model has no gradient: {summarize_error(error)}. Pass method='sampled' and perturbed=."
        ) from None
