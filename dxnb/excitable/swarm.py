"""`sense` by particle swarm. A step is one round of all the particles, and the input shown is the best of them."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from dxnb.backends.base import xp
from dxnb.core import nests
from dxnb.core.types import Array, Tensor
from dxnb.data.space import per_row
from dxnb.excitable.attribution import Reference
from dxnb.excitable.goal import ExcitationGoal
from dxnb.excitable.gradient_ascent import CalibratedRule
from dxnb.generate.batch import SearchBatch, gathered, subset
from dxnb.generate.step_rules import Generators
from dxnb.model import group
from dxnb.model.batch_splitter import BatchSplitter, explained

_PULL = 2.0  # c1 and c2.
_FIRST_INERTIA, _LAST_INERTIA = 0.9, 0.4
_FAILS = 1e6  # A particle that makes the model fail is fitter than any that does not.


class Particles(NamedTuple):
    """Each seed's swarm. All but the last field have an axis of particles."""

    places: Tensor
    velocity: Tensor
    own_best: Tensor
    own_fitness: Tensor
    is_flying: Tensor  # False until the first round is over.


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

    def initial_state(self, seeds: Array, labels: Array, generators: Generators) -> SearchBatch:
        """The first particle is at FGSM's corner of the ball, the last at a random one, and the others between."""
        known = super().initial_state(seeds, labels, generators)
        shape = self._n_particles, *self.space.shape
        redrawn = np.linspace(0, 1, self._n_particles).reshape(-1, *[1] * len(self.space.shape))
        corners = [
            np.where(generator.random(shape) < redrawn, generator.choice([-1, 1], shape), way)
            for generator, way in zip(generators(), np.asarray(known["reference"].at_seeds.sign), strict=True)
        ]
        places = (seeds[:, None] + self.constraint._radii * np.stack(corners)).astype(seeds.dtype)
        fitness, is_flying = np.full(places.shape[:2], -np.inf), np.zeros(len(seeds), bool)
        return {**known, "step_state": Particles(places, np.zeros_like(places), places, fitness, is_flying)}

    def _round(self, rows: SearchBatch) -> SearchBatch:
        flown, candidates = self._fly(rows)
        owners = np.repeat(np.arange(len(rows["seeds"])), self._n_particles)
        tried = xp.reshape(candidates, [-1, *self.space.shape]), self.space.xp.asarray(owners)
        known, weight = subset(rows, "labels", "reference"), self.space.xp.asarray(self._lambda1, "float64")

        def score(start: int, size: int) -> Tensor:
            with explained():
                return self._score(gathered(tried, np.arange(start, start + size)), known, weight)

        scores = xp.concat(self._particle_splitter.map(score, len(owners), self._n_rows), 0)
        chosen: SearchBatch = self._choose(rows, flown, xp.reshape(scores, [-1, self._n_particles]))
        return chosen

    def _flying(self, rows: SearchBatch) -> tuple[Particles, Tensor]:
        """The particles after one move, and their copies on the grid."""
        own: Particles = rows["step_state"]
        places, cap = own.places, self.space.tensor(self.step)
        draws = xp.reshape(xp.astype(rows["draws"], places.dtype), [-1, 2, self._n_particles, *self.space.shape])
        inertias = self.space.tensor(np.linspace(_FIRST_INERTIA, _LAST_INERTIA, self._goal.steps + 1))
        pull = draws[:, 0] * (own.own_best - places) + draws[:, 1] * (rows["x"][:, None] - places)
        velocity = per_row(xp.take(inertias, rows["n_steps"]), places) * own.velocity + _PULL * pull
        # In its first round a particle is scored where it starts.
        velocity = xp.where(per_row(own.is_flying, places), xp.maximum(-cap, xp.minimum(velocity, cap)), 0 * places)
        seeds = xp.broadcast_to(rows["seeds"][:, None], xp.shape(places))
        places = self.constraint._inside(places + velocity, seeds, self.space)
        return own._replace(places=places, velocity=velocity), self.constraint._rounded(places, seeds, self.space)

    def _choosing(self, rows: SearchBatch, own: Particles, scores: Tensor) -> SearchBatch:
        is_better = scores > own.own_fitness
        fitness = xp.where(is_better, scores, own.own_fitness)
        own_best = xp.where(is_better[(..., *[None] * len(self.space.shape))], own.places, own.own_best)
        best = xp.take_per_row(own_best, xp.argmax(fitness, 1))
        settled = self._settled(self.constraint._inside(best, rows["seeds"], self.space), rows["seeds"])
        always = xp.ones_like(rows["has_moved"])
        own = own._replace(own_best=own_best, own_fitness=fitness, is_flying=always)
        return {**settled, "step_state": own, "has_moved": always}

    def _direction(self, rows: SearchBatch) -> Tensor:
        return xp.mean(rows["step_state"].velocity, 1)


def _scored(goal: ExcitationGoal, tried: tuple[Tensor, Tensor], known: SearchBatch, lambda1: Tensor) -> Tensor:
    """The fitness of some particles. `tried` holds their inputs, and the row of each one's seed."""
    candidates, owners = tried
    rows: SearchBatch = nests.map_structure(lambda part: xp.take(part, owners), known)
    rows["candidate"] = candidates
    reference: Reference = rows["reference"]
    outputs, loss, values = goal.attribution.read(rows, reference.at_seeds, goal.attribution.new_tape())
    count = xp.sum(xp.astype(goal.attribution.counts(values, reference)[0], "float64"), 1)
    loss = xp.astype(goal.attribution.relative(loss, reference), "float64")
    # Less than one neuron's worth, so that it only sends a tie to the higher loss.
    fitness = (count + xp.softsign(loss) / 2) / goal.attribution.players.layout.size + lambda1 * loss
    fitness += _FAILS * xp.astype(goal.is_met(outputs, rows), "float64")
    return xp.where(xp.isfinite(fitness), fitness, xp.asarray(-np.inf, "float64", like=fitness))
