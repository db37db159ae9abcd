"""Run all: search the waiting seeds in batches, and enter them in the timeline of a search of one at a time."""

import copy
import dataclasses
import time

from dxnb.excitable.sense import SenseSearch
from dxnb.generate.explore import Search
from dxnb.generate.state import FinishedSeeds, State
from dxnb.model.forward import BACKWARD_COST, default_batch_size, default_row_count

_FEWEST_FOR_A_BATCH = 4


class RunAll:
    """Keeps its batch from one command to the next, for as long as nothing else moves the search."""

    def __init__(self, search: Search) -> None:
        self._run = search._run
        self._loop = copy.copy(self._run.loop)
        self._loop.batch_size = _batch_size(search)
        self._batch: State | None = None
        self._left_at: State | None = None
        self._n_read = 0  # Of the batch's finished groups.
        self._waiting: dict[int, FinishedSeeds] = {}  # By seed: those that ended before an earlier one did.

    def run_until(self, deadline: float) -> None:
        """At least one step, of the batch or of the current seed."""
        run = self._run
        with run.working():
            while not run.is_done:
                self._step_batch() if self._can_batch() else run.step()
                if time.perf_counter() >= deadline:
                    break

    def _can_batch(self) -> bool:
        """From a seed's start. With λ2, each seed depends on the findings before it, so they go one at a time."""
        timeline = self._run.timeline
        state, n_left = timeline.state, self._loop.seeds.count - int(timeline.state.index[0])
        if state.n_steps[0] or state.step_settings.lambda2 or timeline.has_change_ahead:
            return False
        return n_left >= (2 if state is self._left_at else _FEWEST_FOR_A_BATCH)

    def _step_batch(self) -> None:
        timeline = self._run.timeline
        first = int(timeline.state.index[0])
        if self._batch is None or timeline.state is not self._left_at:
            self._batch, self._n_read, self._waiting = timeline.before_seed(), first, {}
        self._left_at = None  # After an interrupt from here on, the batch starts again.
        self._batch = self._loop.advanced(self._batch)
        for group in self._batch.finished_groups[self._n_read :]:
            self._waiting |= {int(seed): _one_of(group, row) for row, seed in enumerate(group.index)}
        self._n_read = len(self._batch.finished_groups)
        # The last seed is left to go alone, so that the view ends on all of its steps.
        stop = first
        while stop in self._waiting and stop < self._loop.seeds.count - 1:
            stop += 1
        if stop > first:
            timeline.skip([self._waiting.pop(seed) for seed in range(first, stop)])
        self._left_at = timeline.state


def _batch_size(search: Search) -> int:
    """As `explore` or `sense` would choose."""
    structures = search._setting.structures
    if isinstance(search, SenseSearch) and search._n_particles:
        return max(1, default_row_count(structures[0]) // search._n_particles)
    return default_batch_size(*structures, cost=BACKWARD_COST)


def _one_of(group: FinishedSeeds, row: int) -> FinishedSeeds:
    one = slice(row, row + 1)
    arrays = {name: getattr(group, name)[one] for name in ("index", "steps", "seeds", "inputs", "outputs", "labels")}
    return dataclasses.replace(
        group,
        **arrays,
        n_rounded_out=int(row < group.n_rounded_out),  # Only their sum is ever read.
        fitness=None if group.fitness is None else group.fitness[one],
        causes=None if group.causes is None else group.causes[one],
    )
