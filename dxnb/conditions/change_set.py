"""Conditions that are fitted to one kind of input, as a search and `stress` use them.

They work on strengths: arrays of shape (n, size), each a share of its limit. 0 is no change, 1 is the limit, and -1 is
the limit the other way. A cause holds the same in the conditions' own units.
"""

import itertools
import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from dxnb.conditions import words
from dxnb.conditions.base import Condition
from dxnb.conditions.own import OwnChange
from dxnb.conditions.pipeline import Pipeline
from dxnb.core.types import Array
from dxnb.data.space import Space

if TYPE_CHECKING:
    from dxnb.conditions.conditions import Conditions

Cause: TypeAlias = dict[str, Any]
_FEWEST_STEPS = 20


class ChangeSet:
    """The conditions of one `Conditions`, with their limits settled.

    Attributes:
        conditions: With its defaults filled in.
        names: Of the conditions, in the order of applying.
        columns: Each one's columns among the strengths. An image's shift has two: down and right.
        size: The number of columns.
        lowest: Each column's least strength: -1 or 0.
        step: Each column's finest step, as a strength. It makes a cause's values round numbers.
    """

    def __init__(self, conditions: "Conditions", members: list[Condition], space: Space) -> None:
        self.conditions, self.space = conditions, space
        self._members = {member.name: member for member in members}
        self.names = tuple(self._members)
        edges = list(itertools.accumulate((member.width for member in members), initial=0))
        self.columns = {name: slice(*pair) for name, pair in zip(self.names, itertools.pairwise(edges), strict=True)}
        self.size = edges[-1]
        by_column = [member for member in members for _ in range(member.width)]
        self.lowest = np.array([-1.0 if member.is_signed else 0.0 for member in by_column])
        self._mildest = np.array([member.mildest for member in by_column], np.float64)
        self._limits = np.array([conditions._limits[member.name] for member in by_column], np.float64)
        self._reach = self._limits - self._mildest
        finest = [member.finest for member in by_column]
        self.step = np.maximum([_round_step(abs(reach)) for reach in self._reach], finest) / np.abs(self._reach)
        self._scale = 10.0 ** (9 - np.floor(np.log10(np.abs(self._reach))))
        own = {name: OwnChange(name, function) for name, function in conditions._own.items() if name in self.names}
        self._pipeline = Pipeline(space, own)

    def snapped(self, strengths: Array) -> Array:
        """At the nearest step within the limits. The limit itself is always one."""
        strengths = np.clip(np.asarray(strengths, np.float64), self.lowest, 1)
        nearest = np.rint(strengths / self.step) * self.step
        is_at_limit = 1 - np.abs(strengths) <= np.abs(nearest - strengths) + 1e-9
        return np.where(is_at_limit, np.sign(strengths), nearest) + 0.0

    def values(self, strengths: Array) -> Array:
        """In the conditions' own units. Ten digits are kept, so that 3 × 0.1 is 0.3."""
        strengths = self.snapped(strengths)
        values = np.rint((self._mildest + strengths * self._reach) * self._scale) / self._scale
        return np.where(np.abs(strengths) == 1, strengths * self._limits, np.where(strengths, values, self._mildest))

    def apply(self, x: Array, strengths: Array, index: Array | None = None) -> Array:
        """The inputs under these strengths, on the domain's grid. With `index`, row i starts from `x[index[i]]`."""
        values = self.values(strengths)
        values[values == self._mildest] = 0
        by_name = {name: values[:, columns] for name, columns in self.columns.items()}
        return self._pipeline(np.asarray(x), by_name, np.arange(len(x)) if index is None else index)

    def cause(self, strengths: Array) -> Cause:
        """Of one row of strengths. Conditions that change nothing are left out."""
        values = self.values(strengths)
        used = {name: values[at].tolist() for name, at in self.columns.items() if (values != self._mildest)[at].any()}
        return {name: value[0] if len(value) == 1 else tuple(value) for name, value in used.items()}

    def strengths(self, cause: Mapping[str, Any]) -> Array:
        """The inverse of `cause`."""
        values = self._mildest.copy()
        for name, value in cause.items():
            if np.any(value):
                values[self.columns[name]] = value
        return self.snapped((values - self._mildest) / self._reach)

    def severity(self, strengths: Array) -> Array:
        """For each row, the shares of their limits that the conditions use, added up. A shift counts by its length."""
        starts = [columns.start for columns in self.columns.values()]
        return np.asarray(np.sqrt(np.add.reduceat(np.square(strengths), starts, axis=-1)).sum(-1))

    def describe(self, cause: Mapping[str, Any]) -> str:
        return words.describe(cause, self.space.is_sound, self.conditions._own)

    def unit(self, name: str) -> str:
        return self._members[name].unit

    def sweep(self, name: str, n_levels: int) -> tuple[Array, Array]:
        """Up to `n_levels` values of one condition, from no change to its limit, and their strengths.

        The strengths are (levels, ways, size), with a way for each direction that the condition can take.
        """
        columns = self.columns[name]
        even = np.linspace(0, 1, n_levels)[:, None] * np.ones(self.size)
        levels = np.unique(self.snapped(even)[:, columns.start])
        signs = (1, -1) if self._members[name].is_signed else (1,)
        ways = np.array([sign * way for way in np.eye(self.size)[columns] for sign in signs])
        strengths = levels[:, None, None] * ways + 0.0
        return self.values(strengths[:, 0])[:, columns.start], strengths


def _round_step(reach: float) -> float:
    """The largest power of ten that divides `reach` into enough steps."""
    return 10.0 ** math.floor(math.log10(reach / _FEWEST_STEPS) + 1e-9)
