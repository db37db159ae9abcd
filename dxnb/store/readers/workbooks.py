"""A sheet of an Excel workbook as delimited text, so that its titles and header are found as a CSV file's are."""

import csv
import dataclasses
import datetime
import io
import math
import warnings
from pathlib import Path
from typing import Any

from dxnb.store.readers import numerals
from dxnb.store.readers.delimited import Text
from dxnb.store.readers.inputs import ReadOptions, listed

EXTENSIONS = (".xlsx", ".xlsm")


def as_text(file: Path, options: ReadOptions) -> tuple[Text, ReadOptions]:
    """Its lines are the sheet's rows. The options gain the decimal mark of the numbers that it keeps as text."""
    rows, notes = _chosen_sheet(file, options)
    texts = [cell.strip() for row in rows for cell in row if isinstance(cell, str)]
    decimal = options.decimal or numerals.evidence(texts)[0]
    notes += ["Line breaks inside cells were read as spaces."] if any("\n" in cell for cell in texts) else []
    out = io.StringIO()
    csv.writer(out).writerows([_written(cell, decimal or ".") for cell in row] for row in rows)
    return Text(out.getvalue().encode(), ",", notes), dataclasses.replace(options, decimal=decimal)


def _chosen_sheet(file: Path, options: ReadOptions) -> tuple[list[list[Any]], list[str]]:
    """The first that is shown and holds the table, and so not a cover sheet; or else the longest."""
    import pandas as pd

    sheets: dict[str, list[list[Any]]] = {}
    # openpyxl warns of each kind of formatting that it passes over.
    with warnings.catch_warnings(action="ignore"), file.open("rb") as opened, pd.ExcelFile(opened, "openpyxl") as book:
        shown = [sheet.title for sheet in book.book.worksheets if sheet.sheet_state == "visible"]
        for name in shown:
            sheets[name] = book.parse(name, header=None, dtype=object, na_filter=False).to_numpy().tolist()
            if _holds_the_table(sheets[name], options):
                break
        else:
            name = max(shown, key=lambda name: len(sheets[name]))
    others = [other for other in shown if other != name and sheets.get(other) != []]
    way = f"For {listed(others)}, pass the DataFrame from pandas.read_excel, or move that sheet to the front."
    return sheets[name], ([f"The sheet {name!r} was read. {way}"] if others else [])


def _holds_the_table(rows: list[list[Any]], options: ReadOptions) -> bool:
    if wanted := {*(options.select or ()), *filter(None, [options.labels])}:
        return any(wanted <= {str(cell).strip() for cell in row} for row in rows)
    return sum(any(isinstance(cell, int | float) for cell in row) for row in rows) > 1


def _written(cell: Any, decimal: str) -> str:
    if isinstance(cell, float):
        return "#ERROR!" if math.isnan(cell) else repr(float(cell)).replace(".", decimal)  # NaN is a formula's error.
    if isinstance(cell, datetime.datetime):
        return str(cell).removesuffix(" 00:00:00")
    return " ".join(str(cell).splitlines())  # Or the lines would no longer be the sheet's rows.
