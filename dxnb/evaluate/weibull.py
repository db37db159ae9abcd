"""The upper end of a distribution, from the maxima of batches drawn from it."""

import numpy as np

from dxnb.core.types import Array

# Candidates, as multiples of the maxima's range above the largest. Unbounded, the fit often runs off to infinity.
_EXCESSES = np.geomspace(1e-3, 1, 61)
_SHAPES = np.geomspace(0.5, 50, 121)


def upper_end(maxima: Array) -> float:
    """The location of the likeliest reverse Weibull distribution. Its scale has a closed form, so a grid does."""
    maxima = maxima.astype(np.float64)
    if not (spread := np.ptp(maxima)) > 1e-6 * abs(maxima.max()):
        return float(maxima.max())
    distances = ((maxima.max() - maxima) / spread + _EXCESSES[:, None])[:, None]  # (excesses, 1, batches)
    scales = np.log(np.mean(distances ** _SHAPES[:, None], 2))
    likelihood = np.log(_SHAPES) - scales + (_SHAPES - 1) * np.log(distances).mean(2)
    return float(maxima.max() + spread * _EXCESSES[likelihood.max(1).argmax()])
