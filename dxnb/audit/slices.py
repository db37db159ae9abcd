"""The groups of tests that the user names with `slices=`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dxnb.audit.sample import Sample
from dxnb.core import checks
from dxnb.core.arguments import option
from dxnb.core.errors import Error, wrap_user_error
from dxnb.core.types import Array

_MOST_GROUPS = 200


def checked(slices: Any, test: Sample, *, is_cut: bool) -> dict[str, Array]:
    """For each name, which of the sample's rows belong. `is_cut` says that `max_batches` may have left tests out."""
    if slices is None:
        return {}
    if hasattr(slices, "columns"):
        slices = dict(slices.items())
    elif not isinstance(slices, Mapping):
        slices = {getattr(slices, "name", None) or "group": slices}
    groups: dict[str, Array] = {}
    for name, given in slices.items():
        groups |= _groups(str(name), given, test, is_cut)
    return groups


def _groups(name: str, given: Any, test: Sample, is_cut: bool) -> dict[str, Array]:
    import pandas

    which = f"{name!r} in {option('slices')}"
    count, places = test.n_all, test.places
    if callable(given):
        with wrap_user_error(which, "It is given the tests, and returns True or False for each."):
            given = given(test.x)
        count, places, is_cut = len(test), np.arange(len(test)), False
    try:
        values = np.asarray(given)
    except ValueError:
        values = np.asarray(None)
    values = values[:, 0] if values.shape[1:] == (1,) else values
    if values.ndim == 1 and _are_places(values, count, is_cut):
        return {name: np.isin(places, values)}
    if values.ndim != 1 or len(values) < count or (len(values) > count and not is_cut):
        raise Error(
            f"{which} is {checks.brief(given)}, and there are {count:,} tests. Pass True or False for each test, "
            "a group's name for each, the places of a group's tests, or a function of the tests."
        )
    if values.dtype == bool:
        return {name: values[places]}
    codes, levels = pandas.factorize(values[places], use_na_sentinel=False)
    if len(levels) > _MOST_GROUPS:
        raise Error(f"{which} has {len(levels):,} different values. Put them into at most {_MOST_GROUPS} groups.")
    return {f"{name} = {level}": codes == code for code, level in enumerate(levels)}


def _are_places(values: Array, count: int, is_cut: bool) -> bool:
    if not len(values):
        return True
    if values.dtype.kind not in "iu" or len(np.unique(values)) < len(values):
        return False
    return bool(values.min() >= 0 and (is_cut or values.max() < count))
