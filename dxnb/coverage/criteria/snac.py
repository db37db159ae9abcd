"""Strong neuron activation coverage, from DeepGauge."""

import dataclasses
from typing import ClassVar

from dxnb.core.types import Tensor
from dxnb.coverage.criteria.base import State
from dxnb.coverage.criteria.nbc import CornerCriterion
from dxnb.coverage.signals import Signals
from dxnb.model.layout import Layout


@dataclasses.dataclass(frozen=True)
class SNAC(CornerCriterion):
    """Strong activation coverage: the share of neurons driven above their profiled range.

    A value counts when it exceeds the range by more than `sigma` standard deviations.
    """

    name: ClassVar[str] = "snac"

    def _meaning(self) -> str:
        return (
            "Strong activation coverage: the share of neurons that some input drove above "
            f"all that they did on the training set{self._by_how_much()}."
        )

    def _items(self, state: State, signals: Signals) -> Tensor:
        return signals.items(signals.values > state["most"])

    def _reached(self, state: State, layout: Layout) -> Tensor:
        return state["highest"] > state["most"]
