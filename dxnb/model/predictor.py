"""One model's outputs for many inputs, as logits or values."""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from dxnb.backends.tensorflow import devices, non_finite
from dxnb.backends.tensorflow.compile import Compiled
from dxnb.backends.tensorflow.errors import explained
from dxnb.backends.tensorflow.runtime import tf
from dxnb.core import checks, progress
from dxnb.core.errors import renaming
from dxnb.core.text import plural
from dxnb.core.types import Array, Model, Nest, Tensor
from dxnb.data.batches import sliced
from dxnb.data.pairs import Pairs, as_tensors
from dxnb.model import group, tasks
from dxnb.model.batch_splitter import Halver
from dxnb.model.forward import default_batch_size
from dxnb.model.runner import N_PROBED, check_alone, enlist


class Reading(NamedTuple):
    """The arguments that say how a model's inputs and outputs are read."""

    preprocess: Any
    task: str | None
    tolerance: float | None
    output: str | int | None
    batch_size: int | None


class Judge:
    def __init__(
        self,
        model: Any,
        x: Any,
        reading: Reading,
        name: str = "x",
        *,
        max_batches: int | None = None,
        needs_tolerance: bool = True,
    ) -> None:
        """`x` shows what the inputs are like. An iterator is not used up, but left to `first_outputs`."""
        batch_size = checks.optional_count("batch_size", reading.batch_size)
        members, (model, *_) = enlist(model, reading.preprocess, reading.output)
        check_alone(members)
        self.model: Model = model
        self.member = members[0]
        with renaming(x=name):
            self._first = Pairs(self.member, x, None, max_batches)
            sample = as_tensors(self.member, self._first.sample(N_PROBED))
            self.survey = self.member.survey_batch(sample)
            self.committee = group.convene(
                members, sample, reading.task, reading.tolerance, needs_gradient=False, judges=needs_tolerance
            )
        self.batch_size, self._halver = batch_size or default_batch_size(self.survey), Halver()
        self._graph = group.kept(
            members, ("outputs", self.committee), lambda: Compiled(functools.partial(_outputs, self.committee))
        )

    @property
    def task(self) -> tasks.Task:
        return self.committee.task

    def first_outputs(self) -> Iterator[Array]:
        return self._read(self._first)

    def outputs(self, x: Nest) -> Array:
        """(inputs, width)"""
        return np.concatenate(list(self._read(Pairs(self.member, x, None, None))))

    def is_wrong(self, outputs: Array, labels: Array) -> Array:
        """An output that is not finite is wrong."""
        departs = self.task.departs(tf.constant(outputs[:, None]), tf.constant(labels), 0).numpy()[:, 0]
        return np.asarray(departs | ~np.isfinite(outputs).all(1))

    def notes_on(self, outputs: Array, consequence: str) -> list[str]:
        """A note if some of these outputs are NaN or infinite."""
        if not (count := int((~np.isfinite(outputs).all(1)).sum())):
            return []
        return [non_finite.note(self.member.name, self.model, plural(count, "input"), consequence)]

    def _read(self, pairs: Pairs) -> Iterator[Array]:
        with progress.bar(f"Predicting on the {devices.name()}", pairs.count, "inputs") as bar:
            for pair in pairs.read(self.batch_size):
                yield from self._halver.map(functools.partial(self._predicted, pair.x), pair.length)
                bar.update(pair.length)

    def _predicted(self, x: Nest, start: int, size: int) -> Array:
        with explained(size):
            return np.asarray(self._graph(as_tensors(self.member, sliced(x, start, size))))


def _outputs(judges: group.Committee, x: Nest) -> Tensor:
    return judges.run(x)[0][:, 0]
