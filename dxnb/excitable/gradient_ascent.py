"""`sense` by gradient: signed steps with momentum, up the smooth count of excitable neurons."""

from typing import NamedTuple

import numpy as np

from dxnb.backends.base import xp
from dxnb.core.types import Array, Tensor
from dxnb.data.space import Space, per_row, unit_rms
from dxnb.excitable.goal import ExcitationGoal
from dxnb.generate.batch import SearchBatch
from dxnb.generate.constraints import Ball
from dxnb.generate.evaluator import in_parts
from dxnb.generate.step_rules import Generators, StepRule
from dxnb.model.batch_splitter import BatchSplitter

_MOMENTUM = 0.5


class CalibratedRule(StepRule):
    """Sets each seed's bars from FGSM at the same eps. Were they to move with the candidate, evenness would win."""

    constraint: Ball
    default_step: float  # In units of eps.

    def __init__(self, space: Space, ball: Ball, step: Array, goal: ExcitationGoal, threshold: float) -> None:
        super().__init__(space, ball, step)
        self._goal, self._threshold, self._splitter = goal, threshold, BatchSplitter()

    def initial_state(self, seeds: Array, labels: Array, generators: Generators) -> SearchBatch:
        rows: SearchBatch = {"seeds": self.space.xp.asarray(seeds), "labels": self.space.xp.asarray(labels)}
        at_seeds = in_parts(self._splitter, self._goal.attribution.at_seeds, rows)
        corner = rows["seeds"] + self.space.tensor(self.constraint._radii) * at_seeds.sign
        fgsm = self.place({"seeds": rows["seeds"], "x": corner, "share": np.ones(len(seeds), np.float32)})["candidate"]
        bars, threshold = self._goal.attribution.bars, self.space.xp.asarray(self._threshold)
        rows |= {"candidate": fgsm, "reference": at_seeds}
        return {"reference": in_parts(self._splitter, lambda some: bars(some, threshold), rows)}


class Momentum(NamedTuple):
    """The running sum of the gradients."""

    velocity: Tensor


class GradientAscent(CalibratedRule):
    """Signed steps with momentum, which starts anew in each round."""

    default_step = 1.5

    def initial_state(self, seeds: Array, labels: Array, generators: Generators) -> SearchBatch:
        return {**super().initial_state(seeds, labels, generators), "step_state": Momentum(np.zeros_like(seeds))}

    def _momentum(self, rows: SearchBatch) -> Tensor:
        kept = xp.take(self.space.tensor(_MOMENTUM * ~self._goal.rounds.is_start), rows["n_steps"])
        return per_row(kept, rows["x"]) * rows["step_state"].velocity + unit_rms(rows["gradient"])

    def _direction(self, rows: SearchBatch) -> Tensor:
        return xp.sign(self.space.unblocked(self._momentum(rows), rows["x"]))

    def _stepped(self, rows: SearchBatch) -> SearchBatch:
        stride = per_row(xp.take(self.space.tensor(self._goal.rounds.stride), rows["n_steps"]), rows["x"])
        move = stride * self.space.tensor(self.step) * self._direction(rows)
        return {"x": self.constraint._moved(rows, move, self.space), "step_state": Momentum(self._momentum(rows))}
