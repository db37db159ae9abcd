"""Carlini and Wagner's L2 attack: minimise distance² + c × margin by Adam, and search for the least c that works."""

import numpy as np

from dxnb.backends.base import xp
from dxnb.core.types import Array, Rows, Tensor
from dxnb.data.space import Space, length, per_row
from dxnb.generate.constraints import Constraint
from dxnb.generate.step_rules import Generators, StepRule

N_ROUNDS = 5
_FIRST_C, _GROWTH = 1.0, 10.0
_BETA1, _BETA2, _EPSILON = 0.9, 0.999, 1e-8
# tanh reaches a bound only at infinity, and Adam would take most of a round to come back from near there.
_STRETCH = 1.02


class CarliniWagner(StepRule):
    """`step` is Adam's rate on w, where the input is tanh(w) scaled to the domain."""

    stops_at_failure = False

    def __init__(self, space: Space, step: Array, steps: int) -> None:
        super().__init__(space, Constraint(), step)
        self._round_length = max(1, steps // N_ROUNDS)

    def memory(self, seeds: Array, labels: Array, generators: Generators) -> dict[str, Array]:
        blank, column = np.zeros_like(seeds), np.zeros((len(seeds), *[1] * (seeds.ndim - 1)), seeds.dtype)
        return {
            **dict.fromkeys(("shift", "mean", "square"), blank),
            **{"c": column + _FIRST_C, "too_low": column, "enough": column + np.inf},
            **{"best": seeds, "best_distance": column + np.inf, "round_worked": column > 0},
        }

    def _stepped(self, rows: Rows) -> Rows:
        space, seeds = self.space, rows["seeds"]
        half = space.tensor(space.span / 2)
        fails = per_row(rows["goal_met"], seeds)
        distance = length(xp.divide_or_zero(rows["candidate"] - seeds, 2 * half))
        is_best = fails & (distance < rows["best_distance"])
        kept = {
            "best": xp.where(is_best, rows["candidate"], rows["best"]),
            "best_distance": xp.where(is_best, distance, rows["best_distance"]),
        }

        # In units of the domain's range, so that c means the same for pixels up to 1 and up to 255.
        middle = space.tensor(space.low) + half
        start = xp.atanh(xp.divide_or_zero(seeds - middle, half) / _STRETCH)
        pull = 2 * xp.divide_or_zero(rows["x"] - seeds, 2 * half)
        push = xp.where(fails, xp.zeros_like(seeds), rows["c"] * rows["gradient"] * 2 * half)
        gradient = space.unblocked(push - pull, rows["x"]) * (1 - xp.square(xp.tanh(start + rows["shift"])))
        place = per_row(rows["n_steps"] % self._round_length + 1, seeds)
        adam = self._adam(rows, gradient, xp.astype(place, seeds.dtype))

        ends_round = (place == self._round_length) & per_row(rows["n_steps"] + 1 < N_ROUNDS * self._round_length, seeds)
        adam = {name: xp.where(ends_round, xp.zeros_like(part), part) for name, part in adam.items()}
        x = seeds + half * _STRETCH * (xp.tanh(start + adam["shift"]) - xp.tanh(start))
        return {"x": space.clipped(x), **kept, **adam, **_next_c(rows, rows["round_worked"] | fails, ends_round)}

    def _adam(self, rows: Rows, gradient: Tensor, place: Tensor) -> Rows:
        mean = _BETA1 * rows["mean"] + (1 - _BETA1) * gradient
        square = _BETA2 * rows["square"] + (1 - _BETA2) * xp.square(gradient)
        way = mean / (1 - _BETA1**place) / (xp.sqrt(square / (1 - _BETA2**place)) + _EPSILON)
        return {"shift": rows["shift"] + self.space.tensor(self.step) * way, "mean": mean, "square": square}


def _next_c(rows: Rows, worked: Tensor, ends_round: Tensor) -> Rows:
    """Ten times more until a round works, and from then on by halving."""
    c = rows["c"]
    enough = xp.where(ends_round & worked, c, rows["enough"])
    too_low = xp.where(ends_round & ~worked, c, rows["too_low"])
    following = xp.where(xp.isfinite(enough), (too_low + enough) / 2, c * _GROWTH)
    return {
        "c": xp.where(ends_round, following, c),
        "enough": enough,
        "too_low": too_low,
        "round_worked": worked & ~ends_round,
    }
