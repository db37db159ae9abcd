"""The goal of `explore`: models that disagree, or one that departs from its label."""

import dataclasses
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from dxnb.backends.base import xp
from dxnb.core.types import Array, Tensor
from dxnb.data.space import per_row
from dxnb.generate import objectives, oracles, suite_confidence
from dxnb.generate.batch import SearchBatch
from dxnb.generate.goals.base import Goal
from dxnb.generate.objectives import OwnFunction
from dxnb.model import tasks
from dxnb.model.activations import Activations, HookPlan
from dxnb.model.group import ModelGroup
from dxnb.model.runner import ModelRunner
from dxnb.model.segment import Segment


@dataclasses.dataclass(frozen=True)
class FailureGoal(Goal):
    """Lowers the margin of one model until the oracle reports a failure."""

    model_group: ModelGroup
    margin: float
    has_labels: bool
    by_label: bool  # A departure from the label is the failure, rather than a disagreement.
    objective: str | OwnFunction = "margin"
    oracle: OwnFunction | None = None
    target: int | None = None  # The model that must be the odd one out.

    @property
    def runners(self) -> tuple[ModelRunner, ...]:
        return self.model_group.runners

    @property
    def key(self) -> Hashable | None:
        return None if callable(self.objective) or self.oracle is not None else self

    @property
    def has_gradient(self) -> bool:
        return not self.model_group.without_gradient

    @property
    def sparse_group(self) -> ModelGroup | None:
        is_sparse = self.objective == "margin" and not isinstance(self.model_group.task, tasks.Regress)
        return self.model_group if is_sparse and len(self.runners) > 2 else None

    def blank_labels(self, count: int) -> Array:
        return self.model_group.task.blank_labels(count)

    def summary(self, outputs: Array, labels: Array) -> tuple[Array, Array, Array]:
        task = self.model_group.task
        return task.predictions(outputs), task.shown_labels(labels), tasks.odd_ones_out(task, outputs, labels)

    def confidence(self, outputs: Array, labels: Array) -> Array:
        if isinstance(task := self.model_group.task, Segment):
            return np.asarray(task.wrong_shares(outputs, labels).max(1), np.float32)
        return suite_confidence.confidence(task, outputs, labels)

    def to_json(self) -> dict[str, Any]:
        return {
            "task": tasks.to_json(self.model_group.task),
            "oracle": "own" if self.oracle is not None else "departs" if self.by_label else "disagree",
            "margin": self.margin,
            "output": self.runners[0].output,
        }

    def forward(self, x: Tensor, plans: Sequence[HookPlan]) -> tuple[Tensor, list[Activations | None]]:
        return self.model_group.run(x, plans)

    def choose_target(self, outputs: Tensor, rows: SearchBatch) -> SearchBatch:
        task, labels = self.model_group.task, rows["labels"]
        if not self.has_labels:
            labels = xp.where(per_row(rows["fresh"], labels), task.vote(outputs), labels)
        weakest = xp.argmin(task.margins(outputs, labels), 1)
        if self.target is not None:
            return {"labels": labels, "target": xp.zeros_like(weakest) + self.target}
        # The paper keeps to one model. The margin objective turns to whichever is nearest to giving way.
        keeps = ~rows["fresh"] & (self.objective == "paper")
        return {"labels": labels, "target": xp.where(keeps, rows["target"], weakest)}

    def terms(self, outputs: Tensor, aim: SearchBatch, lambda1: Tensor) -> list[Tensor]:
        return objectives.terms(self.objective, self.model_group.task, outputs, aim["labels"], aim["target"], lambda1)

    def is_met(self, outputs: Tensor, aim: SearchBatch) -> Tensor:
        if self.target is not None and self.oracle is None and not self.by_label:
            return oracles.stands_alone(self.model_group.task, outputs, aim["labels"], self.target, self.margin)
        return self._fails(outputs, aim["labels"], self.margin)

    def is_met_at_once(self, outputs: Tensor, aim: SearchBatch) -> Tensor:
        fails = self._fails(outputs, aim["labels"], 0)
        if self.has_labels and self.oracle is None:  # They may agree, and all be wrong.
            fails |= xp.all(self.model_group.task.departs(outputs, aim["labels"], 0), 1)
        return fails

    def clearance(self, outputs: Tensor, aim: SearchBatch) -> Tensor:
        if self.oracle is not None:
            return super().clearance(outputs, aim)
        return self.model_group.task.clearance(outputs, aim["labels"], self.margin)

    def is_met_if_not_finite(self, is_finite: Tensor, fresh: Tensor) -> Tensor:
        """Such an output never passes, whatever the oracle."""
        return xp.ones_like(fresh) if self.target is None else fresh | ~is_finite[:, self.target]

    def _fails(self, outputs: Tensor, labels: Tensor, margin: float) -> Tensor:
        task = self.model_group.task
        if self.oracle is not None:
            return oracles.own(self.oracle, task, outputs, labels, margin)
        return (
            oracles.departs(task, outputs, labels, margin) if self.by_label else oracles.disagree(task, outputs, margin)
        )
