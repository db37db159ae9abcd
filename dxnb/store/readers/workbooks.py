"""An Excel workbook's first sheet as delimited text, so that its titles and header are found as a CSV file's are."""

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
from dxnb.store.readers.inputs import Wishes, listed

EXTENSIONS = (".xlsx", ".xlsm")


def as_text(file: Path, wishes: Wishes) -> tuple[Text, Wishes]:
    """Its lines are the sheet's rows. The wishes gain the decimal mark of the numbers that it keeps as text."""
    rows, notes = _first_sheet(file)
    decimal = wishes.decimal or numerals.evidence(cell.strip() for row in rows for cell in row if type(cell) is str)[0]
    out = io.StringIO()
    csv.writer(out).writerows([_written(cell, decimal or ".") for cell in row] for row in rows)
    return Text(out.getvalue().encode(), ",", notes), dataclasses.replace(wishes, decimal=decimal)


def _first_sheet(file: Path) -> tuple[list[list[Any]], list[str]]:
    """The first that is shown and holds anything."""
    import pandas as pd

    # openpyxl warns of each kind of formatting that it passes over.
    with warnings.catch_warnings(action="ignore"), file.open("rb") as opened, pd.ExcelFile(opened, "openpyxl") as book:
        shown = [sheet.title for sheet in book.book.worksheets if sheet.sheet_state == "visible"]
        for name in shown:
            if rows := book.parse(name, header=None, dtype=object, na_filter=False).to_numpy().tolist():
                others = [other for other in shown if other != name]
                way = (
                    f"For {listed(others)}, pass the DataFrame from pandas.read_excel, or move that sheet to the front."
                )
                return rows, [f"The sheet {name!r} was read. {way}"] * bool(others)
    return [], []


def _written(cell: Any, decimal: str) -> str:
    if isinstance(cell, float):
        return "#N/A" if math.isnan(cell) else repr(float(cell)).replace(".", decimal)  # NaN is a formula's error.
    if isinstance(cell, datetime.datetime):
        return str(cell).removesuffix(" 00:00:00")
    return " ".join(str(cell).splitlines())  # Or the lines would no longer be the sheet's rows.
