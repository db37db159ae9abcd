"""Read a CSV file or a workbook into columns of numbers and of text."""

import itertools
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dxnb.core.arguments import option
from dxnb.store import writers
from dxnb.store.readers import cells, delimited, numerals, totals, workbooks
from dxnb.store.readers.cells import Sheet
from dxnb.store.readers.columns import as_inputs, how_to_fill, wanted_names
from dxnb.store.readers.damage import naming
from dxnb.store.readers.inputs import Inputs, ReadOptions, lines_named, listed

EXTENSIONS = (".csv", ".tsv", ".tab", ".txt")
_PADDED = re.compile("0[0-9]+")  # A postcode, say.
_WHOLE = re.compile("-?[0-9]+")


def read_table(file: Path, options: ReadOptions) -> Inputs:
    options.refuse_unused("a table", "scale", "sample_rate")
    with naming(file, "a table"):
        return as_inputs(*_values(cells.sheet(delimited.read_text(file, options), options), options), options)


def read_workbook(file: Path, options: ReadOptions) -> Inputs:
    options.refuse_unused("a workbook", "scale", "sample_rate", "encoding")
    with naming(file, "a workbook"):
        text, options = workbooks.as_text(file, options)
        return as_inputs(*_values(cells.sheet(text, options), options), options)


def _values(sheet: Sheet, options: ReadOptions) -> tuple[dict[str, NDArray[Any]], list[str]]:
    """The wanted columns, and the notes. pandas reads the plain numbers; whatever else there is comes as text."""
    places, notes = _places(sheet, options)
    likely, decimal = _by_first_rows(sheet, places, options)
    plain = sheet.body.numbers(likely, decimal)
    rest = sheet.body.texts([at for at in sheet.names if at not in plain])
    texts = {name: rest[at] for name, at in places.items() if at in rest}
    numeric = _numeric(texts, options)
    decimal = decimal or _decimal(numeric.values(), sheet.delimiter, options)
    lines = sheet.body.lines
    converted = {
        name: _numbers(name, column, decimal, lines, options) if name in numeric else _words(column)
        for name, column in texts.items()
    }
    values = {name: converted[name] if name in converted else plain[at] for name, at in places.items()}
    if options.labels in texts:
        _check_labels(texts[options.labels], lines, options)
    notes += _text_notes(texts, numeric, lines, options) + totals.notes(sheet, rest, values.values())
    return values, [*sheet.notes, *notes, *(["Numbers have decimal commas."] if decimal == "," else [])]


def _places(sheet: Sheet, options: ReadOptions) -> tuple[dict[str, int], list[str]]:
    """Of the wanted columns."""
    named = [(writers.unguarded(name), at) for at, name in sheet.names.items()]
    has_index = not named[0][0] and len(named) > 1
    places = dict(named[has_index:])
    wanted = wanted_names([name for name, _ in named[has_index:]], options)
    notes = ["The first column has no name, and was left out as the rows' index."] if has_index else []
    return {name: places[name] for name in wanted}, notes


def _by_first_rows(sheet: Sheet, places: dict[str, int], options: ReadOptions) -> tuple[list[int], str | None]:
    """The places of the columns that start with a number, and the decimal mark if those rows settle it."""
    by_place = list(itertools.zip_longest(*(row.cells for row in sheet.first_rows), fillvalue=""))
    by_place += [("",)] * (sheet.body.n_columns - len(by_place))
    classes = places[options.labels] if options.labels and options.class_names else None  # They may be 01 and 02.
    likely = [at for at in sheet.names if at != classes and numerals.is_numeral(by_place[at][0])]
    numeric = (by_place[at] for name, at in places.items() if _is_numeric(name, by_place[at], options))
    decimal = options.decimal or numerals.evidence(itertools.chain.from_iterable(numeric))[0]
    has_no_commas = sheet.body.delimiter == "," and b'"' not in sheet.body.data
    return likely, decimal or ("." if has_no_commas else None)


def _numeric(texts: Mapping[str, NDArray[Any]], options: ReadOptions) -> dict[str, NDArray[Any]]:
    return {name: column for name, column in texts.items() if _is_numeric(name, column, options)}


def _is_numeric(name: str, column: Sequence[str] | NDArray[Any], options: ReadOptions) -> bool:
    if name == options.labels and _are_class_names(column, options):
        return False
    sample = [cell for cell in column[:: 1 + len(column) // 1000] if not numerals.is_missing(cell)]
    return 2 * sum(map(numerals.is_numeral, sample)) >= len(sample)


def _are_class_names(labels: Sequence[str] | NDArray[Any], options: ReadOptions) -> bool:
    """Such as 01 in `class_names`, or 0, 1 and A. A word among prices is a mistake."""
    distinct = set(labels)
    if distinct <= set(options.class_names or ()):
        return True
    numbers = set(filter(numerals.is_numeral, distinct))
    has_words = not all(map(numerals.is_missing, distinct - numbers))
    are_codes = all(len(number) <= 2 for number in numbers) or 2 * len(distinct) <= len(labels)
    return has_words and are_codes and all(map(_WHOLE.fullmatch, numbers))


def _decimal(columns: Iterable[NDArray[Any]], delimiter: str, options: ReadOptions) -> str:
    mark, doubtful = numerals.evidence(itertools.chain.from_iterable(columns))
    if doubtful and ("," in doubtful or delimiter not in ", "):
        raise options.error_for(
            f"has {doubtful}, in which the mark may stand for decimals or for thousands, and no cell that tells. "
            f"Pass {option('decimal', repr(','))} or {option('decimal', repr('.'))}."
        )
    return mark or "."


def _numbers(name: str, column: NDArray[Any], decimal: str, lines: Sequence[int], options: ReadOptions) -> NDArray[Any]:
    plain = {cell: numerals.plain(cell, decimal) for cell in set(column)}
    if None in plain.values():
        line, cell = next((line, cell) for line, cell in zip(lines, column, strict=True) if plain[cell] is None)
        kind = (
            f"number with a decimal {'comma' if decimal == ',' else 'point'}" if numerals.is_numeral(cell) else "number"
        )
        held = f"{cell[:40]!r}, which is no {kind}," if cell else "no value"
        way = f" If that is a class, pass {option('class_names')}." if cell and name == options.labels else ""
        raise options.error_for(f"has {held} in line {line}, column {name!r}. {how_to_fill()}{way}")
    written = np.array([plain[cell] for cell in column], object)
    try:
        return written.astype(np.int64)
    except (ValueError, OverflowError):
        return written.astype(np.float64)


def _words(column: NDArray[Any]) -> NDArray[Any]:
    is_guarded = any(cell.startswith("'") for cell in set(column))
    return np.array(list(map(writers.unguarded, column)), object) if is_guarded else column


def _check_labels(labels: NDArray[Any], lines: Sequence[int], options: ReadOptions) -> None:
    absent = {label for label in set(labels) if label.lower() in numerals.NOTHING} - set(options.class_names or ())
    if absent:
        line, label = next((line, label) for line, label in zip(lines, labels, strict=True) if label in absent)
        raise options.error_for(
            f"has no label in line {line}, column {options.labels!r}, but {label!r}. Fill it in or remove the line. "
            f"If that is a class, pass {option('class_names')}."
        )


def _text_notes(
    texts: dict[str, NDArray[Any]], numeric: dict[str, NDArray[Any]], lines: Sequence[int], options: ReadOptions
) -> list[str]:
    notes = []
    if padded := [name for name, column in numeric.items() if any(map(_PADDED.fullmatch, column))]:
        notes.append(f"Read as numbers, without their leading zeros: {listed(padded)}. For text, pass a DataFrame.")
    for name, column in texts.items():
        if name == options.labels and name not in numeric and not options.class_names:
            notes += _word_among_numbers(column, lines)
        elif name != options.labels and name not in numeric and (empty := np.flatnonzero(column == "")).size:
            where = lines_named([lines[at] for at in empty.tolist()])
            notes.append(f"Column {name!r} has no value in {where}, and holds '' there. {how_to_fill()}")
    return notes


def _word_among_numbers(labels: NDArray[Any], lines: Sequence[int]) -> list[str]:
    """One mistyped label changes the numbers of all the classes."""
    numbers = set(filter(numerals.is_numeral, set(labels)))
    words = [at for at, label in enumerate(labels) if label not in numbers] if numbers else []
    if not words or 2 * len(words) > len(labels):
        return []
    return [
        f"The label {labels[words[0]]!r} in line {lines[words[0]]} is no number, so all the labels were read as names. "
        "If it is a mistake, fix it."
    ]
