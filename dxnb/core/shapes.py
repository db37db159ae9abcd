"""Tell an image from a table's row by its shape."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_MOST_CHANNELS = 4
WIDEST_TABLE = 2048  # A longer row is a waveform, whose samples share one range.


def row_axis(shape: tuple[int, ...]) -> int | None:
    """The axis of one input along which an image's rows lie. Its columns follow. None for anything but an image."""
    if len(shape) == 2:
        return 0 if min(shape) > 1 else None
    if len(shape) != 3:
        return None
    return 1 if shape[0] <= _MOST_CHANNELS < shape[2] else 0


def are_compatible(one: Sequence[int | None], other: Sequence[int | None]) -> bool:
    """While a function is traced, a size may be unknown."""
    pairs = zip(one, other, strict=False)
    return len(one) == len(other) and all(None in sizes or sizes[0] == sizes[1] for sizes in pairs)


def is_table(shape: tuple[int, ...]) -> bool:
    return len(shape) == 1


def is_sound(shape: tuple[int, ...]) -> bool:
    """Could it be one? Samples, with or without an axis for one or two channels."""
    return len(shape) == 1 or (len(shape) == 2 and shape[1] <= 2)


def channels_last(image: NDArray[Any]) -> NDArray[Any]:
    """One image as (rows, columns, channels)."""
    return np.moveaxis(image, 0, 2) if row_axis(image.shape) == 1 else np.atleast_3d(image)
