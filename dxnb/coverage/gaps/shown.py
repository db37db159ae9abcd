"""Tell a table from tokens and pictures, and put kept inputs in the form in which they are shown."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dxnb.backends.records import Structure
from dxnb.core import checks, nests, shapes
from dxnb.core.domain import Domain
from dxnb.core.errors import Error
from dxnb.core.types import Array
from dxnb.coverage.gaps.columns import cell_text, plain_column
from dxnb.coverage.gaps.ranges import MOST_COLUMNS
from dxnb.coverage.gaps.reader import FeatureReader
from dxnb.coverage.gaps.result import Names
from dxnb.coverage.gaps.sample import are_columns, kept_rows
from dxnb.data.batches import columns_of
from dxnb.data.space import Space


def column_names(domain: Domain | None, reader: FeatureReader, x_test: Any, x_train: Any) -> list[str] | None:
    """Also refuses sets whose columns differ, and a domain that does not fit."""
    first, slots = reader.first.sample(1), reader.runner.adapter.inputs() or []
    if are_columns(first):
        if isinstance(first, Mapping):
            return list(map(str, sorted(first)))
        return [slot.name for slot in slots] if len(slots) == len(nests.flatten(first)) else None
    of_test, of_train = columns_of(x_test), columns_of(x_train)
    if of_test and of_train and of_test != of_train and set(of_test) & set(of_train):
        raise Error(
            f"x_test has the columns {checks.brief(of_test)}, and x_train {checks.brief(of_train)}. "
            "Put them in one order."
        )
    columns, row = of_train or of_test, kept_rows(first, np.arange(1))[0]
    if row.dtype.kind != "f":
        return None
    return columns if domain is None else Space.of(domain, row.shape, row.dtype, columns).feature_names


def has_ranges(reader: FeatureReader, names: Names) -> bool:
    """Is it a table, whose columns can be searched one by one?"""
    first = reader.first.sample(1)
    table = table_of(list(kept_rows(first, np.arange(1))), names)
    is_plain = all(isinstance(part, np.ndarray) and part.ndim <= 2 for part in nests.flatten(first))
    is_table = is_plain and table is not None and table.shape[1] <= MOST_COLUMNS
    return is_table and reader.is_one_size and not are_tokens(reader.structure, names)


def are_tokens(structure: Structure, names: Names) -> bool:
    """A token's place in its row is no column."""
    return names.columns is None and "Embedding" in structure.leaves[structure.outputs[0].position].kind


def table_of(rows: list[Array], names: Names) -> Array | None:
    """The rows as one array, if they are a table's."""
    shape = rows[0].shape
    if any(row.shape != shape for row in rows) or not shapes.is_table(shape):
        return None
    is_sound = shape[0] > shapes.WIDEST_TABLE or bool(names.domain and names.domain.sample_rate)
    return None if is_sound and not names.columns else np.stack(rows)


def drawable(row: Array, names: Names, *, are_tokens: bool) -> Array:
    """Numbers, or one text."""
    if row.dtype == object:
        cells = [cell_text(plain_column(row[at : at + 1])[0]) for at in range(len(row))]
        return np.array(", ".join(map(" = ".join, zip(names.columns, cells, strict=True)) if names.columns else cells))
    if are_tokens and row.dtype.kind == "f" and row.ndim == 1:
        return np.array(" ".join(f"{token:.0f}" for token in np.trim_zeros(row)))
    return row
