"""Notice a row that sums up a table, and is no input."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dxnb.store.readers.cells import Sheet

_WORD = re.compile(
    r"(grand |sub-? ?)?(totals?|totale|totaal|sum|summe|gesamt|somme|suma|razem|итого|всего|合计|合計|mean|average)"
    r"( ?\(.*\))? ?:?",
    re.IGNORECASE,
)
_WAY_OUT = "It was read as an input. If it is none, remove that line."


def notes(sheet: Sheet, texts: dict[int, NDArray[Any]], inputs: Iterable[NDArray[Any]]) -> list[str]:
    """`texts` are the columns that were read as text, wanted or not. A word that recurs in one is a category."""
    for row in (sheet.first_rows[0], *sheet.body.last_rows):
        for at, column in texts.items():
            if at < len(row.cells) and _WORD.fullmatch(cell := row.cells[at]) and (column == cell).sum() == 1:
                return [f"Line {row.line} holds {cell!r}, and may sum up the others. {_WAY_OUT}"]
    if _ends_in_sums([column for column in inputs if column.dtype.kind in "if"]):
        return [f"Line {sheet.body.lines[-1]} holds the sums of the lines above it. {_WAY_OUT}"]
    return []


def _ends_in_sums(columns: list[NDArray[Any]]) -> bool:
    """In most of the first columns. One as short as 1, 2, 3, or of zeros, tells nothing."""
    telling = [column.astype(float) for column in columns[:20] if np.count_nonzero(column[:-1]) > 2]
    with np.errstate(over="ignore", invalid="ignore"):
        n_sums = sum(bool(np.isclose(column[:-1].sum(), column[-1], rtol=1e-4, atol=0)) for column in telling)
    return 2 * n_sums > len(telling)
