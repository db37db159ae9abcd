"""An explanation under way: choose how to read the inputs, integrate each batch, and gather the result."""

import dataclasses
from typing import Any

import numpy as np

from dxnb.core import checks, progress
from dxnb.core.domain import Domain
from dxnb.core.errors import Error
from dxnb.core.text import plural
from dxnb.core.types import Array
from dxnb.coverage.by_layer import ByLayer
from dxnb.data import batches
from dxnb.data.batches import as_array
from dxnb.data.encoding import Encoding
from dxnb.data.reader import Limit
from dxnb.data.seeds import Seeds
from dxnb.excitable.explanation.arrays import Arrays
from dxnb.excitable.explanation.cells import Cells
from dxnb.excitable.explanation.integral import STEPS, Integral, by_row
from dxnb.excitable.explanation.result import Explanation
from dxnb.excitable.explanation.source import Source
from dxnb.excitable.explanation.words import Words
from dxnb.model import tasks
from dxnb.model.forward import choose_layout, default_row_count
from dxnb.model.group import ModelGroup, make_group
from dxnb.model.layout import Layout
from dxnb.model.runner import N_PROBED, ModelRunner

_NOTED_MISS = 0.05


@dataclasses.dataclass(frozen=True)
class Question:
    """The arguments of `dxnb.explain` that say what is explained, and how."""

    target: Any = None
    neuron: Any = None
    neurons: str = "channel"
    steps: int | None = None
    domain: Domain | None = None
    task: str | None = None
    class_names: list[str] | None = None


def source_of(runner: ModelRunner, x: Any, baseline: Any, limit: Limit) -> Source:
    encoding = None if batches.is_stream(x) or batches.is_irregular(x) else Encoding.of(x)
    if encoding is None or (encoding.is_numeric and encoding.container != "frame"):
        return Arrays(runner, x, baseline, limit, None)
    seeds = Seeds(x, None, limit, encodes=True)
    rows, encoding = seeds.rows(0, seeds.count), seeds.encoding or encoding
    rows = rows.astype(np.result_type(rows, np.float32))
    if encoding.is_text:
        return Words(runner, encoding, rows, baseline)
    if (reading := runner.reading(encoding, rows[:N_PROBED])).is_eager:
        return Cells(runner, encoding, rows, baseline)
    if hasattr(baseline, "iloc"):  # By its columns' names, in whichever order they come.
        baseline = baseline.reindex(x.columns, axis=baseline.ndim - 1).to_numpy()
    return Arrays(reading, rows, baseline, Limit(None, None), encoding.column_names)


class ExplanationRun:
    """Its result can be read after any batch."""

    def __init__(self, source: Source, question: Question, traced: dict[object, Any] | None = None) -> None:
        """`traced` keeps the graphs for further runs on such inputs. The model keeps none that hold a `preprocess`."""
        self._source, self._question, traced = source, question, {} if traced is None else traced
        runner, sample, neuron = source.runner, source.sample, question.neuron
        self._structure = structure = runner.structure_batch(sample)
        if "group" not in traced:
            traced["group"] = make_group(
                (runner,), sample, question.task, None, needs_gradient=False, needs_tolerance=False
            )
        self._group: ModelGroup = traced["group"]
        self._group.task.check_names(question.class_names)
        layout, self._targets = None, _targets(question.target, self._group.task, question.class_names, source.count)
        if neuron is not None:
            layout = _layer_of(neuron, choose_layout(runner.model, structure, question.neurons, None))
            self._targets = np.asarray(neuron[1], np.int64)
        self._neuron = layout and [layout.groups[0].key, int(neuron[1])]
        if layout not in traced:
            traced[layout] = Integral.of(self._group, structure, sample, layout)
        self._integral: Integral = traced[layout]
        has_gradient = neuron is not None or not self._group.without_gradient
        point = self._integral.path.point(sample)
        if not point or (len(point) == len(self._integral.path.moving) and not has_gradient):
            raise runner.no_gradient("its output depends smoothly neither on its input nor on an embedding")
        self.done: list[tuple[Array, ...]] = []  # For each batch: the targets, their values, and each part's maps.

    def finish(self, batch_size: int | None) -> None:
        n_rows, first = batch_size or default_row_count(self._structure), 0
        label = f"Explaining on the {self._group.backend.device_name()}"
        with progress.bar(label, self._source.count, "inputs") as bar:
            for batch in self._source.batches(
                self._integral.path, max(1, n_rows // (self._question.steps or STEPS[0]))
            ):
                count, targets = batch.end[0].shape[0], self._targets
                if targets is not None:
                    targets = targets[first : first + count] if targets.ndim else np.full(count, targets)
                found = self._integral.integrated(
                    batch.x, batch.start, batch.end, targets, self._question.steps, n_rows
                )
                _check_finite(found.values, first)
                maps = [part.astype(np.float32) for part in batch.maps(found.gradients)]
                if self.done and [it.shape[1:] for it in maps] != [it.shape[1:] for it in self.done[0][2:]]:
                    raise Error(f"x changes its shape at input {first:,}. Pad or resize the inputs to one shape.")
                self.done.append((found.targets, found.values, *maps))
                if not first:
                    self.result(complete=False)  # So that a domain that does not fit shows now.
                first += count
                bar.update(count)

    def result(self, *, complete: bool) -> Explanation:
        targets, values, *maps = map(np.concatenate, zip(*self.done, strict=True))
        source, notes = self._source, [*self._source.notes, *self._group.notes]
        if count := int(self._integral.misses(sum(map(by_row, maps)), values, _NOTED_MISS).sum()):  # type: ignore[arg-type]
            notes.append(
                f"For {plural(count, 'input')}, the map misses the change in its target by over {_NOTED_MISS:.0%}: "
                "see .residual. Pass more steps=, or a baseline= that is nearer to the inputs."
            )
        settings = {
            "model": self._group.names[0],
            "task": self._group.task.name,
            "neuron": self._neuron,
            "is_predicted": self._targets is None,
            "baseline": source.baseline,
            "steps": self._question.steps,
            "container": source.container,
        }
        return Explanation(
            source.parts(),
            maps,
            targets,
            values,
            domain=self._question.domain,
            columns=source.columns,
            class_names=self._question.class_names,
            settings=settings,
            notes=notes,
            complete=complete,
        )


def _targets(target: Any, task: tasks.Task, names: list[str] | None, count: int | None) -> Array | None:
    """One for all inputs, or one for each. None stands for the predicted class."""
    if target is None:
        return np.asarray(0) if isinstance(task, tasks.Regress) else None
    given = as_array(target)
    if given.dtype.kind in "UO" and names and np.isin(given, names).all():
        given = np.vectorize(names.index)(given)
    if given.dtype.kind not in "iu" or given.shape not in ((), (count,)) or ((given < 0) | (given >= task.width)).any():
        raise Error(
            f"target={checks.brief(target)} is none of the {task.width:,} outputs. Pass one from 0 to "
            f"{task.width - 1}, one of class_names=, or such a target for each input of an array."
        )
    return given.astype(np.int64)


def _layer_of(neuron: Any, whole: Layout) -> Layout:
    if not isinstance(neuron, tuple | list) or len(neuron) != 2:
        raise Error(f"neuron={checks.brief(neuron)} is no neuron. Pass a layer's key and an index: ('fc1', 3).")
    group = ByLayer({group.key: group for group in whole.groups})[neuron[0]]
    if checks.count("neuron[1]", neuron[1], least=0) >= group.width:
        raise Error(f"neuron={neuron} is past the end of its layer. Pass an index from 0 to {group.width - 1}.")
    return dataclasses.replace(whole, groups=(group,))


def _check_finite(values: Array, first: int) -> None:
    for name, column in (("x", 1), ("baseline=", 0)):
        if len(rows := np.flatnonzero(~np.isfinite(values[:, column]))):
            fix = "Check its scale, and the weights." if column else "Pass one that is more like a real input."
            raise Error(f"{name} gives NaN or infinity in the model, for input {first + rows[0]:,}. {fix}")
