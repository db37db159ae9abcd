"""Whether an input's place in a dataset means anything: to pair it with a label, or to name it in a result."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dxnb.backends.base import dataset_of, is_tensor, xp
from dxnb.core import nests
from dxnb.core.arguments import option
from dxnb.core.errors import Error, warn
from dxnb.core.types import Array
from dxnb.data import batches

UNSHUFFLED = "Pass it unshuffled: with shuffle=False, or without .shuffle()."


def shuffles(x: Any) -> bool:
    """As far as can be told without reading it."""
    return (dataset := dataset_of(x)) is not None and dataset.shuffles


def notes_on(x: Any, name: str = "x") -> list[str]:
    """For a result whose figures hold in any order, but which also names inputs by their places."""
    if not shuffles(x):
        return []
    return [f"{name} shuffles, so an input's place is only that of this one reading, and not that of its file or row."]


def check_in_order(x: Any, name: str) -> None:
    """For a result that is made of places."""
    if (dataset := dataset_of(x)) is None:
        return
    if dataset.shuffles and not dataset.is_pipeline:
        raise Error(f"{name} is a dataset that shuffles, so its inputs' places would mean nothing. {UNSHUFFLED}")
    if dataset.is_pipeline and _reads_differently(x, list(batches.streamed(x, 2))):
        raise Error(
            f"{name} is a dataset that gives other inputs at each reading, so their places would mean nothing. "
            "Pass it without shuffling or augmentation."
        )
    if dataset.shuffles:
        warn(f"{name} was shuffled once, so these places are in the dataset's order, and not in that of its files.")


class Pairing:
    """Checks that `y=` may be paired with a dataset's inputs by their places, as the dataset is read."""

    def __init__(self, x: Any, y: Any) -> None:
        self._x, self._y, self._shuffles = x, y, shuffles(x)
        self._first: list[batches.Item] = []
        self._own: list[Any] = []
        self._n_read = 0

    def see(self, item: batches.Item, length: int) -> None:
        self._first = self._first or [item]
        self._own.append(item.y)
        rows = slice(self._n_read, self._n_read + length)
        self._n_read += length
        if self._shuffles and not any(np.array_equal(own, given[rows]) for own, given in self._pairs([item.y])):
            raise self._error_for("shuffles")

    def finish(self) -> None:
        """For a source that does not say whether it shuffles, such as a generator."""
        pairs = self._pairs(self._own)
        if self._shuffles or any(np.array_equal(*pair) for pair in pairs):
            return
        dataset = dataset_of(self._x)
        assert dataset is not None
        is_opaque = dataset.may_hide_shuffle
        if is_opaque and _reads_differently(self._x, self._first):
            raise self._error_for("gives other inputs at each reading")
        if (is_opaque or not dataset.is_pipeline) and any(_is_reordering(*pair) for pair in pairs):
            raise self._error_for("holds the same labels in another order")

    def _pairs(self, own: list[Any]) -> list[tuple[Array, Array]]:
        """Each array of the dataset's own labels with each one of `y`."""
        try:
            ours = [_classes(batches.concatenated(*part)) for part in zip(*map(nests.flatten, own), strict=True)]
            theirs = [_classes(part) for part in _arrays_of(self._y)]
        except (ValueError, TypeError):
            return []
        return [(one, other) for one in ours for other in theirs]

    def _error_for(self, fault: str) -> Error:
        own = "Leave y= out, since it has labels of its own." if self._own[0] is not None else ""
        return Error(f"{option('y')} is paired with x by place, and x is a dataset that {fault}. {own or UNSHUFFLED}")


def _arrays_of(y: Any) -> list[Any]:
    if isinstance(y, Mapping):
        return list(y.values())
    return [y] if not isinstance(y, list | tuple) or not all(getattr(part, "shape", ()) for part in y) else list(y)


def _classes(labels: Any) -> Array:
    """One form for classes, a column of them and one-hot rows."""
    values = batches.as_array(labels).astype(np.float32)
    values = values.reshape(len(values), -1)
    is_one_hot = values.shape[1] > 1 and np.isin(values, (0, 1)).all() and (values.sum(1) == 1).all()
    return values.argmax(1)[:, None].astype(np.float32) if is_one_hot else values


def _is_reordering(own: Array, given: Array) -> bool:
    """The same labels in another order, and neither a renumbering of the classes nor a few corrections."""
    if own.shape != given.shape or not np.array_equal(np.sort(own, 0), np.sort(given, 0)):
        return False
    n_classes = len(np.unique(own, axis=0))
    is_renumbering = n_classes == len(np.unique(np.hstack([own, given]), axis=0)) < len(own)
    by_chance = np.sum((np.unique(own, axis=0, return_counts=True)[1] / len(own)) ** 2)
    return not is_renumbering and bool((own == given).all(1).mean() < (1 + by_chance) / 2)


def _reads_differently(x: Any, first: list[batches.Item]) -> bool:
    """A source that can be read only once gives nothing the second time, and so no sign."""
    again = list(batches.streamed(x, len(first) or 1))
    if len(again) != len(first):
        return False
    pairs = zip(*(nests.flatten([item.x for item in items]) for items in (first, again)), strict=True)
    dense = [pair for pair in pairs if is_tensor(pair[0]) and xp.is_dense(pair[0])]
    return not all(np.array_equal(xp.to_numpy(a), xp.to_numpy(b), equal_nan=xp.is_floating(a)) for a, b in dense)
