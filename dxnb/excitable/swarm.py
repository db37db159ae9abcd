"""`sense` by particle swarm. A step is one round of all the particles, and the input shown is the best of them."""

import functools
import math
from typing import Any

import numpy as np

from dxnb.backends.base import xp
from dxnb.core.types import Array, Rows, Tensor
from dxnb.data.space import per_row
from dxnb.excitable.attribution import REFERENCE
from dxnb.excitable.goal import ExcitationGoal
from dxnb.excitable.gradient_ascent import CalibratedRule
from dxnb.generate.state import gathered
from dxnb.generate.step_rules import Generators
from dxnb.model import group
from dxnb.model.batch_splitter import BatchSplitter, explained

_PULL = 2.0  # c1 and c2.
_FIRST_INERTIA, _LAST_INERTIA = 0.9, 0.4
_FAILS = 1e6  # A particle that makes the model fail is fitter than any that does not.


class Swarm(CalibratedRule):
    """`step` caps a particle's speed in each value."""

    follows_gradient = False
    default_step = 2.0

    def __init__(self, *args: Any, n_particles: int, n_rows: int, lambda1: float) -> None:
        """`n_rows` particles go through the model at once, of whichever seeds."""
        super().__init__(*args)
        self._n_particles, self._n_rows, self._lambda1 = n_particles, n_rows, lambda1
        self._particle_splitter = BatchSplitter(names_the_size=False)
        self.n_draws = 2 * n_particles * math.prod(self.space.shape)
        self._fly, self._choose = self.compile(self._flying), self.compile(self._choosing)
        goal, scored = self._goal, functools.partial(_scored, self._goal)
        self._score = group.kept(goal.runners, ("swarm", goal), lambda: group.compiled(goal.runners, scored, pad=True))
        self.advance = self._round

    def memory(self, seeds: Array, labels: Array, generators: Generators) -> dict[str, Array]:
        """The first particle is at FGSM's corner of the ball, the last at a random one, and the others between."""
        known = super().memory(seeds, labels, generators)
        shape = self._n_particles, *self.space.shape
        redrawn = np.linspace(0, 1, self._n_particles).reshape(-1, *[1] * len(self.space.shape))
        corners = [
            np.where(generator.random(shape) < redrawn, generator.choice([-1, 1], shape), way)
            for generator, way in zip(generators(), np.asarray(known[f"{REFERENCE}way"]), strict=True)
        ]
        places = (seeds[:, None] + self.constraint._radii * np.stack(corners)).astype(seeds.dtype)
        own = {"particles": places, "own_best": places, "velocity": np.zeros_like(places)}
        return (
            known | own | {"own_fitness": np.full(places.shape[:2], -np.inf), "is_flying": np.zeros(len(seeds), bool)}
        )

    def _round(self, rows: Rows) -> Rows:
        flown = self._fly(rows)
        owners = np.repeat(np.arange(len(rows["seeds"])), self._n_particles)
        known = {name: part for name, part in rows.items() if name == "labels" or name.startswith(REFERENCE)}
        candidates = {"candidate": flown.pop("candidates"), "owner": self.space.xp.asarray(owners)}
        candidates["candidate"] = xp.reshape(candidates["candidate"], [-1, *self.space.shape])
        weight = self.space.xp.asarray(self._lambda1, "float64")

        def score(start: int, size: int) -> Tensor:
            with explained():
                return self._score(gathered(candidates, np.arange(start, start + size)), known, weight)["fitness"]

        scores = self._particle_splitter.map(score, len(owners), self._n_rows)
        scored = {"scores": xp.reshape(xp.concat(scores, 0), [-1, self._n_particles])}
        return flown | self._choose({**rows, **flown, **scored})

    def _flying(self, rows: Rows) -> Rows:
        places, cap = rows["particles"], self.space.tensor(self.step)
        draws = xp.reshape(xp.astype(rows["draws"], places.dtype), [-1, 2, self._n_particles, *self.space.shape])
        inertias = self.space.tensor(np.linspace(_FIRST_INERTIA, _LAST_INERTIA, self._goal.steps + 1))
        pull = draws[:, 0] * (rows["own_best"] - places) + draws[:, 1] * (rows["x"][:, None] - places)
        velocity = per_row(xp.take(inertias, rows["n_steps"]), places) * rows["velocity"] + _PULL * pull
        # In its first round a particle is scored where it starts.
        velocity = xp.where(per_row(rows["is_flying"], places), xp.maximum(-cap, xp.minimum(velocity, cap)), 0 * places)
        seeds = xp.broadcast_to(rows["seeds"][:, None], xp.shape(places))
        places = self.constraint._inside(places + velocity, seeds, self.space)
        return {
            "particles": places,
            "velocity": velocity,
            "candidates": self.constraint._rounded(places, seeds, self.space),
        }

    def _choosing(self, rows: Rows) -> Rows:
        is_better = rows["scores"] > rows["own_fitness"]
        fitness = xp.where(is_better, rows["scores"], rows["own_fitness"])
        own_best = xp.where(is_better[(..., *[None] * len(self.space.shape))], rows["particles"], rows["own_best"])
        best = xp.take_per_row(own_best, xp.argmax(fitness, 1))
        settled = self._settled(self.constraint._inside(best, rows["seeds"], self.space), rows["seeds"])
        always = xp.ones_like(rows["has_moved"])
        return {**settled, "own_best": own_best, "own_fitness": fitness, "has_moved": always, "is_flying": always}

    def _direction(self, rows: Rows) -> Tensor:
        return xp.mean(rows["velocity"], 1)


def _scored(goal: ExcitationGoal, candidates: Rows, known: Rows, lambda1: Tensor) -> Rows:
    rows = {name: xp.take(part, candidates["owner"]) for name, part in known.items()} | candidates
    outputs, loss, values = goal.attribution.read(rows, goal.attribution.new_tape())
    count = xp.sum(xp.astype(goal.attribution.counts(values, rows)[0], "float64"), 1)
    loss = xp.astype(goal.attribution.relative(loss, rows), "float64")
    # Less than one neuron's worth, so that it only sends a tie to the higher loss.
    fitness = (count + xp.softsign(loss) / 2) / goal.attribution.players.layout.size + lambda1 * loss
    fitness += _FAILS * xp.astype(goal.is_met(outputs, rows), "float64")
    return {"fitness": xp.where(xp.isfinite(fitness), fitness, xp.asarray(-np.inf, "float64", like=fitness))}
