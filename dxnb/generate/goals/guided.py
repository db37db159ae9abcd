"""The goal of `explore(guided=True)`: a failure that also covers the neurons that it aimed at."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from dxnb.backends.base import xp
from dxnb.core.types import Tensor
from dxnb.coverage.criteria import NC
from dxnb.coverage.signals import Signals
from dxnb.generate.batch import SearchBatch
from dxnb.generate.goals.failure import FailureGoal
from dxnb.generate.goals.neuron import nc_room
from dxnb.model.tasks import Regress

GUIDED_LAMBDA2 = 300.0  # A neuron's room runs from 0 to 1, where a margin runs to tens of logits.
_LEAST_ROOM = 1e-3  # So that another batch size does not undo it.
_ENOUGH_ROOM = 0.05


@dataclasses.dataclass(frozen=True, kw_only=True)
class GuidedGoal(FailureGoal):
    """Each part of the objective is climbed only until it is met, so that it leaves the steps to the others."""

    criterion: NC

    def to_json(self) -> dict[str, Any]:
        return {**super().to_json(), "guided": True}

    def terms(self, outputs: Tensor, aim: SearchBatch, lambda1: Tensor) -> list[Tensor]:
        others, target = super().terms(outputs, aim, lambda1)
        if self.objective != "margin":
            return [others, target]
        enough = 2 if isinstance(self.model_group.task, Regress) else 1 + self.margin  # Tolerances, or logits.
        return [others, xp.minimum(target, enough * lambda1)]

    def clearance(self, outputs: Tensor, aim: SearchBatch) -> Tensor:
        """The outputs do not show where a neuron stops being covered."""
        return super().clearance(outputs, aim) + (math.nan if "covers" in aim else 0)

    def neuron_term(self, signals: Sequence[Signals], rows: SearchBatch) -> tuple[Tensor, SearchBatch]:
        """Until a seed has failed, the search is the plain one."""
        neurons = rows["neurons"]
        rooms = xp.stack([self._room(it, neurons[:, model]) for model, it in enumerate(signals)], 1)
        climbed = xp.where(xp.isfinite(rooms), xp.minimum(rooms, _ENOUGH_ROOM), 0.0)
        if "has_failed" in rows:
            climbed = xp.where(rows["has_failed"][:, None], climbed, 0.0)
        _, seen = super().neuron_term(signals, rows)
        return xp.sum(climbed, 1), {**seen, "covers": rooms > _LEAST_ROOM}

    def _room(self, signals: Signals, neurons: Tensor) -> Tensor:
        """How far each input's neuron lies above the threshold. Minus infinity for none."""
        layout, activations = signals.layout, signals.activations
        at = xp.tile(xp.maximum(neurons, 0), [activations.n_calls])
        layers = xp.take(np.repeat(np.arange(len(layout.widths)), layout.widths), at)
        ends = [xp.take_per_row(end, layers) for end in activations.extremes or ()]
        room = nc_room(self.criterion, xp.take_per_row(activations.values, at), *ends)
        by_call = signals.by_call(xp.where(xp.take_per_row(signals.valid, at), room, -math.inf))
        return xp.where(neurons >= 0, xp.max(by_call, 0), -math.inf)
