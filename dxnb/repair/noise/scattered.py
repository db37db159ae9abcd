"""Labels that went to any other class at random.

A model's own mistakes grow rare as it grows sure, and such labels do not. So the labels are fitted as drawn from the
model's calibrated probabilities, and then a share of them changed.
"""

import numpy as np

from dxnb.core.types import Array
from dxnb.model.tasks import log_probabilities
from dxnb.repair.noise.mixture import SHARES, Mixture, some_rows

_MOST_VALUES, _FEWEST_ROWS = 200_000, 2000
_SHARPNESS = -5, 4  # The bounds of its logarithm.
_TINY = 1e-300


def fitted(logits: Array, labels: Array, is_usable: Array) -> Mixture:
    """`is_usable` marks the examples to fit on."""
    from scipy.optimize import minimize

    width, belief = logits.shape[1], np.maximum(log_probabilities(logits), -100)
    rows = np.flatnonzero(is_usable)
    rows = rows[some_rows(len(rows), max(_FEWEST_ROWS, _MOST_VALUES // width))]

    def fit(start: Array, shares: tuple[float, float]) -> tuple[Array, float]:
        bounds = [shares, _SHARPNESS, *[(-10, 10)] * width]
        found = minimize(_loss, start, (belief[rows], labels[rows]), "L-BFGS-B", jac=True, bounds=bounds)
        return found.x, float(found.fun)

    plain, plain_loss = fit(np.array([-50, -1, *np.zeros(width)]), (-50, -50))
    mixed, mixed_loss = fit(np.array([-3, plain[1] + 0.3, *plain[2:]]), SHARES)
    calibrated = np.exp(mixed[1]) * belief + mixed[2:]
    is_label = labels[:, None] == np.arange(width)
    against = np.logaddexp.reduce(np.where(is_label, -np.inf, calibrated), 1) - calibrated[is_label]
    return Mixture(against + mixed[0] - np.log(width - 1), (plain_loss - mixed_loss) * len(rows))


def _loss(parameters: Array, belief: Array, labels: Array) -> tuple[float, Array]:
    """The mean negative log-likelihood and its gradient, by the share's log-odds, the log-sharpness and the biases."""
    share, sharpness, biases = 1 / (1 + np.exp(-parameters[0])), np.exp(parameters[1]), parameters[2:]
    (count, width), rows = belief.shape, np.arange(len(belief))
    logits = sharpness * belief + biases
    chances = np.exp(logits - logits.max(1, keepdims=True))
    chances /= chances.sum(1, keepdims=True)
    own, stray = chances[rows, labels], share / (width - 1)
    likelihood = (1 - share) * own + stray * (1 - own) + _TINY
    by_logit = -chances
    by_logit[rows, labels] += 1
    by_logit *= ((1 - share - stray) * own / likelihood)[:, None]
    by_share = share * (1 - share) * (((1 - own) / (width - 1) - own) / likelihood).sum()
    # A unit normal prior on the biases keeps those of rare classes near 0.
    gradient = np.array([by_share, sharpness * (by_logit * belief).sum(), *(by_logit.sum(0) - biases)])
    return float(biases @ biases / 2 - np.log(likelihood).sum()) / count, -gradient / count
