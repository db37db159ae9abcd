"""Projected gradient descent (Madry et al.): BIM from a random point of the ball."""

import numpy as np

from dxnb.backends.base import xp
from dxnb.core.types import Array, Rows
from dxnb.data.space import per_row
from dxnb.generate.constraints import Ball
from dxnb.generate.step_rules import Generators, StepRule


class RandomStart(StepRule):
    """The jump to that point is the first step."""

    constraint: Ball

    def memory(self, seeds: Array, labels: Array, generators: Generators) -> dict[str, Array]:
        offsets = np.stack([self._uniform_in_ball(generator) for generator in generators()])
        return {"start": (seeds + self.constraint._radii * offsets).astype(seeds.dtype)}

    def _uniform_in_ball(self, generator: np.random.Generator) -> Array:
        if self.constraint.norm != 2:
            return generator.uniform(-1, 1, self.space.shape)
        way = generator.normal(size=self.space.shape)
        return np.asarray(way / np.linalg.norm(way) * generator.random() ** (1 / way.size))

    def _stepped(self, rows: Rows) -> Rows:
        start = self.space.clipped(rows["start"])
        return {"x": xp.where(per_row(rows["n_steps"] == 0, start), start, super()._stepped(rows)["x"])}
