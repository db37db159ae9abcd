"""Split a CSV or TSV file into its header and its rows."""

import collections
import csv
import io
import itertools
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from dxnb.store.readers.damage import naming
from dxnb.store.readers.inputs import Wishes
from dxnb.store.readers.numerals import is_missing, is_numeral

_DELIMITERS = "\t;|, "  # Commas and spaces last, since they also occur inside numbers.
_SAMPLE = 200  # Rows.
_DECLARED = re.compile(r'\A"?sep=(.)"?\r?\n')  # As Excel reads it.


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def n_filled(self) -> int:
        return sum(map(bool, self.cells))


class Sheet(NamedTuple):
    header: list[str] | None
    rows: list[Row]
    delimiter: str
    notes: list[str]


def sheet(file: Path, wishes: Wishes) -> Sheet:
    with naming(file, "a table"):
        declared = _DECLARED.match(text := _decoded(file.read_bytes()))
        text = _DECLARED.sub("\n", text.rstrip("\x1a")).removeprefix("# ")  # NumPy marks its header so.
        best = max(_DELIMITERS, key=lambda delimiter: _fit(text, delimiter))
        delimiter = declared[1] if declared else best if _fit(text, best)[0] else ","
        rows = list(_rows(text, delimiter))
        if not rows:
            raise ValueError("its cells are all empty")
    spanning = [row for row in rows if any("\n" in cell for cell in row.cells)]
    if spanning and text.count('"') % 2:
        raise wishes.refusal(f"has a quote in line {spanning[0].line} that is never closed. Close it, or remove it.")
    first = _first_of_data(rows, wishes)
    above, body = rows[:first], rows[first:]
    if not body:
        raise wishes.refusal("has a header and no rows. Export it again, with its data.")
    n_filled = collections.Counter(row.n_filled for row in body[:_SAMPLE]).most_common(1)[0][0]
    headers = [row for row in above if row.n_filled >= max(min(2, n_filled), n_filled - 1)]
    if n_filled > 1 and len(headers) > 1:
        raise wishes.refusal(
            f"has text in lines {headers[-2].line} and {headers[-1].line}, where one header is expected above the "
            "numbers. Remove one of them, or mend its cells."
        )
    if headers and headers[-1] is not above[-1]:
        raise wishes.refusal(f"has no numbers in line {above[-1].line}, below its header. Fill them in, or remove it.")
    if not headers and wishes.header is None and _may_be_names(body):
        raise wishes.refusal(
            f"has rising whole numbers in line {body[0].line}, which may be the columns' names. "
            "Pass header=True or header=False."
        )
    if (delimiter, n_filled) == (",", 2) and above and not headers:
        raise wishes.refusal(
            f"has one cell in line {above[-1].line} and two below: a title, or one column with decimal commas. "
            "Give each column a name, or write decimal points."
        )
    header = headers[-1] if headers else None
    titles = [row for row in above if row is not header]
    notes = [f"Line {row.line} was left out as a title." for row in titles]
    notes += ["There is no header, so the columns are numbered from 0."] * (header is None)
    if (
        header
        and wishes.header is None
        and (any(map(is_numeral, header.cells)) or not any(map(is_numeral, body[0].cells)))
    ):
        notes.append(f"Line {header.line} was taken as the header. If it is an input, pass header=False.")
    notes += [f"A cell in quotes runs over several lines, from line {row.line}." for row in spanning[:1]]
    return Sheet(*_squared(header, body, wishes), delimiter, notes)


def _decoded(data: bytes) -> str:
    """Detectors take short UTF-8 files for others. What is not Unicode is from a spreadsheet on Western Windows."""
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError:
        return data.decode("cp1252")


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    line = 1
    for cells in reader:
        if any(cells := [cell.strip() for cell in cells]):
            yield Row(line, cells)
        line = reader.line_num + 1


def _may_be_names(body: list[Row]) -> bool:
    """Such as years or wavelengths, above rows that are mostly of another sort."""

    def rises(row: Row) -> bool:
        numbers = [cell for cell in row.cells if is_numeral(cell)]
        is_whole = len(numbers) > 1 and all(cell.isdecimal() for cell in numbers)
        return is_whole and all(int(low) < int(high) for low, high in itertools.pairwise(numbers))

    return rises(body[0]) and 2 * sum(map(rises, body[:_SAMPLE])) < len(body[:_SAMPLE])


def _fit(text: str, delimiter: str) -> tuple[bool, int, float]:
    """Does it split most rows alike, how many, and what share of the cells are then numbers?"""
    try:
        rows = [row.cells for row in itertools.islice(_rows(text, delimiter), _SAMPLE)] or [[""]]
    except csv.Error:
        return False, 0, 0
    width, count = collections.Counter(map(len, reversed(rows))).most_common(1)[0]
    cells = [cell for row in rows for cell in row if cell]
    share = round(sum(map(is_numeral, cells)) / max(1, len(cells)), 1)
    splits = width > 1 and 2 * count >= len(rows) and (delimiter != " " or share >= 0.5)
    return splits, count * splits * (delimiter != " "), share * splits  # Spaces, only if nothing else splits it.


def _first_of_data(rows: list[Row], wishes: Wishes) -> int:
    """The first row that has numbers wherever most rows do."""
    width = collections.Counter(row.n_filled for row in rows[::-1][:_SAMPLE]).most_common(1)[0][0]
    first_full = next(place for place, row in enumerate(rows) if row.n_filled >= max(min(2, width), width - 1))
    if wishes.header is not None:
        return first_full + wishes.header
    wanted = {*(wishes.select or ()), *filter(None, [wishes.labels])}
    for place, row in enumerate(rows[:_SAMPLE]):
        if any(name in row.cells and not is_numeral(name) for name in wanted) and row.n_filled >= rows[-1].n_filled - 1:
            return place + 1
    names = [cell for cell in rows[0].cells if cell]
    if len(names) > 2 and names == list(map(str, range(len(names)))):  # pandas's header for unnamed columns.
        return 1
    columns = list(itertools.zip_longest(*(row.cells for row in rows[len(rows) // 2 :][-_SAMPLE:]), fillvalue=""))
    numeric = [at for at, cells in enumerate(columns) if 2 * sum(map(is_numeral, cells)) > sum(map(bool, cells))]
    for place, row in enumerate(rows):
        cells = [cell for at in numeric for cell in row.cells[at : at + 1] if not is_missing(cell)]
        if cells and all(map(is_numeral, cells)) and not row.n_filled == 1 < width - 1:  # A title may be a year.
            return place
    return first_full + 1  # All text, under a header.


def _squared(header: Row | None, body: list[Row], wishes: Wishes) -> tuple[list[str] | None, list[Row]]:
    """Without the columns that hold nothing, which spreadsheets leave at either side."""
    rows = [header, *body] if header else body
    width = collections.Counter(len(row.cells) for row in rows).most_common(1)[0][0]
    last = max(at for at, cell in enumerate(rows[0].cells) if cell) + 1 if header else width
    for row in body:
        if any(row.cells[last:]) or len(row.cells) < min(last, width):
            raise wishes.refusal(
                f"has {len(row.cells)} cell{'s' * (len(row.cells) > 1)} in line {row.line}, and {last} "
                f"in {'the header' if header else 'most'}. "
                "Remove that line or mend it, with quotes around any cell that holds the separator."
            )
    filled = [at for at in range(last) if any(row.cells[at : at + 1] not in ([], [""]) for row in rows)]
    if len(filled) != width or any(len(row.cells) != width for row in rows):
        rows = [Row(row.line, [row.cells[at] if at < len(row.cells) else "" for at in filled]) for row in rows]
    return (rows[0].cells, rows[1:]) if header else (None, rows)
