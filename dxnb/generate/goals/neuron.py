"""The goal of `reach`: one neuron is covered."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from dxnb.backends.base import xp
from dxnb.backends.records import Structure
from dxnb.core.arguments import option
from dxnb.core.errors import Error
from dxnb.core.types import Array, Tensor
from dxnb.coverage import criteria
from dxnb.coverage.criteria import KMNC, NBC, NC, SNAC, TKNC, Criterion
from dxnb.coverage.signals import Signals
from dxnb.generate.batch import SearchBatch
from dxnb.generate.goals.base import Goal
from dxnb.model.activations import Activations, HookPlan
from dxnb.model.forward import choose_layout
from dxnb.model.layout import Layout
from dxnb.model.runner import ModelRunner

_MARGIN = 1e-4  # As a share of the bar that the value must pass, so that another batch size does not undo it.

REACHABLE = (NC, KMNC, NBC, SNAC, TKNC)  # The criteria that `NeuronGoal._room` has a formula for.


@dataclasses.dataclass(frozen=True)
class NeuronGoal(Goal):
    """Its outputs are the neuron's value, and its room: how far that lies on the covered side."""

    seeds_can_be_findings: ClassVar[bool] = True
    runner: ModelRunner
    structure: Structure
    layout: Layout  # Of the neuron's layer alone.
    index: int
    criterion: Criterion
    corners: tuple[float, float]
    margin: float = _MARGIN

    @property
    def runners(self) -> tuple[ModelRunner, ...]:
        return (self.runner,)

    def blank_labels(self, count: int) -> Array:
        return np.zeros(count, np.float32)

    def summary(self, outputs: Array, labels: Array) -> tuple[Array, Array, Array]:
        return outputs[..., 0], labels, np.zeros(len(labels), np.int64)

    def to_json(self) -> dict[str, Any]:
        (group,) = self.layout.groups
        return {
            "neuron": {"layer": group.key, "identity": group.identity, "index": self.index},
            "neurons": self.layout.neurons,
            "criterion": criteria.to_json(self.criterion),
            "corners": self.corners,
            "margin": self.margin,
        }

    def forward(self, x: Tensor, plans: Sequence[HookPlan]) -> tuple[Tensor, list[Activations | None]]:
        needs_extremes = self.criterion._needs_extremes
        plan = HookPlan(
            self.runner.model, self.structure, self.layout, with_extremes=needs_extremes, with_gradient=True
        )
        activations = self.runner.run(x, plan)[1]
        assert activations is not None
        signals = Signals(activations, self.layout)
        value = signals.values[:, self.index]
        by_call = [signals.by_call(part) for part in (value, self._room(value, signals))]
        return xp.stack([xp.max(part, 0) for part in by_call], 1)[:, None], []

    def _room(self, value: Tensor, signals: Signals) -> Tensor:
        criterion, (least, most) = self.criterion, self.corners
        if isinstance(criterion, NC):
            return nc_room(criterion, value, *(end[:, 0] for end in signals.activations.extremes or ()))
        if isinstance(criterion, TKNC):
            if criterion.k >= self.layout.size:
                return 1 + value - xp.stop_gradient(value)
            others = xp.where(np.arange(self.layout.size) == self.index, -math.inf, signals.values)
            rival = xp.top_k(others, criterion.k)[0][:, -1]
            return (value - rival) / xp.stop_gradient(xp.maximum(1.0, xp.abs(rival)))
        scale = max(abs(least), abs(most)) or 1
        above, below = (value - most) / scale, (least - value) / scale
        if isinstance(criterion, KMNC):
            return self.margin + xp.where(above > below, -above, -below)
        # A ReLU cannot go below a lower corner at 0, however near it is.
        return above if isinstance(criterion, SNAC) else xp.where((below > above) & (value != 0), below, above)

    def choose_target(self, outputs: Tensor, rows: SearchBatch) -> SearchBatch:
        return {"labels": xp.where(rows["fresh"], outputs[:, 0, 0], rows["labels"]), "target": rows["target"]}

    def terms(self, outputs: Tensor, aim: SearchBatch, lambda1: Tensor) -> list[Tensor]:
        return [outputs[:, 0, 1]]

    def is_met(self, outputs: Tensor, aim: SearchBatch) -> Tensor:
        room = outputs[:, 0, 1]
        return room >= self.margin if isinstance(self.criterion, KMNC) else room > self.margin

    def no_gradient(self) -> Error:
        return self.runner.no_gradient(f"layer {self.layout.groups[0].key!r} does not depend smoothly on it")


def nc_room(criterion: NC, value: Tensor, floor: Tensor = None, ceiling: Tensor = None) -> Tensor:
    """How far a neuron lies above the threshold. `floor` and `ceiling` are its layer's extremes, for scaling."""
    if criterion.scaling == "none":
        return (value - criterion.threshold) / max(1, abs(criterion.threshold))
    # Where the whole layer is off there is no scale yet, and the value itself shows the way.
    span = xp.where(ceiling > floor, ceiling - floor, 1.0)
    return (value - xp.where(ceiling > floor, floor, xp.stop_gradient(floor))) / span - criterion.threshold


def restored(settings: dict[str, Any], runners: Sequence[ModelRunner], structures: Sequence[Structure]) -> NeuronGoal:
    neuron, layout = settings["neuron"], choose_layout(runners[0].model, structures[0], settings["neurons"], None)
    groups = tuple(group for group in layout.groups if group.identity == tuple(neuron["identity"]))
    if len(runners) > 1 or not groups:
        raise Error(
            f"{option('models')} is not one model with a layer like {neuron['layer']!r}. Pass the one that was "
            "searched."
        )
    criterion, layout = criteria.from_json(settings["criterion"]), dataclasses.replace(layout, groups=groups)
    return NeuronGoal(runners[0], structures[0], layout, neuron["index"], criterion, tuple(settings["corners"]), 0)
