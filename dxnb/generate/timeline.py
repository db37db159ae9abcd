"""The states of a search by the number of steps taken, so that it can go back and forth."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from dxnb.backends.base import xp
from dxnb.core import nests
from dxnb.generate.loop import Loop
from dxnb.generate.state import FinishedSeeds, State
from dxnb.generate.step_settings import StepSettings

_STATE_OVERHEAD = 2**15  # Bytes of Python objects, beside the arrays.


class Timeline:
    """Recent states are kept. Any other is worked out again from an earlier one, and comes out the same."""

    def __init__(self, loop: Loop, step_settings: StepSettings, memory: int) -> None:
        """`memory` is how many bytes of states to keep."""
        self._loop = loop
        first = loop.start(step_settings)
        size = sum(math.prod(part.shape) * np.dtype(xp.dtype_name(part)).itemsize for part in nests.flatten(first.rows))
        self._n_kept = 1 + memory // (size + _STATE_OVERHEAD)
        self.first_step_settings = step_settings
        self.changes: dict[int, StepSettings] = {}
        # By position: as it was reached, and after the change made there.
        self._first = first, first
        self._recent: dict[int, tuple[State, State]] = {}
        # After `skip`, by the position at which a seed begins: that seed, and an empty state with those before it.
        self._starts: dict[int, tuple[int, State]] = {}
        self._now = 0, first
        self.furthest = 0

    @property
    def position(self) -> int:
        return self._now[0]

    @property
    def state(self) -> State:
        return self._now[1]

    def go_to(self, position: int) -> None:
        self._now = position, self.at(position)
        self.furthest = max(self.furthest, position)

    def start_from(self, state: State) -> None:
        self._first, self._recent, self._now, self.furthest = (state, state), {}, (0, state), 0

    @property
    def has_change_ahead(self) -> bool:
        return max(self.changes, default=0) > self.position

    def before_seed(self) -> State:
        """In a search of one seed at a time: the state with an empty batch from which the current seed began."""
        return _before(int(self.state.index[0]), self.state.only(np.zeros(1, bool)))

    def skip(self, finished: Sequence[FinishedSeeds]) -> None:
        """In such a search, at a seed's start: take the ends of this seed and the next ones, and begin the one after.

        They get the positions that they would have had, so any of their steps can still be worked out.
        """
        position, state = self.position, self.before_seed()
        state = dataclasses.replace(state, finished_groups=(*state.finished_groups, *finished))
        self._forget_from(position + 1)
        for one in finished:
            position += int(one.steps[0]) + 1
            self._starts[position] = int(one.index[0]) + 1, state
        self._now, self.furthest = (position, self.at(position)), position

    def at(self, position: int) -> State:
        return self._pair(position)[1]

    @property
    def before_change(self) -> State | None:
        """The state as this step left it, if a change was made after that."""
        return self._pair(self.position)[0] if self.position in self.changes else None

    def change(self, step_settings: StepSettings) -> None:
        """From here on. It replaces an earlier change made here, and all that lay ahead."""
        position = self.position
        reached = self._pair(position)[0] if position else self._loop.start(step_settings)
        changed = self._loop.changed(reached, step_settings) if position else reached
        self._forget_from(position + 1)
        self.changes.pop(position, None)
        if position:
            self.changes[position], self._recent[position] = step_settings, (reached, changed)
        else:
            self.first_step_settings, self._first = step_settings, (reached, changed)
        self._now, self.furthest = (position, changed), position

    def _forget_from(self, position: int) -> None:
        self._recent = {at: pair for at, pair in self._recent.items() if at < position}
        self._starts = {at: start for at, start in self._starts.items() if at < position}
        self.changes = {at: made for at, made in self.changes.items() if at < position}

    def _pair(self, position: int) -> tuple[State, State]:
        at = position
        while at and at not in self._recent and at not in self._starts:
            at -= 1
        if at and at not in self._recent:
            at, pair = at - 1, (_before(*self._starts[at]),) * 2
        else:
            pair = self._recent[at] if at else self._first
        while at < position:
            at += 1
            reached = self._loop.advanced(pair[1])
            pair = reached, self._loop.changed(reached, self.changes[at]) if at in self.changes else reached
            self._recent[at] = pair
            if len(self._recent) > self._n_kept:
                del self._recent[next(iter(self._recent))]
        return pair


def _before(seed: int, empty: State) -> State:
    """One at a time, each seed leaves one finished group."""
    return dataclasses.replace(empty, n_begun=seed, finished_groups=empty.finished_groups[:seed])
