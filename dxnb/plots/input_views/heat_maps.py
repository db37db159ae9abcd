"""An attribution, drawn over its input."""

import numpy as np

from dxnb.core import shapes
from dxnb.core.types import Array

KEY = "Orange raises the target and blue lowers it, at each input's own scale."
_UP, _DOWN = np.array([(213, 94, 0), (0, 114, 178)], float)
_FINEST = 56  # An image of more pixels on a side is smoothed to about so many, or its map would look like noise.


def over_image(picture: Array, values: Array) -> Array:
    """`picture` is the input in RGB, and `values` are shaped like the input."""
    from scipy import ndimage

    values = shapes.channels_last(values).sum(2)
    if max(values.shape) > _FINEST:
        values = ndimage.gaussian_filter(values, max(values.shape) / _FINEST)
    return _tinted(picture, _shares(values))


def over_audio(picture: Array, values: Array) -> Array:
    """Each column of the waveform and its spectrogram is tinted by what its samples add."""
    starts = np.arange(picture.shape[1]) * len(values) // picture.shape[1]
    by_column = np.add.reduceat(values.reshape(len(values), -1).sum(1), starts)
    return _tinted(picture, 0.75 * _shares(np.convolve(by_column, [1, 2, 3, 2, 1], "same"))[None])


def colour(share: float) -> tuple[float, ...]:
    """A background for text, for a share from -1 to 1 of the largest attribution."""
    return (*((_UP if share > 0 else _DOWN) / 255), 0.75 * abs(share))


def _shares(values: Array) -> Array:
    """From -1 to 1. A few outliers do not make the rest pale."""
    sizes = np.abs(values[values != 0])
    return np.asarray(values / (np.percentile(sizes, 98) if len(sizes) else 1)).clip(-1, 1)


def _tinted(picture: Array, shares: Array) -> Array:
    pale, shares = 255 - 0.45 * (255 - picture.mean(2, keepdims=True)), shares[..., None]
    return np.asarray((pale + np.abs(shares) * (np.where(shares > 0, _UP, _DOWN) - pale)).round(), np.uint8)
