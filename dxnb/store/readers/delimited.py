"""A CSV or TSV file as text: its encoding, its separator and its rows."""

import collections
import csv
import io
import itertools
import json
import math
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import charset_normalizer

from dxnb.core.arguments import option
from dxnb.store.readers.inputs import ReadOptions
from dxnb.store.readers.numerals import is_numeral

_DELIMITERS = "\t;|, "  # Commas and spaces last, since they also occur inside numbers.
_DECLARED = re.compile(r'\A"?sep=(.)"?\r?\n')  # As Excel reads it.
_SAMPLE = 200  # Rows, and cells of each.


class Row(NamedTuple):
    """The cells of a row, and the line in which it starts."""

    line: int
    cells: list[str]

    @property
    def n_filled(self) -> int:
        return len(self.cells) - self.cells.count("")


class Text(NamedTuple):
    """A table as delimited text."""

    data: bytes  # In UTF-8, which pandas reads without a copy.
    delimiter: str
    notes: list[str]

    def lines(self, first: int = 1) -> Iterator[str]:
        return itertools.islice(io.TextIOWrapper(io.BytesIO(self.data), "utf-8", newline=""), first - 1, None)

    def rows(self, first: int = 1) -> Iterator[Row]:
        """From the line `first` on, the empty ones too."""
        return split(self.lines(first), self.delimiter, first)


def read_text(file: Path, options: ReadOptions) -> Text:
    text, encoding = _decoded(file.read_bytes(), options)
    if "\0" in text:
        raise options.error_for(
            f"holds zero bytes, which are no text in {encoding}. Remove them, or name its encoding, as in "
            f"{option('encoding', repr('utf-16-le'))}."
        )
    text = text.removeprefix("\ufeff").rstrip("\x1a")
    declared = _DECLARED.match(text)
    text = "\n" + text[declared.end() :] if declared else text.removeprefix("# ")  # NumPy marks its header so.
    found = Text(text.encode(), ",", _encoding_notes(encoding, options))
    return found._replace(delimiter=declared[1] if declared else _delimiter(found))


def split(lines: Iterable[str], delimiter: str, first: int = 1) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = first
    for cells in reader:
        yield Row(line, list(map(str.strip, cells)))
        line = first + reader.line_num


def _decoded(data: bytes, options: ReadOptions) -> tuple[str, str]:
    """The text, and the name of its encoding."""
    if options.encoding:
        try:
            return data.decode(options.encoding), options.encoding
        except UnicodeError:
            raise options.error_for(
                f"is no text in {option('encoding', repr(options.encoding))}. {_how_to_name()}"
            ) from None
    # With so small a probe, the first that decodes it all wins. By its looks, a short table in UTF-8 can be cp1252.
    candidates = [json.detect_encoding(data).removesuffix("-sig"), "cp1252"]
    match = charset_normalizer.from_bytes(
        data, cp_isolation=candidates, threshold=math.inf, steps=1, chunk_size=1, preemptive_behaviour=False
    ).best()
    if match is None:
        raise options.error_for(f"is no text in Unicode or in cp1252. {_how_to_name()}")
    return str(match), match.encoding.replace("_", "-")


def _encoding_notes(encoding: str, options: ReadOptions) -> list[str]:
    if encoding.startswith("utf"):
        return []
    if options.encoding:
        return [f"The text was read as {encoding}."]
    return [
        f"The text is not Unicode, and was read as {encoding}, which may have changed its letters. {_how_to_name()}"
    ]


def _delimiter(text: Text) -> str:
    fits = {delimiter: _fit(text._replace(delimiter=delimiter)) for delimiter in _DELIMITERS}
    best = max(fits, key=fits.__getitem__)
    return best if fits[best][0] else ","


def _fit(text: Text) -> tuple[bool, int, float]:
    """Does its delimiter split most rows alike, how many, and what share of the cells are then numbers?"""
    try:
        filled = (row.cells for row in text.rows() if row.n_filled)
        rows = [(len(cells), cells[:_SAMPLE]) for cells in itertools.islice(filled, _SAMPLE)] or [(1, [""])]
    except csv.Error:
        return False, 0, 0
    width, count = collections.Counter(length for length, _ in reversed(rows)).most_common(1)[0]
    if width == 1 or 2 * count < len(rows):
        return False, 0, 0
    cells = [cell for _, row in rows for cell in row if cell]
    share = round(sum(map(is_numeral, cells)) / max(1, len(cells)), 1)
    if text.delimiter == " ":  # Only if nothing else splits it.
        return share >= 0.5, 0, share
    return True, count, share


def _how_to_name() -> str:
    return f"Name its encoding, as in {option('encoding', repr('cp1250'))} for Central European Windows."
