"""Labelled inputs that are read many times, in any order."""

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from dxnb.errors import Error, renaming
from dxnb.generate import tasks
from dxnb.generate.seeds import Seeds
from dxnb.model.batches import without_max_batches
from dxnb.model.runtime import Array


class Examples(NamedTuple):
    """An array is left where it lies. A dataset is read into memory."""

    x: Array
    y: Array  # As the user gave them, which is how the loss takes them.
    names: tuple[str, str]  # Of the two arguments.
    seeds: Seeds  # The inputs, already scanned.

    @property
    def columns(self) -> list[str] | None:
        return self.seeds.feature_names

    @classmethod
    def of(cls, x: Any, y: Any, names: tuple[str, str], max_batches: int | None = None) -> "Examples":
        with _of_examples(), renaming(x=names[0], y=names[1]):
            seeds = Seeds(x, y, max_batches)
            if seeds.y is None:
                raise Error("y=None, and the inputs come with no labels. Pass one for each.")
            labels = tasks.numbers_for_each("y", seeds.y, seeds.count)
        return cls(seeds.rows(0, seeds.count), labels, names, seeds)

    def labels(self, task: tasks.Task) -> Array:
        with _of_examples():
            return task.labels(self.y, len(self.y), self.names[1])

    def in_own_form(self, labels: Array, task: tasks.Task) -> Array:
        """Other labels, written as these are: one-hot, say."""
        if isinstance(task, tasks.Classify) and self.y[0].size > 1:
            labels = labels[:, None] == np.arange(task.width)
        dtype = np.result_type(self.y, np.float32) if isinstance(task, tasks.Regress) else self.y.dtype
        return labels.reshape(-1, *self.y.shape[1:]).astype(dtype)


@contextlib.contextmanager
def _of_examples() -> Iterator[None]:
    """The readers speak of seeds, and of a `max_batches` that `retrain` does not have."""
    try:
        with without_max_batches():
            yield
    except Error as error:
        raise Error(str(error).replace("seed", "example")) from None
