"""Carlini and Wagner's L2 attack: minimise distance² + c × margin by Adam, and search for the least c that works."""

from typing import NamedTuple

import numpy as np

from dxnb.backends.base import xp
from dxnb.core.types import Array, Tensor
from dxnb.data.space import Space, length, per_row
from dxnb.generate.batch import SearchBatch
from dxnb.generate.constraints import Constraint
from dxnb.generate.step_rules import Generators, StepRule

N_ROUNDS = 5
_FIRST_C, _GROWTH = 1.0, 10.0
_BETA1, _BETA2, _EPSILON = 0.9, 0.999, 1e-8
# tanh reaches a bound only at infinity, and Adam would take most of a round to come back from near there.
_STRETCH = 1.02


class Adam(NamedTuple):
    """Adam's state within one round. `shift` is how far w has moved from the seed's."""

    shift: Tensor
    mean: Tensor
    square: Tensor


class Bisection(NamedTuple):
    """The search for the least c that works."""

    c: Tensor
    too_low: Tensor
    enough: Tensor
    round_worked: Tensor


class CarliniWagnerState(NamedTuple):
    """`best` is the nearest input so far that fails."""

    adam: Adam
    bisection: Bisection
    best: Tensor
    best_distance: Tensor


class CarliniWagner(StepRule):
    """`step` is Adam's rate on w, where the input is tanh(w) scaled to the domain."""

    stops_at_failure = False

    def __init__(self, space: Space, step: Array, steps: int) -> None:
        super().__init__(space, Constraint(), step)
        self._round_length = max(1, steps // N_ROUNDS)

    def initial_state(self, seeds: Array, labels: Array, generators: Generators) -> SearchBatch:
        blank, column = np.zeros_like(seeds), np.zeros((len(seeds), *[1] * (seeds.ndim - 1)), seeds.dtype)
        bisection = Bisection(column + _FIRST_C, column, column + np.inf, column > 0)
        return {"step_state": CarliniWagnerState(Adam(blank, blank, blank), bisection, seeds, column + np.inf)}

    def _stepped(self, rows: SearchBatch) -> SearchBatch:
        space, seeds = self.space, rows["seeds"]
        own: CarliniWagnerState = rows["step_state"]
        half = space.tensor(space.span / 2)
        fails = per_row(rows["goal_met"], seeds)
        distance = length(xp.divide_or_zero(rows["candidate"] - seeds, 2 * half))
        is_best = fails & (distance < own.best_distance)
        best = xp.where(is_best, rows["candidate"], own.best)
        best_distance = xp.where(is_best, distance, own.best_distance)

        # In units of the domain's range, so that c means the same for pixels up to 1 and up to 255.
        middle = space.tensor(space.low) + half
        start = xp.atanh(xp.divide_or_zero(seeds - middle, half) / _STRETCH)
        pull = 2 * xp.divide_or_zero(rows["x"] - seeds, 2 * half)
        push = xp.where(fails, xp.zeros_like(seeds), own.bisection.c * rows["gradient"] * 2 * half)
        gradient = space.unblocked(push - pull, rows["x"]) * (1 - xp.square(xp.tanh(start + own.adam.shift)))
        place = per_row(rows["n_steps"] % self._round_length + 1, seeds)
        adam = self._adam(own.adam, gradient, xp.astype(place, seeds.dtype))

        ends_round = (place == self._round_length) & per_row(rows["n_steps"] + 1 < N_ROUNDS * self._round_length, seeds)
        adam = Adam(*(xp.where(ends_round, xp.zeros_like(part), part) for part in adam))
        x = seeds + half * _STRETCH * (xp.tanh(start + adam.shift) - xp.tanh(start))
        bisection = _next_c(own.bisection, own.bisection.round_worked | fails, ends_round)
        return {"x": space.clipped(x), "step_state": CarliniWagnerState(adam, bisection, best, best_distance)}

    def _adam(self, last: Adam, gradient: Tensor, place: Tensor) -> Adam:
        mean = _BETA1 * last.mean + (1 - _BETA1) * gradient
        square = _BETA2 * last.square + (1 - _BETA2) * xp.square(gradient)
        way = mean / (1 - _BETA1**place) / (xp.sqrt(square / (1 - _BETA2**place)) + _EPSILON)
        return Adam(last.shift + self.space.tensor(self.step) * way, mean, square)


def _next_c(last: Bisection, worked: Tensor, ends_round: Tensor) -> Bisection:
    """Ten times more until a round works, and from then on by halving."""
    enough = xp.where(ends_round & worked, last.c, last.enough)
    too_low = xp.where(ends_round & ~worked, last.c, last.too_low)
    following = xp.where(xp.isfinite(enough), (too_low + enough) / 2, last.c * _GROWTH)
    return Bisection(xp.where(ends_round, following, last.c), too_low, enough, worked & ~ends_round)
