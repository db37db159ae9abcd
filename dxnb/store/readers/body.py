"""The rows under a table's header, read by pandas."""

import array
import collections
import csv
import io
import itertools
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dxnb.store.readers.delimited import Row, Text, split
from dxnb.store.readers.inputs import ReadOptions, lines_named

Columns = dict[int, NDArray[Any]]  # By their places.
_CHUNK = 20_000  # Rows.
_N_LAST, _N_FIRST = 3, 100  # The rows, and their cells, among which a total is sought.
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
    last_rows: list[Row]  # Their first cells.
    notes: list[str]

    def numbers(self, places: list[int], decimal: str | None) -> Columns:
        """Those of the columns that hold plain numbers and nothing else. Without `decimal`, whole ones only."""
        if not places:
            return {}
        values, is_whole = self._floats(places, decimal or ".")
        largest = np.maximum(values.max(1), -values.min(1))  # NaN where there was anything but numbers.
        is_real = ~is_whole & np.isfinite(largest) & bool(decimal)
        is_whole &= (largest < 2**53) & (is_whole.any() and not self._has_leading_zeros())
        return {
            at: column.astype(np.int64) if whole else column
            for at, column, whole, real in zip(places, values, is_whole, is_real, strict=True)
            if whole or real
        }

    def texts(self, places: list[int]) -> Columns:
        if not places:
            return {}
        values = np.empty((len(places), len(self.lines)), object)
        for rows, chunk in self._chunks(places, dtype=object):
            values[:, rows] = np.frompyfunc(str.strip, 1, 1)(chunk.to_numpy().T)
        return dict(zip(places, values, strict=True))

    def _floats(self, places: list[int], decimal: str) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        """A row for each of the columns, and whether all its cells were written as whole numbers."""
        precision = {"float_precision": "round_trip"} if self._would_lose_bits(decimal) else {}
        values, is_whole = np.full((len(places), len(self.lines)), np.nan), np.ones(len(places), bool)
        for rows, chunk in self._chunks(places, decimal=decimal, **precision):
            kinds = np.array([dtype.kind for dtype in chunk.dtypes])
            is_whole &= kinds == "i"
            is_number = np.isin(kinds, ["i", "f"])
            values[is_number, rows] = (chunk if is_number.all() else chunk.iloc[:, is_number]).to_numpy(float).T
        return values, is_whole

    def _chunks(self, places: list[int], **options: Any) -> Iterator[tuple[slice, Any]]:
        """`places` must rise. Asked for all the rows at once, pandas holds several copies of them."""
        import pandas as pd

        stream = io.BytesIO(self.data)
        stream.seek(self.start)
        options |= {"sep": self.delimiter, "header": None, "na_filter": False, "skipinitialspace": True}
        options["usecols"] = places if len(places) < self.n_columns else None
        with pd.read_csv(stream, iterator=True, **options) as reader:
            for start in range(0, len(self.lines), _CHUNK):
                rows = slice(start, min(start + _CHUNK, len(self.lines)))
                with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):  # Read again as text.
                    chunk = reader.get_chunk(rows.stop - start)
                yield rows, chunk

    def _would_lose_bits(self, decimal: str) -> bool:
        """Before 3.1, pandas's fast parser is exact only up to 15 digits, and without an exponent."""
        import pandas as pd

        if tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1):
            return False
        forms = self.data.translate(bytes.maketrans(b"123456789E" + decimal.encode(), b"000000000e0"))
        return b"0" * 16 in forms or (forms.find(b"e", self.start) >= 0 and b"0e" in forms)

    def _has_leading_zeros(self) -> bool:
        """Might any cell start with one? A search for two fixed characters is the fastest."""
        starts = [start.encode() for start in {self.delimiter, "\n", " ", "\t", '"'}]
        patterns = [re.compile(re.escape(start) + b"0[0-9]") for start in starts if start in self.data]
        is_first = re.match(b"0[0-9]", self.data[self.start : self.start + 2])
        return bool(is_first) or any(pattern.search(self.data, self.start) for pattern in patterns)


def read_body(text: Text, first: int, width: Width, options: ReadOptions) -> Body:
    """From the line `first` on."""
    return _as_it_is(text, first, width) or _tidied(text, first, width, options)


def _as_it_is(text: Text, first: int, width: Width) -> Body | None:
    """None unless each line is one whole row. Most files are so, and need no splitting in Python."""
    data = text.data
    if text.delimiter not in ",;\t|" or (b"\r" in data and _LONE_RETURN.search(data)):
        return None
    start = sum(len(line.encode()) for line in itertools.islice(text.lines(), first - 1))
    end = len(data) - len(data[-100:]) + len(data[-100:].rstrip(b"\r\n"))
    n_lines = _n_whole_lines(data[start:end], text.delimiter.encode(), width.n_columns)
    if n_lines is None or _has_empty_row(text, start, end):
        return None
    last_rows = split(_last_lines(data, start, end), text.delimiter, first + max(0, n_lines - _N_LAST))
    return Body(data, start, text.delimiter, width.n_columns, range(first, first + n_lines), _starts(last_rows), [])


def _n_whole_lines(lines: bytes, delimiter: bytes, n_columns: int) -> int | None:
    """None if any has more or fewer delimiters, or has one in quotes."""
    others = bytes(set(range(256)) - {*delimiter, *b'"\n'})
    marks = lines.translate(None, others).replace(b'""', b"") + b"\n"
    count = len(marks) // n_columns
    return count if marks == (delimiter * (n_columns - 1) + b"\n") * count else None


def _starts(rows: Iterable[Row]) -> list[Row]:
    return [Row(row.line, row.cells[:_N_FIRST]) for row in rows]


def _has_empty_row(text: Text, start: int, end: int) -> bool:
    empty = rb'[%b \t\r"\xc2\xa0]*(?:\n|\Z)' % text.delimiter.encode()  # Those two bytes are a no-break space.
    is_first = re.compile(empty).match(text.data, start, end)
    return bool(is_first or re.compile(b"\n" + empty).search(text.data, start, end))


def _last_lines(data: bytes, start: int, end: int) -> list[str]:
    at = end
    for _ in range(_N_LAST):
        at = max(data.rfind(b"\n", 0, max(0, at)), start - 1)
    return data[at + 1 : end].decode().split("\n")


def _tidied(text: Text, first: int, width: Width, options: ReadOptions) -> Body:
    """Written out again, without the empty rows."""
    out = io.TextIOWrapper(written := io.BytesIO(), "utf-8", newline="")
    writer = csv.writer(out, delimiter=";")
    lines, last_rows, empty = array.array("q"), collections.deque[Row](maxlen=_N_LAST), list[Row]()
    for row in text.rows(first):
        if any(row.cells):
            writer.writerow(row.cells if len(row.cells) == width.n_columns else _squared(row, width, options))
            lines.append(row.line)
            last_rows.append(row)
        else:
            empty.append(row)
    out.flush()
    notes = _empty_notes(empty, lines[-1], width.n_columns)
    return Body(written.getvalue(), 0, ";", width.n_columns, lines, _starts(last_rows), notes)


def _squared(row: Row, width: Width, options: ReadOptions) -> list[str]:
    count = len(row.cells)
    if any(row.cells[width.n_columns :]) or count < width.least:
        raise options.error_for(
            f"has {count} cell{'s' if count > 1 else ''} in line {row.line}, and {width.n_columns} in {width.source}. "
            "Remove that line or fix it, with quotes around any cell that holds the separator."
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
