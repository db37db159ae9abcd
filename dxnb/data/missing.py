"""Tell a model that fills in missing values from one that computes with them.

Its activations cannot tell: a ReLU that is fused to its layer turns NaN into 0 on some devices.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from dxnb.backends.tensorflow import hooks, tree
from dxnb.backends.tensorflow.layer_call import LayerCall
from dxnb.backends.tensorflow.runtime import keras, tf
from dxnb.backends.tensorflow.state import states_preserved
from dxnb.core.errors import Error
from dxnb.core.types import Array, Model, Nest, Tensor


class KernelInputs:
    """Watches one call, and keeps what each layer with a kernel is given."""

    def __init__(self) -> None:
        self.seen: list[Tensor] = []

    def note(self, call: LayerCall) -> None:
        if not tree.children(call.layer) and any("kernel" in weight.name for weight in call.layer.weights):
            self.seen += _floats(call.inputs)

    def finish(self) -> None:
        pass


def refusal(part: Array, rows: Array, first_row: int) -> Error:
    """For the first value of these rows that is not finite."""
    place = tuple(np.argwhere(~np.isfinite(part[rows]))[0])
    return Error(
        f"x holds {part[rows][place]} in input {first_row + rows[place[0]]:,}. Drop that input or fill it in, "
        "with np.nan_to_num(x), say."
    )


def check_filled(model: Model, run: Callable[[Nest, hooks.Pass], Nest], piece: Nest, first_row: int) -> None:
    """Refuse a NaN or infinity that reaches a kernel or the output. `run(piece, watcher)` calls the model."""
    parts = [part for part in keras.tree.flatten(piece) if isinstance(part, np.ndarray) and part.dtype.kind == "f"]
    if not (holed := [part for part in parts if not np.isfinite(part).all()]):
        return
    with states_preserved(model):
        try:
            outputs = run(piece, watcher := KernelInputs())
        except (tf.errors.OpError, ValueError, TypeError):
            raise refusal(holed[0], np.arange(len(holed[0])), first_row) from None
    reached = [_has_holes(np.asarray(it, np.float32)) for it in (*watcher.seen, *_floats(outputs))]
    is_unfilled = np.any([flags for flags in reached if len(flags) == len(holed[0])], 0)
    for part in holed:
        if len(rows := np.flatnonzero(is_unfilled & _has_holes(part))):
            raise refusal(part, rows, first_row)


def row_sums(parts: list[Tensor], n_rows: Tensor) -> Tensor:
    """(rows, 1): not finite where one of these tensors is not. One that has other rows is left out."""
    total = tf.zeros([n_rows])
    for part in parts:
        sums = tf.reduce_sum(tf.cast(tf.stop_gradient(part), tf.float32), list(range(1, part.shape.rank)))
        fitted = tf.concat([sums, total], 0)[:n_rows]
        total += tf.where(tf.size(sums) == n_rows, fitted, 0.0)
    return total[:, None]


def _floats(nest: Any) -> list[Tensor]:
    parts = keras.tree.flatten(nest)
    return [part for part in parts if isinstance(part, tf.Tensor) and part.dtype.is_floating and part.shape.rank]


def _has_holes(values: Array) -> Array:
    return np.asarray(~np.isfinite(values).reshape(len(values), -1).all(1))
