"""`dxnb.explore` and `dxnb.Search`: DeepXplore's search, in one call or step by step."""

import contextlib
import dataclasses
import itertools
import numbers
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dxnb.cluster import pool
from dxnb.core import checks
from dxnb.core.arguments import either, option
from dxnb.core.display import Displayable
from dxnb.core.domain import Domain
from dxnb.core.errors import Error
from dxnb.core.types import Model
from dxnb.coverage import criteria
from dxnb.generate import distributed, objectives, oracles, step_settings, summary
from dxnb.generate.checkpoints import Checkpoint
from dxnb.generate.conditions.rule import ConditionRule
from dxnb.generate.edits.choice import as_conditions
from dxnb.generate.goals.failure import FailureGoal
from dxnb.generate.goals.guided import GUIDED_LAMBDA2, GuidedGoal
from dxnb.generate.objectives import OwnFunction
from dxnb.generate.run import Run, interruptible
from dxnb.generate.setup import SearchSetup
from dxnb.generate.step_rules import StepRule
from dxnb.generate.step_settings import StepSettings
from dxnb.generate.suite import Suite
from dxnb.model import group
from dxnb.model.runner import ModelRunner

_PAPER_LAMBDA2 = 0.1
AS_IT_IS: Any = type("AsItIs", (), {"__repr__": lambda _: "unchanged"})()


class Search(Displayable):
    """The search of `dxnb.explore`, to take by hand. It takes the same arguments, up to `seed`.

    However it is stepped and rewound, it ends where `run()` ends.
    """

    _memory = 2**28  # Bytes of past states to keep. Earlier ones are worked out again.

    def __init__(
        self,
        models: Any,
        x: Any,
        y: Any = None,
        *,
        constraint: Any = None,
        domain: Domain | Sequence[Domain | None] | Mapping[str, Domain] | None = None,
        steps: int = 50,
        step_size: Any = None,
        objective: str | OwnFunction = "margin",
        lambda1: float = 1.0,
        lambda2: float | None = None,
        guided: bool = False,
        criterion: criteria.Key | None = None,
        target: Any = None,
        oracle: OwnFunction | None = None,
        preprocess: Any = None,
        task: str | None = None,
        tolerance: float | None = None,
        output: str | int | None = None,
        margin: float | None = None,
        shrink: bool = True,
        class_names: Sequence[str] | None = None,
        batch_size: int | None = None,
        max_batches: int | None = None,
        seed: int = 0,
    ) -> None:
        objective, oracle = objectives.chosen(objective), oracles.chosen(oracle)
        criterion = None if criterion is None else criteria.chosen([criterion], has_profile=True)[0]
        if criterion is not None and not isinstance(criterion, criteria.NC):
            raise Error(f"criterion={checks.brief(criterion)} cannot steer a search. Pass dxnb.NC(0.25), say.")
        self._setting = setting = SearchSetup(
            models,
            x,
            y,
            domain=domain,
            preprocess=preprocess,
            output=output,
            batch_size=batch_size,
            max_batches=max_batches,
            seed=seed,
            class_names=class_names,
            constraint=constraint,
        )
        runners, y = setting.runners, setting.seeds.y
        if len(runners) == 1 and y is None and oracle is None:
            raise Error(
                f"{either('y=None', 'There are no labels')}, and model {runners[0].name!r} has no other to disagree "
                f"with. Pass {either('their labels after the seeds', '--labels')}, or two or more models."
            )
        self._manner = step_settings.Manner(objective == "paper", checks.flag("guided", guided))
        if guided:
            _check_can_guide(runners, lambda2)
        if lambda2 is None:
            lambda2 = GUIDED_LAMBDA2 if guided else _PAPER_LAMBDA2 * self._manner.as_in_paper
        first = self._step_settings(constraint, step_size, lambda1, lambda2)
        model_group = setting.make_group(task, tolerance, needs_gradient=first.step_rule.needs_gradient, by_place=True)
        self._manner = self._manner._replace(in_place=model_group.has_places)
        if model_group.has_places and isinstance(first.step_rule, ConditionRule):
            first = self._step_settings(constraint, step_size, lambda1, lambda2)
        margin = group.chosen_margin(margin, runners)
        position = _position(target, model_group.names, setting.models)
        sought = model_group, margin, y is not None, len(runners) == 1, objective, oracle, position
        self._goal = GuidedGoal(*sought, criterion=criterion or criteria.NC()) if guided else FailureGoal(*sought)
        settings = {
            "method": "explore",
            "objective": "own" if callable(objective) else objective,
            "target": None if position is None else model_group.names[position],
            "steps": steps,
            "shrink": shrink,
        }
        labels = None if y is None else model_group.labels(y, setting.seeds.count)
        self._run = Run(setting, self._goal, first, settings, labels=labels, criterion=criterion, memory=self._memory)

    def step(self, n: int = 1) -> None:
        """Move every seed in the batch `n` steps on. Those that finish leave it, and waiting ones join."""
        n = checks.count("n", n, least=0)
        with self._run.working():
            for _ in range(n):
                if self.done:
                    break
                self._run.step()

    def rewind(self, n: int = 1) -> None:
        """Undo the last `n` steps, with their findings and changes. Stepping on makes them again."""
        if checks.count("n", n, least=0) > self.n_steps:
            raise Error(f"n={n} is more than the {self.n_steps} steps taken. Pass search.n_steps to go to the start.")
        with self._run.working():
            self._run.timeline.go_to(self.n_steps - n)

    def change(
        self,
        *,
        constraint: Any = AS_IT_IS,
        step_size: Any = AS_IT_IS,
        lambda1: float = AS_IT_IS,
        lambda2: float = AS_IT_IS,
        hold: Mapping[str, Any] = AS_IT_IS,
    ) -> None:
        """Go on from here with other settings.

        The inputs under way are brought inside the new constraint. If it is of another kind, they go back to their
        seeds. Either way the steps that they have taken still count.

        Under `Conditions`, `hold={"rotate": 6}` keeps those at your values, and the search moves only the others.
        `hold={}` lets go of them, and so does another constraint.
        """
        with self._run.working():
            now = self._run.timeline.state.step_settings
            is_same_rule = constraint is AS_IT_IS and step_size is AS_IT_IS and hold is AS_IT_IS
            if step_size is AS_IT_IS and as_conditions(constraint):
                step_size = None
            asked = constraint, step_size, lambda1, lambda2
            kept: tuple[Any, ...] = now.step_rule.constraint, now.step_size, now.lambda1, now.lambda2
            changed = self._step_settings(
                *(old if new is AS_IT_IS else new for new, old in zip(asked, kept, strict=True))
            )
            if changed.step_rule.needs_gradient:
                self._goal.model_group.check_gradient()
            if hold is not AS_IT_IS:
                changed = dataclasses.replace(changed, step_rule=_condition_rule(changed.step_rule).holding(hold))
            elif is_same_rule and now.step_rule.follows_gradient:  # It is traced already.
                changed = dataclasses.replace(changed, step_rule=now.step_rule)
            self._run.timeline.change(changed)

    def run(self) -> Suite:
        """Go on to the end."""
        return self._run.finish()

    @property
    def suite(self) -> Suite:
        """The findings so far."""
        return self._run.suite()

    @property
    def inputs(self) -> Any:
        """For every seed, the input that the search has come to: the seed itself until it begins."""
        state, setting = self._run.timeline.state, self._setting
        inputs = setting.space.admitted(setting.seeds.rows(0, setting.seeds.count))
        inputs[state.index] = np.asarray(state.rows["candidate"])
        for finished in state.finished_groups:
            inputs[finished.index] = finished.inputs
        return encoding.arrays(inputs) if (encoding := setting.space.encoding) else inputs

    @property
    def n_steps(self) -> int:
        """The steps taken, less those rewound."""
        return self._run.timeline.position

    @property
    def done(self) -> bool:
        return self._run.is_done

    def __repr__(self) -> str:
        where = "finished" if self.done else f"at step {self.n_steps:,}"
        return f"<{type(self).__name__} {where}: {self._progress()}>"

    def _condition_rule(self) -> ConditionRule:
        return _condition_rule(self._run.timeline.state.step_settings.step_rule)

    def _progress(self) -> str:
        n_found = sum(len(finished.index) for finished in self._run.timeline.state.findings)
        return summary.counts(n_found, self._setting.seeds.count)

    def _step_settings(self, constraint: Any, step_size: Any, lambda1: float, lambda2: float) -> StepSettings:
        setting = self._setting
        step_rule = step_settings.chosen_rule(constraint, step_size, setting.space, setting.seeds, self._manner)
        weights = checks.number("lambda1", lambda1, least=0), checks.number("lambda2", lambda2, least=0)
        if lambda2:
            _check_has_neurons(setting.runners, option("lambda2", format(lambda2, "g")))
        return StepSettings(step_rule, *weights, None if step_size is None else checks.plain(step_size))


class _OneWay(Search):
    """A search that keeps no history, since `explore` never rewinds."""

    _memory = 0


def _condition_rule(rule: StepRule) -> ConditionRule:
    if not isinstance(rule, ConditionRule):
        raise Error("hold= is for the Conditions of images or audio, and this search has none. Pass constraint= too.")
    return rule


def _check_can_guide(runners: Sequence[ModelRunner], lambda2: object) -> None:
    _check_has_neurons(runners, option("guided", True))
    if isinstance(lambda2, numbers.Real) and not lambda2:
        raise Error(f"{option('guided', True)} aims at neurons, and {option('lambda2', 0)} at none. Leave one out.")


def _check_has_neurons(runners: Sequence[ModelRunner], asked: str) -> None:
    if functions := [runner.name for runner in runners if runner.is_function]:
        raise Error(f"{asked} aims at neurons, and model {functions[0]!r} is a function, which has none. Leave it out.")


def _position(target: object, names: Sequence[str], models: Sequence[Model]) -> int | None:
    if target is None:
        return None
    if places := [place for place, model in enumerate(models) if model is target]:
        return places[0]
    if isinstance(target, str) and target in names:
        return names.index(target)
    if isinstance(target, int | np.integer) and not isinstance(target, bool) and 0 <= target < len(names):
        return int(target)
    raise Error(f"{option('target', checks.brief(target))} is none of the models. {checks.suggest(str(target), names)}")


def explore(
    models: Any,
    x: Any,
    y: Any = None,
    *,
    constraint: Any = None,
    domain: Domain | Sequence[Domain | None] | Mapping[str, Domain] | None = None,
    steps: int = 50,
    step_size: Any = None,
    objective: str | OwnFunction = "margin",
    lambda1: float = 1.0,
    lambda2: float | None = None,
    guided: bool = False,
    criterion: criteria.Key | None = None,
    target: Any = None,
    oracle: OwnFunction | None = None,
    preprocess: Any = None,
    task: str | None = None,
    tolerance: float | None = None,
    output: str | int | None = None,
    margin: float | None = None,
    shrink: bool = True,
    class_names: Sequence[str] | None = None,
    batch_size: int | None = None,
    max_batches: int | None = None,
    seed: int = 0,
    checkpoint: str | os.PathLike[str] | None = None,
    client: Any = None,
    build: Any = None,
) -> Suite:
    """Search from each seed for an input on which the models disagree, or on which one model is wrong.

    Args:
        models: A list or dict of models for one task, or a single one. They are left as they were. Under
            `Conditions`, a model may also be a function of a NumPy batch, or a `.tflite` file.
        x: The seeds, in raw units: an array, a DataFrame, sentences, a list or dict of a model's several inputs,
            or a batched dataset.
        y: Their labels. A single model needs them.
        constraint: `Conditions`, `Lighting`, `Occlusion`, `Blackout`, `Ball` or `Features`, or an object of yours
            with `direction(gradient, x, seeds)` and `project(x, seeds)`.
        domain: What a real input can be. By default it is inferred from the seeds. For several inputs, or for some
            of a table's columns, a list or dict of them.
        steps: The most for each seed.
        step_size: How far a step moves a typical value, in raw units. The default depends on the constraint.
        objective: "margin", "paper" for DeepXplore's own, or a function of `(outputs, labels)` to climb.
        lambda1: The weight of lowering the target model, against holding the others.
        lambda2: The weight of raising an uncovered neuron of each model. By default 0, 0.1 for "paper", and 300
            if `guided`.
        guided: Whether to go on past a seed's first failure, until those neurons are covered as well. Such findings
            cover more, and lie farther from their seeds.
        criterion: What "covered" means here. By default `dxnb.NC(0.5)`.
        target: The model that must be the odd one out, or its name or position. By default any may be.
        oracle: A function of `(outputs, labels)` that says which inputs fail. `outputs` is a list with each
            model's logits, or a regressor's values.
        preprocess: A differentiable function from raw inputs to a model's, or a list or dict of one for each.
            Under `Conditions` or `Features` it may be plain Python.
        task: "classify", "multilabel", "regress", or "segment" for a class at each pixel or step. By default it is
            inferred from the models.
        tolerance: For regression, the gap that counts as a failure. For "segment", the share of the pixels or steps
            that may be wrong, by default 0.1.
        output: The name or position of the output to judge, where models have several.
        margin: How clearly a finding must fail: in logits, or as a share of `tolerance`. By default 0.01.
        shrink: Whether to move each finding back toward its seed, for as long as it fails.
        class_names: For images and exports.
        batch_size: How many seeds are searched at once. By default 256, less for large models.
        max_batches: Read only so many. An endless dataset needs it. An array's are of `batch_size`, or of 256.
        seed: For all that is random.
        checkpoint: A `.dxnb` file that keeps the suite so far. The same call goes on from it.
        client: A Dask client, whose workers then share the seeds.
        build: For `client`, a function that makes a model of the same layers, or a list or dict of one for each.

    Raises:
        dxnb.Error: If an argument cannot be used.
        dxnb.Interrupted: On an interrupt, with the findings so far in `.partial`.
    """
    arguments = {name: value for name, value in locals().items() if name not in ("checkpoint", "client", "build")}
    pool.check(client, build)
    with interruptible():
        search = _OneWay(**arguments)
    run, judged, steps_elsewhere = search._run, search._goal.model_group.task, None
    with interruptible(run), contextlib.ExitStack() as stack:
        saver = None if checkpoint is None else Checkpoint(checkpoint, run, judged)
        if saver:
            stack.callback(lambda: saver.save(run.suite()))
        if client is not None:
            run.take_over([])
            shares = stack.enter_context(distributed.shares(run, judged, _started, arguments, client, build))
            steps_elsewhere = itertools.starmap(run.take_over, shares)
        return run.finish(steps_elsewhere, saver.now_and_then if saver else lambda: None)


def _started(*arguments: Any, **options: Any) -> Run:
    return _OneWay(*arguments, **options)._run
