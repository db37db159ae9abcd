"""Neuron coverage, from DeepXplore."""

import dataclasses
import math
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from dxnb.backends.base import xp
from dxnb.core import checks
from dxnb.core.errors import Error
from dxnb.core.types import Array, Tensor
from dxnb.coverage.criteria.base import Criterion, State, Zeros
from dxnb.coverage.signals import Signals
from dxnb.model.layout import Layout, NeuronGroup

if TYPE_CHECKING:
    from dxnb.coverage.profile_result import Profile

# The mean of equal float32 values can round to just above them. A channel at the layer's floor is not on.
_MEAN_ROUNDING = 4e-6


@dataclasses.dataclass(frozen=True)
class NC(Criterion):
    """Neuron coverage: the share of neurons that some input drove above `threshold`.

    With `scaling="layer"`, each input's whole layer output is first scaled to run from 0 to 1, as in
    DeepXplore. With `scaling="none"`, raw values are compared.
    """

    threshold: float = 0.5
    scaling: Literal["layer", "none"] = dataclasses.field(default="layer", kw_only=True)
    name: ClassVar[str] = "nc"

    def __post_init__(self) -> None:
        self._set("threshold", checks.number("threshold", self.threshold))
        checks.choice("scaling", self.scaling, ("layer", "none"))
        if self.scaling == "layer" and not 0 <= self.threshold < 1:
            raise Error(
                f"threshold={self.threshold:g} lies outside the scaled values. Pass one from 0 to below 1, "
                "or scaling='none' to compare raw values."
            )

    def _settings(self) -> dict[str, Any]:
        return {"threshold": self.threshold, "scaling": self.scaling}

    def _meaning(self) -> str:
        scale = "with each layer's output scaled to run from 0 to 1" if self._needs_extremes else "unscaled"
        return f"Neuron coverage: the share of neurons that some input drove above {self.threshold:g}, {scale}."

    @property
    def _needs_extremes(self) -> bool:
        return self.scaling == "layer"

    def _can_reach(self, group: NeuronGroup) -> bool:
        return not (self.scaling == "layer" and group.is_scalar)

    def _variables(self, layout: Layout, profile: "Profile | None") -> dict[str, Zeros | Array]:
        return {"on": Zeros(layout.size, "bool")} if self.scaling == "layer" else {}

    def _update(self, state: State, signals: Signals) -> None:
        if self.scaling == "layer":
            xp.assign(state["on"], state["on"] | xp.any(self._above(signals), 0))

    def _items(self, state: State, signals: Signals) -> Tensor:
        return signals.items(self._above(signals))

    def _above(self, signals: Signals) -> Tensor:
        """(rows, neurons): which neurons each input drives above the threshold."""
        if self.scaling == "none":
            return signals.values > self.threshold
        floor, ceiling = signals.activations.extremes
        # The threshold is scaled, once per layer, and not every value.
        rise = xp.maximum(self.threshold * (ceiling - floor), _MEAN_ROUNDING * xp.abs(floor))
        return signals.above(xp.where(ceiling > floor, floor + rise, math.inf))

    def _reached(self, state: State, layout: Layout) -> Tensor:
        return xp.read(state["on"]) if self.scaling == "layer" else state["highest"] > self.threshold
