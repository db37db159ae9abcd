"""The models of one search, with their outputs made comparable."""

import dataclasses
import functools
import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

import numpy as np

from dxnb.backends.base import Backend, xp
from dxnb.backends.records import Head
from dxnb.core import checks
from dxnb.core.arguments import argument, option
from dxnb.core.errors import Error
from dxnb.core.types import Array, Nest, Tensor
from dxnb.data.labelled import Examples
from dxnb.model import tasks
from dxnb.model.activations import Activations, HookPlan
from dxnb.model.bridge import Bridge, Pass, host_of
from dxnb.model.cache import cached_by_all
from dxnb.model.probe import Probe, run_probe
from dxnb.model.runner import ModelRunner
from dxnb.model.segment import DEFAULT_SHARE, Segment

T = TypeVar("T")
# In logits. Batch size and device move a logit by far less at each precision.
_MARGINS = {"bfloat16": 0.5, "float16": 0.1, "int8": 0.5}
_MARGIN = 0.01
_NOT_SMOOTH = "its output does not depend smoothly on its input"
_REASONS = {"softmax": "a softmax", "sigmoid": "a sigmoid", "linear": "no softmax or sigmoid"}


@dataclasses.dataclass(frozen=True)
class ModelGroup:
    """One or more models of one task, which are run on the same inputs."""

    runners: tuple[ModelRunner, ...]
    task: tasks.Task
    endings: tuple[str, ...]  # What to undo in each model's output.
    head: Head = dataclasses.field(compare=False)
    # What a reader of the result should know of how the outputs were read, and those of the notes that may be wrong.
    notes: tuple[str, ...] = dataclasses.field(default=(), compare=False)
    guesses: tuple[str, ...] = dataclasses.field(default=(), compare=False)
    without_gradient: tuple[int, ...] = dataclasses.field(default=(), compare=False)  # The models' positions.
    has_places: bool = dataclasses.field(default=False, compare=False)  # An output for each pixel or step.
    _bridges: dict[Hashable, Bridge] = dataclasses.field(default_factory=dict, init=False, compare=False)

    classes_first: tuple[int, ...] = ()  # The positions of the segmenters whose outputs have their classes first.

    @property
    def backend(self) -> Backend:
        return host_of(self.runners)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(runner.name for runner in self.runners)

    def check_gradient(self) -> None:
        if self.without_gradient:
            raise self.runners[self.without_gradient[0]].no_gradient(_NOT_SMOOTH)

    def labels(self, y: Any, count: int, name: str = "y") -> Array:
        return self.task.labels(self.head.labels(y, name), count, name)

    def labels_of(self, examples: Examples) -> Array:
        return self.labels(examples.y, examples.n_inputs, examples.names[1])

    def in_form_of(self, examples: Examples, labels: Array) -> Array:
        """Other labels for the judged output, written as those of the examples are: one-hot, say."""
        own = self.head.labels(examples.y, examples.names[1])
        if isinstance(self.task, tasks.Classify) and own[0].size > 1:
            labels = labels[:, None] == np.arange(self.task.width)
        dtype = np.result_type(own, np.float32) if isinstance(self.task, tasks.Regress) else own.dtype
        return labels.reshape(-1, *own.shape[1:]).astype(dtype)

    def run(self, x: Tensor, plans: Sequence[HookPlan] = ()) -> tuple[Tensor, list[Activations | None]]:
        """The outputs as (inputs, models, width), and each model's neurons if there are plans to read them."""
        columns, activations_by_model, host = [], [], self.backend
        for index, runner in enumerate(self.runners):
            plan = plans[index] if plans else None
            run: Pass = functools.partial(self._run_one, index, plan)
            if runner.backend is not host:
                key = index, plan and (plan.layout, plan.with_extremes)
                run = self._bridges[key] = self._bridges.get(key) or Bridge(host, runner, run)
            column, activations = run(x)
            columns.append(column)
            activations_by_model.append(activations)
        return xp.stack(columns, 1), activations_by_model

    def _run_one(self, index: int, plan: HookPlan | None, x: Tensor) -> tuple[Tensor, Activations | None]:
        outputs, activations = self.runners[index].run(x, plan)
        return self.comparable(index, self.runners[index].head(outputs)), activations

    def comparable(self, index: int, head: Tensor, dtype: str = "float32") -> Tensor:
        """One model's output as (inputs, width)."""
        logits = self.runners[index].backend.logits(head, self.endings[index])
        if index in self.classes_first:
            logits = xp.permute_dims(logits, [0, *range(2, len(logits.shape)), 1])
        width = self.task.width if None in (sizes := tuple(logits.shape[1:])) else math.prod(sizes)
        if width != self.task.width and (width, self.task.width) != (1, 2):
            raise Error(
                f"{argument('x')} gives model {self.names[index]!r} outputs of {self.task.width:,} values, and then "
                f"of {width:,}. Pad or resize the inputs to one shape."
            )
        logits = xp.reshape(xp.astype(logits, dtype), [-1, width])
        return logits if width == self.task.width else xp.pad(logits, [[0, 0], [1, 0]])


def kept(runners: Sequence[ModelRunner], key: Hashable | None, make: Callable[[], T]) -> T:
    """Keep a graph for the next search, unless the user's functions are in it: what they refer to may have changed."""
    if key is None or any(runner.preprocess is not None for runner in runners):
        return make()
    return cached_by_all([runner.model for runner in runners], key, make)


def compiled(runners: Sequence[ModelRunner], function: Callable[..., T], *, pad: bool = False) -> Callable[..., T]:
    """A function that runs these models, compiled as their own settings ask."""
    models, is_eager = [runner.model for runner in runners], any(runner.is_eager for runner in runners)
    return host_of(runners).compile(function, models=models, pad=pad, eager=is_eager)


def chosen_margin(margin: float | None, runners: Sequence[ModelRunner]) -> float:
    if margin is not None:
        return checks.number("margin", margin, least=0)
    return max(_MARGINS.get(precision, _MARGIN) for runner in runners for precision in runner.precisions)


def make_group(
    runners: tuple[ModelRunner, ...],
    sample: Nest,
    task: str | None,
    tolerance: float | None,
    *,
    needs_gradient: bool,
    needs_tolerance: bool = True,
    by_place: bool = False,
) -> ModelGroup:
    """Check that the models share a task, and infer it. A group that gives no verdicts `needs_tolerance=False`.

    A tool that can judge a class for each pixel or step says `by_place`.
    """
    task = None if task is None else checks.choice("task", task, list(tasks.NAMES))
    if task == "segment" and not by_place:
        raise Error(
            f"{option('task', repr(task))} is not for this tool, which takes one prediction for each input. "
            "Pool the model's output, or use explore, attack, stress, compare or scan."
        )
    tolerance = None if tolerance is None else checks.positive("tolerance", tolerance)
    probes = [run_probe(runner, sample) for runner in runners]
    for runner, probe in zip(runners, probes, strict=True):
        if needs_gradient and not probe.has_gradient:
            raise runner.no_gradient(_NOT_SMOOTH)
    ends = [_ending(probe) for probe in probes]
    if (
        (needs_gradient or not needs_tolerance)
        and runners[0].output is not None
        and not any(probe.has_output for probe in probes)
    ):
        raise Error(
            f"{option('output', repr(runners[0].output))} is no output of these models, which have one each. Leave it "
            "out."
        )
    notes = [
        f"The outputs of {runner.name} lay between 0 and 1, so they were read as probabilities."
        for runner, probe, ending in zip(runners, probes, ends, strict=True)
        if (probe.ending, ending) == ("unknown", "sigmoid") and tolerance is None
    ]
    guesses = list(notes)
    head = next((probe for probe in probes if probe.has_output), probes[0]).head
    without_gradient = tuple(at for at, probe in enumerate(probes) if not probe.has_gradient)

    def grouped(chosen: tasks.Task, undone: Sequence[str]) -> ModelGroup:
        about = tuple(notes), tuple(guesses), without_gradient, probes[0].rank > 1
        return ModelGroup(runners, chosen, tuple(undone), head, *about)

    moved = tuple(at for at, probe in enumerate(probes) if by_place and _has_classes_first(runners[at], probe))
    by_class = [_with_classes_last(probe) if at in moved else probe for at, probe in enumerate(probes)]
    if by_place and _is_segment(runners, by_class, task, tolerance, guesses_logits=needs_tolerance):
        ends = [_ending(probe, by_place=True) for probe in by_class]
        guesses = notes = _notes_on_segment(runners[0].name, task, tolerance)
        group = grouped(_segment(runners, by_class, ends, tolerance or DEFAULT_SHARE), ends)
        return dataclasses.replace(group, classes_first=moved)
    if task is None and not needs_tolerance and probes[0].rank > 1:
        task = "regress"
        notes.append(f"The task was taken to be 'regress': {runners[0].name} has an output for each pixel or step.")
    if task is None:
        given = "regress", f"{option('tolerance')} was given", True
        task, reason, is_plain = given if tolerance else _inferred(runners, probes, ends)
        notes.append(f"The task was taken to be {task!r}: {reason}.")
        if task == "classify" and not is_plain:
            guesses += notes[-1:]
    if task == "regress" and not needs_tolerance:
        tolerance = math.inf
    if (task == "regress") != (tolerance is not None):
        if tolerance is not None:
            raise Error(
                f"{option('tolerance', format(tolerance, 'g'))} is for regression, and {option('task', repr(task))}. "
                "Leave one of them out."
            )
        raise Error(
            f"{option('tolerance', None)}, and regressors need one. {' '.join(notes)} Pass the gap that counts as a "
            "failure, "
            f"such as tolerance=0.2, or {option('task', repr('classify'))} if the outputs are logits.".replace(
                "  ", " "
            )
        )
    widths = [_width(task, runner, probe) for runner, probe in zip(runners, probes, strict=True)]
    if len(set(widths)) > 1:
        sizes = ", ".join(f"{runner.name!r} {width}" for runner, width in zip(runners, widths, strict=True))
        raise Error(
            f"{option('models')} have outputs of different sizes: {sizes}. Pass models of one task, with the same "
            "classes in the same order."
        )
    chosen = tasks.BY_NAME[task](widths[0]) if tolerance is None else tasks.Regress(widths[0], tolerance)
    return grouped(chosen, ends if tolerance is None else ["linear"] * len(runners))


def _has_classes_first(runner: ModelRunner, probe: Probe) -> bool:
    """Sigmoids are a yes or no each, in whatever order."""
    return probe.rank > 1 and not probe.ending.startswith("sigmoid") and runner.adapter.has_channels_first(probe.shape)


def _with_classes_last(probe: Probe) -> Probe:
    values = np.moveaxis(probe.values.reshape(-1, *probe.shape), 1, -1)
    return probe._replace(values=values.reshape(len(values), -1), shape=values.shape[1:])


def _is_segment(
    runners: Sequence[ModelRunner],
    probes: Sequence[Probe],
    task: str | None,
    tolerance: float | None,
    *,
    guesses_logits: bool,
) -> bool:
    """A tolerance alone makes a regressor of any model, and sigmoids alone make several labels."""
    if task is not None or tolerance is not None or probes[0].rank < 2:
        return task == "segment" or (task == "classify" and probes[0].rank > 1)
    guess, _, is_plain = _inferred(runners, probes, [_ending(probe, by_place=True) for probe in probes])
    return guess == "classify" and (is_plain or guesses_logits)


def _segment(runners: Sequence[ModelRunner], probes: Sequence[Probe], ends: Sequence[str], share: float) -> Segment:
    about = list(zip(runners, probes, ends, strict=True))
    if len(found := {Segment.of(runner.name, probe.shape, end, share) for runner, probe, end in about}) > 1:
        shapes = ", ".join(f"{runner.name!r} {probe.shape}" for runner, probe, _ in about)
        raise Error(f"{option('models')} have outputs of different shapes: {shapes}. Pass models of one task.")
    return found.pop()


def _notes_on_segment(model: str, task: str | None, tolerance: float | None) -> list[str]:
    notes = [] if task else [f"The task was taken to be 'segment': {model} has a class for each pixel or step."]
    if tolerance is None:
        notes.append(
            f"An input fails when over {DEFAULT_SHARE:.0%} of its pixels or steps do. For another share, pass "
            f"{option('task', repr('segment'))} and {option('tolerance')}."
        )
    return notes


def _ending(probe: Probe, *, by_place: bool = False) -> str:
    """Where the last op does not tell, as after an average of models, the values do."""
    values = probe.values.reshape(-1, probe.shape[-1]) if by_place and probe.shape else probe.values
    if probe.ending in ("softmax", "sigmoid"):
        return probe.ending
    if ((values >= 0) & (values <= 1 + 1e-3)).all():
        if values.shape[1] > 1 and np.allclose(values.sum(1), 1, atol=1e-3):
            return "softmax"
        if probe.ending == "sigmoids" or (probe.ending == "unknown" and not probe.loss.takes_logits):
            return "sigmoid"
    return "linear"


def _inferred(runners: Sequence[ModelRunner], probes: Sequence[Probe], ends: Sequence[str]) -> tuple[str, str, bool]:
    guesses = [_guess(*about) for about in zip(runners, probes, ends, strict=True)]
    plain = [(task, reason, True) for task, reason, is_plain in guesses if is_plain] or guesses
    if len({task for task, *_ in plain}) > 1:
        reasons = "; ".join(f"{reason} ({task})" for task, reason, _ in plain)
        raise Error(
            f"{option('models')} do not seem to share a task: {reasons}. Pass models of one task, or say "
            f"{option('task')}."
        )
    return plain[0]


def _guess(runner: ModelRunner, probe: Probe, ending: str) -> tuple[str, str, bool]:
    """A task, the reason, and whether the model makes it plain."""
    is_single = probe.values.shape[1] == 1
    if ending != "softmax" and (task := probe.loss.task):
        task = "classify" if task == "multilabel" and is_single else task
        return task, f"that is what the loss of {runner.name} is for", True
    if ending == "softmax" or (ending == "sigmoid" and probe.ending != "unknown"):
        task = "classify" if ending == "softmax" or is_single else "multilabel"
        return task, f"{runner.name} ends in {_REASONS[ending]}", True
    if is_single:
        return "regress", f"{runner.name} has one output and {_REASONS['linear']}", False
    if ending == "sigmoid":
        return "multilabel", f"{runner.name} has several outputs between 0 and 1", False
    return "classify", f"{runner.name} has {_REASONS['linear']}, so its outputs were read as logits", False


def _width(task: str, runner: ModelRunner, probe: Probe) -> int:
    if task == "classify" and probe.rank > 1:
        raise Error(
            f"model {runner.name!r} has a prediction for each pixel or time step, and "
            f"{option('task', repr('classify'))} takes one for each input. Pool its output, or pass "
            f"{option('task', repr('regress'))} with a tolerance."
        )
    width: int = probe.values.shape[1]
    return max(2, width) if task == "classify" else width
