"""Brightness, contrast and fog, on images whose values run from 0 to 1."""

import functools

import numpy as np

from dxnb.conditions.base import Condition, Stage, either_way, for_each_row, share
from dxnb.core.types import Array, frozen

_N_FOGS, _FOG_KNOTS = 251, 5


def brightness(images: Array, offset: Array) -> Array:
    images += for_each_row(offset, images)
    return images


def contrast(images: Array, gain: Array) -> Array:
    """Scale each image's values about their mean."""
    mean = images.reshape(len(images), -1).mean(1)
    images *= for_each_row(1 + gain, images)
    images -= for_each_row(gain * mean, images)
    return images


def fog(images: Array, thickness: Array, keys: Array) -> Array:
    """Blend with white. The share of white varies smoothly over the image, from half of `thickness` to all of it."""
    height, width = images.shape[-2:]
    white = (_upsampler(height) @ _fogs()[keys % _N_FOGS] @ _upsampler(width).T)[:, None]
    white *= for_each_row(thickness, white)
    images += white * (1 - images)
    return images


@functools.cache
def _fogs() -> Array:
    # Unlike Generator, RandomState gives the same numbers in every version of NumPy, as saved causes need.
    return frozen(np.random.RandomState(0).uniform(0.5, 1, (_N_FOGS, _FOG_KNOTS, _FOG_KNOTS)), np.float32)


@functools.lru_cache(maxsize=16)
def _upsampler(length: int) -> Array:
    """(length, knots): the weights of a smooth step from each knot to the next."""
    nearness = np.maximum(1 - np.abs(np.linspace(0, _FOG_KNOTS - 1, length)[:, None] - np.arange(_FOG_KNOTS)), 0)
    return frozen(nearness**2 * (3 - 2 * nearness), np.float32)


_BRIGHTER = either_way("brightened by {}", "darkened by {}", share)
_HARSHER = either_way("given {} more contrast", "given {} less contrast", share)
BRIGHTNESS = Stage(brightness, (Condition("brightness", "share of the range", _BRIGHTER, 1, is_signed=True),))
CONTRAST = Stage(contrast, (Condition("contrast", "share of the contrast", _HARSHER, 1, is_signed=True),))
FOG = Stage(fog, (Condition("fog", "share of white", lambda value: f"fogged by {share(value)}", 1),), is_random=True)
