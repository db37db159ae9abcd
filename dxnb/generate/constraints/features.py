"""Rules for the columns of a table."""

import dataclasses
from typing import Any, ClassVar

import numpy as np

from dxnb.backends.base import xp
from dxnb.core import checks, shapes
from dxnb.core.arguments import option
from dxnb.core.errors import Error
from dxnb.core.types import Array, Tensor
from dxnb.data.column_choice import listed, mask_of, with_groups
from dxnb.data.space import Space, unit_rms
from dxnb.generate.constraints.base import Constraint

_RULES = ("free", "increase", "whole", "blank")
_WIDEST_EDITED = 4096


@dataclasses.dataclass(frozen=True, kw_only=True)
class Features(Constraint):
    """`free` columns may change either way, those in `increase` may only grow, and the rest are frozen.

    With neither given, all are free. `whole` columns stay whole numbers. Each rule takes indices, a mask, the
    names of a DataFrame's columns, or True for all. Bits that may only be added are `increase` and `whole`.

    With any of the rest, or a model that has no gradient, the search changes as few columns as it can.

    Attributes:
        categorical: Columns that may take any of their other categories, be they strings, codes or yes and no. A
            list among them is a one-hot group. By default, the free columns of strings or of the dtype "category".
        max_changed: The most columns that a finding may differ in. A one-hot group counts as one.
        blank: Columns whose cell may go missing.
    """

    free: Any = None
    increase: Any = None
    whole: Any = None
    categorical: Any = None
    max_changed: int | None = None
    blank: Any = None
    _name: ClassVar[str] = "Features"
    _is_safe_to_round: ClassVar[bool] = True
    _step_share: ClassVar[float] = 0.02

    def __post_init__(self) -> None:
        for rule in _RULES:
            self._set(rule, listed(rule, getattr(self, rule)))
        self._set("categorical", with_groups(self.categorical))
        self._set("max_changed", checks.optional_count("max_changed", self.max_changed))

    def __repr__(self) -> str:
        return f"Features({', '.join(f'{name}={value!r}' for name, value in self._settings().items())})"

    @property
    def _edits_cells(self) -> bool:
        return self.categorical is not None or self.max_changed is not None or self.blank is not None

    @property
    def _groups(self) -> list[tuple[Any, ...]]:
        listed = self.categorical if isinstance(self.categorical, tuple) else ()
        return [item for item in listed if isinstance(item, tuple)]

    @property
    def _single_categories(self) -> Any:
        if not isinstance(self.categorical, tuple):
            return self.categorical
        return tuple(item for item in self.categorical if not isinstance(item, tuple))

    def _categories(self, space: Space) -> Array:
        """Of fitted rules: the columns that may take another category, but for the one-hot groups."""
        (width,) = space.shape
        named = mask_of("categorical", self._single_categories, width, None)
        is_meant = self.categorical is None or self.free is not None or self.increase is not None
        return np.asarray(named | (space.has_categories & np.logical_or(*self._masks(width)) & is_meant))

    def _blanks(self, width: int) -> Array:
        return mask_of("blank", self.blank, width, None)

    def _yes_or_no(self, width: int, names: list[str] | None) -> Array:
        """The columns that may be 0 or 1, if the seeds hold nothing else there."""
        masks = [mask_of("categorical", it, width, names) for it in (self._single_categories, *self._groups)]
        return np.asarray(np.any(masks, 0))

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
        free, increase = (mask_of(rule, getattr(self, rule), width, None) for rule in _RULES[:2])
        return free & ~increase, increase

    def _settings(self) -> dict[str, Any]:
        for_cells = {"categorical": self.categorical, "max_changed": self.max_changed, "blank": self.blank}
        given = {name: value for name, value in for_cells.items() if value is not None}
        return {"free": self.free, "increase": self.increase, "whole": self.whole, **given}

    def _fitted(self, space: Space) -> "Features":
        if not shapes.is_table(space.shape):
            raise Error(
                f"constraint=Features(…) is for tables, and the seeds have shape {space.shape}. "
                "Pass dxnb.Ball, or for images dxnb.Occlusion, dxnb.Lighting or dxnb.Blackout."
            )
        rules = {rule: getattr(self, rule) for rule in _RULES}
        for rule, columns in rules.items():
            if columns not in (None, True):
                rules[rule] = np.flatnonzero(mask_of(rule, columns, space.shape[0], space.feature_names))
        fitted = Features(**rules, categorical=self._fitted_categories(space), max_changed=self.max_changed)
        if (self._edits_cells or not space.is_smooth) and space.shape[0] > _WIDEST_EDITED:
            raise Error(
                f"constraint=Features(…) tries each cell here, in rows of up to {_WIDEST_EDITED:,} values, and the "
                f"seeds have {space.shape[0]:,}. Pass the columns that may change, and a preprocess that adds the rest."
            )
        may_move = np.logical_or(*fitted._masks(space.shape[0])) & (space.span > 0)
        if not (may_move.any() or self.categorical or self.blank):
            raise Error(
                f"free={checks.brief(self.free)} and increase={checks.brief(self.increase)} leave no column that "
                f"can change within the domain. Name at least one, or widen {option('domain')}."
            )
        return fitted

    def _fitted_categories(self, space: Space) -> Any:
        if not isinstance(self.categorical, tuple):
            return self.categorical
        singles, *groups = (
            np.flatnonzero(mask_of("categorical", columns, space.shape[0], space.feature_names)).tolist()
            for columns in (self._single_categories, *self._groups)
        )
        counts = np.bincount(np.concatenate([singles, *groups]).astype(int), minlength=1)
        if counts.max() > 1:
            raise Error(f"categorical= names {space.column_names[counts.argmax()]!r} twice. Put it in one group only.")
        return (*singles, *groups)

    def _check_whole(self, is_whole: Array) -> None:
        if len(broken := np.flatnonzero(mask_of("whole", self.whole, len(is_whole), None) & ~is_whole)):
            raise Error(f"whole= takes in column {broken[0]}, where the seeds have fractions. Leave that column out.")

    def _space(self, space: Space) -> Space:
        whole = mask_of("whole", self.whole, space.shape[0], None)
        if space.encoding and (self._edits_cells or not space.is_smooth):
            whole |= np.array([field.is_whole for field in space.encoding.by_column]) & (space.gap == 0)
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
