"""A condition that the user wrote, as a function of `(x, strength)`."""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from dxnb.conditions.base import Condition, size
from dxnb.core import checks
from dxnb.core.errors import Error, wrap_user_error
from dxnb.core.types import Array

OwnFunction: TypeAlias = Callable[[Array, float], Any]
_CONTRACT = "It must take a NumPy batch and one number, and return an array of the batch's shape."


def own_condition(name: str) -> Condition:
    return Condition(name, "strength", lambda value: f"given {name} of {size(value)}", math.inf)


class OwnChange:
    """The function gets each input as a batch of one, so that no result can depend on the rest of a batch."""

    def __init__(self, name: str, function: OwnFunction | None) -> None:
        if function is None:
            raise Error(
                f"{name}= was a function of yours, and functions are never saved. Pass it again, as in "
                f"dxnb.Conditions({name}=(function, limit))."
            )
        self._name, self._function = name, function
        self._is_known_to_repeat = False

    def __call__(self, x: Array, strengths: Array) -> None:
        """Change the rows of `x` in place."""
        for row in np.flatnonzero(strengths):
            one, strength = x[row : row + 1], float(strengths[row])
            changed = self._changed(one, strength)
            if not self._is_known_to_repeat and not np.array_equal(changed, self._changed(one, strength), True):
                raise Error(
                    f"The function of {self._name}= gave two results for one input and strength, so no cause could "
                    "rebuild its finding. Seed its random numbers inside it, as with np.random.default_rng(0)."
                )
            self._is_known_to_repeat = True
            one[...] = changed

    def _changed(self, one: Array, strength: float) -> Array:
        with wrap_user_error(f"The function of {self._name}=", _CONTRACT):
            given = self._function(one.copy(), strength)
            changed = np.array(given)
        if changed.shape != one.shape or changed.dtype.kind not in "biuf":
            raise Error(
                f"The function of {self._name}= gave {checks.brief(given)} for a batch of shape {one.shape}. "
                f"{_CONTRACT}"
            )
        if (~np.isfinite(changed) & np.isfinite(one)).any():
            raise Error(f"The function of {self._name}= gave NaN or infinity at {strength:g}. Return finite values.")
        return changed
