"""Projected gradient descent (Madry et al.): BIM from a random point of the ball."""

from typing import NamedTuple

import numpy as np

from dxnb.backends.base import xp
from dxnb.core.types import Array, Tensor
from dxnb.data.space import per_row
from dxnb.generate.batch import SearchBatch
from dxnb.generate.constraints import Ball
from dxnb.generate.step_rules import Generators, StepRule


class Start(NamedTuple):
    """Each seed's random point. Where the seed lacks a value, it has the domain's minimum."""

    point: Tensor


class RandomStart(StepRule):
    """The jump to that point is the first step."""

    constraint: Ball

    def initial_state(self, seeds: Array, labels: Array, generators: Generators) -> SearchBatch:
        offsets = np.stack([self._uniform_in_ball(generator) for generator in generators()])
        points = np.where(np.isnan(seeds), self.space.low, seeds + self.constraint._radii * offsets)
        return {"step_state": Start(points.astype(seeds.dtype))}

    def _uniform_in_ball(self, generator: np.random.Generator) -> Array:
        if self.constraint.norm != 2:
            return generator.uniform(-1, 1, self.space.shape)
        way = generator.normal(size=self.space.shape)
        return np.asarray(way / np.linalg.norm(way) * generator.random() ** (1 / way.size))

    def _stepped(self, rows: SearchBatch) -> SearchBatch:
        start = self.space.clipped(rows["step_state"].point)
        return {"x": xp.where(per_row(rows["n_steps"] == 0, start), start, super()._stepped(rows)["x"])}
