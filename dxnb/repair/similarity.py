"""How alike two sets of inputs are, each with each."""

import math

import numpy as np

from dxnb.backends.base import xp
from dxnb.core import shapes
from dxnb.core.types import Array, Tensor
from dxnb.data.space import Space

_WINDOW, _LONGEST_SIDE = 7, 64
_C1, _C2 = 0.01**2, 0.03**2  # Of Wang et al., for values from 0 to 1.
_VALUES_AT_ONCE = 2**22


def between(x: Array, references: Array, space: Space) -> Array:
    """(inputs, references): SSIM for images, and for anything else the cosine about the inputs' mean."""
    x, references = (space.in_spans(np.nan_to_num(part - space.low)) for part in (x, references))
    if space.image_size is None or min(space.image_size) < _WINDOW:
        left, right = ((part - x.mean(0)).reshape(len(part), -1) for part in (x, references))
        lengths = np.outer(np.linalg.norm(left, axis=1), np.linalg.norm(right, axis=1))
        return np.asarray(left @ right.T / np.where(lengths > 0, lengths, 1))
    others = xp.permute_dims(_grey(references, space), [3, 1, 2, 0])  # As channels, which pooling is quick over.
    size = max(1, _VALUES_AT_ONCE // math.prod(others.shape))
    return np.concatenate([_ssim(_grey(x[at : at + size], space), others) for at in range(0, len(x), size)])


def _grey(images: Array, space: Space) -> Tensor:
    grey = np.stack([shapes.channels_last(image).mean(2, keepdims=True) for image in images]).astype(np.float32)
    return space.xp.resize_by_area(grey, np.minimum(grey.shape[1:3], _LONGEST_SIDE).tolist())


def _ssim(left: Tensor, right: Tensor) -> Array:
    def mean(values: Tensor) -> Tensor:
        return xp.window_mean(xp.window_mean(values, (_WINDOW, 1)), (1, _WINDOW))

    a, b = mean(left), mean(right)
    product, squares = a * b, a * a + b * b
    covariance, variances = mean(left * right) - product, mean(left * left) + mean(right * right) - squares
    local = (2 * product + _C1) * (2 * covariance + _C2) / ((squares + _C1) * (variances + _C2))
    return np.asarray(xp.mean(local, (1, 2)))
