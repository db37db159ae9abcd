"""Whether many inputs have drifted, from how many of them pass a few bars. Such counts add up over batches."""

import dataclasses
import functools
import math
import statistics
from collections.abc import Sequence
from typing import Any

import numpy as np

from dxnb.core import checks
from dxnb.core.arguments import option
from dxnb.core.errors import Error
from dxnb.core.text import number, percent, plural
from dxnb.core.types import Array, Tensor
from dxnb.coverage.surprise.reference import Reference

RATE = 0.01
# The shares of familiar inputs above the bars of the test. The first finds a few foreign inputs, the last a slight
# change in all.
LEVELS = (0.01, 0.1, 0.5)
# Sound test sets differ a little from their training sets. So much of a shift, in standard deviations, is no drift.
TOLERANCE = 0.3


@dataclasses.dataclass(frozen=True, repr=False)
class Verdict:
    """How unfamiliar some inputs are as a whole. A point of a monitor's history has one.

    Attributes:
        n_unfamiliar: How many of the `n_inputs` lie above the bar that `rate` of familiar inputs pass.
        by_layer: For each scored layer, in how many unfamiliar inputs it had the highest score.
    """

    n_inputs: int
    n_unfamiliar: int
    rate: float
    by_layer: dict[str, int]
    _n_above: tuple[int, ...]  # For each of LEVELS.
    _n_held_out: int

    @property
    def share(self) -> float:
        """Of the inputs that are unfamiliar."""
        return self.n_unfamiliar / self.n_inputs

    @functools.cached_property
    def p_value(self) -> float:
        """The chance of so many high scores among inputs that differ no more than sound test sets do."""
        tests = zip(LEVELS, self._n_above, strict=True)
        return min(1.0, len(LEVELS) * min(_chance(k, self.n_inputs, level, self._n_held_out) for level, k in tests))

    @property
    def drifted(self) -> bool:
        return self.p_value < self.rate

    @property
    def layer(self) -> str | None:
        """The one that noticed the most unfamiliar inputs."""
        return max(self.by_layer, key=self.by_layer.__getitem__) if self.n_unfamiliar else None

    def sentence(self) -> str:
        if self.n_inputs == 1:
            return f"This input is {'unfamiliar' if self.n_unfamiliar else 'familiar'} to the model."
        answer = "have drifted" if self.drifted else "show no drift"
        count, usual = self.n_unfamiliar, f"{number(100 * self.rate)}% is usual"
        found = f"{count:,} ({percent(count, self.n_inputs)}) {'is' if count == 1 else 'are'}" if count else "none is"
        if self.drifted and self.share < 2 * self.rate:
            found = f"{percent(self._n_above[-1], self.n_inputs)} score above the training set's median, though {found}"
            return f"These {self.n_inputs:,} inputs {answer}: {found} unfamiliar."
        return f"These {self.n_inputs:,} inputs {answer}: {found} unfamiliar{f', where {usual}' if count else ''}."

    def _summary(self) -> str:
        counts = f"{self.n_unfamiliar:,} of {plural(self.n_inputs, 'input')} unfamiliar"
        return f"{counts}, {'drifted' if self.drifted else 'no drift'}"

    def __repr__(self) -> str:
        return f"<{self._summary()}>"


def checked_rate(rate: object) -> float:
    if not 0 < (checked := checks.number("rate", rate)) < 1:
        raise Error(f"{option('rate', checks.brief(rate))} is not between 0 and 1. For 1% of false alarms, pass 0.01.")
    return checked


def bars_of(reference: Reference, rate: float) -> Array:
    """The bar of the flags, and then those of the test."""
    return np.array([reference.bar(share) for share in (rate, *LEVELS)], np.float32)


def tally(layer_scores: Tensor, bars: Tensor, ops: Any) -> Tensor:
    """How many inputs pass each bar, and then how many flags each layer raised. `ops` is NumPy or `xp`."""
    scores = ops.max(layer_scores, 1, keepdims=True)
    above = scores > bars
    return ops.count_nonzero(ops.concat([above, above[:, :1] & (layer_scores == scores)], 1), 0)


def verdict_of(n_inputs: int, counts: Array, layers: Sequence[str], rate: float, n_held_out: int) -> Verdict:
    """From a `tally`."""
    n_unfamiliar, *rest = counts.tolist()
    by_layer = dict(zip(layers, rest[len(LEVELS) :], strict=True))
    return Verdict(n_inputs, n_unfamiliar, rate, by_layer, tuple(rest[: len(LEVELS)]), n_held_out)


@functools.lru_cache(4096)
def _chance(n_above: int, n_inputs: int, level: float, n_held_out: int) -> float:
    """A precedence test, which allows for the bar being an estimate too.

    It is the chance that `n_above` new scores come before the held-out score of the tolerated rank, in falling order.
    """
    if n_above <= level * n_inputs:
        return 1.0
    from scipy.stats import hypergeom

    normal, n_ranks = statistics.NormalDist(), n_held_out + 1
    tolerated = normal.cdf(normal.inv_cdf(max(1, int(level * n_ranks)) / n_ranks) + TOLERANCE)
    rank = min(math.ceil(tolerated * n_ranks), n_held_out)
    return float(hypergeom.sf(n_above - 1, n_inputs + n_held_out, n_inputs, n_above + rank - 1))
