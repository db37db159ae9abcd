"""`dxnb.explain`: where in an input the model looks."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from dxnb.backends.records import Structure
from dxnb.core import checks, progress
from dxnb.core.domain import Domain
from dxnb.core.errors import Error, Interrupted
from dxnb.core.text import plural
from dxnb.core.types import Array, Model
from dxnb.coverage.by_layer import ByLayer
from dxnb.data import batches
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
from dxnb.model.group import make_group
from dxnb.model.layout import Layout
from dxnb.model.runner import N_PROBED, ModelRunner, check_alone, make_runners

_NOTED_MISS = 0.05


def explain(
    model: Model,
    x: Any,
    *,
    target: Any = None,
    neuron: tuple[str, int] | None = None,
    baseline: Any = None,
    steps: int | None = None,
    domain: Domain | None = None,
    preprocess: Any = None,
    task: str | None = None,
    output: str | int | None = None,
    class_names: Sequence[str] | None = None,
    batch_size: int | None = None,
    max_batches: int | None = None,
    seed: int = 0,
) -> Explanation:
    """Share out a class's logit, or a neuron's value, among the parts of each input, by integrated gradients.

    Args:
        model: A Keras model. It is left as it was.
        x: A batch of images, audio clips, rows, tokens or sentences, in raw units.
        target: A class or its name, a regressor's output, or one for each input. By default the predicted class.
        neuron: In place of `target`, a layer's key and an index. A channel counts by its mean.
        baseline: What the input is compared with: a number, one input, or one for each. By default 0, or for a table
            with words in it the median row.
        steps: On the way from the baseline. By default 27, 81 or 243: the fewest with which a map adds up within 1%.
        domain: It only says how to show the inputs.
        batch_size: How many rows go through the model at once.
        seed: Every tool takes one. Nothing here is random.

    The other arguments are those of `dxnb.explore`.

    Raises:
        dxnb.Error: If an argument cannot be used.
        dxnb.Interrupted: On an interrupt, with the inputs done so far in `.partial`.
    """
    if target is not None and neuron is not None:
        raise Error(
            f"target={checks.brief(target)} and neuron={checks.brief(neuron)} both say what to explain. Pass one."
        )
    checks.count("seed", seed, least=0)
    steps, batch_size = checks.optional_count("steps", steps), checks.optional_count("batch_size", batch_size)
    run = None
    try:
        runners, _alive = make_runners(model, preprocess, output)
        check_alone(runners)
        source = _source(runners[0], x, baseline, Limit(max_batches, batch_size))
        run = _Run(source, target, neuron, steps, domain, task, tasks.class_names(class_names))
        run.finish(batch_size)
    except KeyboardInterrupt:
        partial = run.result(complete=False) if run and run.done else None
        raise Interrupted(partial, plural(len(partial or ()), "input")) from None
    return run.result(complete=True)


def _source(runner: ModelRunner, x: Any, baseline: Any, limit: Limit) -> Source:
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


class _Run:
    """Its result can be read after any batch."""

    def __init__(
        self,
        source: Source,
        target: Any,
        neuron: Any,
        steps: int | None,
        domain: Domain | None,
        task: str | None,
        class_names: list[str] | None,
    ) -> None:
        self._source, self._steps, self._domain, self._class_names = source, steps, domain, class_names
        runner, sample = source.runner, source.sample
        self._structure = structure = runner.structure_batch(sample)
        self._group = make_group((runner,), sample, task, None, needs_gradient=False, needs_tolerance=False)
        self._group.task.check_names(class_names)
        layout, self._targets = None, _targets(target, self._group.task, class_names, source.count)
        if neuron is not None:
            layout = _layer_of(neuron, runner, structure)
            self._targets = np.asarray(neuron[1])
        self._neuron = layout and [layout.groups[0].key, int(neuron[1])]
        self._integral = Integral.of(self._group, structure, sample, layout)
        has_gradient = neuron is not None or not self._group.without_gradient
        point = self._integral.path.point(sample)
        if not point or (len(point) == len(self._integral.path.moving) and not has_gradient):
            raise runner.no_gradient("its output depends smoothly neither on its input nor on an embedding")
        self.done: list[tuple[Array, ...]] = []  # For each batch: the targets, their values, and each part's maps.

    def finish(self, batch_size: int | None) -> None:
        n_rows, first = batch_size or default_row_count(self._structure), 0
        label = f"Explaining on the {self._group.backend.device_name()}"
        with progress.bar(label, self._source.count, "inputs") as bar:
            for batch in self._source.batches(self._integral.path, max(1, n_rows // (self._steps or STEPS[0]))):
                count, targets = batch.end[0].shape[0], self._targets
                if targets is not None:
                    targets = targets[first : first + count] if targets.ndim else np.full(count, targets)
                found = self._integral.integrated(batch.x, batch.start, batch.end, targets, self._steps, n_rows)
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
            "steps": self._steps,
            "container": source.container,
        }
        return Explanation(
            source.parts(),
            maps,
            targets,
            values,
            domain=self._domain,
            columns=source.columns,
            class_names=self._class_names,
            settings=settings,
            notes=notes,
            complete=complete,
        )


def _targets(target: Any, task: tasks.Task, names: list[str] | None, count: int | None) -> Array | None:
    """One for all inputs, or one for each. None stands for the predicted class."""
    if target is None:
        return np.asarray(0) if isinstance(task, tasks.Regress) else None
    given = np.asarray(target)
    if given.dtype.kind in "UO" and names and np.isin(given, names).all():
        given = np.vectorize(names.index)(given)
    if given.dtype.kind not in "iu" or given.shape not in ((), (count,)) or ((given < 0) | (given >= task.width)).any():
        raise Error(
            f"target={checks.brief(target)} is none of the {task.width:,} outputs. Pass one from 0 to "
            f"{task.width - 1}, one of class_names=, or such a target for each input of an array."
        )
    return given.astype(np.int64)


def _layer_of(neuron: Any, runner: ModelRunner, structure: Structure) -> Layout:
    if not isinstance(neuron, tuple | list) or len(neuron) != 2:
        raise Error(f"neuron={checks.brief(neuron)} is no neuron. Pass a layer's key and an index: ('fc1', 3).")
    whole = choose_layout(runner.model, structure, "channel", None)
    group = ByLayer({group.key: group for group in whole.groups})[neuron[0]]
    if checks.count("neuron[1]", neuron[1], least=0) >= group.width:
        raise Error(f"neuron={neuron} is past the end of its layer. Pass an index from 0 to {group.width - 1}.")
    return dataclasses.replace(whole, groups=(group,))


def _check_finite(values: Array, first: int) -> None:
    for name, column in (("x", 1), ("baseline=", 0)):
        if len(rows := np.flatnonzero(~np.isfinite(values[:, column]))):
            fix = "Check its scale, and the weights." if column else "Pass one that is more like a real input."
            raise Error(f"{name} gives NaN or infinity in the model, for input {first + rows[0]:,}. {fix}")
