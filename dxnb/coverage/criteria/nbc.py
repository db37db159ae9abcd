"""Neuron boundary coverage, from DeepGauge."""

import dataclasses
from typing import TYPE_CHECKING, Any, ClassVar

from dxnb.backends.base import xp
from dxnb.core import checks
from dxnb.core.types import Array, Tensor
from dxnb.coverage.criteria.base import Criterion, State, Zeros
from dxnb.coverage.signals import Signals
from dxnb.model.layout import Layout

if TYPE_CHECKING:
    from dxnb.coverage.profile_result import Profile


@dataclasses.dataclass(frozen=True)
class CornerCriterion(Criterion):
    """Reads the extremes that the collector keeps anyway, so it adds nothing to a batch."""

    sigma: float = 0
    _needs_profile: ClassVar[bool] = True

    def __post_init__(self) -> None:
        sigma = checks.number("sigma", self.sigma, least=0)
        self._set("sigma", int(sigma) if sigma.is_integer() else sigma)

    def _settings(self) -> dict[str, Any]:
        return {"sigma": self.sigma}

    def _by_how_much(self) -> str:
        unit = "standard deviation" if self.sigma == 1 else "standard deviations"
        return f", by more than {self.sigma:g} {unit}" if self.sigma else ""

    def _variables(self, layout: Layout, profile: "Profile | None") -> dict[str, Zeros | Array]:
        assert profile is not None
        return dict(zip(("least", "most"), profile._corners(self.sigma), strict=True))


@dataclasses.dataclass(frozen=True)
class NBC(CornerCriterion):
    """Neuron boundary coverage: the share of corners hit, two for each neuron.

    A corner lies more than `sigma` standard deviations below or above the neuron's profiled range.
    """

    name: ClassVar[str] = "nbc"
    _unit: ClassVar[str] = "corners"

    def _meaning(self) -> str:
        return (
            "Boundary coverage: the share of corners hit. Each neuron has two, below and above "
            f"all that it did on the training set{self._by_how_much()}."
        )

    @property
    def _slots(self) -> int:
        return 2

    def _items(self, state: State, signals: Signals) -> Tensor:
        values = signals.values
        return signals.items(xp.concat([signals.valid & (values < state["least"]), values > state["most"]], 1))

    def _reached(self, state: State, layout: Layout) -> Tensor:
        return xp.stack([state["lowest"] < state["least"], state["highest"] > state["most"]], 1)
