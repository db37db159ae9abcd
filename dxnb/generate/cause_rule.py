"""The base class of step rules that need no gradient, and can say what they changed."""

from typing import Any, NamedTuple

import numpy as np

from dxnb.backends.base import xp
from dxnb.core import nests
from dxnb.core.types import Array, Tensor
from dxnb.data.space import Space
from dxnb.generate.batch import SearchBatch
from dxnb.generate.constraints import Constraint
from dxnb.generate.step_rules import Generators, StepRule
from dxnb.generate.trial import Trial


class Move(NamedTuple):
    """Where a step leaves each seed. It is the batch's "step_state"."""

    causes: Array  # One that fails if the step met any, and otherwise the best so far.
    memory: dict[str, Array]
    is_spent: Array  # Is there nothing left to try?


class CauseRule(StepRule):
    """Moves each seed's *cause*: an array of a fixed shape, from which its input is made.

    A subclass writes the methods from `no_cause` to `carried`, in NumPy, and changes no array that it is given.
    """

    follows_gradient = False
    needs_gradient = False

    def __init__(self, space: Space, constraint: Constraint) -> None:
        super().__init__(space, constraint, np.zeros(()))
        self.heading = lambda rows: rows["candidate"] - rows["seeds"]

    def no_cause(self, seeds: Array) -> Array:
        """For each seed, the cause that leaves it as it is."""
        raise NotImplementedError

    def first_memory(self, seeds: Array) -> dict[str, Array]:
        """Whatever else is kept from step to step, with a row for each seed."""
        return {}

    def inputs(self, seeds: Array, causes: Array) -> Array:
        """Row by row, on the domain's grid."""
        raise NotImplementedError

    def stepped(self, trial: Trial, causes: Array, memory: dict[str, Array]) -> Move:
        raise NotImplementedError

    def shrunk(self, trial: Trial, causes: Array) -> Array:
        """The mildest causes that still fail, from some that do."""
        raise NotImplementedError

    def described(self, seed: Array, cause: Array) -> dict[str, Any] | None:
        """As `Suite.causes` holds it."""
        return None

    def carried(self, previous: "CauseRule", seeds: Array, causes: Array) -> Array:
        """The causes to go on from, after a change from a rule with the same kind of constraint."""
        return self.no_cause(seeds)

    def initial_state(self, seeds: Array, labels: Array, generators: Generators) -> SearchBatch:
        return {"step_state": Move(self.no_cause(seeds), self.first_memory(seeds), np.zeros(len(seeds), bool))}

    def is_spent(self, rows: SearchBatch, lambda2: float) -> Array:
        return xp.to_numpy(rows["step_state"].is_spent)

    def moved(self, trial: Trial) -> SearchBatch:
        """One step. It stands for `advance`."""
        causes, memory, _ = hosted(trial.rows["step_state"])
        move = self.stepped(trial, causes, memory)
        has_moved = xp.ones_like(trial.rows["has_moved"])
        return {**self._rows(self.inputs(trial.seeds, move.causes), move), "has_moved": has_moved}

    def resumed(self, rows: SearchBatch, previous: StepRule, goes_on: Array) -> SearchBatch:
        seeds = xp.to_numpy(rows["seeds"])
        causes = self.no_cause(seeds).copy()
        if isinstance(previous, CauseRule) and goes_on.any():
            causes[goes_on] = self.carried(previous, seeds, hosted(rows["step_state"]).causes)[goes_on]
        inputs = np.where(goes_on.reshape(-1, *[1] * (seeds.ndim - 1)), self.inputs(seeds, causes), seeds)
        return self._rows(inputs, Move(causes, self.first_memory(seeds), np.zeros(len(seeds), bool)))

    def finished(self, trial: Trial, *, shrinks: bool) -> tuple[Array, Array, list[dict[str, Any] | None]]:
        """For seeds that fail: the findings, their outputs and their causes."""
        causes, outputs = hosted(trial.rows["step_state"]).causes, xp.to_numpy(trial.rows["outputs"])
        if shrinks:
            milder = self.shrunk(trial, causes)
            fails, _, new_outputs = trial.of_causes(milder, np.arange(len(milder)))
            causes[fails], outputs[fails] = milder[fails], new_outputs[fails]
        return self.inputs(trial.seeds, causes), outputs, list(map(self.described, trial.seeds, causes))

    def _rows(self, inputs: Array, move: Move) -> SearchBatch:
        x = self.space.tensor(inputs)
        return {"x": x, "candidate": x, "step_state": nests.map_structure(self.space.xp.asarray, move)}


def hosted(step_state: Tensor) -> Move:
    move: Move = nests.map_structure(xp.to_numpy, step_state)
    return move
