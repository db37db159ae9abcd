"""Compare how often a model fails on two groups of tests."""

from typing import NamedTuple

import numpy as np

from dxnb.audit.context import Context
from dxnb.core.text import number
from dxnb.core.types import Array

_LARGE = 0.8  # Without a tolerance, a regressor fails where its error is above this quantile of them all.


class Failures(NamedTuple):
    is_failed: Array
    words: str  # What the model is on those tests: "wrong", or "off by more than 0.3".


def failures(context: Context) -> Failures:
    predicted = context.predictions(context.test)
    if context.judge.has_verdicts:
        return Failures(predicted.is_wrong, "wrong")
    bar = np.quantile(predicted.errors, _LARGE, method="lower")
    return Failures((predicted.errors > bar) | np.isinf(predicted.errors), f"off by more than {number(bar)}")


class Rates(NamedTuple):
    """Of a group, and of the other tests."""

    n_failed: int
    n_members: int
    n_others_failed: int
    n_others: int

    @classmethod
    def of(cls, is_member: Array, is_failed: Array) -> "Rates":
        parts = is_member & is_failed, is_member, ~is_member & is_failed, ~is_member
        return cls(*(int(part.sum()) for part in parts))

    @property
    def rate(self) -> float:
        return self.n_failed / max(1, self.n_members)

    @property
    def others_rate(self) -> float:
        return self.n_others_failed / max(1, self.n_others)

    @property
    def p_value(self) -> float:
        """Fisher's exact test, that the group fails no more often than the others."""
        from scipy.stats import hypergeom

        if not (self.n_failed and self.n_others):
            return 1.0
        n_all, n_all_failed = self.n_members + self.n_others, self.n_failed + self.n_others_failed
        return float(hypergeom.sf(self.n_failed - 1, n_all, n_all_failed, self.n_members))


def p_in_words(p_value: float) -> str:
    return "p < 0.0001" if p_value < 1e-4 else f"p = {number(p_value, 2)}"
