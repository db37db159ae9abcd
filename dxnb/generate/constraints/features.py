"""Rules for the columns of a table."""

import dataclasses
from typing import Any, ClassVar

import numpy as np

from dxnb.backends.base import xp
from dxnb.core import checks, shapes
from dxnb.core.arguments import option
from dxnb.core.errors import Error
from dxnb.core.types import Array, Tensor
from dxnb.data.space import Space, unit_rms
from dxnb.generate.constraints.base import Constraint

_RULES = ("free", "increase", "whole")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Features(Constraint):
    """`free` columns may change either way, those in `increase` may only grow, and the rest are frozen.

    With neither given, all are free. `whole` columns stay whole numbers. Each rule takes indices, a mask, the
    names of a DataFrame's columns, or True for all. Bits that may only be added are `increase` and `whole`.
    """

    free: Any = None
    increase: Any = None
    whole: Any = None
    _name: ClassVar[str] = "Features"
    _is_safe_to_round: ClassVar[bool] = True
    _step_share: ClassVar[float] = 0.02

    def __post_init__(self) -> None:
        for rule in _RULES:
            self._set(rule, _listed(rule, getattr(self, rule)))

    def direction(self, gradient: Tensor, x: Tensor, seeds: Tensor) -> Tensor:
        free, increase = self._masks(x.shape[-1])
        may_move = ((gradient > 0) | (x > seeds)) & increase | free
        return unit_rms(xp.where(may_move, gradient, xp.zeros_like(gradient)))

    def project(self, x: Tensor, seeds: Tensor) -> Tensor:
        free, increase = self._masks(x.shape[-1])
        return xp.where(free, x, xp.where(increase, xp.maximum(x, seeds), seeds))

    def _masks(self, width: int) -> tuple[Array, Array]:
        if self.free is None and self.increase is None:
            return np.ones(width, bool), np.zeros(width, bool)
        free, increase = (_mask(rule, getattr(self, rule), width, None) for rule in _RULES[:2])
        return free & ~increase, increase

    def _settings(self) -> dict[str, Any]:
        return {"free": self.free, "increase": self.increase, "whole": self.whole}

    def _fitted(self, space: Space) -> "Features":
        if not shapes.is_table(space.shape):
            raise Error(
                f"constraint=Features(…) is for tables, and the seeds have shape {space.shape}. "
                "Pass dxnb.Ball, or for images dxnb.Occlusion, dxnb.Lighting or dxnb.Blackout."
            )
        rules = {rule: getattr(self, rule) for rule in _RULES}
        for rule, columns in rules.items():
            if columns not in (None, True):
                rules[rule] = np.flatnonzero(_mask(rule, columns, space.shape[0], space.feature_names))
        fitted = Features(**rules)
        if not (np.logical_or(*fitted._masks(space.shape[0])) & (space.span > 0)).any():
            raise Error(
                f"free={checks.brief(self.free)} and increase={checks.brief(self.increase)} leave no column that "
                f"can change within the domain. Name at least one, or widen {option('domain')}."
            )
        return fitted

    def _check_whole(self, is_whole: Array) -> None:
        if len(broken := np.flatnonzero(_mask("whole", self.whole, len(is_whole), None) & ~is_whole)):
            raise Error(f"whole= takes in column {broken[0]}, where the seeds have fractions. Leave that column out.")

    def _space(self, space: Space) -> Space:
        whole = _mask("whole", self.whole, space.shape[0], None)
        low, high = np.where(whole, np.ceil(space.low), space.low), np.where(whole, np.floor(space.high), space.high)
        gap = np.where(space.gap > 0, space.gap, 1)
        whole_gap = np.maximum(1, np.round(gap))
        levels = np.stack(np.broadcast_arrays(whole_gap, low - space.low)) / gap
        if len(clashes := np.flatnonzero(whole & (space.gap > 0) & ~np.isclose(levels, levels.round()).all(0))):
            raise Error(
                f"whole= takes in column {clashes[0]}, where the domain's levels do not fall on whole numbers. "
                "Give that column 0 levels, or one for each whole number."
            )
        return dataclasses.replace(space, low=low, high=high, gap=np.where(whole, whole_gap, space.gap))


def _listed(rule: str, columns: Any) -> Any:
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


def _mask(rule: str, columns: Any, width: int, names: list[str] | None) -> Array:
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
