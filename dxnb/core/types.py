"""Type aliases that every layer uses, and read-only arrays."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Tensor: TypeAlias = Any
Variable: TypeAlias = Any
Layer: TypeAlias = Any
Model: TypeAlias = Any
Nest: TypeAlias = Any  # An array or tensor, or a list or dict of them.


def frozen(array: Any, dtype: Any = None) -> Array:
    """A read-only view, so that one result cannot be changed through another that shares its data."""
    view: Array = np.asarray(array, dtype).view()
    view.flags.writeable = False
    return view
