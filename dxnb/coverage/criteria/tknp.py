"""Top-k neuron patterns, from DeepGauge. Patterns are kept as hashes, which are part of the file format."""

import dataclasses
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from dxnb.backends.base import xp
from dxnb.core import checks
from dxnb.core.types import Array, Tensor
from dxnb.coverage.criteria.base import State, Zeros
from dxnb.coverage.criteria.tknc import RankCriterion
from dxnb.coverage.signals import NO_ITEM, Signals
from dxnb.model.layout import Layout

if TYPE_CHECKING:
    from dxnb.coverage.profile_result import Profile

RING_LENGTH = 2**20
NO_PATTERN = 0


@dataclasses.dataclass(frozen=True)
class TKNP(RankCriterion):
    """Top-k patterns: how many distinct patterns occurred, a pattern being every layer's `k` highest neurons.

    With `ordered=True` their order matters, as in DeepGauge's tables. With `ordered=False` they are
    sets, as in its text.
    """

    ordered: bool = dataclasses.field(default=True, kw_only=True)
    name: ClassVar[str] = "tknp"
    _unit: ClassVar[str] = "patterns"
    _counts_patterns: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.flag("ordered", self.ordered)

    def _settings(self) -> dict[str, Any]:
        return {"k": self.k, "ordered": self.ordered}

    def _meaning(self) -> str:
        order = "in order" if self.ordered else "in any order"
        top = "highest neuron" if self.k == 1 else f"{self.k} highest neurons, {order},"
        return f"Top-k patterns: how many different patterns the inputs made. A pattern is the {top} of every layer."

    def _variables(self, layout: Layout, profile: "Profile | None") -> dict[str, Zeros | Array]:
        return {"ring": Zeros(RING_LENGTH, "int64")}

    def _update(self, state: State, signals: Signals) -> None:
        hashes = xp.where(signals.finite_inputs, self._hashes(signals), np.int64(NO_PATTERN))
        places = state["n_inputs"] + xp.arange(xp.length(hashes))
        xp.scatter(state["ring"], places % RING_LENGTH, hashes)

    def _items(self, state: State, signals: Signals) -> Tensor:
        return xp.where(signals.finite_inputs, self._hashes(signals), np.int64(NO_ITEM))[:, None]

    def _hashes(self, signals: Signals) -> Tensor:
        """The wrapping sum, over a pattern's neurons, of neuron's key × rank's key × call's key."""
        size, n_calls = signals.layout.size, signals.activations.n_calls
        neuron_keys = np.append(_keys(0, size), 0)
        terms = xp.take(neuron_keys, signals.top(self.k))
        ranks = signals.ranks(self.k)
        if self.ordered and ranks.any():
            terms *= _factors(1, ranks.max() + 1)[ranks]
        by_row = xp.sum(terms, 1)
        if n_calls == 1:
            return by_row
        return xp.sum(signals.by_call(by_row) * _factors(2, n_calls)[:, None], 0)


def _keys(stream: int, length: int) -> Array:
    """SplitMix64's outputs from the seed `stream`."""
    z = np.uint64(stream) + np.arange(1, length + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray(z ^ (z >> np.uint64(31))).view(np.int64)


def _factors(stream: int, length: int) -> Array:
    """Odd, so that no bits are lost; and 1 for the first, so that the usual case needs no product."""
    return np.append(1, _keys(stream, length - 1) | 1)
