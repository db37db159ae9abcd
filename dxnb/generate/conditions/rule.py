"""The step rule for `Conditions`: each one alone, then spread draws, and changes to the best so far."""

import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from dxnb.conditions.conditions import Conditions
from dxnb.core import checks
from dxnb.core.errors import Error
from dxnb.core.types import Array
from dxnb.data.space import Space
from dxnb.generate.cause_rule import CauseRule, Move
from dxnb.generate.conditions.grid import Grid
from dxnb.generate.conditions.mildest import mildest
from dxnb.generate.constraints import Constraint
from dxnb.generate.trial import Trial

_SWEPT_WHOLE = 64  # A grid with so few causes is tried whole, in one step.
_N_SPREAD, _N_REFINED = 4, 4  # Causes for each seed in a step.
_AT_A_LIMIT = 0.6  # The share of drawn values. Most failures lie at the edges.
_JITTER = 0.25  # As a share of the limit.


@dataclasses.dataclass(frozen=True)
class UnderConditions(Constraint):
    """`Conditions` as the loop's constraint. `held` is a cause whose values the search leaves as they are."""

    conditions: Conditions
    held: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    _name: ClassVar[str] = "Conditions"

    def __repr__(self) -> str:
        return repr(self.conditions)

    def _to_json(self) -> dict[str, Any]:
        return self.conditions._to_json() | ({"held": dict(self.held)} if self.held else {})


class ConditionRule(CauseRule):
    """A cause is a row of notches on the `Grid`."""

    constraint: UnderConditions

    def __init__(
        self, space: Space, conditions: Conditions, held: Mapping[str, Any] | None = None, *, in_place: bool = False
    ) -> None:
        """`in_place` leaves out the conditions that would move an input away from the labels of its places."""
        self.changes = conditions._fitted(space, in_place=in_place)
        super().__init__(space, UnderConditions(self.changes.conditions, dict(held or {})))
        self._held = self.changes.strengths(self.constraint.held)
        self._grid = Grid(self.changes, self.constraint.held)

    def holding(self, held: object) -> "ConditionRule":
        """The same rule, with these conditions kept at their values, to the nearest step."""
        changes = self.changes
        if not isinstance(held, Mapping):
            raise Error(f"hold={checks.brief(held)} is no cause. Pass a dict such as {{'blur': 0.5}}, or {{}}.")
        for name, value in held.items():
            if name not in changes.names:
                advice = checks.suggest(str(name), changes.names)
                raise Error(f"hold= names {name!r}, which is none of {changes.conditions!r}. {advice}")
            values = checks.amounts(f"hold[{name!r}]", value)
            ends = changes.values(np.stack([changes.lowest, np.ones(changes.size)]))[:, changes.columns[name]]
            is_inside = not values.any() or ((ends.min() <= values) & (values <= ends.max())).all()
            if values.size != ends.shape[1] or not is_inside:
                wanted = "a number" if ends.shape[1] == 1 else "(down, right), each"
                raise Error(
                    f"hold= gives {name} the value {checks.brief(value)}. Pass {wanted} from {ends.min():g} to "
                    f"{ends.max():g}."
                )
        return ConditionRule(self.space, changes.conditions, {name: checks.plain(it) for name, it in held.items()})

    def no_cause(self, seeds: Array) -> Array:
        return np.zeros((len(seeds), self.changes.size), np.int64)

    def first_memory(self, seeds: Array) -> dict[str, Array]:
        """The nearness of the cause so far, and every condition at the limit that alone came nearest."""
        return {"nearness": np.full(len(seeds), np.nan), "corner": self.no_cause(seeds)}

    def inputs(self, seeds: Array, causes: Array) -> Array:
        return self.changes.apply(seeds, self._strengths(causes))

    def described(self, seed: Array, cause: Array) -> dict[str, Any]:
        return self.changes.cause(self._strengths(cause))

    def carried(self, previous: CauseRule, seeds: Array, causes: Array) -> Array:
        described = map(previous.described, seeds, causes)
        kept = [
            {name: value for name, value in (cause or {}).items() if name in self.changes.names} for cause in described
        ]
        return self._grid.nearest(np.stack([self.changes.strengths(cause) for cause in kept]))

    def stepped(self, trial: Trial, causes: Array, memory: dict[str, Array]) -> Move:
        grid, is_new = self._grid, np.isnan(memory["nearness"])
        is_whole = grid.size <= _SWEPT_WHOLE
        first = grid.everything() if is_whole else grid.singles
        proposed = [
            np.vstack([first, cause]) if new else self._drawn(cause, corner, generator)
            for cause, corner, new, generator in zip(causes, memory["corner"], is_new, trial.generators(), strict=True)
        ]
        candidates, owners = np.concatenate(proposed), np.repeat(np.arange(len(causes)), list(map(len, proposed)))
        fails, nearness, _ = trial.of_causes(candidates, owners)
        best = trial.best_of(owners, fails, np.where(fails, -grid.harshness(candidates).round(6), 0), nearness)
        is_better = is_new | fails[best] | (nearness[best] > memory["nearness"])
        corner = np.zeros_like(causes)
        if is_new.any() and not is_whole:
            corner[is_new] = self._corner(nearness[is_new[owners]].reshape(is_new.sum(), -1)[:, :-1])
        memory = {"nearness": np.where(is_better, nearness[best], memory["nearness"]), "corner": corner}
        return Move(np.where(is_better[:, None], candidates[best], causes), memory, np.full(len(causes), is_whole))

    def shrunk(self, trial: Trial, causes: Array) -> Array:
        return mildest(self._grid, trial, causes)

    def _strengths(self, causes: Array) -> Array:
        return np.asarray(self._held + self._grid.strengths(causes))

    def _corner(self, nearness: Array) -> Array:
        """From the nearness of each of the grid's singles. It is where the sign of a gradient would point."""
        grid = self._grid
        conditions = (grid.condition_of_single == at for at in range(len(grid.columns)))
        return np.asarray(sum(grid.singles[ways][nearness[:, ways].argmax(1)] for ways in conditions))

    def _drawn(self, cause: Array, corner: Array, generator: np.random.Generator) -> Array:
        """Some from all over, and some that differ from the best so far in a value or two."""
        grid, shape = self._grid, (_N_SPREAD + _N_REFINED, len(cause))
        start = corner if corner.any() else cause
        at_limit, side, jitters, changes = generator.random((4, *shape))
        ends = np.where((side < 0.5) & (grid.low < 0), grid.low, grid.high)
        spread = np.where(at_limit < _AT_A_LIMIT, ends, generator.integers(grid.low, grid.high + 1, shape))
        jittered = np.clip(np.rint(start + _JITTER * grid.high * generator.normal(size=shape)), grid.low, grid.high)
        changes[:, grid.high == 0] = 1
        is_changed = (changes < 1 / len(cause)) | (changes == changes.min(1, keepdims=True))
        refined = np.where(is_changed, np.where(jitters < 0.5, jittered, spread), start)
        drawn = np.vstack([spread[:_N_SPREAD], refined[_N_SPREAD:]]).astype(np.int64)
        if corner.any():
            drawn[0] = corner
        return drawn
