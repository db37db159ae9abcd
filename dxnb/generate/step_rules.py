"""How a batch of iterates takes a step, and what is shown to the models in their place."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from dxnb.backends.base import ambient_backend, xp
from dxnb.core import nests
from dxnb.core.types import Array, Tensor
from dxnb.data.space import Space, feature_axes, per_row, unit_rms
from dxnb.generate.batch import SearchBatch, subset
from dxnb.generate.constraints import Constraint

_MOMENTUM = 0.8
Generators: TypeAlias = Callable[[], list[np.random.Generator]]  # One for each seed, made when asked for.


class StepRule:
    """Steps along the constrained gradient. Its graphs hold no model, so a new one is cheap to trace.

    The iterate `x` is continuous. `candidate` is its copy on the grid, which the models see and the oracle judges.
    """

    # If not, a seed stays for all of its steps, and the step rule keeps its best input in "step_state", as `best`.
    stops_at_failure = True
    follows_gradient = True
    needs_gradient = True  # If not, the loop runs the models forward only.

    def __init__(self, space: Space, constraint: Constraint, step: Array) -> None:
        self.space, self.constraint, self.step = constraint._space(space), constraint, step
        self.n_draws = constraint._n_draws  # Random numbers that a step needs, for each seed.
        self.compile = (space.backend or ambient_backend()).compile
        self.advance: Callable[[SearchBatch], SearchBatch] = self.compile(self._around_missing(self._advance))
        self.place = self.compile(self._around_missing(self._place))
        self.heading: Callable[[SearchBatch], Tensor] = self.compile(lambda rows: self._direction(self._filled(rows)))

    def initial_state(self, seeds: Array, labels: Array, generators: Generators) -> SearchBatch:
        """Its own "step_state" and "reference", if any, for seeds that are new or whose constraint changed."""
        return {}

    def is_spent(self, rows: SearchBatch, lambda2: float) -> Array | bool:
        """For each seed: would further steps be in vain?"""
        return False

    def resumed(self, rows: SearchBatch, previous: "StepRule", goes_on: Array) -> SearchBatch:
        """After a change of constraint: the iterates brought inside where `goes_on`, and elsewhere the seeds."""
        share = self.space.xp.asarray(goes_on.astype(np.float32))
        return self.place({"seeds": rows["seeds"], "x": rows["x"], "share": share})

    def _filled(self, rows: SearchBatch) -> SearchBatch:
        """With a stand-in for each value that a seed lacks, so that no constraint meets a NaN."""
        if not self.space.has_missing:
            return rows
        is_missing, stand_in = xp.isnan(rows["seeds"]), self.space.tensor(self.space.low)
        inputs = subset(rows, "seeds", "x", "candidate")
        filled: SearchBatch = nests.map_structure(lambda part: xp.where(is_missing, stand_in, part), inputs)
        if "gradient" in rows:
            filled["gradient"] = xp.where(is_missing, xp.zeros_like(rows["gradient"]), rows["gradient"])
        return rows | filled

    def _around_missing(self, function: Callable[[SearchBatch], SearchBatch]) -> Callable[[SearchBatch], SearchBatch]:
        """A value that a seed lacks stays missing."""
        if not self.space.has_missing:
            return function

        def wrapped(rows: SearchBatch) -> SearchBatch:
            seeds, result = rows["seeds"], function(self._filled(rows))
            result["x"] = xp.where(xp.isnan(seeds), seeds, result["x"])
            result["candidate"] = xp.where(xp.isnan(seeds), seeds, result["candidate"])
            return result

        return wrapped

    def _advance(self, rows: SearchBatch) -> SearchBatch:
        stepped = self._stepped(rows)
        has_moved = rows["has_moved"] | xp.any(stepped["x"] != rows["x"], feature_axes(rows["x"]))
        return {**stepped, **self._settled(stepped["x"], rows["seeds"]), "has_moved": has_moved}

    def _stepped(self, rows: SearchBatch) -> SearchBatch:
        """The next "x", and the next "step_state"."""
        return {"x": self.constraint._moved(rows, self.space.tensor(self.step) * self._direction(rows), self.space)}

    def _direction(self, rows: SearchBatch) -> Tensor:
        # Features of different ranges take steps of different lengths, and weigh in by what such a step would gain.
        gradient = rows["gradient"] * self.space.tensor(self.step / self.step.max())
        return self.constraint._direction(gradient, rows, self.space)

    def _place(self, rows: SearchBatch) -> SearchBatch:
        """The allowed input nearest to a `share` of the way from the seed to `x`."""
        seeds = rows["seeds"]
        share = per_row(xp.astype(rows["share"], seeds.dtype), seeds)
        x = xp.where(share == 1, rows["x"], seeds + share * (rows["x"] - seeds))
        return self._settled(self.constraint._inside(x, seeds, self.space), seeds)

    def _settled(self, x: Tensor, seeds: Tensor) -> SearchBatch:
        candidate = self.constraint._rounded(x, seeds, self.space)
        return {"x": x, "candidate": candidate, "allowed": self.constraint._allows(candidate, seeds, self.space)}


class MomentumRule(StepRule):
    """For a guided search. Its "step_state" is a running sum of the gradients since the seed's first failure.

    A neuron is scaled by its layer's highest value, which moves from place to place, so single gradients are jagged.
    """

    def initial_state(self, seeds: Array, labels: Array, generators: Generators) -> SearchBatch:
        return {"step_state": np.zeros_like(seeds)}

    def _stepped(self, rows: SearchBatch) -> SearchBatch:
        gradient = rows["gradient"]
        kept = xp.where(per_row(rows["has_failed"], gradient), _MOMENTUM * rows["step_state"], xp.zeros_like(gradient))
        velocity = kept + unit_rms(gradient)
        return {**super()._stepped({**rows, "gradient": velocity}), "step_state": velocity}
