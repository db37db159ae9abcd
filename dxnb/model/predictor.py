"""One model's outputs for many inputs, as logits or values."""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from dxnb.backends.base import xp
from dxnb.core import checks, progress
from dxnb.core.arguments import naming
from dxnb.core.text import plural
from dxnb.core.types import Array, Model, Nest, Tensor
from dxnb.data.batches import sliced
from dxnb.data.pairs import Pairs, as_tensors
from dxnb.data.reader import Limit
from dxnb.model import group, non_finite, tasks
from dxnb.model.batch_splitter import BatchSplitter, explained
from dxnb.model.forward import default_batch_size
from dxnb.model.runner import N_PROBED, check_alone, make_runners


class PredictOptions(NamedTuple):
    """The arguments that say how a model's inputs and outputs are read."""

    preprocess: Any
    task: str | None
    tolerance: float | None
    output: str | int | None
    batch_size: int | None


class Predictor:
    """Runs one model over inputs in batches, without gradients."""

    def __init__(
        self,
        model: Any,
        x: Any,
        options: PredictOptions,
        name: str = "x",
        *,
        max_batches: int | None = None,
        needs_tolerance: bool = True,
    ) -> None:
        """`x` shows what the inputs are like. An iterator is not used up, but left to `first_outputs`."""
        batch_size = checks.optional_count("batch_size", options.batch_size)
        runners, (model, *_) = make_runners(model, options.preprocess, options.output)
        check_alone(runners)
        self.model: Model = model
        self.runner = runners[0]
        with naming(x=name):
            self._first = Pairs(self.runner, x, None, Limit(max_batches, batch_size))
            sample = as_tensors(self.runner, self._first.sample(N_PROBED))
            self.structure = self.runner.structure_batch(sample)
            self.model_group = group.make_group(
                runners, sample, options.task, options.tolerance, needs_gradient=False, needs_tolerance=needs_tolerance
            )
        self.batch_size, self._splitter = batch_size or default_batch_size(self.structure), BatchSplitter()
        if max_batches and self._first.count:  # An array is cut as `cover` cuts it, by this model's batch size.
            self._first = Pairs(self.runner, x, None, Limit(max_batches, self.batch_size))
        self._graph = group.kept(
            runners,
            ("outputs", self.model_group),
            lambda: self.runner.backend.compile(
                functools.partial(_outputs, self.model_group), eager=self.runner.is_eager
            ),
        )

    @property
    def task(self) -> tasks.Task:
        return self.model_group.task

    def first_outputs(self) -> Iterator[Array]:
        return self._read(self._first)

    def outputs(self, x: Nest) -> Array:
        """(inputs, width)"""
        return np.concatenate(list(self._read(Pairs(self.runner, x))))

    def is_wrong(self, outputs: Array, labels: Array) -> Array:
        """An output that is not finite is wrong."""
        departs = xp.to_numpy(
            self.task.departs(
                self.runner.backend.xp.asarray(outputs[:, None]), self.runner.backend.xp.asarray(labels), 0
            )
        )[:, 0]
        return np.asarray(departs | ~np.isfinite(outputs).all(1))

    def notes_on(self, outputs: Array, consequence: str) -> list[str]:
        """A note if some of these outputs are NaN or infinite."""
        if not (count := int((~np.isfinite(outputs).all(1)).sum())):
            return []
        return [non_finite.note(self.runner.name, self.model, plural(count, "input"), consequence)]

    def _read(self, pairs: Pairs) -> Iterator[Array]:
        with progress.bar(f"Predicting on the {self.runner.backend.device_name()}", pairs.count, "inputs") as bar:
            for pair in pairs.read(self.batch_size):
                yield from self._splitter.map(functools.partial(self._predicted, pair.x), pair.length)
                bar.update(pair.length)

    def _predicted(self, x: Nest, start: int, size: int) -> Array:
        with explained():
            return np.asarray(self._graph(as_tensors(self.runner, sliced(x, start, size))))


def _outputs(model_group: group.ModelGroup, x: Nest) -> Tensor:
    return model_group.run(x)[0][:, 0]
