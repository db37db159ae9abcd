"""Rotation, shear, zoom and shift of images, in one bilinear resampling."""

import numpy as np

from dxnb.conditions.base import Condition, Stage, either_way, share
from dxnb.core.types import Array


def warp(images: Array, rotate: Array, shear: Array, zoom: Array, shift: Array) -> Array:
    """Shear, zoom and turn (n, channels, rows, columns) about the centre, then shift. The edges are extended."""
    n, n_channels, height, width = images.shape
    centre = (np.array([height, width]) - 1) / 2
    cos, sin, lean = np.cos(np.radians(rotate)), np.sin(np.radians(rotate)), np.tan(np.radians(shear))
    # The inverse map, from a place in the result to the place that it is read from.
    to_row = np.stack([cos, sin], 1) / (1 + zoom[:, None])
    to_column = np.stack([-sin, cos], 1) / (1 + zoom[:, None]) + lean[:, None] * to_row
    down, right = np.arange(height) - centre[0] - shift[:, :1], np.arange(width) - centre[1] - shift[:, 1:]
    rows, row_parts = _sources(to_row[:, :1] * down + centre[0], to_row[:, 1:] * right, height)
    columns, column_parts = _sources(to_column[:, :1] * down + centre[1], to_column[:, 1:] * right, width)

    corner = rows.astype(np.int32) * np.int32(width) + columns.astype(np.int32)
    corner = corner + (np.arange(n) * images[0].size)[:, None, None]
    # A neighbour past an edge has a weight of exactly 0, so it only has to exist.
    flat = np.concatenate([images.ravel(), np.zeros(width + 1, images.dtype)])
    for channel in range(n_channels):
        plane = flat[channel * height * width :]
        upper = _between(plane.take(corner), plane[1:].take(corner), column_parts)
        lower = _between(plane[width:].take(corner), plane[width + 1 :].take(corner), column_parts)
        images[:, channel] = _between(upper, lower, row_parts)
    return images


def _sources(by_row: Array, by_column: Array, length: int) -> tuple[Array, Array]:
    """The whole and the fractional part of one coordinate, for each pixel of each image."""
    places = by_row.astype(np.float32)[:, :, None] + by_column.astype(np.float32)[:, None, :]
    np.clip(places, 0, length - 1, out=places)
    whole = np.floor(places)
    places -= whole
    return whole, places


def _between(start: Array, end: Array, part: Array) -> Array:
    """Linear interpolation, which overwrites `end`."""
    end -= start
    end *= part
    end += start
    return end


def _describe_shift(value: tuple[float, float]) -> str:
    ways = either_way("{} px down", "{} px up"), either_way("{} px right", "{} px left")
    return "shifted " + " and ".join(way(part) for way, part in zip(ways, value, strict=True) if part)


ROTATE = Condition("rotate", "degrees", either_way("turned {}° anticlockwise", "turned {}° clockwise"), 360, True)
SHEAR = Condition("shear", "degrees", either_way("slanted {}° right", "slanted {}° left"), 80, True)
ZOOM = Condition("zoom", "share of the size", either_way("zoomed in {}", "zoomed out {}", share), 0.9, True)
SHIFT = Condition("shift", "pixels", _describe_shift, 10_000, True, width=2)
WARP = Stage(warp, (ROTATE, SHEAR, ZOOM, SHIFT))
