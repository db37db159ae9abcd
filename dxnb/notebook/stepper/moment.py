"""Where a search of one seed at a time stands, read into plain arrays."""

import dataclasses
from typing import NamedTuple

import numpy as np

from dxnb.backends.base import xp
from dxnb.core.types import Array, Tensor
from dxnb.data.space import Space
from dxnb.generate import summary
from dxnb.generate.coverage_guidance import CoverageTracker
from dxnb.generate.explore import Search
from dxnb.generate.state import FOUND, UNFINISHED, FinishedSeeds, State
from dxnb.model import tasks
from dxnb.plots.input_views.renderer import InputRenderer


class Neurons(NamedTuple):
    """One model's neurons at one step."""

    tracker: CoverageTracker
    before: Array  # Covered by the earlier findings.
    new: Array  # Covered by this input and none of those.
    aimed_at: int  # -1 for none.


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

    @classmethod
    def of(cls, search: Search) -> "Moment":
        run = search._run
        timeline, state = run.timeline, run.timeline.state
        trail = []
        for position in range(timeline.position - int(state.n_steps[0]), timeline.furthest + 1):
            if (other := timeline.at(position)).index[0] != state.index[0]:
                break
            trail.append(other)
        run.loop.count_findings(state)
        finished = None if state.live[0] else state.finished_groups[-1]
        rows = state.rows
        seed, current, outputs, label = map(
            first_row, (rows["seeds"], rows["candidate"], rows["outputs"], rows["labels"])
        )
        if finished:
            current, outputs = finished.inputs[0], finished.outputs[0]
        neurons = []
        for tracker, aimed_at in zip(run.trackers, state.neurons[0], strict=True):
            before = tracker.covered_before_last if finished and finished.outcome == FOUND else tracker.covered()
            new = tracker.covered_by(current[None]) & ~before
            neurons.append(Neurons(tracker, before, new, int(aimed_at) if state.step_settings.lambda2 else -1))
        direction = first_row(state.step_settings.step_rule.heading(run.loop.for_step_rule(state)))
        changes = timeline.before_change, max(timeline.changes, default=0) > timeline.position
        return cls(search, state, trail, finished, seed, current, outputs, label, direction, neurons, *changes)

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

    @property
    def sayings(self) -> list[str]:
        return [self.told(said) for said in self.task.predictions(self.outputs[None])[0]]

    def told(self, prediction: Array) -> str:
        return summary.prediction(prediction, self.search._setting.class_names)

    @property
    def excited(self) -> Array | None:
        """In a search by `sense`, a flag for each neuron that plays."""
        return first_row(self.state.rows["goal_state"].excited) if "goal_state" in self.state.rows else None


def first_row(part: Tensor) -> Array:
    return np.asarray(xp.to_numpy(part)[0])
