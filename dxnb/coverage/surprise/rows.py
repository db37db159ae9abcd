"""Single inputs, copied out of their batches so that a result can show them."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dxnb.backends.base import is_tensor, xp
from dxnb.core import nests
from dxnb.core.types import Array, Nest
from dxnb.data import batches
from dxnb.store import archive


def shown_rows(batch: Nest, places: Array) -> list[Array]:
    """The inputs at these rising places, without a batch axis. Empty where they are sparse or ragged.

    Of several arrays, an input is the columns of all if they are flat, and otherwise the largest, or the text.
    """
    parts = [part for part in nests.flatten(batch) if part is not None and not batches.is_irregular(part)]
    if not (parts and len(places)):
        return []
    taken = [_taken(part, places) for part in parts]
    if texts := [part for part in taken if part.dtype.kind in "OSU"]:
        return [
            np.array(" ".join(_text(cell) for part in texts for cell in np.ravel(part[at])))
            for at in range(len(places))
        ]
    if all(part.ndim <= 2 for part in taken):
        taken = [np.column_stack(taken)]
    return [np.array(row, np.float32) for row in max(taken, key=np.size)]


def _taken(part: Any, places: Array) -> Array:
    if is_tensor(part):
        return xp.to_numpy(xp.take(part, places))
    return np.asarray(batches.in_memory(getattr(part, "iloc", part)[places], as_column=False))


def _text(cell: object) -> str:
    return cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)


def stored(rows: Sequence[Array]) -> tuple[dict[str, Any], dict[str, Array]]:
    """A header and arrays. The inputs may differ in size, so they lie end to end."""
    is_text = any(row.dtype.kind == "U" for row in rows)
    if is_text:
        rows = [np.frombuffer(str(row).encode(errors="replace"), np.uint8) for row in rows]
    arrays = {
        "shapes": np.array([row.shape for row in rows], np.int64),
        "values": np.concatenate([row.ravel() for row in rows] or [np.zeros(0, np.float32)]),
    }
    return {"is_text": is_text, "arrays": archive.described(arrays)}, arrays


def restored(saved: archive.Archive, header: Mapping[str, Any]) -> list[Array]:
    shapes, values = (saved.as_described(name, header["arrays"][name]) for name in ("shapes", "values"))
    pieces = np.split(values, np.cumsum([math.prod(shape) for shape in shapes], dtype=np.int64))
    rows = [piece.reshape(shape) for piece, shape in zip(pieces[:-1], shapes, strict=True)]
    return [np.array(row.tobytes().decode()) for row in rows] if header["is_text"] else rows
