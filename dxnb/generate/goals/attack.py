"""The goal of an attack: one model says something other than the label, or says the target class."""

import dataclasses

from dxnb.backends.base import xp
from dxnb.core.types import Tensor
from dxnb.generate.batch import SearchBatch
from dxnb.generate.goals.failure import FailureGoal
from dxnb.model.tasks import Classify, MultiLabel


@dataclasses.dataclass(frozen=True)
class AttackGoal(FailureGoal):
    """`objective` is "loss", "margin", or "rival" to raise one other class. The row "target" holds a class."""

    is_targeted: bool = False

    def choose_target(self, outputs: Tensor, rows: SearchBatch) -> SearchBatch:
        task, target = self.model_group.task, rows["target"]
        if self.objective == "rival" and isinstance(task, Classify):
            target = xp.where(target < 0, xp.argmax(task.rivals(outputs, rows["labels"])[:, 0], 1), target)
        return {"labels": rows["labels"], "target": target}

    def terms(self, outputs: Tensor, aim: SearchBatch, lambda1: Tensor) -> list[Tensor]:
        if self.is_targeted or self.objective == "rival":
            return [self._confidence(outputs, aim["target"])]
        return [-self._confidence(outputs, aim["labels"])]

    def _confidence(self, outputs: Tensor, labels: Tensor) -> Tensor:
        task = self.model_group.task
        if self.objective != "margin" and isinstance(task, Classify):
            # Its gradient points as the cross-entropy's does, but never rounds to zero.
            return task.log_odds(outputs, labels)[:, 0]
        if self.objective != "margin" and isinstance(task, MultiLabel):
            return xp.sum(xp.log_sigmoid(xp.where(labels, outputs[:, 0], -outputs[:, 0])), 1)
        return task.margins(outputs, labels)[:, 0]

    def is_met(self, outputs: Tensor, aim: SearchBatch) -> Tensor:
        if self.is_targeted:
            return self.model_group.task.margins(outputs, aim["target"])[:, 0] > self.margin
        return super().is_met(outputs, aim)

    def clearance(self, outputs: Tensor, aim: SearchBatch) -> Tensor:
        if self.is_targeted:
            return self.margin - self.model_group.task.margins(outputs, aim["target"])
        return super().clearance(outputs, aim)

    def is_met_if_not_finite(self, is_finite: Tensor, fresh: Tensor) -> Tensor:
        return fresh if self.is_targeted else xp.ones_like(fresh)
