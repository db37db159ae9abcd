"""Run models of any kind on raw batches, and judge their outputs against labels."""

import dataclasses
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from dxnb.backends.base import xp
from dxnb.backends.functions.input_form import InputForm
from dxnb.core import checks, nests
from dxnb.core.arguments import option
from dxnb.core.errors import Error, wrap_user_error
from dxnb.core.text import plural
from dxnb.core.types import Array, Nest, Tensor
from dxnb.data import batches
from dxnb.generate import summary
from dxnb.model import channels, group, integers, non_finite, tasks
from dxnb.model.batch_splitter import BatchSplitter, explained
from dxnb.model.class_labels import ClassLabels
from dxnb.model.forward import default_batch_size
from dxnb.model.predictor import PredictOptions
from dxnb.model.runner import N_PROBED, ModelRunner

_VALUES_PER_BATCH = 2**22  # Of raw inputs, which are held once for each condition.


class Verdicts(NamedTuple):
    """Of a batch. Each array begins with the axes (inputs, models)."""

    outputs: Array
    is_right: Array
    errors: Array  # A regressor's mean absolute error, and otherwise 1 where it is wrong.
    badness: Array  # Ranks the inputs: higher is more surely wrong.


class _Pass:
    """One model's forward pass. No gradient goes through its `preprocess`, so that runs on the host, on NumPy."""

    def __init__(self, runner: ModelRunner, form: InputForm) -> None:
        self.runner = dataclasses.replace(runner, preprocess=None)
        self._preprocess, self._form = runner.preprocess, form
        self._wide_dtype: dict[str, str | None] = {}
        self._splitter = BatchSplitter()

    def inputs(self, raw: Nest, first_row: int = 0) -> Nest:
        if self.runner.is_function:
            return raw
        adapter = self.runner.adapter
        if self._form.empty_table is not None:  # A condition has made an array of it, and inputs may go by name.
            raw = self._form.restored(raw)
        piece = adapter.arranged(raw if self._preprocess is None else batches.sliceable(self._preprocessed(raw)))
        piece = nests.map_structure(functools.partial(batches.in_memory, as_column=adapter.inputs() is None), piece)
        if (length := batches.common_length(piece)) != batches.length_of(raw):
            raise Error(f"{self._named()} returned {plural(length, 'row')}. Return a row for each input.")
        self.runner.check_filled(piece, first_row)
        return self.runner.tensors(piece)

    def _named(self) -> str:
        return f"{option('preprocess')} for model {self.runner.name!r}"

    def _preprocessed(self, raw: Nest) -> Nest:
        assert self._preprocess is not None
        given = self._form.restored(raw)
        with wrap_user_error(self._named(), "It is given batches in the form of x."), self.runner.adapter.unobserved():
            if isinstance(given, np.ndarray) and integers.has_integers(given):  # uint8 would wrap round at x - 128.
                if given.dtype.name not in self._wide_dtype:
                    found = integers.dtype_for(self.runner.backend, self._preprocess, given[:N_PROBED])
                    self._wide_dtype[given.dtype.name] = found
                given = given.astype(self._wide_dtype[given.dtype.name] or given.dtype)
            try:
                return self._preprocess(given)
            except Exception as error:  # TensorFlow's operations take arrays, and PyTorch's do not.
                try:
                    return self._preprocess(integers.tensors(self.runner.backend, given))
                except Exception:
                    raise error from None

    def compile(self, alone: group.ModelGroup) -> None:
        run: Callable[[Nest], Tensor] = functools.partial(_outputs, alone)
        runners = alone.runners
        if not self.runner.is_function:
            run = group.kept(runners, ("judged", alone), functools.partial(group.compiled, runners, run, pad=True))
        self._run = run

    def outputs(self, raw: Nest, first_row: int) -> Array:
        def part(start: int, size: int) -> Array:
            with explained():
                return xp.to_numpy(self._run(self.inputs(batches.sliced(raw, start, size), first_row + start)))

        return np.concatenate(self._splitter.map(part, batches.length_of(raw)))


def _outputs(alone: group.ModelGroup, x: Nest) -> Tensor:
    return alone.run(x)[0]


class Judge:
    """Each model has a pass of its own, so a Keras model stays compiled beside a function."""

    def __init__(
        self,
        runners: Sequence[ModelRunner],
        form: InputForm,
        first: batches.Item,
        options: PredictOptions,
        class_names: Sequence[str] | None,
    ) -> None:
        """`first` holds the first inputs, and as many labels as are at hand."""
        runners = channels.shared(runners, first.x)
        self._passes = [_Pass(runner, form) for runner in runners]
        raw = batches.sliced(first.x, 0, N_PROBED)
        self._samples = {each.runner.name: each.inputs(raw) for each in self._passes}
        bare = tuple(each.runner for each in self._passes)
        structures = [runner.structure_batch(self._samples[runner.name]) for runner in bare]
        shapes = [part.shape[1:] for part in nests.flatten(raw) if part is not None]
        n_values = sum(math.prod(size or 1 for size in shape) for shape in shapes)
        sizes = [max(1, _VALUES_PER_BATCH // max(1, n_values)), *map(default_batch_size, structures)]
        self.batch_size = checks.optional_count("batch_size", options.batch_size) or min(sizes)
        self._class_labels = ClassLabels(bare, tasks.class_names(class_names), first.y)
        self._group = self._grouped(bare, options, self._class_labels.numbered(first.y))
        self.task, self.class_names = self._group.task, self._class_labels.names_for(self._group.task)
        self.notes = [*self._group.guesses, *self._class_labels.notes, *channels.notes_on(runners)]
        for at, (each, ending) in enumerate(zip(self._passes, self._group.endings, strict=True)):
            moved = (0,) if at in self._group.classes_first else ()
            each.compile(
                dataclasses.replace(self._group, runners=(each.runner,), endings=(ending,), classes_first=moved)
            )
        self._n_not_finite = np.zeros(len(bare), int)

    def _grouped(self, runners: tuple[ModelRunner, ...], options: PredictOptions, y: Any) -> group.ModelGroup:
        """Where the models leave the task open, the labels settle it."""

        def made(task: str | None) -> group.ModelGroup:
            samples = lambda runner: self._samples[runner.name]  # noqa: E731
            needs = {"needs_gradient": False, "needs_tolerance": bool(options.tolerance)}
            return group.make_group(runners, samples, task, options.tolerance, by_place=True, **needs)

        if options.task is not None or options.tolerance is not None:
            return made(options.task)
        values = batches.as_array([] if y is None or nests.is_nested(y) else y)
        if _are_amounts(values):
            return made("regress")
        are_flags = bool(values.size) and values.dtype.kind in "biuf" and bool(np.isin(values, (0, 1)).all())
        for runner in runners:
            if runner.is_function and not are_flags:
                _refuse_classes(runner, self._samples[runner.name])
        inferred = made(None)
        if isinstance(inferred.task, tasks.Classify) and values.ndim == 1 and values.size:
            return made("classify")  # One label for several outputs leaves no doubt.
        if not isinstance(inferred.task, tasks.Regress):
            return inferred
        if are_flags and inferred.task.width == 1 and set((binary := made("classify")).endings) == {"sigmoid"}:
            return binary
        return dataclasses.replace(inferred, guesses=inferred.notes[-1:])

    @property
    def has_verdicts(self) -> bool:
        """A regressor is right or wrong only by a tolerance."""
        return not isinstance(self.task, tasks.Regress) or bool(np.isfinite(self.task.tolerance))

    @property
    def n_classes(self) -> int:
        return self.task.width if type(self.task) in (tasks.Classify, tasks.MultiLabel) else 0

    def own_labels(self, y: Any) -> Any:
        """Of labels for each of a model's outputs, those of the one that is judged."""
        return self._group.head.labels(y)

    def labels(self, y: Any, count: int) -> Array:
        return self.task.labels(self._class_labels.numbered(y), count)

    def outputs(self, raw: Nest, first_row: int) -> Array:
        """(inputs, models, width)"""
        outputs = np.concatenate([each.outputs(raw, first_row) for each in self._passes], 1)
        self._n_not_finite += (~np.isfinite(outputs).all(2)).sum(0)
        return outputs

    def model_inputs(self, raw: Nest) -> Nest:
        """What the first model is given for a raw batch."""
        return self._passes[0].inputs(raw)

    def as_labels(self, outputs: Array) -> Array:
        """What the first model says, to stand in where there are no labels."""
        return xp.to_numpy(self.task.vote(self._group.backend.xp.asarray(np.nan_to_num(outputs[:, :1]))))

    def verdicts(self, outputs: Array, labels: Array) -> Verdicts:
        """An output that is not finite is wrong, by an infinite error."""
        is_finite = np.isfinite(outputs).all(2)
        said, wanted = (self._group.backend.xp.asarray(part) for part in (outputs, labels))
        is_right = is_finite & ~xp.to_numpy(self.task.departs(said, wanted, 0))
        if isinstance(self.task, tasks.Regress):
            errors = np.where(is_finite, np.abs(outputs - labels[:, None]).mean(2), np.inf).astype(np.float32)
            return Verdicts(outputs, is_right, errors, errors)
        badness = np.where(is_finite, -xp.to_numpy(self.task.margins(said, wanted)), np.inf)
        return Verdicts(outputs, is_right, (~is_right).astype(np.float32), badness)

    def by_class(self, verdicts: Verdicts, labels: Array) -> tuple[Array, Array]:
        """Which inputs count for each class, as (inputs, classes), and which of those each model has right.

        Where an input has several labels, every input counts for each of them.
        """
        if isinstance(self.task, tasks.MultiLabel):
            is_right = ((verdicts.outputs > 0) == labels[:, None]) & np.isfinite(verdicts.outputs)
            return np.ones(labels.shape, bool), is_right
        is_member = labels[:, None] == np.arange(self.n_classes) if self.n_classes else np.zeros((len(labels), 0), bool)
        return is_member, is_member[:, None] & verdicts.is_right[..., None]

    def told(self, outputs: Array) -> list[str]:
        """What each model says of one input."""
        return [summary.prediction(said, self.class_names) for said in self.task.predictions(outputs[None])[0]]

    def told_label(self, label: Array) -> str:
        return summary.prediction(self.task.shown_labels(label[None])[0], self.class_names)

    def notes_so_far(self) -> list[str]:
        broken = [
            non_finite.note(each.runner.name, each.runner.model, plural(count, "input"), "which count as wrong")
            for each, count in zip(self._passes, self._n_not_finite.tolist(), strict=True)
            if count
        ]
        return [*broken, *self.notes]

    def task_json(self) -> dict[str, Any]:
        saved = tasks.to_json(self.task)
        return saved if self.has_verdicts else {**saved, "tolerance": None}


def _are_amounts(y: Array) -> bool:
    """As opposed to classes, flags or the probabilities of classes."""
    if y.dtype.kind != "f" or not y.size or not np.isfinite(y).all() or not (y % 1).any():
        return False
    return not (y.ndim > 1 and y.shape[-1] > 1 and y.min() >= 0 and np.allclose(y.sum(-1), 1, atol=0.01))


def _refuse_classes(runner: ModelRunner, sample: Nest) -> None:
    """Read as a regressor's values, they would give a mean error of class numbers."""
    output = runner.head(runner.model.adapter.call(sample))
    if output.dtype.kind in "iu" and output.size == len(output):
        raise Error(
            f"model {runner.name!r} returns a whole number for each input. If those are classes, return a score for "
            f"each class, as predict_proba or np.eye(n_classes)[classes] does. If not, pass "
            f"{option('task', repr('regress'))}."
        )
