"""Where a search stands. A state is never changed, only followed by another, so rewinding and interrupting are safe."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from dxnb.backends.base import xp
from dxnb.core.types import Array
from dxnb.generate import coverage_guidance
from dxnb.generate.batch import SearchBatch, gathered
from dxnb.generate.cause_rule import CauseRule, hosted
from dxnb.generate.step_rules import StepRule
from dxnb.generate.step_settings import StepSettings

OUTCOMES = ("found", "already_fails", "exhausted", "no_gradient", "unfinished")
FOUND, ALREADY_FAILS, EXHAUSTED, NO_GRADIENT, UNFINISHED = range(len(OUTCOMES))


@dataclasses.dataclass(frozen=True)
class FinishedSeeds:
    """Seeds that left the batch together, with one outcome."""

    outcome: int
    index: Array
    steps: Array
    seeds: Array
    inputs: Array
    outputs: Array
    labels: Array
    by_sweep: bool = False
    n_rounded_out: int = 0  # Findings that rounding to the domain's levels took out of the user's constraint.
    fitness: Array | None = None
    causes: Sequence[dict[str, Any] | None] | None = None  # Of findings, if the step rule can say what it changed.
    n_plain: int = 0  # Findings of a guided search that cover none of the neurons that they aimed at.

    @classmethod
    def bare(cls, outcome: int, index: Array, outputs: Array | None = None) -> "FinishedSeeds":
        """Of seeds that ended elsewhere with no finding. It keeps only those `outputs` that are not finite."""
        none = np.empty(0)
        outputs = none if outputs is None else outputs[~np.isfinite(outputs).all((1, 2))]
        return cls(outcome, index, none, none, none, outputs, none)

    def n_not_finite(self, model: int) -> int:
        """For how many seeds this model's last output was NaN or infinite."""
        return int((~np.isfinite(self.outputs[:, model]).all(1)).sum()) if len(self.outputs) else 0

    def renumbered(self, numbers: Array) -> "FinishedSeeds":
        return dataclasses.replace(self, index=numbers[self.index])


@dataclasses.dataclass(frozen=True)
class State:
    """The batch as it was last evaluated, with those seeds still in it that ended there."""

    step_settings: StepSettings
    dead_counts: coverage_guidance.DeadNeuronCounts
    rows: SearchBatch
    index: Array  # Of each row's seed.
    n_steps: Array  # The steps that each has taken.
    neurons: Array  # (rows, models): the neuron that each aims at, or -1.
    live: Array
    n_begun: int
    finished_groups: tuple[FinishedSeeds, ...]
    moved_by: StepRule | None = None  # Whose the rows are. After a change, ended ones stay with the earlier rule.

    @property
    def n_ended(self) -> int:
        return self.n_begun - int(self.live.sum())

    @property
    def findings(self) -> list[FinishedSeeds]:
        return [finished for finished in self.finished_groups if finished.outcome == FOUND]

    @property
    def fitness(self) -> Array | None:
        """(rows, steps + 1), if the goal keeps a history."""
        return np.asarray(self.rows["goal_state"].fitness) if "goal_state" in self.rows else None

    @property
    def causes(self) -> list[dict[str, Any] | None] | None:
        """Of each row's candidate, if the step rule can say what it changed."""
        if not isinstance(rule := self.moved_by, CauseRule):
            return None
        rows = zip(xp.to_numpy(self.rows["seeds"]), hosted(self.rows["step_state"]).causes, self.n_steps, strict=True)
        return [rule.described(seed, cause) if n_steps else {} for seed, cause, n_steps in rows]

    def only(self, kept: Array) -> "State":
        rows = self.rows if kept.all() else gathered(self.rows, np.flatnonzero(kept))
        on_host = {name: getattr(self, name)[kept] for name in ("index", "n_steps", "neurons", "live")}
        return dataclasses.replace(self, rows=rows, **on_host)

    def revived(self) -> "State":
        """Seeds that have just run out of gradient may have one under other step settings."""
        n_earlier = len(self.finished_groups)
        while n_earlier and self.finished_groups[n_earlier - 1].index[0] in self.index:
            n_earlier -= 1
        live, finished_groups = self.live, self.finished_groups[:n_earlier]
        for finished in self.finished_groups[n_earlier:]:
            if finished.outcome == NO_GRADIENT:
                live = live | np.isin(self.index, finished.index)
            else:
                finished_groups += (finished,)
        return dataclasses.replace(self, live=live, finished_groups=finished_groups)
