"""The odds that a label is wrong, from a classifier's logits and the rates at which classes are confused.

It takes the model at its word, so it serves only sets that are too small for the fits in `noise`.
"""

import numpy as np

from dxnb.core.types import Array
from dxnb.model.tasks import log_probabilities

_N_REFINEMENTS = 8


def log_odds(logits: Array, labels: Array) -> Array:
    """A doubt that many examples share, as of 9s labelled 1, weighs far more than one that stands alone.

    The rate at which each true class gets each label is estimated by expectation maximisation.
    """
    belief, (count, width) = log_probabilities(logits), logits.shape
    is_label = labels[:, None] == np.arange(width)
    posterior = belief
    for _ in range(_N_REFINEMENTS):
        counts = np.full((width, width), 1 / width)  # (label, true class). No confusion is impossible.
        np.add.at(counts, labels, np.exp(posterior))
        posterior = log_probabilities(belief + np.log(counts / counts.sum(0))[labels])
    return np.asarray(
        np.logaddexp.reduce(np.where(is_label, -np.inf, posterior), 1) - posterior[np.arange(count), labels]
    )
