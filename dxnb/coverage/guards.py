"""How far beyond its range a neuron must go to hit a corner.

Another batch size adds the same numbers in another order, which moves their last bits. Without a guard
the training set would hit its own corners.
"""

import numpy as np

from dxnb.backends.base import Backend
from dxnb.core.types import Array
from dxnb.model.layout import Layout

# As a share of a neuron's magnitude.
_FULL_PRECISION = 4e-6
_REDUCED_PRECISION = {"float16": 4e-3, "bfloat16": 3e-2}
_NOISE_MARGIN = 4
_MOST_NOISE = 1e-3  # More than this is a random layer at work, not rounding.
_LARGEST_LOGIT = 100


def guards(backend: Backend, layout: Layout, low: Array, high: Array, noise: Array) -> tuple[Array, Array]:
    """The guards below and above. `noise` is how much each neuron moved between two batch sizes."""
    below, above = np.empty_like(low), np.empty_like(high)
    for group, span in layout.spans():
        magnitude = np.maximum(np.abs(low[span]), np.abs(high[span]))
        # A neuron that barely fires is still a sum of terms as large as its neighbours'.
        magnitude = np.maximum(magnitude, np.median(magnitude[magnitude > 0]) if magnitude.any() else 1e-6)
        measured = min(_NOISE_MARGIN * float(np.max(noise[span] / magnitude)), _MOST_NOISE)
        share = max(_least_share(backend, layout), measured)
        below[span] = above[span] = share * magnitude
        if group.squashed:
            below[span], above[span] = _squashed(low[span], share), _squashed(high[span], share)
    return below, above


def _squashed(p: Array, share: float) -> Array:
    """A softmax or sigmoid shrinks its logit's error by p(1 - p), so it stays precise near 0 and 1."""
    return np.asarray(share * p * (1 + _LARGEST_LOGIT * (1 - p)) + np.finfo(np.float32).tiny)


def _least_share(backend: Backend, layout: Layout) -> float:
    """Rounding in one layer reaches all that follow, so the coarsest dtype in the model decides."""
    dtypes = {group.precision for group in layout.groups}
    if backend.uses_tensor_float_32():
        dtypes.add("float16")  # TensorFloat-32 has as many digits.
    return max(_REDUCED_PRECISION.get(dtype, _FULL_PRECISION) for dtype in dtypes)
