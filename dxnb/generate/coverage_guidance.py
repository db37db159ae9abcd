"""The coverage of the findings so far, and the uncovered neurons that it points the search at."""

import dataclasses
import functools
from collections.abc import Iterable, Sequence

import numpy as np

from dxnb.backends.records import Structure
from dxnb.core.types import Array, Nest
from dxnb.coverage.accumulator import Accumulator
from dxnb.coverage.collector import collecting_pass
from dxnb.coverage.criteria import NC
from dxnb.coverage.readers import flag_reader
from dxnb.coverage.result import Coverage
from dxnb.model import fingerprints
from dxnb.model.activations import HookPlan
from dxnb.model.batch_splitter import BatchSplitter
from dxnb.model.forward import choose_layout
from dxnb.model.runner import ModelRunner

PATIENCE = 100  # Steps aimed at a neuron that stays at exactly 0, before it is given up as dead.


class CoverageTracker:
    """One model's coverage."""

    def __init__(self, runner: ModelRunner, structure: Structure, criterion: NC, *, is_guided: bool = False) -> None:
        self.runner, self.criterion, self._structure = runner, criterion, structure
        self.layout = choose_layout(runner.model, structure, "channel", None)
        self.is_guided = is_guided
        with_extremes = is_guided and criterion._needs_extremes
        self.plan = HookPlan(runner.model, structure, self.layout, with_extremes=with_extremes, with_gradient=True)
        self.weights = fingerprints.weights(runner.model)
        self.reachable = np.repeat([criterion._can_reach(group) for group in self.layout.groups], self.layout.widths)
        collector, self._run = collecting_pass(runner.model, structure, self.layout, (criterion,))
        self._accumulator, self._splitter = Accumulator(collector, None), BatchSplitter()
        self.covered_before_last = self.covered()
        self.is_common = np.zeros(self.layout.size, bool)
        self._fed: list[Array] | None = []  # None while the accumulator may hold half of something.

    def follow(self, findings: Sequence[Array]) -> None:
        """Count these batches and no others. After a rewind, that means starting again."""
        fed, self._fed = self._fed, None
        if fed is None or len(fed) > len(findings) or (fed and fed[-1] is not findings[len(fed) - 1]):
            fed = []
            self._accumulator.reset()
        for batch in findings[len(fed) :]:
            if batch is findings[-1]:
                self.covered_before_last = self.covered()
            self._splitter.map(functools.partial(self._count, batch), len(batch))
        self._fed = list(findings)

    def follow_in_bulk(self, findings: Sequence[Array], least: int) -> None:
        """For a search that never rewinds. New findings wait until there are `least`, and are counted together."""
        if self._fed is not None and sum(map(len, waiting := findings[len(self._fed) :])) >= least:
            self._fed, batch = None, np.concatenate(waiting)
            self._splitter.map(functools.partial(self._count, batch), len(batch))
            self._fed = list(findings)

    def _count(self, batch: Array, start: int, size: int) -> None:
        self._run(self._inputs(batch[start : start + size]), self._accumulator.variables)
        self._accumulator.after_batch()

    def covered(self) -> Array:
        ((criterion, state),) = self._accumulator.collector.states(self._accumulator.variables)
        return np.asarray(criterion._reached(state, self.layout))

    def pass_over(self, batches: Iterable[Array]) -> None:
        """What these inputs cover is aimed at last. A failure near them will mostly cover it unasked."""
        for batch in batches:
            self._splitter.map(functools.partial(self._count, batch), len(batch))
        self.is_common, self._fed = self.covered().copy(), None
        self.follow([])

    def covered_by(self, x: Array) -> Array:
        return flag_reader(self.runner.model, self._structure, self.layout, self.criterion)(self._inputs(x))

    def result(self, *, complete: bool) -> Coverage:
        return Coverage(self._accumulator.result(self.weights, complete=complete))

    def _inputs(self, x: Array) -> Nest:
        return self.runner.adapter.arranged(self.runner.prepared(self.runner.backend.xp.asarray(x)))


@dataclasses.dataclass(frozen=True)
class DeadNeuronCounts:
    """For each model's neurons: the steps that finished seeds spent on each in vain. Negative once it has stirred."""

    steps: tuple[Array, ...]

    def after(self, neurons: Array, values: Array, spent: Array) -> "DeadNeuronCounts":
        counts = tuple(steps.copy() for steps in self.steps)
        for model, steps in enumerate(counts):
            aimed = neurons[:, model] >= 0
            np.add.at(steps, neurons[aimed, model], spent[aimed])
            steps[neurons[aimed & (values[:, model] != 0), model]] = -np.inf
        return DeadNeuronCounts(counts)

    def joined(self, other: "DeadNeuronCounts") -> "DeadNeuronCounts":
        return DeadNeuronCounts(tuple(map(np.add, self.steps, other.steps)))

    def dead(self, model: int) -> Array:
        return np.asarray(self.steps[model] >= PATIENCE)


def chosen_neurons(
    trackers: Sequence[CoverageTracker], dead_counts: DeadNeuronCounts, neurons: Array, draws: Array
) -> Array:
    """Each seed keeps its neuron of each model until that is covered or given up, and then draws another."""
    neurons = neurons.copy()
    for model, tracker in enumerate(trackers):
        is_open = tracker.reachable & ~tracker.covered() & ~dead_counts.dead(model)
        if (is_rare := is_open & ~tracker.is_common).any():
            is_open = is_rare
        keeps = (neurons[:, model] >= 0) & is_open[neurons[:, model]]
        candidates = np.flatnonzero(is_open)
        if not len(candidates):
            neurons[:, model] = -1
        elif tracker.is_guided:
            neurons[~keeps, model] = _least_aimed_at(candidates, neurons[keeps, model], draws[~keeps, model])
        else:
            neurons[~keeps, model] = candidates[(draws[~keeps, model] * len(candidates)).astype(int)]
    return neurons


def _least_aimed_at(candidates: Array, taken: Array, draws: Array) -> Array:
    """One for each draw. A guided seed stays long, so two that aim at one neuron waste the steps of one."""
    n_aiming, chosen = np.bincount(np.searchsorted(candidates, taken), minlength=len(candidates)), []
    for draw in draws:
        least = np.flatnonzero(n_aiming == n_aiming.min())
        chosen.append(least[int(draw * len(least))])
        n_aiming[chosen[-1]] += 1
    return np.asarray(candidates[chosen])
