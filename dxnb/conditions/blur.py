"""Blur of images, out of focus and from motion."""

import functools
from collections.abc import Callable

import numpy as np

from dxnb.conditions.base import Condition, Stage, size
from dxnb.core.types import Array, frozen

_LONGEST_FOR_MATRICES = 64  # Up to this side, a product with a banded matrix is quicker than a filter.


def blur(images: Array, sigma: Array) -> Array:
    """A Gaussian filter over (n, channels, rows, columns)."""
    return _filtered(_filtered(images, _gaussian, sigma, -2), _gaussian, sigma, -1)


def motion(images: Array, distance: Array) -> Array:
    """The mean over a sideways movement of so many pixels."""
    return _filtered(images, _box, distance, -1)


def _gaussian(sigma: float) -> Array:
    reach = int(4 * sigma + 0.5)
    return np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)


def _box(distance: float) -> Array:
    """A pixel that moves by `distance` covers one more than that. The two at the ends are covered in part."""
    reach = int(np.ceil(distance / 2))
    return np.minimum(distance / 2 + 1 - np.abs(np.arange(-reach, reach + 1)), 1)


def _filtered(images: Array, kernel: Callable[[float], Array], widths: Array, axis: int) -> Array:
    if max(images.shape[-2:]) > _LONGEST_FOR_MATRICES:
        return np.stack([_correlated(image, kernel(width), axis) for image, width in zip(images, widths, strict=True)])
    distinct, which = np.unique(widths, return_inverse=True)
    matrices = np.stack([_matrix(kernel, width, images.shape[axis], axis) for width in distinct.tolist()])[which, None]
    return np.asarray(matrices @ images if axis == -2 else images @ matrices)


@functools.lru_cache(maxsize=1024)
def _matrix(kernel: Callable[[float], Array], width: float, length: int, axis: int) -> Array:
    return frozen(_correlated(np.eye(length, dtype=np.float32), kernel(width), axis))


def _correlated(values: Array, weights: Array, axis: int) -> Array:
    from scipy import ndimage

    return np.asarray(ndimage.correlate1d(values, weights / weights.sum(), axis, mode="reflect"))


BLUR = Stage(blur, (Condition("blur", "σ in pixels", lambda value: f"blurred by {size(value)} px", 100),))
MOTION = Stage(motion, (Condition("motion", "pixels", lambda value: f"motion-blurred by {size(value)} px", 500),))
