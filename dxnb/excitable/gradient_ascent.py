"""`sense` by gradient: signed steps with momentum, up the smooth count of excitable neurons."""

import numpy as np

from dxnb.backends.base import xp
from dxnb.core.types import Array, Rows, Tensor
from dxnb.data.space import Space, per_row, unit_rms
from dxnb.excitable.attribution import REFERENCE
from dxnb.excitable.goal import ExcitationGoal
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

    def memory(self, seeds: Array, labels: Array, generators: Generators) -> dict[str, Array]:
        rows = {"seeds": self.space.xp.asarray(seeds), "labels": self.space.xp.asarray(labels)}
        known = in_parts(self._splitter, self._goal.attribution.at_seeds, rows)
        corner = rows["seeds"] + self.space.tensor(self.constraint._radii) * known[f"{REFERENCE}way"]
        fgsm = self.place({"seeds": rows["seeds"], "x": corner, "share": np.ones(len(seeds), np.float32)})["candidate"]
        bars, threshold = self._goal.attribution.bars, self.space.xp.asarray(self._threshold)
        return known | in_parts(
            self._splitter, lambda some: bars(some, threshold), {**rows, **known, "candidate": fgsm}
        )


class GradientAscent(CalibratedRule):
    default_step = 1.5

    def memory(self, seeds: Array, labels: Array, generators: Generators) -> dict[str, Array]:
        return {**super().memory(seeds, labels, generators), "momentum": np.zeros_like(seeds)}

    def _momentum(self, rows: Rows) -> Tensor:
        kept = xp.take(self.space.tensor(_MOMENTUM * ~self._goal.rounds.is_start), rows["n_steps"])
        return per_row(kept, rows["x"]) * rows["momentum"] + unit_rms(rows["gradient"])

    def _direction(self, rows: Rows) -> Tensor:
        return xp.sign(self.space.unblocked(self._momentum(rows), rows["x"]))

    def _stepped(self, rows: Rows) -> Rows:
        stride = per_row(xp.take(self.space.tensor(self._goal.rounds.stride), rows["n_steps"]), rows["x"])
        move = stride * self.space.tensor(self.step) * self._direction(rows)
        return {"x": self.constraint._moved(rows, move, self.space), "momentum": self._momentum(rows)}
