"""How a batch of iterates takes a step, and what is shown to the models in their place."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from dxnb.backends.base import default_backend, xp
from dxnb.core.types import Array, Rows, Tensor
from dxnb.data.space import Space, feature_axes, per_row
from dxnb.generate.constraints import Constraint

Generators: TypeAlias = Callable[[], list[np.random.Generator]]  # One for each seed, made when asked for.

_LIKE_INPUTS = ("seeds", "x", "candidate", "start", "gradient")


class StepRule:
    """Steps along the constrained gradient. Its graphs hold no model, so a new one is cheap to trace.

    The iterate `x` is continuous. `shown` is its copy on the grid, which is what the models see and the oracle judges.
    """

    # If not, a seed stays for all of its steps, and the step rule keeps its best input in the row "best".
    stops_at_failure = True
    follows_gradient = True

    def __init__(self, space: Space, constraint: Constraint, step: Array) -> None:
        self.space, self.constraint, self.step = constraint._space(space), constraint, step
        self.n_draws = constraint._n_draws  # Random numbers that a step needs, for each seed.
        self.compile = (space.backend or default_backend()).compile
        self.advance: Callable[[Rows], Rows] = self.compile(self._around_missing(self._advance))
        self.place = self.compile(self._around_missing(self._place))
        self.heading = self.compile(self._around_missing(lambda rows: {"direction": self._direction(rows)}))

    def memory(self, seeds: Array, labels: Array, generators: Generators) -> dict[str, Array]:
        """Rows of its own, for seeds that join the batch or whose constraint has changed."""
        return {}

    def _around_missing(self, function: Callable[[Rows], Rows]) -> Callable[[Rows], Rows]:
        """A value that a seed lacks stays missing. Meanwhile it has a stand-in, so that no constraint meets a NaN."""
        if not self.space.has_missing:
            return function

        def wrapped(rows: Rows) -> Rows:
            seeds = rows["seeds"]
            is_missing, stand_in = xp.isnan(seeds), self.space.tensor(self.space.low)
            filled = {
                name: xp.where(is_missing, xp.zeros_like(part) if name == "gradient" else stand_in, part)
                for name, part in rows.items()
                if name in _LIKE_INPUTS
            }
            result = function(rows | filled)
            return result | {
                name: xp.where(is_missing, seeds, result[name]) for name in {"x", "candidate"} & set(result)
            }

        return wrapped

    def _advance(self, rows: Rows) -> Rows:
        stepped = self._stepped(rows)
        has_moved = rows["has_moved"] | xp.any(stepped["x"] != rows["x"], feature_axes(rows["x"]))
        return {**stepped, **self._settled(stepped["x"], rows["seeds"]), "has_moved": has_moved}

    def _stepped(self, rows: Rows) -> Rows:
        """The next "x", and the step rule's own rows."""
        return {"x": self.constraint._moved(rows, self.space.tensor(self.step) * self._direction(rows), self.space)}

    def _direction(self, rows: Rows) -> Tensor:
        # Features of different ranges take steps of different lengths, and weigh in by what such a step would gain.
        gradient = rows["gradient"] * self.space.tensor(self.step / self.step.max())
        return self.constraint._direction(gradient, rows, self.space)

    def _place(self, rows: Rows) -> Rows:
        """The allowed input nearest to a `share` of the way from the seed to `x`."""
        seeds = rows["seeds"]
        share = per_row(xp.astype(rows["share"], seeds.dtype), seeds)
        x = xp.where(share == 1, rows["x"], seeds + share * (rows["x"] - seeds))
        return self._settled(self.constraint._inside(x, seeds, self.space), seeds)

    def _settled(self, x: Tensor, seeds: Tensor) -> Rows:
        shown = self.constraint._rounded(x, seeds, self.space)
        return {"x": x, "candidate": shown, "allowed": self.constraint._allows(shown, seeds, self.space)}
