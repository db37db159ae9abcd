"""Top-k neuron coverage, from DeepGauge."""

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
class RankCriterion(Criterion):
    """A criterion that looks at each layer's `k` highest neurons."""

    k: int = 1

    def __post_init__(self) -> None:
        self._set("k", checks.count("k", self.k))

    def _settings(self) -> dict[str, Any]:
        return {"k": self.k}

    @property
    def _rank(self) -> int:
        return self.k


@dataclasses.dataclass(frozen=True)
class TKNC(RankCriterion):
    """Top-k coverage: the share of neurons that were once among their layer's `k` highest."""

    name: ClassVar[str] = "tknc"

    def _meaning(self) -> str:
        place = "the highest" if self.k == 1 else f"among the {self.k} highest"
        return f"Top-k coverage: the share of neurons that were {place} in their layer for some input."

    def _variables(self, layout: Layout, profile: "Profile | None") -> dict[str, Zeros | Array]:
        return {"flags": Zeros(layout.size + 1, "int8")}

    def _update(self, state: State, signals: Signals) -> None:
        xp.scatter(state["flags"], signals.top(self.k), 1)

    def _items(self, state: State, signals: Signals) -> Tensor:
        top = signals.top(self.k)
        return signals.items(top < signals.layout.size, top)

    def _reached(self, state: State, layout: Layout) -> Tensor:
        return xp.read(state["flags"])[:-1]
