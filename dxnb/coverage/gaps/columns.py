"""Which columns of a table set some rows apart from the rest."""

from collections.abc import Sequence

import numpy as np

from dxnb.core.text import number
from dxnb.core.types import Array

_MOST_NAMED, _LEAST_ROWS = 3, 5
_LEAST_DISTANCE, _RATE = 0.35, 0.01  # Kolmogorov and Smirnov's statistic, and the chance of naming a column in vain.


def telling_columns(table: Array, is_inside: Array, names: Sequence[str]) -> dict[str, str]:
    """The most telling first, each with its values inside and outside. `table` may hold words, as objects."""
    from scipy.stats import ks_2samp

    if min(is_inside.sum(), (~is_inside).sum()) < _LEAST_ROWS:
        return {}
    ranked = []
    for name, column in zip(names, map(plain_column, table.T), strict=True):
        is_text = column.dtype.kind == "U"
        values = column == _commonest(column[is_inside]) if is_text else np.nan_to_num(column, nan=-np.inf)
        test = ks_2samp(values[is_inside].astype(float), values[~is_inside].astype(float), method="asymp")
        if test.statistic >= _LEAST_DISTANCE and test.pvalue < _RATE / len(names):
            ranked.append((test.statistic, name, column))
    ranked.sort(key=lambda it: -it[0])
    return {name: _contrast(column[is_inside], column[~is_inside]) for _, name, column in ranked[:_MOST_NAMED]}


def plain_column(column: Array) -> Array:
    """Floats, or words."""
    if isinstance(column[0], str | bytes):
        return np.array([it.decode(errors="replace") if isinstance(it, bytes) else it for it in column])
    return column.astype(float)


def cell_text(value: str | float, digits: int = 3) -> str:
    return value if isinstance(value, str) else "missing" if np.isnan(value) else number(value, digits)


def _commonest(values: Array) -> str | float:
    distinct, counts = np.unique(values, return_counts=True)
    commonest: str | float = distinct[counts.argmax()].item()
    return commonest


def _contrast(inside: Array, outside: Array) -> str:
    value = _commonest(inside)
    is_missing = not isinstance(value, str) and np.isnan(value)
    ours, theirs = (np.mean(np.isnan(part) if is_missing else part == value) for part in (inside, outside))
    if isinstance(value, str) or ours - theirs >= _LEAST_DISTANCE:
        return f"{cell_text(value)} (in {ours:.0%} of them, and {theirs:.0%} of the rest)"
    return f"usually {_usual(inside)} (elsewhere {_usual(outside)})"


def _usual(values: Array) -> str:
    """The middle four fifths."""
    if not len(values := values[~np.isnan(values)]):
        return "missing"
    return " to ".join(dict.fromkeys(map(number, np.percentile(values, [10, 90], method="nearest"))))
