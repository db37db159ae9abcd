"""Exact tests of two versions on the same inputs, and the share of false alarms that each may raise."""

import numpy as np

from dxnb.core.types import Array

# Two-sided, and only a change for the worse is an alarm. So the whole spends half of it, and its parts the other half.
ALPHA = 0.05
_N_BLOCKS, _N_DRAWS = 512, 19_999


def mcnemar(n_worse: Array, n_better: Array) -> Array:
    """McNemar's exact two-sided p-values, from the inputs that only one version has right."""
    from scipy.stats import binom

    return np.asarray(np.minimum(1, 2 * binom.cdf(np.minimum(n_worse, n_better), n_worse + n_better, 0.5)))


def sign_flip(differences: Array, seed: int) -> float:
    """The two-sided p-value of Fisher's randomisation test, that paired differences are as often up as down.

    Inputs are flipped in blocks, which keeps the test exact and its cost the same for any number of them.
    """
    differences = differences[differences != 0]
    sums = np.bincount(np.arange(len(differences)) % _N_BLOCKS, differences)
    signs = 2 * np.random.default_rng(seed).integers(2, size=(_N_DRAWS, len(sums)), dtype=np.int8) - 1
    as_far = np.abs(np.einsum("ij,j", signs, sums)) >= abs(sums.sum()) * (1 - 1e-12)
    return float((1 + as_far.sum()) / (1 + _N_DRAWS))


def bar_for_each(n_differing: Array) -> float:
    """The p-value that one of several tests must reach, by Tarone's form of Bonferroni's correction.

    A test with so few differing inputs that it could never reach the bar takes no share of it.
    """
    least = 2.0 ** (1 - n_differing.astype(np.float64))
    return next(ALPHA / k for k in range(1, len(least) + 2) if np.count_nonzero(least <= ALPHA / k) <= k)
