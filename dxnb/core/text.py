"""Numbers, counts and tables as text. labextension/src/shared/words.ts writes numbers by the same rules."""

import decimal
import math
from collections.abc import Sequence
from typing import Any, SupportsFloat

import numpy as np

_SMALLEST_PLAIN, _LARGEST_PLAIN = 1e-4, 1e15
INCOMPLETE = "Incomplete: the run was interrupted."


def number(value: SupportsFloat, digits: int = 3) -> str:
    """So many significant digits, but every digit of the whole part: 0.123, 12.3, 287,346. A half rounds up."""
    value = float(value)
    if math.isnan(value):
        return "NaN"
    if not value:
        return "0"
    if not _SMALLEST_PLAIN <= abs(value) < _LARGEST_PLAIN:
        return f"{value:.{digits}g}"
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(value))))
    with decimal.localcontext(rounding=decimal.ROUND_HALF_UP):
        text = f"{decimal.Decimal(repr(value)):,.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def percent(count: int, total: int) -> str:
    """With one decimal, and a half rounds up. 0% and 100% are shown only when they are exact."""
    if count in (0, total):
        return "100%" if count else "0%"
    tenths = (2000 * int(count) + int(total)) // (2 * int(total))
    return f"{min(tenths, 999) / 10:.1f}%" if tenths else "<0.1%"


def percent_of(share: SupportsFloat) -> str:
    """Of a share from 0 to 1."""
    return percent(round(float(share) * 10**9), 10**9)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def printable(text: str) -> str:
    """A name with a newline or an escape code in it must not redraw the terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def some(keys: Sequence[str]) -> str:
    return ", ".join(keys[:5]) + (f" and {len(keys) - 5} more" if len(keys) > 5 else "")


def table(rows: Sequence[Sequence[str]], alignment: str = "<") -> list[str]:
    """Columns beyond those in `alignment` are set to the right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    sides = alignment.ljust(len(widths), ">")
    return [
        "  " + "  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(row, sides, widths, strict=True)).rstrip()
        for row in cells
    ]


def sizes(eps: Any, scale: float = 1, digits: int = 3) -> str:
    """One number, or the range of those for several columns or arrays."""
    every = scale * np.hstack([np.ravel(part) for part in (eps if isinstance(eps, list) else [eps])])
    return " to ".join(dict.fromkeys(number(size, digits) for size in (every.min(), every.max())))


def radius(eps: Any) -> str:
    """A ball's `eps`, within a sentence."""
    return sizes(eps, digits=6) + (" (by column or channel)" if np.ndim(eps) else "")
