"""The rows under a table's header, read by pandas."""

import array
import collections
import csv
import io
import itertools
import re
import warnings
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dxnb.store.readers.delimited import Row, Text, split
from dxnb.store.readers.inputs import Wishes, lines_named

Columns = dict[int, NDArray[Any]]  # By their places.
_N_LAST = 3  # Rows.
_LONE_RETURN = re.compile(b"\r(?!\n)")


class Width(NamedTuple):
    """How many cells a row has."""

    n_columns: int
    least: int  # A row may stop short of the header, if most do.
    source: str  # As a message names it.


class Body(NamedTuple):
    """Rows of one length, none of them empty. pandas would fill up a short row in silence."""

    data: bytes
    start: int  # The byte at which they begin.
    delimiter: str
    n_columns: int
    lines: Sequence[int]  # Of each row, in the file.
    last_rows: list[Row]
    notes: list[str]

    def numbers(self, places: list[int], decimal: str | None) -> Columns:
        """Those of the columns that hold plain numbers and nothing else. Without `decimal`, whole ones only."""
        import pandas as pd

        if not places:
            return {}
        # Before 3.1, pandas is a few bits off unless it is told otherwise.
        is_exact = tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1)
        frame = self._parsed(places, decimal=decimal or ".", **{} if is_exact else {"float_precision": "round_trip"})
        kinds = np.array([dtype.kind for dtype in frame.dtypes])
        kept = "i" * bool("i" in kinds and not self._has_leading_zeros()) + "f" * bool(decimal)
        columns: Columns = {}
        for kind in kept:
            part = frame if (kinds == kind).all() else frame.iloc[:, kinds == kind]
            values = part.to_numpy(np.int64 if kind == "i" else np.float64).T
            columns.update(itertools.compress(zip(part.columns, values, strict=True), np.isfinite(values).all(1)))
        return columns

    def texts(self, places: list[int]) -> Columns:
        if not places:
            return {}
        frame = self._parsed(places, dtype=object)
        return dict(zip(frame.columns, np.frompyfunc(str.strip, 1, 1)(frame.to_numpy().T), strict=True))

    def _parsed(self, places: list[int], **options: Any) -> Any:
        import pandas as pd

        stream = io.BytesIO(self.data)
        stream.seek(self.start)
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):  # Those are read again.
            return pd.read_csv(
                stream,
                sep=self.delimiter,
                header=None,
                usecols=places if len(places) < self.n_columns else None,
                nrows=len(self.lines),
                na_filter=False,
                skipinitialspace=True,
                **options,
            )

    def _has_leading_zeros(self) -> bool:
        """Might any cell start with one? A search for two fixed characters is the fastest."""
        starts = [start.encode() for start in {self.delimiter, "\n", " ", "\t", '"'}]
        patterns = [re.compile(re.escape(start) + b"0[0-9]") for start in starts if start in self.data]
        is_first = re.match(b"0[0-9]", self.data[self.start : self.start + 2])
        return bool(is_first) or any(pattern.search(self.data, self.start) for pattern in patterns)


def read_body(text: Text, first: int, width: Width, wishes: Wishes) -> Body:
    """From the line `first` on."""
    return _as_it_is(text, first, width) or _tidied(text, first, width, wishes)


def _as_it_is(text: Text, first: int, width: Width) -> Body | None:
    """None unless each line is one whole row. Most files are so, and need no splitting in Python."""
    data = text.data
    if text.delimiter not in ",;\t|" or (b"\r" in data and _LONE_RETURN.search(data)):
        return None
    start = sum(len(line.encode()) for line in itertools.islice(text.lines(), first - 1))
    end = len(data) - len(data[-100:]) + len(data[-100:].rstrip(b"\r\n"))
    n_lines = data.count(b"\n", start, end) + 1
    if _has_empty_row(text, start, end) or _lengths(text, start, n_lines) != {width.n_columns: n_lines}:
        return None
    last_rows = split(_last_lines(data, start, end), text.delimiter, first + max(0, n_lines - _N_LAST))
    return Body(data, start, text.delimiter, width.n_columns, range(first, first + n_lines), list(last_rows), [])


def _has_empty_row(text: Text, start: int, end: int) -> bool:
    empty = rb'[%b \t\r"\xc2\xa0]*(?:\n|\Z)' % text.delimiter.encode()  # Those two bytes are a no-break space.
    is_first = re.compile(empty).match(text.data, start, end)
    return bool(is_first or re.compile(b"\n" + empty).search(text.data, start, end))


def _lengths(text: Text, start: int, n_lines: int) -> dict[int, int]:
    """How many rows have each number of cells."""
    stream = io.BytesIO(text.data)
    stream.seek(start)
    lines = itertools.islice(stream, n_lines)
    if text.data.find(b'"', start) < 0:
        counts = collections.Counter(map(bytes.count, lines, itertools.repeat(text.delimiter.encode())))
        return {n_delimiters + 1: count for n_delimiters, count in counts.items()}
    reader = csv.reader(map(bytes.decode, lines), delimiter=text.delimiter, skipinitialspace=True, strict=True)
    try:
        return collections.Counter(map(len, reader))
    except csv.Error:  # A stray quote, which pandas may take in another way.
        return {}


def _last_lines(data: bytes, start: int, end: int) -> list[str]:
    at = end
    for _ in range(_N_LAST):
        at = max(data.rfind(b"\n", 0, max(0, at)), start - 1)
    return data[at + 1 : end].decode().split("\n")


def _tidied(text: Text, first: int, width: Width, wishes: Wishes) -> Body:
    """Written out again, without the empty rows."""
    out = io.TextIOWrapper(written := io.BytesIO(), "utf-8", newline="")
    writer = csv.writer(out, delimiter=";")
    lines, last_rows, empty = array.array("q"), collections.deque[Row](maxlen=_N_LAST), list[Row]()
    for row in text.rows(first):
        if any(row.cells):
            writer.writerow(row.cells if len(row.cells) == width.n_columns else _squared(row, width, wishes))
            lines.append(row.line)
            last_rows.append(row)
        else:
            empty.append(row)
    out.flush()
    notes = _empty_notes(empty, lines[-1], width.n_columns)
    return Body(written.getvalue(), 0, ";", width.n_columns, lines, list(last_rows), notes)


def _squared(row: Row, width: Width, wishes: Wishes) -> list[str]:
    count = len(row.cells)
    if any(row.cells[width.n_columns :]) or count < width.least:
        raise wishes.refusal(
            f"has {count} cell{'s' * (count > 1)} in line {row.line}, and {width.n_columns} in {width.source}. "
            "Remove that line or mend it, with quotes around any cell that holds the separator."
        )
    return row.cells[: width.n_columns] + [""] * (width.n_columns - count)


def _empty_notes(empty: Iterable[Row], last_line: int, n_columns: int) -> list[str]:
    """A line with nothing in it is no row, except among those of a single column."""
    if n_columns == 1:
        lines = [row.line for row in empty if row.cells or row.line < last_line]
    else:
        lines = [row.line for row in empty if len(row.cells) > 1]
    if not lines:
        return []
    return [
        f"Left out as empty: {lines_named(lines)}. If an input belongs there, fill it in, or the later ones move up."
    ]
