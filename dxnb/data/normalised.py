"""Recognise 8-bit pictures from which a mean was taken, and which were then divided by a standard deviation."""

import numpy as np

from dxnb.core import shapes
from dxnb.core.domain import Domain
from dxnb.core.types import Array

_TOP = 255
_ON_A_LEVEL = 0.01  # As a share of the gap between two levels.
_FEWEST_LEVELS = 32  # Fewer values than these can lie on a grid by chance.
_MOST_VALUES = 2**20
# The means and deviations of ImageNet, of CLIP and of MNIST.
_USUAL = (
    ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
    ((0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)),
    ((0.1307,), (0.3081,)),
)


def domain_of(pictures: Array) -> Domain | None:
    """The domain that runs from black to white in each channel. None if these are no such pictures.

    Other statistics than the usual ones are recognised where each channel holds both black and white.
    """
    shape = pictures.shape[1:]
    if len(shape) != 3 or pictures.dtype.kind != "f" or not (pictures < 0).any():
        return None
    by_channel = np.moveaxis(pictures, 1 if shapes.row_axis(shape) == 1 else -1, 0)
    values = by_channel.reshape(len(by_channel), -1)
    if len(values) not in (1, 3) or not np.isfinite(values).all():
        return None
    ends = [(-np.divide(mean, std), np.subtract(1, mean) / std) for mean, std in _USUAL if len(mean) == len(values)]
    ends.append((values.min(1).astype(float), values.max(1).astype(float)))
    some = values[:, :: 1 + values.size // _MOST_VALUES]
    return next((Domain(low, high, levels=_TOP + 1) for low, high in ends if _are_levels(some, low, high)), None)


def _are_levels(values: Array, low: Array, high: Array) -> bool:
    if (low >= high).any():
        return False
    levels = (values - low[:, None]) / (high - low)[:, None] * _TOP
    codes = levels.round()
    is_on_grid = np.abs(levels - codes).max() <= _ON_A_LEVEL and 0 <= codes.min() <= codes.max() <= _TOP
    return bool(is_on_grid and len(np.unique(codes)) >= _FEWEST_LEVELS)
