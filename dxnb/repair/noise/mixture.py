"""The result of fitting a model's own errors alone, and then with a share of labels drawn at random."""

from typing import NamedTuple

import numpy as np

from dxnb.core.types import Array

# The gain in log-likelihood from which random labels are more likely there than not. It is far above chi-squared's
# bar, because a network's errors follow the fitted form only roughly.
ENOUGH_GAIN = 10
SHARES = -14, 0  # The bounds of the log-odds of the share.


class Mixture(NamedTuple):
    log_odds: Array  # For each label, that it is wrong, if any are.
    gain: float  # In log-likelihood.

    def weighed(self) -> Array:
        """The log-odds, allowing that none may be wrong. Without enough gain, all are below 0."""
        doubt = ENOUGH_GAIN - self.gain
        # 1 / chance = (1 + exp(-log_odds)) (1 + exp(doubt))
        return np.asarray(-np.logaddexp(doubt, np.logaddexp(0, doubt) - self.log_odds))


def some_rows(count: int, most: int) -> Array:
    """To fit on. At random, since a set may be sorted or take its classes in turn."""
    return np.arange(count) if count <= most else np.sort(np.random.default_rng(0).choice(count, most, replace=False))
