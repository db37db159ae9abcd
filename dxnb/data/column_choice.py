"""The ways that `Features` names a table's columns."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dxnb.core import checks
from dxnb.core.errors import Error
from dxnb.core.types import Array


def with_groups(columns: Any) -> Any:
    if isinstance(columns, Mapping):
        raise Error(
            f"categorical={checks.brief(columns)} is no list. Pass the columns' names. For categories that the seeds "
            "lack, give the column the dtype pandas.CategoricalDtype([...])."
        )
    if not isinstance(columns, list | tuple):
        return listed("categorical", columns)
    items = [listed("categorical", item if np.iterable(item) else [item]) for item in columns]
    is_single = [isinstance(item, str) or not np.iterable(item) for item in columns]
    if () in items:
        raise Error(f"categorical={checks.brief(columns)} holds an empty group. List its columns, or leave it out.")
    return tuple(item[0] if single else item for item, single in zip(items, is_single, strict=True))


def listed(rule: str, columns: Any) -> Any:
    if columns is None or isinstance(columns, bool):
        return () if columns is False else columns
    try:
        items = [columns] if isinstance(columns, str) or np.isscalar(columns) else list(columns)
        items = [item.item() if isinstance(item, np.generic) else item for item in items]
    except TypeError:
        items = [None]
    if not all(isinstance(item, int | str) for item in items):
        raise Error(f"{rule}={checks.brief(columns)} names no columns. Pass indices, names, a mask or True.")
    return tuple(items)


def mask_of(rule: str, columns: Any, width: int, names: list[str] | None) -> Array:
    if columns is None or columns is True:
        return np.full(width, bool(columns))
    if columns and all(isinstance(item, bool) for item in columns):
        if len(columns) != width:
            raise Error(f"{rule}= is a mask of {len(columns)} columns, and the seeds have {width}. Pass as many.")
        return np.array(columns)
    if len(columns) == width > 2 and set(columns) <= {0, 1}:
        raise Error(f"{rule}= is {width} zeros and ones, which would be read as indices. Pass {rule}.astype(bool).")
    mask = np.zeros(width, bool)
    for item in columns:
        if isinstance(item, str) and item not in (names or ()):
            fix = checks.suggest(item, names) if names else "Pass indices, or the seeds as a DataFrame."
            raise Error(f"{rule}= names {item!r}, which is no column of the seeds. {fix}")
        if isinstance(item, int) and not -width <= item < width:
            raise Error(f"{rule}= holds {item}, and the seeds have {width} columns. Pass 0 to {width - 1}.")
        mask[names.index(item) if names and isinstance(item, str) else item] = True
    return mask
