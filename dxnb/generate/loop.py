"""The one search loop. Seeds that finish leave the batch, and waiting ones take their places."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from dxnb.backends.base import xp
from dxnb.core import nests
from dxnb.core.types import Array
from dxnb.data.seeds import Seeds
from dxnb.generate import coverage_guidance, endings, fallback
from dxnb.generate.batch import SearchBatch, joined
from dxnb.generate.cause_rule import CauseRule
from dxnb.generate.evaluator import Evaluator
from dxnb.generate.goals.base import Goal
from dxnb.generate.goals.guided import GuidedGoal
from dxnb.generate.state import ALREADY_FAILS, EXHAUSTED, FOUND, NO_GRADIENT, UNFINISHED, FinishedSeeds, State
from dxnb.generate.step_rules import StepRule
from dxnb.generate.step_settings import StepSettings
from dxnb.generate.trial import Trial
from dxnb.model.bridge import host_of

_TRIED_TOGETHER = 64  # Candidates, however few seeds the batch holds.
_MOVES, _NEURONS, _STARTS = range(3)  # Streams of random numbers.


@dataclasses.dataclass
class Loop:
    """Takes one State to the next: step, refill the batch, evaluate, and set finished seeds aside."""

    goal: Goal
    seeds: Seeds
    trackers: Sequence[coverage_guidance.CoverageTracker]
    steps: int
    batch_size: int
    seed: int
    shrinks: bool
    labels: Array | None = None
    targets: Array | None = None

    def __post_init__(self) -> None:
        self.evaluator = Evaluator(self.goal, [tracker.plan for tracker in self.trackers])
        self._xp = host_of(self.goal.runners).xp
        self.n_tried_together = max(self.batch_size, _TRIED_TOGETHER)
        self.queue = np.arange(self.seeds.count)  # The order in which the seeds begin.

    def start(self, step_settings: StepSettings) -> State:
        """The first seeds, evaluated and not yet moved."""
        dead_counts = coverage_guidance.DeadNeuronCounts(
            tuple(np.zeros(tracker.layout.size) for tracker in self.trackers)
        )
        none, neurons = np.empty(0, np.int64), np.empty((0, len(self.trackers)), np.int64)
        state = self._evaluated(
            self._refilled(State(step_settings, dead_counts, {}, none, none, neurons, none > 0, 0, ()))
        )
        self._rehearse(state)
        return state

    def advanced(self, state: State) -> State:
        state = state.only(state.live)
        if len(state.index):
            rule = state.step_settings.step_rule
            moved = (
                rule.moved(self.trial(state, rule))
                if isinstance(rule, CauseRule)
                else rule.advance(self.for_step_rule(state))
            )
            state = dataclasses.replace(state, rows=state.rows | moved, n_steps=state.n_steps + 1)
        return self._evaluated(self._refilled(state))

    def changed(self, state: State, step_settings: StepSettings) -> State:
        """Under another kind of constraint the iterates go back to their seeds. Otherwise they are brought inside."""
        previous, step_rule = state.step_settings.step_rule, step_settings.step_rule
        state = dataclasses.replace(state, step_settings=step_settings)
        self._rehearse(state)
        state = state.revived()
        if not state.live.any():
            return state
        state = state.only(state.live)
        if step_rule.constraint != previous.constraint:
            is_same_kind = step_rule.constraint._original_class is previous.constraint._original_class
            placed = step_rule.resumed(state.rows, previous, is_same_kind & (state.n_steps > 0))
            seeds, labels = xp.to_numpy(state.rows["seeds"]), xp.to_numpy(state.rows["labels"])
            rows = state.rows.copy()
            rows.pop("step_state", None)
            rows |= self._step_state(step_rule, seeds, labels, state.index)
            state = dataclasses.replace(state, rows=self._with_fallback(rows | placed))
        return self._evaluated(state)

    def after(
        self, state: State, finished_groups: tuple[FinishedSeeds, ...], dead_counts: coverage_guidance.DeadNeuronCounts
    ) -> State:
        """With an empty batch, and these seeds done. The others wait."""
        is_waiting = np.ones(self.seeds.count, bool)
        for finished in finished_groups:
            is_waiting[finished.index] = False
        self.queue = np.argsort(is_waiting, kind="stable")
        empty = state.only(np.zeros(len(state.index), bool)) if len(state.index) else state
        return dataclasses.replace(
            empty, dead_counts=dead_counts, n_begun=int((~is_waiting).sum()), finished_groups=finished_groups
        )

    def is_done(self, state: State) -> bool:
        return state.n_ended == self.seeds.count

    def count_findings(self, state: State) -> None:
        batches = [finished.inputs for finished in state.findings]
        for tracker in self.trackers:
            tracker.follow(batches)

    def for_step_rule(self, state: State) -> SearchBatch:
        rows = state.rows.copy()
        for key in ("neuron_values", "covers", "fails", "fallback", "clearance", "seed_clearance"):
            rows.pop(key, None)  # type: ignore[misc]
        rows["n_steps"] = self._xp.asarray(state.n_steps)
        if n_draws := state.step_settings.step_rule.n_draws:
            rows["draws"] = self._xp.asarray(self._draws(state, _MOVES, n_draws))
        return rows

    def trial(self, state: State, rule: CauseRule) -> Trial:
        def generators() -> list[np.random.Generator]:
            return [self._generator(_MOVES, *at) for at in zip(state.index, state.n_steps, strict=True)]

        return Trial(
            {**state.rows, "neurons": self._xp.asarray(state.neurons)},
            state.n_steps,
            generators,
            self.evaluator,
            self.goal.has_gradient,
            (state.step_settings.lambda1, state.step_settings.lambda2),
            rule.inputs,
            self.n_tried_together,
        )

    def _rehearse(self, state: State) -> None:
        """So that a fault in the user's constraint shows now, and not at the next step."""
        if state.step_settings.step_rule.follows_gradient:
            state.step_settings.step_rule.advance(self.for_step_rule(state))

    def _step_state(self, step_rule: StepRule, seeds: Array, labels: Array, index: Array) -> SearchBatch:
        def generators() -> list[np.random.Generator]:
            return [self._generator(_STARTS, at, 0) for at in index.tolist()]

        return self._on_device(step_rule.initial_state(seeds, labels, generators))

    def _with_fallback(self, rows: SearchBatch) -> SearchBatch:
        if not isinstance(self.goal, GuidedGoal):
            return rows
        blank = fallback.blank(rows, len(self.trackers), self.goal.model_group.task.width)
        return {**rows, "fallback": blank, "has_failed": blank.n_covered >= 0}

    def _on_device(self, rows: SearchBatch) -> SearchBatch:
        tensors: SearchBatch = nests.map_structure(self._xp.asarray, rows)
        return tensors

    def _generator(self, stream: int, index: int, n_steps: int) -> np.random.Generator:
        """By the seed and its step, so that neither the batch nor a rewind changes what is drawn."""
        return np.random.default_rng([self.seed, stream, self.seeds.numbers[index], n_steps])

    def _draws(self, state: State, stream: int, count: int) -> Array:
        return np.stack(
            [self._generator(stream, *at).random(count) for at in zip(state.index, state.n_steps, strict=True)]
        )

    def _refilled(self, state: State) -> State:
        start, step_rule = state.n_begun, state.step_settings.step_rule
        if not (count := min(self.batch_size - len(state.index), self.seeds.count - start)):
            return state
        index = self.queue[start : start + count]
        seeds = step_rule.space.admitted(self.seeds.at(index))
        fresh: SearchBatch = {
            "seeds": seeds,
            "x": seeds,
            "candidate": seeds,
            "allowed": np.ones(count, bool),
            "has_moved": np.zeros(count, bool),
            "seed_clearance": np.zeros((count, len(self.goal.runners)), np.float32),
            "labels": self.goal.blank_labels(count) if self.labels is None else self.labels[index],
            "target": np.full(count, -1) if self.targets is None else self.targets[index],
        }
        rows = self._on_device(fresh | self.goal.initial_state(count))
        rows = self._with_fallback(rows | self._step_state(step_rule, seeds, fresh["labels"], index))
        if len(state.index):
            rows = joined(state.rows, rows)
        return dataclasses.replace(
            state,
            rows=rows,
            index=np.append(state.index, index),
            n_steps=np.append(state.n_steps, np.zeros(count, np.int64)),
            neurons=np.concatenate([state.neurons, np.full((count, len(self.trackers)), -1)]),
            n_begun=start + count,
        )

    def _evaluated(self, state: State) -> State:
        step_settings, neurons, dead_counts = state.step_settings, state.neurons, state.dead_counts
        if step_settings.lambda2:
            self.count_findings(state)
            draws = self._draws(state, _NEURONS, len(self.trackers))
            neurons = coverage_guidance.chosen_neurons(self.trackers, dead_counts, neurons, draws)
        asked: SearchBatch = {
            **state.rows,
            "fresh": self._xp.asarray(state.n_steps == 0),
            "neurons": self._xp.asarray(neurons),
        }
        asked["n_steps"] = self._xp.asarray(state.n_steps)
        if step_settings.step_rule.needs_gradient:
            seen = self.evaluator.evaluate_with_gradient(asked, step_settings.lambda1, step_settings.lambda2)
        else:
            seen = self.evaluator.score(asked, step_settings.lambda1, step_settings.lambda2)
            seen |= {"gradient": xp.zeros_like(asked["x"]), "has_gradient": xp.zeros_like(asked["fresh"])}
        if "covers" in seen:
            seen["fallback"] = fallback.updated(state.rows | seen, asked["neurons"])
            seen["has_failed"] = seen["fallback"].n_covered >= 0
            # The neurons' gradient comes in at the next step.
            seen["has_gradient"] |= seen["has_failed"] & ~state.rows["has_failed"]
        state = dataclasses.replace(state, rows=state.rows | seen, neurons=neurons, moved_by=step_settings.step_rule)
        outcomes = self._outcomes(state)
        live = outcomes == UNFINISHED
        if step_settings.lambda2:
            dead_counts = dead_counts.after(
                neurons, xp.to_numpy(seen["neuron_values"]), np.where(live, 0, state.n_steps)
            )
        state = dataclasses.replace(state, live=live, dead_counts=dead_counts)
        finished_groups = [
            finished
            for outcome in np.unique(outcomes[~live])
            for finished in endings.ended(self, state.only(outcomes == outcome), int(outcome))
        ]
        return dataclasses.replace(state, finished_groups=(*state.finished_groups, *finished_groups))

    def _outcomes(self, state: State) -> Array:
        met, is_fresh = xp.to_numpy(state.rows["goal_met"]), state.n_steps == 0
        is_spent = state.step_settings.step_rule.is_spent(state.rows, state.step_settings.lambda2)
        return np.select(
            [
                met & is_fresh,
                met & state.step_settings.step_rule.stops_at_failure,
                (state.n_steps >= self.steps) | is_spent,
                ~xp.to_numpy(state.rows["has_gradient"]) & state.step_settings.step_rule.follows_gradient,
            ],
            [FOUND if self.goal.seeds_can_be_findings else ALREADY_FAILS, FOUND, EXHAUSTED, NO_GRADIENT],
            UNFINISHED,
        )
