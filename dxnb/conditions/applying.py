"""`Conditions.apply` for arrays: check the user's inputs and causes, and rebuild the changed inputs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dxnb.conditions import catalogue
from dxnb.conditions.base import Condition
from dxnb.conditions.own import OwnChange, OwnFunction, own_condition
from dxnb.conditions.pipeline import Pipeline
from dxnb.core import checks, shapes
from dxnb.core.domain import Domain
from dxnb.core.errors import Error
from dxnb.core.types import Array
from dxnb.data.infer_domain import settle
from dxnb.data.seeds import Seeds

_MOST_CHANNELS = 4


def is_one_input(shape: tuple[int, ...], names: set[str], domain: object) -> bool:
    """As opposed to a batch. `names` are those of the conditions, which may tell audio from images."""
    for_images, for_audio = names & set(catalogue.FOR_IMAGES), names & set(catalogue.FOR_AUDIO)
    if isinstance(domain, Domain) and len(shape) == 2 and (domain.names or np.shape(domain.low) == shape[1:]):
        return shape[1] <= 2 and domain.sample_rate is not None
    is_long = max(shape[:2], default=0) > shapes.WIDEST_TABLE and (len(shape) < 3 or shape[2] <= 2)
    if getattr(domain, "sample_rate", None) or for_audio - for_images or (is_long and not for_images - for_audio):
        return shapes.is_sound(shape)
    return len(shape) < 3 or (len(shape) == 3 and shape[2] <= _MOST_CHANNELS)


def apply_causes(
    x: Array, causes: Sequence[Mapping[str, Any]], domain: object, own: Mapping[str, OwnFunction | None]
) -> Array:
    """A batch with a cause for each row. It keeps its dtype if that can hold the result."""
    _, space, _ = settle(domain, Seeds(x))
    used = {name for cause in causes for name in cause}
    if unknown := [name for name in used if name not in own and name not in catalogue.NAMES]:
        advice = checks.suggest(str(unknown[0]), [*own, *catalogue.NAMES])
        raise Error(f"cause= holds {checks.brief(unknown[0])}, which is no condition. {advice}")
    for name in used - set(own):
        catalogue.check_suits(name, space)
    known = catalogue.by_name(catalogue.stages_for(space)) | {name: own_condition(name) for name in own}
    values = {name: np.array([_value(known[name], cause.get(name, 0)) for cause in causes]) for name in used}
    pipeline = Pipeline(space, {name: OwnChange(name, function) for name, function in own.items() if name in used})
    changed = pipeline(space.admitted(x), values, np.arange(len(x)))

    with np.errstate(over="ignore", invalid="ignore"):
        fits = np.array_equal(changed.astype(x.dtype), changed, equal_nan=True)
    is_whole_grid = space.gap.all() and not (space.gap % 1).any()
    result = changed.astype(x.dtype if fits and (x.dtype.kind == "f" or is_whole_grid) else changed.dtype)
    is_unchanged = np.array([not any(value[row].any() for value in values.values()) for row in range(len(x))])
    result[is_unchanged] = x[is_unchanged]
    return result


def _value(condition: Condition, given: object) -> Array:
    """One condition's value in a cause, as `width` numbers."""
    name = f"cause[{condition.name!r}]"
    value = checks.amounts(name, given)
    if value.shape != (() if condition.width == 1 else (condition.width,)) and value.any():
        form = "one number" if condition.width == 1 else "(down, right)"
        raise Error(f"{name}={checks.brief(given)} has the wrong form. Pass {form}, as {condition.unit}.")
    least = -condition.most if condition.is_signed else 0
    if (value < least).any() or (value > condition.most).any():
        raise Error(
            f"{name}={checks.brief(given)} is out of range. Pass {least:g} to {condition.most:g}, as {condition.unit}."
        )
    return value.ravel() if value.any() and (value != condition.mildest).any() else np.zeros(condition.width)
