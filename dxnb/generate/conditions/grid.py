"""The values that a search gives to each condition, as whole numbers of notches."""

import itertools
import math
from collections.abc import Collection

import numpy as np

from dxnb.conditions.change_set import ChangeSet
from dxnb.core.types import Array

_LEAST_NOTCHES = 12  # From no change to the limit, where the condition has so many values.
_ROUND_NUMBERS = np.outer(10 ** np.arange(6), [1, 2, 5]).ravel()


class Grid:
    """A notch is a round number in the condition's own unit, such as 1° of 15. The last notch is the limit."""

    def __init__(self, changes: ChangeSet, held: Collection[str] = ()) -> None:
        """The conditions that are `held` have no notches."""
        self._changes = changes
        self.columns = [changes.columns[name] for name in changes.names if name not in held]
        multiples = np.searchsorted(_ROUND_NUMBERS, 1 / (_LEAST_NOTCHES * changes.step), side="right") - 1
        self._notch = changes.step * _ROUND_NUMBERS[np.maximum(multiples, 0)]
        self.high = np.zeros(changes.size, np.int64)
        for columns in self.columns:
            self.high[columns] = np.ceil(1 / self._notch[columns] - 1e-6)
        self.low = np.where(changes.lowest < 0, -self.high, 0)
        # Each condition alone at its limit, in every direction that it has, and which condition that is.
        ways = [(at, way) for at, columns in enumerate(self.columns) for way in self._ways(columns)]
        self.singles = np.array([way for _, way in ways], np.int64).reshape(-1, changes.size)
        self.condition_of_single = np.array([at for at, _ in ways])

    @property
    def size(self) -> int:
        return math.prod((self.high - self.low + 1).tolist())

    def everything(self) -> Array:
        return np.array(list(itertools.product(*map(range, self.low, self.high + 1))))

    def strengths(self, notches: Array) -> Array:
        return np.asarray(np.clip(notches * self._notch, -1, 1))

    def nearest(self, strengths: Array) -> Array:
        notches = np.where(np.abs(strengths) >= 1, np.sign(strengths) * self.high, np.rint(strengths / self._notch))
        return np.asarray(np.clip(notches, self.low, self.high), np.int64)

    def n_conditions(self, notches: Array) -> Array:
        is_used = [np.asarray(notches[:, columns].any(1)) for columns in self.columns]
        return sum(is_used, np.zeros(len(notches), np.int64))

    def harshness(self, notches: Array) -> Array:
        """Orders causes from the mildest: by their number of conditions, and then by the shares of the limits."""
        strengths = self.strengths(notches)
        severity = self._changes.severity(strengths) + 1e-3 * np.abs(strengths).sum(1)
        return np.asarray(self.n_conditions(notches) * 2 * len(self.high) + severity)

    def _ways(self, columns: slice) -> list[Array]:
        ends = [np.unique([low, 0, high]) for low, high in zip(self.low[columns], self.high[columns], strict=True)]
        ways = []
        for values in filter(any, itertools.product(*ends)):
            ways.append(np.zeros_like(self.high))
            ways[-1][columns] = values
        return ways
