"""Tell a table's titles, its header and its first row of data apart."""

import collections
import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple

from dxnb.core.arguments import option
from dxnb.store.readers.delimited import Row
from dxnb.store.readers.inputs import ReadOptions
from dxnb.store.readers.numerals import is_missing, is_numeral, plain

_SAMPLE = 200  # Rows.
_DATE = re.compile(r"[0-9]{1,4}([-/.])[0-9]{1,2}\1[0-9]{2,4}\b")


class Top(NamedTuple):
    """The first rows of a table, sorted out."""

    titles: list[Row]
    header: Row | None
    body: list[Row]


def find(rows: list[Row], delimiter: str, options: ReadOptions) -> Top:
    """`rows` are the first that hold anything."""
    n_titles = _n_plain_titles(rows, options)
    first = n_titles + _first_of_data(rows[n_titles:], options)
    if first == len(rows):
        raise options.error_for("has a header and no rows. Export it again, with its data.")
    header = _header(rows[n_titles:first], rows[first:], options)
    top = Top([row for row in rows[:first] if row is not header], header, rows[first:])
    if header is None:
        _check_headerless(top, delimiter, options)
    return top


def notes(top: Top, options: ReadOptions) -> list[str]:
    titles = [f"Line {row.line} was left out as a title." for row in top.titles]
    first = top.body[0]
    if top.header is None:
        titles.append("There is no header, so the columns are numbered from 0.")
    if options.header is not None:
        return titles
    if top.header is None:
        sign = ", though its numbers run in order, like wavelengths or years" if _stands_out(top.body) else ""
        return [
            *titles,
            f"Line {first.line} was read as an input{sign}. If it names the columns, pass {option('header', True)}.",
        ]
    if any(map(is_numeral, top.header.cells)) or not any(map(is_numeral, first.cells)):
        return [
            *titles,
            f"Line {top.header.line} was taken as the header. If it is an input, pass {option('header', False)}.",
        ]
    return titles


def _usual_width(rows: Sequence[Row]) -> int:
    return collections.Counter(row.n_filled for row in rows[:_SAMPLE]).most_common(1)[0][0]


def _is_full(row: Row, width: int) -> bool:
    """One cell may be empty, as it is above an index."""
    return row.n_filled >= max(min(2, width), width - 1)


def _n_plain_titles(rows: list[Row], options: ReadOptions) -> int:
    """The first lines that can only be titles, though they may have nearly as many cells as the header."""
    width = _usual_width(rows[::-1])
    has_numbers = sum(any(map(is_numeral, row.cells)) for row in rows[-3:]) >= (2 if len(rows) > 3 else 1)

    def is_title(row: Row) -> bool:
        is_narrow = row.n_filled < width and bool(row.cells[0])
        signs = [is_narrow, _is_captioned(row), _is_dated(row), has_numbers]  # Any one alone may hold of a header.
        return width > 1 if row.n_filled == 1 else sum(signs) >= 2

    def is_header(row: Row) -> bool:
        return _is_full(row, width) and not any(is_numeral(cell) or is_missing(cell) for cell in row.cells if cell)

    count = len(list(itertools.takewhile(is_title, rows[:-1])))
    if count and options.header is not False and is_header(rows[count]):
        return count
    return len(list(itertools.takewhile(lambda row: _is_captioned(row) and row.n_filled < width, rows[:-1])))


def _is_captioned(row: Row) -> bool:
    """As `Exported:,today` is, and `Name:,Age:` is not."""
    first, *others = filter(None, row.cells)
    return first.endswith(":") and not any(cell.endswith(":") for cell in others)


def _is_dated(row: Row) -> bool:
    """As `Exported,2024-01-02` is."""
    first, *others = filter(None, row.cells)
    return len(others) == 1 and first[0].isalpha() and bool(_DATE.match(others[0]))


def _first_of_data(rows: list[Row], options: ReadOptions) -> int:
    width = _usual_width(rows[::-1])
    first_full = next(place for place, row in enumerate(rows) if _is_full(row, width))
    if options.header is not None:
        return first_full + options.header
    wanted = {name for name in (*(options.select or ()), options.labels) if name and not is_numeral(name)}
    for place, row in enumerate(rows[:_SAMPLE] if wanted else ()):
        if not wanted.isdisjoint(row.cells) and row.n_filled >= rows[-1].n_filled - 1:
            return place + 1
    if _is_pandas_header(rows[0]):
        return 1
    first = _first_with_numbers(rows, width, options)
    return first_full + 1 if first is None else first  # All text, under a header.


def _is_pandas_header(row: Row) -> bool:
    """That of unnamed columns."""
    return row.n_filled > 2 and all(name == str(at) for at, name in enumerate(filter(None, row.cells)))


def _first_with_numbers(rows: list[Row], width: int, options: ReadOptions) -> int | None:
    """The first row that has numbers wherever most rows do."""
    columns = itertools.zip_longest(*(row.cells for row in rows[len(rows) // 2 :][-_SAMPLE:]), fillvalue="")
    numeric = [at for at, cells in enumerate(columns) if 2 * sum(map(is_numeral, cells)) > len(cells) - cells.count("")]
    numeric = [at for at in numeric if str(at) != options.labels] or numeric  # Labels may be 0, 1 and A.
    for place, row in enumerate(rows):
        if row.n_filled == 1 < width - 1:  # A title may be a year.
            continue
        cells = [row.cells[at] for at in numeric if at < len(row.cells) and not is_missing(row.cells[at])]
        if cells and all(map(is_numeral, cells)):
            return place
        if numeric and place and _is_full(row, width) and all(map(is_missing, row.cells)):  # Such as NA,NA: no header.
            return place
    return None


def _header(above: list[Row], body: list[Row], options: ReadOptions) -> Row | None:
    width = _usual_width(body)
    headers = [row for row in above if _is_full(row, width)]
    if width > 1 and len(headers) > 1:
        raise options.error_for(
            f"has text in lines {headers[-2].line} and {headers[-1].line}, where one header is expected above the "
            "numbers. Remove one of them, or fix its cells."
        )
    if headers and headers[-1] is not above[-1]:
        raise options.error_for(
            f"has no numbers in line {above[-1].line}, below its header. Fill them in, or remove it."
        )
    return headers[-1] if headers else None


def _check_headerless(top: Top, delimiter: str, options: ReadOptions) -> None:
    if options.header is None and _rises_alone(top.body):
        raise options.error_for(
            f"has rising whole numbers in line {top.body[0].line}, which may be the columns' names. "
            f"Pass {option('header', True)} or {option('header', False)}."
        )
    if top.titles and (delimiter, _usual_width(top.body)) == (",", 2):
        raise options.error_for(
            f"has one cell in line {top.titles[-1].line} and two below: a title, or one column with decimal commas. "
            "Give each column a name, or write decimal points."
        )


def _rises_alone(body: list[Row]) -> bool:
    """Is the first row one of rising whole numbers, such as years, above rows that are mostly of another sort?"""

    def rises(row: Row) -> bool:
        numbers = list(filter(is_numeral, row.cells[:_SAMPLE]))
        is_whole = len(numbers) > 1 and all(cell.isdecimal() for cell in numbers)
        return is_whole and all(int(low) < int(high) for low, high in itertools.pairwise(numbers))

    return rises(body[0]) and 2 * sum(map(rises, body[:_SAMPLE])) < len(body[:_SAMPLE])


def _stands_out(body: list[Row]) -> bool:
    """Does the first row rise or fall in even steps, and the next not?"""

    def is_even(row: Row) -> bool:
        numbers = [float(plain(cell, ".") or plain(cell, ",") or 0) for cell in row.cells[:_SAMPLE] if is_numeral(cell)]
        steps = [high - low for low, high in itertools.pairwise(numbers)]
        return len(steps) > 1 and all(abs(step - steps[0]) < 0.1 * abs(steps[0]) for step in steps)

    return is_even(body[0]) and not any(map(is_even, body[1:2]))
