"""The goal of `sense`: many excitable neurons, until the model is wrong."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dxnb.backends.base import xp
from dxnb.core.types import Array, Tensor
from dxnb.excitable.attribution import N_RIVALS, FastAttribution, Reference
from dxnb.generate.batch import SearchBatch
from dxnb.generate.goals.failure import FailureGoal
from dxnb.model.activations import HookPlan
from dxnb.model.tasks import Classify

_ROUND_SHARE = 0.2  # Of the steps, for each rival's round.
_SHORTEST_ROUND = 2
_LEAST_STRIDE = 0.1


class Rounds(NamedTuple):
    """For each number of steps taken. The class that is nearest at the seed is not always the easiest to reach, so
    each of the first rounds aims at one rival, from the third best to the best. The last round aims at all."""

    rank: Array  # Of the rival, or -1 for all.
    stride: Array  # The share of the step size, which falls along a cosine in each round.
    is_start: Array

    @classmethod
    def of(cls, steps: int, n_rivals: int) -> "Rounds":
        length = round(_ROUND_SHARE * steps)
        ranks = list(range(n_rivals))[::-1] if length >= _SHORTEST_ROUND and n_rivals > 1 else []
        lengths = [*[length] * len(ranks), steps - length * len(ranks) + 1]
        along = np.concatenate([np.arange(size) / size for size in lengths])
        stride = np.maximum(_LEAST_STRIDE, (1 + np.cos(np.pi * along)) / 2)
        return cls(np.repeat([*ranks, -1], lengths), stride, along == 0)


class ExcitationState(NamedTuple):
    """What the goal keeps for each seed."""

    fitness: Tensor  # (seeds, steps + 1): the share of excitable neurons after each step so far, and then NaN.
    excited: Tensor  # (seeds, neurons)
    rival: Tensor  # The class that this round aims at, or -1 for all.


@dataclasses.dataclass(frozen=True, kw_only=True)
class ExcitationGoal(FailureGoal):
    """Climbs a smooth count of the excitable neurons, and the loss."""

    attribution: FastAttribution
    steps: int
    takes_turns: bool  # Among the rivals.

    @property
    def rounds(self) -> Rounds:
        task = self.model_group.task
        return Rounds.of(
            self.steps, (min(N_RIVALS, task.width - 1) if self.takes_turns and isinstance(task, Classify) else 0)
        )

    def initial_state(self, count: int) -> SearchBatch:
        fitness = np.full((count, self.steps + 1), np.nan, np.float32)
        excited = np.zeros((count, self.attribution.players.layout.size), bool)
        return {"goal_state": ExcitationState(fitness, excited, np.full(count, -1))}

    def choose_target(self, outputs: Tensor, rows: SearchBatch) -> SearchBatch:
        return {"labels": rows["labels"], "target": xp.zeros_like(rows["target"])}

    def value_and_grad(
        self, plans: Sequence[HookPlan], rows: SearchBatch, weights: Tensor
    ) -> tuple[SearchBatch, Tensor | None]:
        reference: Reference = rows["reference"]
        tape = self.attribution.new_tape()
        outputs, loss, values = self.attribution.read(rows, reference.at_seeds, tape)
        rival = self._rival(rows)
        with tape:
            excited, smooth_count = self.attribution.counts(values, reference)
            if isinstance(task := self.model_group.task, Classify):
                lead = task.scores(outputs, xp.maximum(rival, 0)) - task.scores(outputs, rows["labels"])
                loss = xp.where(rival < 0, loss, lead[:, 0])
            terms = [smooth_count, weights[0] * self.attribution.relative(loss, reference), xp.zeros_like(loss)]
            total = xp.add_all(terms)
        share = xp.mean(xp.astype(excited, "float32"), 1, keepdims=True)
        is_now = xp.arange(self.steps + 1, like=share) == rows["n_steps"][:, None]
        state = ExcitationState(xp.where(is_now, share, rows["goal_state"].fitness), excited, rival)
        seen: SearchBatch = {"outputs": outputs, "terms": xp.stack(terms, 1), "goal_state": state}
        return seen | self.choose_target(outputs, rows), tape.gradient(total, rows["candidate"])

    def _rival(self, rows: SearchBatch) -> Tensor:
        """The class that this round aims at, or -1 for all."""
        rank = xp.take(self.rounds.rank, rows["n_steps"])
        if not isinstance(self.model_group.task, Classify):
            return rank
        return xp.where(rank < 0, rank, xp.take_per_row(rows["reference"].at_seeds.rivals, xp.maximum(rank, 0)))
