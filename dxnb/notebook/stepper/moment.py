"""Where a search of one seed at a time stands, read into plain arrays."""

import dataclasses
import itertools
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from dxnb.backends.base import xp
from dxnb.conditions import words
from dxnb.conditions.change_set import Cause, ChangeSet
from dxnb.core.errors import Error
from dxnb.core.types import Array, Tensor
from dxnb.data.space import Space
from dxnb.generate import summary
from dxnb.generate.cause_rule import CauseRule
from dxnb.generate.conditions.rule import ConditionRule
from dxnb.generate.coverage_guidance import CoverageTracker
from dxnb.generate.explore import Search
from dxnb.generate.state import ALREADY_FAILS, FOUND, UNFINISHED, FinishedSeeds, State
from dxnb.generate.timeline import Timeline
from dxnb.model import tasks
from dxnb.plots.input_views.renderer import InputRenderer


class Neurons(NamedTuple):
    """One model's neurons at one step."""

    tracker: CoverageTracker
    before: Array  # Covered by the earlier findings.
    new: Array  # Covered by this input and none of those.
    aimed_at: int  # -1 for none.


class ByHand(NamedTuple):
    """The sliders that the user has moved, which the search has not taken up yet."""

    cause: Cause
    fails: bool


@dataclasses.dataclass(frozen=True)
class Moment:
    """All that the stepper shows of the current step."""

    search: Search
    state: State
    trail: list[State]  # This seed's states from its start, as far as they have been taken.
    finished: FinishedSeeds | None
    seed: Array
    current: Array  # A finding is shown as it is handed back, after shrinking.
    outputs: Array  # (models, width)
    label: Array
    direction: Array
    neurons: list[Neurons]
    before_change: State | None  # If the settings were changed at this step.
    has_change_ahead: bool
    cause: Cause | None  # Of `current`, if the search can say what it changed.
    by_hand: ByHand | None = None

    @classmethod
    def of(cls, search: Search) -> "Moment":
        timeline, state = search._run.timeline, search._run.timeline.state
        trail = _trail(timeline, int(state.index[0]), timeline.position - int(state.n_steps[0]))
        return cls._at(search, state, trail, timeline.before_change, timeline.has_change_ahead)

    @classmethod
    def reopened(cls, search: Search, seed: int) -> "Moment":
        """An earlier seed as it ended. The search stays where it is, and so keeps its later findings."""
        timeline = search._run.timeline
        groups = timeline.state.finished_groups[: seed + 1]  # One at a time, each seed leaves one.
        if len(groups) <= seed or groups[-1].outcome != FOUND:
            raise Error(f"Seed {seed:,} has no finding now: the search was moved back. Step forward to find it again.")
        trail = _trail(timeline, seed, sum(int(group.steps[0]) + 1 for group in groups[:-1]))
        # Run all searched in batches, whose rounding can differ from that of these steps. Its finding is the one kept.
        ended = dataclasses.replace(trail[-1], live=np.zeros(1, bool), finished_groups=groups)
        return cls._at(search, ended, trail, None, False)

    @classmethod
    def _at(
        cls, search: Search, state: State, trail: list[State], before_change: State | None, has_change_ahead: bool
    ) -> "Moment":
        run = search._run
        run.loop.count_findings(state)
        finished = None if state.live[0] else state.finished_groups[-1]
        rows = state.rows
        seed, current, outputs, label = map(
            first_row, (rows["seeds"], rows["candidate"], rows["outputs"], rows["labels"])
        )
        if finished:
            current, outputs = finished.inputs[0], finished.outputs[0]
        cause = finished.causes[0] if finished and finished.causes else first_cause(state)
        neurons = []
        for tracker, aimed_at in zip(run.trackers, state.neurons[0], strict=True):
            before = tracker.covered_before_last if finished and finished.outcome == FOUND else tracker.covered()
            new = tracker.covered_by(current[None]) & ~before
            neurons.append(Neurons(tracker, before, new, int(aimed_at) if state.step_settings.lambda2 else -1))
        direction = first_row(state.step_settings.step_rule.heading(run.loop.for_step_rule(state)))
        changes = before_change, has_change_ahead
        return cls(search, state, trail, finished, seed, current, outputs, label, direction, neurons, *changes, cause)

    def set_by_hand(self, moved: Cause) -> "Moment":
        """With these conditions at other values. The search stays where it is."""
        changes = self.search._condition_rule().changes
        strengths = changes.strengths({**(self.cause or {}), **({} if self.by_hand else self.held), **moved})
        (current,), (fails,), (outputs,) = self.under(strengths[None])
        neurons = [it._replace(new=it.tracker.covered_by(current[None]) & ~it.before) for it in self.neurons]
        by_hand = ByHand({**(self.by_hand.cause if self.by_hand else {}), **moved}, bool(fails))
        shown: dict[str, Any] = {"current": current, "outputs": outputs, "cause": changes.cause(strengths)}
        return dataclasses.replace(self, **shown, neurons=neurons, by_hand=by_hand)

    def under(self, strengths: Array) -> tuple[Array, Array, Array]:
        """The seed under each row of strengths: the inputs, whether they fail, and the models' outputs."""
        rule, owners = self.search._condition_rule(), np.zeros(len(strengths), np.int64)
        inputs = rule.changes.apply(self.seed[None], strengths, owners)
        unguided = dataclasses.replace(self.state, neurons=np.full_like(self.state.neurons, -1))
        fails, _, outputs = self.search._run.loop.trial(unguided, rule).of_inputs(inputs, owners)
        return inputs, fails, outputs

    @property
    def changes(self) -> ChangeSet | None:
        """Under `Conditions` for images or audio."""
        rule = self.state.step_settings.step_rule
        return rule.changes if isinstance(rule, ConditionRule) else None

    @property
    def held(self) -> Cause:
        """What the next step leaves as it is. On a seed that has ended, moving a slider holds nothing."""
        rule = self.state.step_settings.step_rule
        held = dict(rule.constraint.held) if isinstance(rule, ConditionRule) else {}
        return held | self.by_hand.cause if self.by_hand and not self.finished else held

    @property
    def tries_causes(self) -> bool:
        """As opposed to stepping through the input's values."""
        return isinstance(self.state.step_settings.step_rule, CauseRule)

    @property
    def has_failed(self) -> bool:
        """Of the input that is shown."""
        return self.by_hand.fails if self.by_hand else self.outcome in (FOUND, ALREADY_FAILS)

    def described(self, cause: Mapping[str, Any]) -> str:
        own = self.changes.conditions._own if self.changes else ()
        return words.describe(cause, self.space.is_sound, own)

    @property
    def shows_finding(self) -> bool:
        return self.outcome == FOUND and not self.by_hand

    @property
    def seed_number(self) -> int:
        return int(self.state.index[0])

    @property
    def n_steps(self) -> int:
        return int(self.state.n_steps[0])

    @property
    def outcome(self) -> int:
        return self.finished.outcome if self.finished else UNFINISHED

    @property
    def space(self) -> Space:
        return self.search._setting.space

    @property
    def renderer(self) -> InputRenderer:
        return InputRenderer(self.space)

    @property
    def task(self) -> tasks.Task:
        return self.search._goal.model_group.task

    @property
    def has_labels(self) -> bool:
        return self.search._goal.has_labels

    @property
    def names(self) -> tuple[str, ...]:
        return self.search._goal.model_group.names

    @property
    def target(self) -> int:
        return int(first_row(self.state.rows["target"]))

    @property
    def odd_one_out(self) -> int:
        return int(tasks.odd_ones_out(self.task, self.outputs[None], self.label[None])[0])

    def fooled(self, outputs: Array) -> Array:
        """For each model: do these outputs depart from the label?"""
        return np.asarray(self.task.departs(outputs[None], self.label[None], 0))[0]  # type: ignore[no-any-return]

    def wrong_models(self, outputs: Array, label: Array) -> list[int]:
        """Of a finding: those that depart from the label, or else the odd one out."""
        departs = np.flatnonzero(np.asarray(self.task.departs(outputs[None], label[None], 0))[0]).tolist()
        return departs or [int(tasks.odd_ones_out(self.task, outputs[None], label[None])[0])]

    @property
    def sayings(self) -> list[str]:
        return [self.told(said) for said in self.task.predictions(self.outputs[None])[0]]

    def told(self, prediction: Array) -> str:
        return summary.prediction(prediction, self.search._setting.class_names)

    @property
    def excited(self) -> Array | None:
        """In a search by `sense`, a flag for each neuron that plays."""
        return first_row(self.state.rows["goal_state"].excited) if "goal_state" in self.state.rows else None


def _trail(timeline: Timeline, seed: int, start: int) -> list[State]:
    states = map(timeline.at, range(start, timeline.furthest + 1))
    return list(itertools.takewhile(lambda state: state.index[0] == seed, states))


def first_cause(state: State) -> Cause | None:
    return (state.causes or [None])[0]


def first_row(part: Tensor) -> Array:
    return np.asarray(xp.to_numpy(part)[0])
