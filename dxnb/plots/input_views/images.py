"""Arrays and their changes as RGB images. What is no image becomes bars."""

import io
from typing import Any

import numpy as np
from PIL import Image

from dxnb.core import shapes
from dxnb.core.types import Array

_WHITE, _BLUE, _ORANGE, _SLATE = np.array([(255, 255, 255), (0, 114, 178), (213, 94, 0), (84, 110, 122)], float)
LARGE, SMALL = 256, 96  # The longest sides of an image and a thumbnail.
_SIDE = 140  # Of an image of bars.


def is_image(shape: tuple[int, ...]) -> bool:
    return shapes.row_axis(shape) is not None


def of_input(x: Array, low: Any, high: Any) -> Array:
    shares = _shares(x - low, high - low).clip(0, 1)
    if not is_image(x.shape):
        return _bars(shares.ravel(), _SLATE, _SLATE, baseline=1)
    pixels = shapes.channels_last(shares)
    pixels = pixels[..., :3] if pixels.shape[2] in (3, 4) else pixels.mean(2, keepdims=True).repeat(3, 2)
    return _as_bytes(pixels * 255)


def of_change(change: Array, span: Any = 1) -> Array:
    """Orange for more and blue for less, at full strength for the largest change."""
    shares = _shares(change, span)
    shares = _shares(shares, np.abs(shares).max())
    if not is_image(change.shape):
        return _bars(shares.ravel(), _ORANGE, _BLUE, baseline=0.5)
    shares = _strongest(shapes.channels_last(shares))[..., None]
    return _as_bytes(_WHITE + np.abs(shares) * (np.where(shares > 0, _ORANGE, _BLUE) - _WHITE))


def side_by_side(pictures: list[Array]) -> Array:
    """At one height, with a white gap between them."""
    height = max(_SIDE, *map(len, pictures))
    parts = []
    for picture in pictures:
        size = max(1, round(picture.shape[1] * height / len(picture))), height
        parts += [np.full((height, height // 16, 3), 255, np.uint8)]
        parts += [np.asarray(Image.fromarray(picture).resize(size, Image.Resampling.NEAREST))]
    return np.hstack(parts[1:])


def png(picture: Array, longest_side: int) -> bytes:
    image, file = Image.fromarray(picture), io.BytesIO()
    image.thumbnail((longest_side, longest_side))
    image.save(file, "PNG", compress_level=1)
    return file.getvalue()


def _shares(values: Array, whole: Any) -> Array:
    return np.asarray(values / np.where(whole > 0, whole, 1), np.float64)


def _strongest(values: Array) -> Array:
    """Along the last axis, the value that is farthest from zero."""
    return np.take_along_axis(values, np.abs(values).argmax(-1)[..., None], -1)[..., 0]


def _bars(shares: Array, up: Array, down: Array, baseline: float) -> Array:
    per_bar = -(-len(shares) // _SIDE)
    bars = _strongest(np.pad(shares, (0, -len(shares) % per_bar)).reshape(-1, per_bar))
    place = (np.arange(_SIDE) + 0.5) * len(bars) / _SIDE
    heights = np.where((place % 1 < 0.85) | (len(bars) > _SIDE / 4), bars[place.astype(int)], 0) * baseline
    above = (baseline - (np.arange(_SIDE) + 0.5) / _SIDE)[:, None]
    is_bar = (above * heights > 0) & (np.abs(above) <= np.abs(heights) + 0.5 / _SIDE)
    picture = np.where(is_bar[..., None], np.where(heights[:, None] > 0, up, down), _WHITE)
    picture[min(int(baseline * _SIDE), _SIDE - 1)] = _SLATE
    return _as_bytes(picture)


def _as_bytes(picture: Array) -> Array:
    return np.asarray(picture.round(), np.uint8)
