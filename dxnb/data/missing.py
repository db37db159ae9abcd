"""Tell a model that fills in missing values from one that computes with them.

Its activations cannot tell: a ReLU that is fused to its layer turns NaN into 0 on some devices.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from dxnb.backends.base import ModelAdapter, is_tensor, xp
from dxnb.backends.records import Hook, LayerCall
from dxnb.core import nests
from dxnb.core.arguments import argument
from dxnb.core.errors import Error
from dxnb.core.types import Array, Nest, Tensor


class KernelInputs:
    """Watches one call, and keeps what each layer with a kernel is given."""

    def __init__(self) -> None:
        self.seen: list[Tensor] = []

    def note(self, call: LayerCall) -> None:
        if call.has_kernel:
            self.seen += _floats(call.inputs)

    def finish(self) -> None:
        pass


def error_for(part: Array, rows: Array, first_row: int) -> Error:
    """For the first value of these rows that is not finite."""
    place = tuple(np.argwhere(~np.isfinite(part[rows]))[0])
    return Error(
        f"{argument('x')} holds {part[rows][place]} in input {first_row + rows[place[0]]:,}. Drop that input or fill "
        "it in, with np.nan_to_num(x), say."
    )


def check_filled(adapter: ModelAdapter, run: Callable[[Nest, Hook], Nest], piece: Nest, first_row: int) -> None:
    """Refuse a NaN or infinity that reaches a kernel or the output. `run(piece, watcher)` calls the model."""
    parts = [part for part in nests.flatten(piece) if isinstance(part, np.ndarray) and part.dtype.kind == "f"]
    if not (holed := [part for part in parts if not np.isfinite(part).all()]):
        return
    with adapter.state_preserved():
        try:
            outputs = run(piece, watcher := KernelInputs())
        except Error:
            raise
        except Exception:  # A model that fills them in would not fail on them.
            raise error_for(holed[0], np.arange(len(holed[0])), first_row) from None
    reached = [_has_holes(np.asarray(it, np.float32)) for it in (*watcher.seen, *_floats(outputs))]
    is_unfilled = np.any([flags for flags in reached if len(flags) == len(holed[0])], 0)
    for part in holed:
        if len(rows := np.flatnonzero(is_unfilled & _has_holes(part))):
            raise error_for(part, rows, first_row)


def row_sums(parts: list[Tensor], n_rows: Tensor) -> Tensor:
    """(rows, 1): not finite where one of these tensors is not. One that has other rows is left out."""
    total = xp.full([n_rows], 0, "float32", like=n_rows)
    for part in parts:
        sums = xp.sum(xp.astype(xp.stop_gradient(part), "float32"), list(range(1, len(part.shape))))
        fitted = xp.concat([sums, total], 0)[:n_rows]
        total += xp.where(xp.shape(sums)[0] == n_rows, fitted, 0.0)
    return total[:, None]


def _floats(nest: Any) -> list[Tensor]:
    parts = nests.flatten(nest)
    dense = [part for part in parts if is_tensor(part) and xp.is_dense(part)]
    return [part for part in dense if xp.is_floating(part) and len(part.shape)]


def _has_holes(values: Array) -> Array:
    return np.asarray(~np.isfinite(values).reshape(len(values), -1).all(1))
