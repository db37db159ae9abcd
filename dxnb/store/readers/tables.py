"""Read a table, from a file or a DataFrame, into columns of numbers and of text."""

import collections
import itertools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dxnb.store import writers
from dxnb.store.readers import cells, numerals
from dxnb.store.readers.inputs import Inputs, Wishes, listed, numbered

EXTENSIONS = (".csv", ".tsv", ".tab", ".txt")
_PADDED = re.compile("0[0-9]+")  # A postcode, say.
_FILL_IT_IN = "Fill it in or remove it, or leave the column out with select=."


def read_table(file: Path, wishes: Wishes) -> Inputs:
    wishes.refuse_unused("a table", "scale", "sample_rate")
    sheet = cells.sheet(file, wishes)
    by_column = list(zip(*(row.cells for row in sheet.rows), strict=True))
    names = [writers.unguarded(name) for name in sheet.header or map(str, range(len(by_column)))]
    notes = sheet.notes
    if not names[0] and len(names) > 1:
        names, by_column = names[1:], by_column[1:]
        notes = [*notes, "The first column has no name, and was left out as the rows' index."]
    columns = {name: by_column[names.index(name)] for name in _wanted(names, wishes)}
    numeric = [name for name, column in columns.items() if _is_numeric(column)]
    if wishes.labels in numeric and set(columns[wishes.labels]) <= set(wishes.class_names or ()):
        numeric.remove(wishes.labels)  # Names such as 01, which are no positions.
    decimal = wishes.decimal or _decimal([columns[name] for name in numeric], sheet.delimiter, wishes)
    if padded := [name for name in numeric if any(map(_PADDED.fullmatch, columns[name]))]:
        notes = [*notes, f"Read as numbers, without their leading zeros: {listed(padded)}. For text, pass a DataFrame."]
    lines = [row.line for row in sheet.rows]
    values = {
        name: _numbers(name, column, decimal, lines, wishes)
        if name in numeric
        else np.array([writers.unguarded(cell) for cell in column], object)
        for name, column in columns.items()
    }
    for line, label in zip(lines, columns[wishes.labels] if wishes.labels else (), strict=False):
        if label.lower() in numerals.NOTHING and label not in (wishes.class_names or ()):
            raise wishes.refusal(
                f"has no label in line {line}, column {wishes.labels!r}, but {label!r}. Fill it in or remove the line. "
                "If that is a class, pass class_names=."
            )
    return _inputs(values, [*notes, *["Numbers have decimal commas."] * (decimal == ",")], wishes)


def read_frame(frame: Any, wishes: Wishes) -> Inputs:
    wishes.refuse_unused("a DataFrame", "scale", "sample_rate", "decimal", "header")
    names = [str(name) for name in frame.columns]
    if not len(frame) or not names:
        raise wishes.refusal("is empty. Pass one with a row for each input.")
    values = {}
    for name in _wanted(names, wishes):
        column = frame.iloc[:, names.index(name)]
        if (is_missing := column.isna().to_numpy()).any():
            raise wishes.refusal(f"has no value in row {frame.index[is_missing][0]}, column {name!r}. {_FILL_IT_IN}")
        values[name] = column.astype(object).infer_objects().to_numpy()
    return _inputs(values, [], wishes)


def _wanted(names: list[str], wishes: Wishes) -> list[str]:
    wishes.check_present(names, "column")
    wanted = [*(wishes.select or (name for name in names if name != wishes.labels)), *filter(None, [wishes.labels])]
    counts = collections.Counter(names)
    if twice := [name for name in wanted if counts[name] > 1]:
        raise wishes.refusal(f"has {counts[twice[0]]} columns named {twice[0]!r}. Give each its own name.")
    return wanted


def _is_numeric(column: Sequence[str]) -> bool:
    sample = [cell for cell in column[:: 1 + len(column) // 1000] if not numerals.is_missing(cell)]
    return 2 * sum(map(numerals.is_numeral, sample)) >= len(sample)


def _decimal(columns: list[Sequence[str]], delimiter: str, wishes: Wishes) -> str:
    mark, doubtful = numerals.evidence(itertools.chain(*columns))
    if doubtful and ("," in doubtful or delimiter not in ", "):
        raise wishes.refusal(
            f"has {doubtful}, in which the mark may stand for decimals or for thousands, and no cell that tells. "
            "Pass decimal=',' or decimal='.'."
        )
    return mark or "."


def _numbers(name: str, column: Sequence[str], decimal: str, lines: list[int], wishes: Wishes) -> NDArray[Any]:
    plain = {cell: numerals.plain(cell, decimal) for cell in set(column)}
    if None in plain.values():
        line, cell = next((line, cell) for line, cell in zip(lines, column, strict=True) if plain[cell] is None)
        kind = (
            f"number with a decimal {'comma' if decimal == ',' else 'point'}" if numerals.is_numeral(cell) else "number"
        )
        held = f"{cell[:40]!r}, which is no {kind}," if cell else "no value"
        raise wishes.refusal(f"has {held} in line {line}, column {name!r}. {_FILL_IT_IN}")
    written = np.array([plain[cell] for cell in column], object)
    try:
        return written.astype(np.int64)
    except (ValueError, OverflowError):
        return written.astype(np.float64)


def _inputs(values: dict[str, NDArray[Any]], notes: list[str], wishes: Wishes) -> Inputs:
    import pandas as pd

    y, names, order = numbered(values[wishes.labels], wishes) if wishes.labels else (None, None, [])
    x = pd.DataFrame({name: column for name, column in values.items() if name != wishes.labels})
    if not x.shape[1]:
        raise wishes.refusal(f"has no column beside the labels in {wishes.labels!r}. Pass the one with the inputs.")
    texts = [name for name in x if values[name].dtype.kind == "O"]
    notes = [*notes, *[f"Columns of text: {listed(texts)}."] * bool(texts), *order]
    return Inputs(x=x, y=y, class_names=names, notes=notes)
