"""A search under way, whichever function began it: set it up, drive it, and read it into a suite."""

import contextlib
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from dxnb.backends.base import xp
from dxnb.core import checks, nests, progress
from dxnb.core.errors import Error, Interrupted
from dxnb.core.types import Array
from dxnb.coverage.criteria import NC
from dxnb.generate import advice
from dxnb.generate.batch import subset
from dxnb.generate.coverage_guidance import CoverageTracker, DeadNeuronCounts
from dxnb.generate.goals.base import Goal
from dxnb.generate.goals.guided import GuidedGoal
from dxnb.generate.loop import Loop
from dxnb.generate.setup import SearchSetup
from dxnb.generate.state import ALREADY_FAILS, UNFINISHED, FinishedSeeds, State
from dxnb.generate.step_settings import StepSettings
from dxnb.generate.suite import Suite
from dxnb.generate.suite_data import Findings
from dxnb.generate.timeline import Timeline
from dxnb.model import fingerprints

_MOST_FAILING_SHOWN = 6


@contextlib.contextmanager
def interruptible(run: "Run | None" = None) -> Iterator[None]:
    """While a search is being set up, there is no `run` and nothing to keep."""
    try:
        yield
    except Interrupted:
        raise
    except KeyboardInterrupt:
        partial = None if run is None else run.suite()
        raise Interrupted(partial, f"{len(partial or ()):,} findings") from None


class Run:
    """A loop with its timeline, and all that is needed to make a Suite of it."""

    def __init__(
        self,
        setting: SearchSetup,
        goal: Goal,
        step_settings: StepSettings,
        settings: dict[str, Any],
        *,
        labels: Array | None = None,
        targets: Array | None = None,
        criterion: NC | None = None,
        memory: int = 0,
    ) -> None:
        """`settings` go into the suite, and must hold "method", "steps" and "shrink"."""
        self.setting, self.goal = setting, goal
        self._rewinds = memory > 0
        self.lock = threading.RLock()  # With ipykernel 7 a click is handled beside the running cell.
        self.settings = {**settings, "seed": setting.seed, "batch_size": setting.batch_size, **goal.to_json()}
        self.settings |= setting.settings
        self.settings["preprocessed"] = [runner.is_preprocessed for runner in setting.runners]
        self.trackers = [
            CoverageTracker(runner, structure, criterion or NC(), is_guided=isinstance(goal, GuidedGoal))
            for runner, structure in zip(setting.runners, setting.structures, strict=True)
            if not runner.is_function
        ]
        for tracker in self.trackers if isinstance(goal, GuidedGoal) else ():
            starts = range(0, setting.seeds.count, setting.batch_size)
            tracker.pass_over(setting.space.admitted(setting.seeds.rows(at, setting.batch_size)) for at in starts)
        steps, shrinks = checks.count("steps", settings["steps"]), checks.flag("shrink", settings["shrink"])
        self.settings["steps"] = steps
        self.loop = Loop(
            goal, setting.seeds, self.trackers, steps, setting.batch_size, setting.seed, shrinks, labels, targets
        )
        self.timeline = Timeline(self.loop, step_settings, memory)
        self.loop.count_findings(self.timeline.state)

    @property
    def is_done(self) -> bool:
        return self.loop.is_done(self.timeline.state)

    @contextlib.contextmanager
    def working(self) -> Iterator[None]:
        """Around whatever runs the models."""
        with self.lock, interruptible(self):
            for tracker in self.trackers:
                if fingerprints.weights(tracker.runner.model) != tracker.weights:
                    raise Error(
                        f"The weights of model {tracker.runner.name!r} have changed since this search began. "
                        "Its findings so far are in .suite. Start a new search for the new weights."
                    )
            yield
            self.loop.count_findings(self.timeline.state)

    def step(self) -> None:
        if not self.is_done:
            self.timeline.go_to(self.timeline.position + 1)
            if self._rewinds:
                self.loop.count_findings(self.timeline.state)
                return
            for tracker in self.trackers:
                tracker.follow_in_bulk([it.inputs for it in self.timeline.state.findings], self.setting.batch_size)

    def take_over(self, finished_groups: Sequence[FinishedSeeds], dead_counts: DeadNeuronCounts | None = None) -> None:
        """Seeds that were searched elsewhere. At the first call, the batch that was begun here is given up."""
        state = self.timeline.state
        earlier = () if len(state.index) else state.finished_groups
        dead_counts = state.dead_counts.joined(dead_counts) if dead_counts else state.dead_counts
        self.timeline.start_from(self.loop.after(state, (*earlier, *finished_groups), dead_counts))

    def finish(self, steps: Iterable[object] | None = None, after_step: Callable[[], None] = lambda: None) -> Suite:
        """`steps` moves the search on as it is read, in place of the loop's own steps."""
        label = f"Searching on the {self.setting.backend.device_name()}" if steps is None else "Searching"
        with self.working(), progress.bar(label, self.setting.seeds.count, "seeds") as bar:
            for _ in self._own_steps() if steps is None else steps:
                after_step()
                bar.update(self.timeline.state.n_ended - bar.n)
            return self.suite()

    def _own_steps(self) -> Iterator[None]:
        while not self.is_done:
            self.step()
            yield

    def suite(self) -> Suite:
        with self.lock:
            state, setting, is_done = self.timeline.state, self.setting, self.is_done
            self.loop.count_findings(state)
            outcomes = np.full(setting.seeds.count, UNFINISHED, np.uint8)
            for finished in state.finished_groups:
                outcomes[finished.index] = finished.outcome
            settings = {**self.settings, **self.timeline.first_step_settings.to_json()}
            changes = [(at, made) for at, made in self.timeline.changes.items() if at <= self.timeline.position]
            settings["changes"] = [{"after": at, **made.to_json()} for at, made in changes]
            findings, confidence, causes = self._findings(state)
            failing = np.flatnonzero(outcomes == ALREADY_FAILS)[:_MOST_FAILING_SHOWN]
            return Suite(
                findings,
                outcomes,
                domain=setting.domain,
                coverage={tracker.runner.name: tracker.result(complete=is_done) for tracker in self.trackers},
                settings=settings,
                notes=[*setting.notes, *advice.on(state, outcomes, setting.runners, self.trackers, settings)],
                class_names=setting.class_names,
                feature_names=setting.space.feature_names,
                fitness=self._fitness(state),
                causes=causes,
                confidence=confidence,
                encoding=setting.space.encoding,
                model_names=[runner.name for runner in setting.runners],
                already_failing=setting.space.admitted(setting.seeds.at(failing)) if len(failing) else None,
            )

    def _fitness(self, state: State) -> Array | None:
        if (latest := state.fitness) is None:
            return None
        fitness = np.full((self.setting.seeds.count, latest.shape[1]), np.nan, np.float32)
        fitness[state.index] = latest
        for finished in state.finished_groups:
            fitness[finished.index] = finished.fitness
        return fitness

    def _findings(self, state: State) -> tuple[Findings, Array | None, list[dict[str, Any] | None] | None]:
        """In the order of their seeds, with their confidence and their causes."""
        blank = nests.map_structure(
            lambda part: xp.to_numpy(part)[:0], subset(state.rows, "seeds", "outputs", "labels")
        )
        blank |= {"inputs": blank["seeds"], "index": state.index[:0], "steps": state.n_steps[:0]}
        joined = {
            name: np.concatenate([none, *(getattr(finished, name) for finished in state.findings)])
            for name, none in blank.items()
        }
        order = np.argsort(joined["index"])
        found = {name: part[order] for name, part in joined.items()}
        summary = self.goal.summary(found["outputs"], found["labels"])
        causes = [cause for finished in state.findings for cause in finished.causes or [None] * len(finished.index)]
        has_causes = any(causes) or state.step_settings.step_rule.constraint._name == "Conditions"
        return (
            Findings(found["inputs"], found["seeds"], found["index"], found["steps"], *summary),
            self.goal.confidence(found["outputs"], found["labels"]),
            [causes[at] for at in order] if has_causes else None,
        )
