"""Choose among a table's named columns, and make inputs and labels of them."""

import collections
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dxnb.core.arguments import either
from dxnb.store.readers.inputs import Inputs, ReadOptions, listed, numbered


def wanted_names(names: list[str], options: ReadOptions) -> list[str]:
    """Those of the inputs, and then that of the labels."""
    options.check_present(names, "column")
    wanted = [*(options.select or (name for name in names if name != options.labels)), *filter(None, [options.labels])]
    counts = collections.Counter(names)
    if twice := [name for name in wanted if counts[name] > 1]:
        raise options.error_for(f"has {counts[twice[0]]} columns named {twice[0]!r}. Give each its own name.")
    return wanted


def as_inputs(values: dict[str, NDArray[Any]], notes: list[str], options: ReadOptions) -> Inputs:
    # A copy, since a column may be a view of all the others.
    y, names, order = numbered(values[options.labels].copy(), options) if options.labels else (None, None, [])
    columns = {name: column for name, column in values.items() if name != options.labels}
    if not columns:
        raise options.error_for(f"has no column beside the labels in {options.labels!r}. Pass the one with the inputs.")
    texts = [name for name, column in columns.items() if column.dtype.kind == "O"]
    notes = [*notes, *([f"Columns of text: {listed(texts)}."] if texts else []), *order]
    return Inputs(x=_frame(columns), y=y, class_names=names, notes=notes)


def _frame(columns: dict[str, NDArray[Any]]) -> Any:
    import pandas as pd

    if {column.dtype.kind for column in columns.values()} in ({"f"}, {"i"}):  # Far faster, if it is wide.
        return pd.DataFrame(np.array(list(columns.values())).T, columns=list(columns), copy=False)
    return pd.DataFrame(columns)


def how_to_leave_out() -> str:
    return either("with select=", "by naming the others, as in FILE:a,b")


def how_to_fill() -> str:
    return f"Fill it in or remove it, or leave the column out {how_to_leave_out()}."
