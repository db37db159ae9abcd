"""Split a table's text into its columns' names and its body."""

import collections
import io
import itertools
from typing import NamedTuple

from dxnb.store.readers import headers
from dxnb.store.readers.body import Body, Width, read_body
from dxnb.store.readers.delimited import Row, Text
from dxnb.store.readers.inputs import ReadOptions

# The header is sought among the first rows: this many, or in a wide table fewer.
_MOST_ROWS, _LEAST_ROWS, _MOST_CELLS = 1000, 20, 50_000


class Sheet(NamedTuple):
    """A table whose header has been found."""

    names: dict[int, str]  # By their places in the body.
    first_rows: list[Row]
    body: Body
    delimiter: str
    notes: list[str]


def sheet(text: Text, options: ReadOptions) -> Sheet:
    rows = _first_rows(text)
    if not rows:
        raise ValueError("its cells are all empty")
    quote_notes = _checked_quotes(text, options)
    top = headers.find(rows, text.delimiter, options)
    body = read_body(text, _first_line(text, top), _width(top), options)
    notes = [*text.notes, *headers.notes(top, options), *quote_notes, *body.notes]
    first_rows = top.body[: 1 + _MOST_CELLS // (1 + body.n_columns)]  # The others would only take up memory.
    return Sheet(_names(top, body), first_rows, body, text.delimiter, notes)


def _first_rows(text: Text) -> list[Row]:
    rows, n_cells = list[Row](), 0
    for row in filter(lambda row: row.n_filled, text.rows()):
        rows.append(row)
        n_cells += len(row.cells)
        if len(rows) == _MOST_ROWS or (len(rows) >= _LEAST_ROWS and n_cells > _MOST_CELLS):
            break
    return rows


def _checked_quotes(text: Text, options: ReadOptions) -> list[str]:
    """A note if a cell runs over several lines, since a stray quote makes one of whole rows."""
    if b'"' not in text.data or not any(line.count(b'"') % 2 for line in io.BytesIO(text.data)):
        return []
    spanning = next((row for row in text.rows() if "\n" in "".join(row.cells)), None)
    if spanning is None:
        return []
    if text.data.count(b'"') % 2:
        raise options.error_for(f"has a quote in line {spanning.line} that is never closed. Close it, or remove it.")
    return [f"A cell in quotes runs over several lines, from line {spanning.line}."]


def _first_line(text: Text, top: headers.Top) -> int:
    """The body's. Rows of empty cells may come before its first that holds anything."""
    above = top.header or (top.titles[-1] if top.titles else None)
    below = (row for row in text.rows() if above is None or row.line > above.line)
    return next(below).line


def _width(top: headers.Top) -> Width:
    rows = [top.header, *top.body] if top.header else top.body
    usual = collections.Counter(len(row.cells) for row in rows).most_common(1)[0][0]
    if top.header is None:
        return Width(usual, usual, "most")
    n_columns = max(at for at, cell in enumerate(top.header.cells) if cell) + 1
    return Width(n_columns, min(n_columns, usual), "the header")


def _names(top: headers.Top, body: Body) -> dict[int, str]:
    """Without the columns that hold nothing, which spreadsheets leave at either side."""
    first = (top.header or top.body[0]).cells
    blank = [at for at in range(body.n_columns) if not first[at]]
    blank = [at for at in blank if not any(cell for row in top.body for cell in row.cells[at : at + 1])]
    empty = {at for at, column in body.texts(blank).items() if not any(column)}
    places = itertools.filterfalse(empty.__contains__, range(body.n_columns))
    return {at: first[at] if top.header else str(number) for number, at in enumerate(places)}
