"""The values that each column of a table may take, under `Features`."""

import dataclasses
from typing import NamedTuple

import numpy as np

from dxnb.core.errors import Error
from dxnb.core.types import Array
from dxnb.data.fields import NUMBER
from dxnb.data.seeds import Seeds
from dxnb.data.space import Space
from dxnb.generate.constraints import Features

_N_COARSE, _N_FINE = 9, 65  # Values of a number that are tried in every column, and in those that matter.
_MOST_CATEGORIES = 4096
_MOST_DECIMALS, _FEWEST_LEVELS = 6, 20
# How large a change counts as, beside a number's share of its range. A blank is the last resort.
_CATEGORY_SIZE, _BLANK_SIZE = 0.25, 2.0


class Options(NamedTuple):
    """Ways to change one cell, as arrays with a row for each."""

    column: Array
    value: Array
    is_fine: Array


@dataclasses.dataclass(frozen=True)
class Cells:
    """A *unit* is what `max_changed` counts: a column, or a one-hot group. It goes by its first column."""

    space: Space
    unit_of: Array  # For each column.
    is_one_hot: Array
    is_number: Array  # May it take any value on its grid?
    only_grows: Array
    decimals: Array  # Of a number that has no levels.
    options: Options

    @classmethod
    def of(cls, features: Features, space: Space, seeds: Seeds) -> "Cells":
        """`features` are fitted, and `space` is theirs."""
        (width,), rows = space.shape, space.admitted(seeds.rows(0, seeds.count))
        low, high, gap = (np.broadcast_to(part, width) for part in (space.low, space.high, space.gap))
        space = dataclasses.replace(space, low=low, high=high, gap=gap, backend=None)
        free, only_grows = features._masks(width)
        unit_of, is_one_hot, is_category = np.arange(width), np.zeros(width, bool), features._categories(space)
        for group in features._groups:
            unit_of[list(group)], is_one_hot[list(group)] = group[0], True
        is_number = (free | only_grows) & ~is_category & ~is_one_hot & ~space.has_categories & (space.span > 0)
        decimals = np.array([_decimals(rows[:, at], space.span[at]) if is_number[at] else 0 for at in range(width)])
        cells = cls(space, unit_of, is_one_hot, is_number, only_grows, decimals, Options(*np.empty((3, 0))))
        found = [
            (at, value, False) for at in np.flatnonzero(is_category).tolist() for value in cells._categories(at, rows)
        ]
        for at in np.flatnonzero(is_number).tolist():
            found += cells._numbers(at, rows)
        for group in features._groups:
            _check_one_hot(rows[:, group], [space.column_names[at] for at in group])
            found += [(at, 1, False) for at in group if space.high[at] >= 1]
        # A one-hot group is blank where all of it is 0, which is also how a first category that was dropped looks.
        blanked = {
            *unit_of[features._blanks(width)],
            *(it[0] for it in features._groups if not rows[:, it].any(1).all()),
        }
        found += [(at, 0 if is_one_hot[at] else np.nan, False) for at in sorted(blanked)]
        if not found:
            raise Error(f"{features} leaves no cell another value to take. Pass more seeds, or a wider domain=.")
        column, value, is_fine = zip(*found, strict=True)
        return dataclasses.replace(
            cells, options=Options(np.array(column), np.array(value, space.dtype), np.array(is_fine))
        )

    def with_option(self, rows: Array, option: Array) -> Array:
        """A copy of the rows, each with one cell set."""
        column = self.options.column[option]
        is_cleared = self.is_one_hot[column, None] & (self.unit_of == self.unit_of[column, None])
        changed = np.where(is_cleared, 0, rows) if self.is_one_hot.any() else rows.copy()
        changed[np.arange(len(rows)), column] = self.options.value[option]
        return changed

    def are_open(self, seeds: Array) -> Array:
        """(seeds, options): does it change the seed, and is it allowed to? A cell that is missing stays so."""
        column, value, _ = self.options
        own = seeds[:, column]
        is_cleared = self.is_one_hot[column] & (value == 0)
        is_other = np.where(is_cleared, self.by_unit(seeds != 0)[:, self.unit_of[column]], own != value)
        return np.asarray(is_other & ~np.isnan(own) & ~(self.only_grows[column] & (value < own)))

    def changed_units(self, seeds: Array, rows: Array) -> Array:
        return self.by_unit((rows != seeds) & ~np.isnan(seeds))

    def by_unit(self, flags: Array) -> Array:
        """Flags for columns, gathered in their units' first ones."""
        gathered = flags & ~self.is_one_hot
        for unit in np.unique(self.unit_of[self.is_one_hot]):
            gathered[:, unit] = flags[:, self.unit_of == unit].any(1)
        return np.asarray(gathered)

    def sizes(self, seeds: Array, owners: Array, option: Array) -> Array:
        column, value = self.options.column[option], self.options.value[option]
        shares = np.abs(value - seeds[owners, column]) / np.where(self.is_number, self.space.span, 1)[column]
        return np.where(np.isnan(value), _BLANK_SIZE, np.where(self.is_number[column], shares, _CATEGORY_SIZE))

    def rounded(self, values: Array, column: Array | int) -> Array:
        """To the column's levels, or else to as many decimals as the seeds have."""
        low, high, gap = self.space.low[column], self.space.high[column], self.space.gap[column]
        scale = 10.0 ** self.decimals[column]
        on_levels = low + np.round((values - low) / np.where(gap > 0, gap, 1)) * gap
        nearest = np.where(gap > 0, on_levels, np.round(values * scale) / scale)
        return np.asarray(np.clip(nearest, low, high), self.space.dtype)

    def _categories(self, at: int, rows: Array) -> Array:
        """Those of its dtype or of the seeds. A column of zeros and ones may be either."""
        field = self.space.encoding.by_column[at] if self.space.encoding else None
        values = np.unique(rows[:, at])
        if field and field.values:
            values = np.arange(len(field.values)) if field.kind != NUMBER else np.array(field.values, float)
        elif np.isin(values[~np.isnan(values)], (0, 1)).all():
            values = np.arange(2)
        slack = self.space.slack[at]
        values = values[(values >= self.space.low[at] - slack) & (values <= self.space.high[at] + slack)]
        if len(values) > _MOST_CATEGORIES:
            raise Error(
                f"Column {self.space.column_names[at]!r} has {len(values):,} categories, and a search tries up to "
                f"{_MOST_CATEGORIES:,}. If it holds names or ids, pass categorical= with only the other columns."
            )
        return np.asarray(values if len(values) > 1 else [])

    def _numbers(self, at: int, rows: Array) -> list[tuple[int, float, bool]]:
        """Even steps, and the seeds' quantiles: a skewed column has most of its values in little of its range."""
        low, high, seen = self.space.low[at], self.space.high[at], rows[~np.isnan(rows[:, at]), at]
        coarse = np.unique(self.rounded(np.linspace(low, high, _N_COARSE), at))
        shares = np.linspace(0, 1, _N_FINE)
        fine = self.rounded(np.append(low + shares * (high - low), np.quantile(seen, shares) if len(seen) else []), at)
        return [(at, value, False) for value in coarse] + [(at, value, True) for value in np.setdiff1d(fine, coarse)]


def _decimals(values: Array, span: float) -> int:
    least = max(0, int(np.ceil(np.log10(_FEWEST_LEVELS / span))))
    for decimals in range(least, _MOST_DECIMALS):
        if np.allclose(values, np.round(values.astype(np.float64), decimals), rtol=2e-7, atol=0, equal_nan=True):
            return decimals
    return max(least + 2, _MOST_DECIMALS)


def _check_one_hot(block: Array, names: list[str]) -> None:
    if len(odd := np.flatnonzero(~np.isin(block, (0, 1)).all(1) | (block.sum(1) > 1))):
        raise Error(
            f"categorical= has the one-hot group {names}, and seed {odd[0]:,} holds {block[odd[0]].tolist()} there. "
            "A group has zeros and at most one 1: list columns that are set independently one by one."
        )
