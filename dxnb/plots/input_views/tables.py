"""A table's row, by the names of the features that matter."""

from typing import Any, NamedTuple

import numpy as np

from dxnb.core.text import number, plural
from dxnb.core.types import Array
from dxnb.data.space import Space

_MOST_ROWS, _MOST_NAMED = 8, 3


class Table(NamedTuple):
    """Rows of text under a header."""

    columns: list[str]
    rows: list[list[str]]
    caption: str

    def sent(self) -> dict[str, Any]:
        return {"columns": self.columns, "rows": self.rows, "caption": self.caption}


def _cell(space: Space, row: Array, at: int) -> str:
    """As many digits as a float32 holds, or a small change would not show. A year takes no comma."""
    value = row[at]
    if space.encoding and (named := space.encoding.by_column[at].shown(value)) is not None:
        return named
    text = "missing" if np.isnan(value) else number(value, 7)
    return text.replace(",", "") if abs(value) < 10_000 else text


def _largest(space: Space, change: Array) -> list[int]:
    """Those that are not 0, by their share of the column's range."""
    shares = space.in_spans(np.nan_to_num(np.abs(change)))
    return np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)].tolist()  # type: ignore[no-any-return]


def comparison(space: Space, names: tuple[str, str], before: Array, after: Array, push: Array | None = None) -> Table:
    """The changed features, and after them those that the next step pushes hardest."""
    changed = _largest(space, space.change(before, after))
    pushed = [] if push is None else np.argsort(-np.abs(push), kind="stable")[: np.count_nonzero(push)].tolist()
    rows = []
    for at in list(dict.fromkeys([*changed, *pushed]))[:_MOST_ROWS]:
        change = np.nan_to_num(float(after[at]) - float(before[at]))
        change *= not (space.encoding and space.encoding.by_column[at].shown(after[at]))  # Categories have no sum.
        row = [space.column_names[at], _cell(space, before, at), _cell(space, after, at)]
        row.append(f"{'+' if change > 0 else '−'}{number(abs(change), 4)}" if change else "")
        if push is not None:
            row.append(f"{'▲' if push[at] > 0 else '▼'} {abs(push[at]) / np.abs(push).max():.2f}" if push[at] else "")
        rows.append(row)
    caption = f"{len(changed):,} of {plural(len(before), 'feature')} changed"
    caption += f"; the {_MOST_ROWS} largest changes are shown" if len(changed) > _MOST_ROWS else ""
    return Table(["Feature", *names, "Change", *(["Next push"] if push is not None else [])], rows, caption + ".")


def changes(space: Space, before: Array, after: Array) -> str:
    changed = _largest(space, space.change(before, after))
    names = space.column_names
    return _listed([f"{names[at]} from {_cell(space, before, at)} to {_cell(space, after, at)}" for at in changed])


def traits(space: Space, x: Array, usual: Array | None) -> str:
    """What sets it apart from a usual row, or else from the domain's low end."""
    odd = _largest(space, x - (space.low if usual is None else usual))[:_MOST_NAMED]
    return ", ".join(f"{space.column_names[at]} = {_cell(space, x, at)}" for at in odd) or "nothing unusual"


def _listed(parts: list[str]) -> str:
    more = f", and {len(parts) - _MOST_NAMED:,} more" if len(parts) > _MOST_NAMED else ""
    return ", ".join(parts[:_MOST_NAMED]) + more
