"""Check that labels and sample weights are numbers, with a row for each input."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dxnb.core import checks
from dxnb.core.arguments import option
from dxnb.core.errors import Error
from dxnb.core.types import Array
from dxnb.data.batches import as_array


def numbers_for_each(name: str, y: object, count: int) -> Array:
    try:
        values = as_array(y)
    except (TypeError, ValueError):
        values = np.asarray(None)
    if values.dtype.kind not in "biuf" or not np.isfinite(values).all():
        raise Error(
            f"{option(name, checks.brief(y))} does not hold finite numbers. Pass values, or classes as 0, 1, 2 and so "
            "on."
        )
    if values.shape[:1] != (count,):
        raise Error(f"{option(name, checks.brief(y))} does not match the {count:,} inputs. Pass a label for each.")
    return values


def arrays_for_each(name: str, y: Any, count: int) -> Any:
    """One array, or for several outputs a dict or list of them."""
    if isinstance(y, Mapping):
        return {key: numbers_for_each(f"{name}[{key!r}]", part, count) for key, part in y.items()}
    if isinstance(y, list | tuple) and len(y) != count and y and all(getattr(part, "shape", ()) for part in y):
        return [numbers_for_each(f"{name}[{at}]", part, count) for at, part in enumerate(y)]
    return numbers_for_each(name, y, count)
