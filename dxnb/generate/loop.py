"""The one search loop. Seeds that finish leave the batch, and waiting ones take their places."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from dxnb.backends.tensorflow.runtime import tf
from dxnb.core.types import Array, Rows
from dxnb.data.seeds import Seeds
from dxnb.generate import coverage_guidance, shrink
from dxnb.generate.evaluator import Examiner
from dxnb.generate.goals.base import AIM, Goal
from dxnb.generate.state import ALREADY_FAILS, EXHAUSTED, FOUND, NO_GRADIENT, UNFINISHED, Ending, State
from dxnb.generate.step_rules import Mover
from dxnb.generate.step_settings import Tactics

_SWEPT_TOGETHER = 64
_MOVES, _NEURONS, _STARTS = range(3)  # Streams of random numbers.


@dataclasses.dataclass
class Loop:
    goal: Goal
    seeds: Seeds
    trackers: Sequence[coverage_guidance.Tracker]
    steps: int
    batch_size: int
    seed: int
    shrinks: bool
    labels: Array | None = None
    targets: Array | None = None

    def __post_init__(self) -> None:
        self.examiner = Examiner(self.goal, [tracker.plan for tracker in self.trackers])
        self.queue = np.arange(self.seeds.count)  # The order in which the seeds begin.

    def start(self, tactics: Tactics) -> State:
        """The first seeds, appraised and not yet moved."""
        silence = coverage_guidance.Silence(tuple(np.zeros(tracker.layout.size) for tracker in self.trackers))
        none, neurons = np.empty(0, np.int64), np.empty((0, len(self.trackers)), np.int64)
        state = self._appraised(self._refilled(State(tactics, silence, {}, none, none, neurons, none > 0, 0, ())))
        self._rehearse(state)
        return state

    def advanced(self, state: State) -> State:
        state = state.only(state.live)
        if len(state.index):
            moved = state.tactics.mover.advance(self.for_mover(state))
            state = dataclasses.replace(state, rows=state.rows | moved, age=state.age + 1)
        return self._appraised(self._refilled(state))

    def changed(self, state: State, tactics: Tactics) -> State:
        """Under another kind of constraint the iterates go back to their seeds. Otherwise they are brought inside."""
        is_same_kind = tactics.mover.constraint._kind is state.tactics.mover.constraint._kind
        needs_placing = tactics.mover.constraint != state.tactics.mover.constraint
        state = dataclasses.replace(state, tactics=tactics)
        self._rehearse(state)
        state = state.revived()
        if not state.live.any():
            return state
        state = state.only(state.live)
        if needs_placing:
            share = tf.constant((is_same_kind & (state.age > 0)).astype(np.float32))
            placed = tactics.mover.place({"seeds": state.rows["seeds"], "x": state.rows["x"], "share": share})
            memory = self._memory(tactics.mover, state.rows["seeds"].numpy(), state.rows["labels"].numpy(), state.index)
            state = dataclasses.replace(state, rows=state.rows | placed | memory)
        return self._appraised(state)

    def after(self, state: State, endings: tuple[Ending, ...], silence: coverage_guidance.Silence) -> State:
        """With an empty batch, and these seeds done. The others wait."""
        is_waiting = np.ones(self.seeds.count, bool)
        for ending in endings:
            is_waiting[ending.index] = False
        self.queue = np.argsort(is_waiting, kind="stable")
        empty = state.only(np.zeros(len(state.index), bool)) if len(state.index) else state
        return dataclasses.replace(empty, silence=silence, n_begun=int((~is_waiting).sum()), endings=endings)

    def is_done(self, state: State) -> bool:
        return state.n_ended == self.seeds.count

    def count_findings(self, state: State) -> None:
        batches = [ending.inputs for ending in state.findings]
        for tracker in self.trackers:
            tracker.follow(batches)

    def for_mover(self, state: State) -> Rows:
        rows = {name: part for name, part in state.rows.items() if name != "neuron_values"}
        rows["age"] = tf.constant(state.age)
        if n_draws := state.tactics.mover.n_draws:
            rows["draws"] = tf.constant(self._draws(state, _MOVES, n_draws))
        return rows

    def _rehearse(self, state: State) -> None:
        """So that a fault in the user's constraint shows now, and not at the next step."""
        if state.tactics.mover.follows_gradient:
            state.tactics.mover.advance(self.for_mover(state))

    def _memory(self, mover: Mover, seeds: Array, labels: Array, index: Array) -> Rows:
        memory = mover.memory(seeds, labels, lambda: [self._generator(_STARTS, at, 0) for at in index.tolist()])
        return {name: tf.convert_to_tensor(part) for name, part in memory.items()}

    def _generator(self, stream: int, index: int, age: int) -> np.random.Generator:
        """By the seed and its step, so that neither the batch nor a rewind changes what is drawn."""
        return np.random.default_rng([self.seed, stream, self.seeds.numbers[index], age])

    def _draws(self, state: State, stream: int, count: int) -> Array:
        return np.stack([self._generator(stream, *at).random(count) for at in zip(state.index, state.age, strict=True)])

    def _refilled(self, state: State) -> State:
        start, mover = state.n_begun, state.tactics.mover
        if not (count := min(self.batch_size - len(state.index), self.seeds.count - start)):
            return state
        index = self.queue[start : start + count]
        seeds = mover.space.admitted(self.seeds.at(index))
        fresh = {
            **dict.fromkeys(("seeds", "x", "shown"), seeds),
            "allowed": np.ones(count, bool),
            "has_moved": np.zeros(count, bool),
            "labels": self.goal.blank_labels(count) if self.labels is None else self.labels[index],
            "target": np.full(count, -1) if self.targets is None else self.targets[index],
            **self.goal.memory(count),
        }
        rows = {name: tf.constant(part) for name, part in fresh.items()}
        rows |= self._memory(mover, seeds, fresh["labels"], index)
        if len(state.index):
            rows = {name: tf.concat([state.rows[name], part], 0) for name, part in rows.items()}
        return dataclasses.replace(
            state,
            rows=rows,
            index=np.append(state.index, index),
            age=np.append(state.age, np.zeros(count, np.int64)),
            neurons=np.concatenate([state.neurons, np.full((count, len(self.trackers)), -1)]),
            n_begun=start + count,
        )

    def _appraised(self, state: State) -> State:
        tactics, neurons, silence = state.tactics, state.neurons, state.silence
        if tactics.lambda2:
            self.count_findings(state)
            draws = self._draws(state, _NEURONS, len(self.trackers))
            neurons = coverage_guidance.chosen_neurons(self.trackers, silence, neurons, draws)
        asked = {**state.rows, "fresh": tf.constant(state.age == 0), "neurons": tf.constant(neurons)}
        asked["age"] = tf.constant(state.age)
        seen = self.examiner.appraise(asked, tactics.lambda1, tactics.lambda2)
        state = dataclasses.replace(state, rows=state.rows | seen, neurons=neurons)
        outcomes = self._outcomes(state)
        live = outcomes == UNFINISHED
        if tactics.lambda2:
            silence = silence.after(neurons, seen["neuron_values"].numpy(), np.where(live, 0, state.age))
        state = dataclasses.replace(state, live=live, silence=silence)
        endings = [
            ending
            for outcome in np.unique(outcomes[~live])
            for ending in self._ended(state.only(outcomes == outcome), int(outcome))
        ]
        return dataclasses.replace(state, endings=(*state.endings, *endings))

    def _outcomes(self, state: State) -> Array:
        met, is_fresh = state.rows["met"].numpy(), state.age == 0
        return np.select(
            [
                met & is_fresh,
                met & state.tactics.mover.stops_at_failure,
                state.age >= self.steps,
                ~state.rows["has_gradient"].numpy() & state.tactics.mover.follows_gradient,
            ],
            [FOUND if self.goal.seeds_can_be_findings else ALREADY_FAILS, FOUND, EXHAUSTED, NO_GRADIENT],
            UNFINISHED,
        )

    def _ended(self, group: State, outcome: int) -> list[Ending]:
        if outcome in (FOUND, ALREADY_FAILS):
            return [self._ending(group, outcome)]
        rescued, by_sweep = self._last_resort(group)
        is_rescued = rescued.rows["met"].numpy()
        is_still = ~group.rows["has_moved"].numpy()
        parts = [(rescued, is_rescued, FOUND), (group, ~is_rescued & ~is_still, outcome)]
        parts.append((group, ~is_rescued & is_still, NO_GRADIENT))
        return [self._ending(part.only(kept), end, by_sweep) for part, kept, end in parts if kept.any()]

    def _last_resort(self, group: State) -> tuple[State, bool]:
        """The mover's best input, or the first of the constraint's sweep. The row "met" says where that fails."""
        mover, rows = group.tactics.mover, group.rows
        if not mover.stops_at_failure:
            rows = rows | shrink.judged({**rows, "x": rows["best"]}, mover, self.examiner)
            return dataclasses.replace(group, rows=rows), False
        found, offsets = shrink.swept(rows, mover, self.examiner, max(self.batch_size, _SWEPT_TOGETHER))
        if found.any():
            rows = rows | shrink.offset_by(rows, offsets, mover, self.examiner)
        return dataclasses.replace(group, rows=rows), True

    def _ending(self, group: State, outcome: int, by_sweep: bool = False) -> Ending:
        rows = {name: group.rows[name] for name in ("seeds", "x", "shown", "outputs", "allowed", *AIM)}
        seeds, inputs, outputs, labels = (rows[name].numpy() for name in ("seeds", "shown", "outputs", "labels"))
        allowed = rows["allowed"].numpy()
        if outcome == FOUND and self.shrinks and not by_sweep:
            inputs, outputs, allowed = shrink.shrunk(rows, group.tactics.mover, self.examiner)
        n_rounded_out = int((~allowed).sum()) if outcome == FOUND else 0
        return Ending(
            outcome, group.index, group.age, seeds, inputs, outputs, labels, by_sweep, n_rounded_out, group.fitness
        )
