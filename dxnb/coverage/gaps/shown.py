"""Tell a table from tokens and pictures, and put kept inputs in the form in which they are shown."""

import numpy as np

from dxnb.backends.records import Structure
from dxnb.core import checks, shapes
from dxnb.core.domain import Domain
from dxnb.core.errors import Error
from dxnb.core.types import Array
from dxnb.coverage.gaps.columns import cell_text, plain_column
from dxnb.coverage.gaps.result import Names
from dxnb.coverage.surprise.rows import shown_rows
from dxnb.data.pairs import Pairs
from dxnb.data.space import Space


def column_names(
    domain: Domain | None, of_test: list[str] | None, of_train: list[str] | None, pairs: Pairs
) -> list[str] | None:
    """Also refuses sets whose columns differ, and a domain that does not fit."""
    if of_test and of_train and of_test != of_train and set(of_test) & set(of_train):
        raise Error(
            f"x_test has the columns {checks.brief(of_test)}, and x_train {checks.brief(of_train)}. "
            "Pass x_test[x_train.columns]."
        )
    columns, rows = of_train or of_test, shown_rows(pairs.sample(1), np.arange(1))
    if domain is None or not rows or rows[0].dtype.kind == "U":
        return columns
    return Space.of(domain, rows[0].shape, rows[0].dtype, columns).feature_names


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
