"""Gaussian noise for images and audio. An input always gets the same pattern, so that a cause rebuilds its finding."""

import functools

import numpy as np

from dxnb.conditions.base import Condition, Stage, for_each_row, share
from dxnb.core.types import Array, frozen

_N_PATTERNS = 65_521


def image_noise(batch: Array, sigma: Array, keys: Array) -> Array:
    patterns = _patterns(batch[0].size)[keys % _N_PATTERNS].reshape(batch.shape)
    patterns *= for_each_row(sigma, patterns)
    batch += patterns
    return batch


def audio_noise(clips: Array, ratio: Array, keys: Array) -> Array:
    """`ratio` is the noise's root mean square over the clip's own."""
    return image_noise(clips, ratio * np.sqrt(np.square(clips).reshape(len(clips), -1).mean(1)), keys)


@functools.lru_cache(maxsize=4)
def _patterns(size: int) -> Array:
    """Overlapping windows on one sequence, since drawing fresh numbers would cost more than all other changes."""
    # Unlike Generator, RandomState gives the same numbers in every version of NumPy, as saved causes need.
    sequence = frozen(np.random.RandomState(0).standard_normal(size + _N_PATTERNS), np.float32)
    return np.lib.stride_tricks.sliding_window_view(sequence, size)


def _describe(value: float) -> str:
    return f"given {share(value)} noise"


IMAGE_NOISE = Stage(image_noise, (Condition("noise", "σ as a share of the range", _describe, 1),), is_random=True)
AUDIO_NOISE = Stage(audio_noise, (Condition("noise", "share of the clip's RMS", _describe, 10),), is_random=True)
