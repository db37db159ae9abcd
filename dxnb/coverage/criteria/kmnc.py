"""k-multisection neuron coverage, from DeepGauge."""

import dataclasses
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from dxnb.backends.base import xp
from dxnb.backends.namespace import FLAG_BLOCK
from dxnb.core import checks
from dxnb.core.types import Array, Tensor
from dxnb.coverage.criteria.base import Criterion, State, Zeros
from dxnb.coverage.signals import Signals
from dxnb.model.layout import Layout

if TYPE_CHECKING:
    from dxnb.coverage.profile_result import Profile


@dataclasses.dataclass(frozen=True)
class KMNC(Criterion):
    """k-multisection coverage: the share of sections hit, with each neuron's profiled range cut into `k`."""

    k: int = 1000
    name: ClassVar[str] = "kmnc"
    _needs_profile: ClassVar[bool] = True
    _unit: ClassVar[str] = "sections"

    def __post_init__(self) -> None:
        self._set("k", checks.count("k", self.k))

    def _settings(self) -> dict[str, Any]:
        return {"k": self.k}

    def _meaning(self) -> str:
        return (
            f"k-multisection coverage: each neuron's training range is cut into {self.k:,} equal sections, "
            "and this is the share of them that some input landed in."
        )

    @property
    def _slots(self) -> int:
        return self.k

    def _variables(self, layout: Layout, profile: "Profile | None") -> dict[str, Zeros | Array]:
        assert profile is not None
        low, high = profile._flat["low"], profile._flat["high"]
        least, most = profile._corners(sigma=0)
        # One more block than is needed: values outside the range are written there.
        n_blocks = -(-layout.size * self.k // FLAG_BLOCK) + 1
        return {
            "flags": Zeros(n_blocks * FLAG_BLOCK, "int8"),
            "low": low,
            "span": np.where(high > low, high - low, np.float32(np.inf)),  # No span: only section 0.
            "least": least,
            "most": most,
        }

    def _update(self, state: State, signals: Signals) -> None:
        flags = state["flags"]
        xp.scatter(flags, xp.where(*self._sections(state, signals), np.int64(flags.shape[0] - 1)), 1)

    def _items(self, state: State, signals: Signals) -> Tensor:
        return signals.items(*self._sections(state, signals))

    def _sections(self, state: State, signals: Signals) -> tuple[Tensor, Tensor]:
        """Is each value inside its range, and its section's number among all."""
        values = signals.values
        # Multiplied before it is divided, so that a value exactly on an edge stays on it.
        place = (values - state["low"]) * float(self.k) / state["span"]
        section = xp.astype(xp.maximum(xp.minimum(place, _float32_at_most(self.k - 1)), 0.0), "int64")
        index = section + np.arange(signals.layout.size, dtype=np.int64) * self.k
        return (values >= state["least"]) & (values <= state["most"]), index

    def _reached(self, state: State, layout: Layout) -> Tensor:
        return xp.read(state["flags"])[: layout.size * self.k]

    def _count(self, state: State, layout: Layout) -> Tensor:
        return xp.count_flags(state["flags"])


def _float32_at_most(number: int) -> float:
    nearest = np.float32(number)
    return float(nearest if int(nearest) <= number else np.nextafter(nearest, np.float32(0)))
