"""A regressor's labels that have nothing to do with their inputs.

The model's own errors are fitted by Student's t, whose heavy tails allow for inputs that are harder than others. A
wrong label is fitted as any other example's.
"""

import numpy as np

from dxnb.core.types import Array
from dxnb.repair.noise.mixture import SHARES, Mixture, some_rows

_MOST_ROWS, _N_BINS = 20_000, 30
_FREEDOM = np.log(2), np.log(100)


def fitted(outputs: Array, labels: Array) -> Mixture:
    """Both are (examples,), and finite."""
    from scipy.optimize import minimize
    from scipy.stats import t

    if np.ptp(labels) == 0:
        return Mixture(np.full(len(labels), -50.0), 0)
    errors = labels - outputs
    errors = errors - np.median(errors)
    usual = max(np.median(np.abs(errors)), 1e-3 * np.abs(labels - np.median(labels)).mean())
    errors, stray = errors / usual, _log_density(labels / usual)
    rows = some_rows(len(errors), _MOST_ROWS)

    def log_odds(parameters: Array, at: Array | slice) -> tuple[Array, Array]:
        own = t.logpdf(errors[at], np.exp(parameters[2]), 0, np.exp(parameters[1]))
        return parameters[0] + stray[at] - own, own

    def loss(parameters: Array) -> float:
        odds, own = log_odds(parameters, rows)
        return float(np.logaddexp(0, parameters[0]) - (own + np.logaddexp(0, odds)).mean())

    plain = minimize(loss, [-50, 0, 1.5], method="L-BFGS-B", bounds=[(-50, -50), (-1, 5), _FREEDOM])
    mixed = minimize(loss, [-3, 0, 2], method="L-BFGS-B", bounds=[SHARES, (-1, 5), _FREEDOM])
    return Mixture(log_odds(mixed.x, np.s_[:])[0], float(plain.fun - mixed.fun) * len(rows))


def _log_density(labels: Array) -> Array:
    """Of the labels at each one, by bins of like counts. None is narrower than the model's usual error, which is 1."""
    edges = np.unique(np.floor(np.quantile(labels, np.linspace(0, 1, _N_BINS + 1))))
    edges = np.append(edges, edges[-1] + 1) if len(edges) == 1 else np.append(edges[:-1], edges[-1] + 1)
    bins = (np.searchsorted(edges, labels, "right") - 1).clip(0, len(edges) - 2)
    return np.asarray(np.log(np.bincount(bins)[bins] / len(labels) / np.maximum(np.diff(edges), 1)[bins]))
