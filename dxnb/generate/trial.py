"""Try many candidates for each seed of a search, with no gradient."""

import dataclasses
import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dxnb.backends.base import xp
from dxnb.core.types import Array
from dxnb.generate.batch import SearchBatch, gathered, subset
from dxnb.generate.evaluator import Evaluator
from dxnb.generate.step_rules import Generators

_FAILS = 1e6


class Verdicts(NamedTuple):
    """Arrays with a row for each candidate."""

    fails: Array  # By the margin that makes a finding hold.
    nearness: Array  # The objective: higher is nearer to failing. Never NaN.
    outputs: Array  # (candidates, models, width)


@dataclasses.dataclass(frozen=True)
class Trial:
    """The models, as a `CauseRule` asks them about some seeds. `owners` holds the row of each candidate's seed."""

    rows: SearchBatch
    n_steps: Array
    generators: Generators
    evaluator: Evaluator
    has_gradient: bool
    weights: tuple[float, float]  # λ1 and λ2.
    inputs: Callable[[Array, Array], Array]  # From seeds and their causes.
    n_rows: int  # So many candidates are made and run at once.

    @functools.cached_property
    def seeds(self) -> Array:
        return xp.to_numpy(self.rows["seeds"])

    def of_causes(self, causes: Array, owners: Array) -> Verdicts:
        return self._verdicts(lambda some: self.inputs(self.seeds[owners[some]], causes[some]), owners)

    def of_inputs(self, inputs: Array, owners: Array) -> Verdicts:
        return self._verdicts(lambda some: inputs[some], owners)

    def gradient(self, inputs: Array) -> Array | None:
        """Of the nearness, at one input for each seed. None if the models have none."""
        if not self.has_gradient:
            return None
        asked = self._asked(inputs, np.arange(len(inputs)))
        return xp.to_numpy(self.evaluator.evaluate_with_gradient(asked, *self.weights)["gradient"])

    def best_of(self, owners: Array, *keys: Array) -> Array:
        """For each seed, its candidate with the highest keys, or -1. Earlier keys, and candidates, come first."""
        order = np.lexsort([*(-np.asarray(key, np.float64) for key in reversed(keys)), owners])
        rows, first = np.unique(owners[order], return_index=True)
        best = np.full(len(self.n_steps), -1)
        best[rows] = order[first]
        return best

    def _asked(self, inputs: Array, owners: Array) -> SearchBatch:
        known = gathered(subset(self.rows, "labels", "target", "neurons"), owners)
        return {**known, "candidate": inputs, "fresh": np.zeros(len(owners), bool), "n_steps": self.n_steps[owners]}

    def _verdicts(self, make: Callable[[slice], Array], owners: Array) -> Verdicts:
        fails, nearness = np.zeros(len(owners), bool), np.zeros(len(owners))
        outputs = np.zeros((len(owners), *self.rows["outputs"].shape[1:]), np.float32)
        for start in range(0, len(owners), self.n_rows):
            some = slice(start, start + self.n_rows)
            seen = self.evaluator.score(self._asked(make(some), owners[some]), *self.weights)
            fails[some], outputs[some] = xp.to_numpy(seen["goal_met"]), xp.to_numpy(seen["outputs"])
            nearness[some] = xp.to_numpy(seen["terms"]).sum(1)
            if "fails" in seen:  # In a guided search, any failure is nearer than none.
                nearness[some] += _FAILS * xp.to_numpy(seen["fails"])
        return Verdicts(fails, np.where(np.isfinite(nearness), nearness, np.where(fails, np.inf, -np.inf)), outputs)
