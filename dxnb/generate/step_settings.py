"""The settings of a search that may change while it runs."""

import dataclasses
import functools
from typing import Any, NamedTuple

import numpy as np

from dxnb.core import checks
from dxnb.core.arguments import option
from dxnb.core.digest import digest
from dxnb.core.errors import Error
from dxnb.core.types import Array
from dxnb.data.seeds import Seeds
from dxnb.data.space import Space, spread
from dxnb.generate import constraints
from dxnb.generate.conditions.rule import ConditionRule, UnderConditions
from dxnb.generate.constraints.own import Own
from dxnb.generate.edits.choice import as_conditions, edit_rule
from dxnb.generate.step_rules import MomentumRule, StepRule
from dxnb.generate.sweep import LineRule

PAPER_STEP = 10 / 255  # As a share of the domain's range.


@dataclasses.dataclass(frozen=True)
class StepSettings:
    """The step rule, with its constraint, and the weights of the objective's terms."""

    step_rule: StepRule
    lambda1: float = 1.0
    lambda2: float = 0.0
    step_size: Any = None  # As the user gave it. None follows the constraint.

    def to_json(self) -> dict[str, Any]:
        step = self.step_rule.step
        return {
            "constraint": self.step_rule.constraint._to_json(),
            "step_size": checks.plain(step.flat[0] if np.ptp(step) == 0 else step),
            "lambda1": self.lambda1,
            "lambda2": self.lambda2,
        }


def chosen_step(step_size: object, space: Space) -> Array | None:
    if step_size is None:
        return None
    step = spread("step_size", step_size, space.shape)
    if (step < 0).any() or not step.any():
        raise Error(
            f"{option('step_size', checks.brief(step_size))} is too small. Pass a number above 0, in raw units."
        )
    return step


class Manner(NamedTuple):
    """What the rest of a search asks of its step rule."""

    as_in_paper: bool = False
    is_guided: bool = False
    in_place: bool = False  # Has each pixel or step a label?


def chosen_rule(
    constraint: object, step_size: object, space: Space, seeds: Seeds, manner: Manner | None = None
) -> StepRule:
    """The step rule for the `constraint=` and `step_size=` arguments."""
    manner = manner or Manner()
    rule = edit_rule(constraint, space, seeds)
    if rule is None and isinstance(constraint, UnderConditions):
        rule = ConditionRule(space, constraint.conditions, constraint.held)
    if rule is None and (conditions := as_conditions(constraint)) is not None:
        rule = ConditionRule(space, conditions, in_place=manner.in_place)
    if rule is None:
        return _climbing(constraint, step_size, space, seeds, manner)
    if step_size is not None:
        raise Error(
            f"{option('step_size', checks.brief(step_size))} does not go with this search under "
            f"{rule.constraint._name}, which tries changes of many sizes and follows no gradient. Leave it out."
        )
    return rule


def _climbing(constraint: object, step_size: object, space: Space, seeds: Seeds, manner: Manner) -> StepRule:
    fitted = constraints.chosen(constraint, space)
    if isinstance(fitted, constraints.Features):
        fitted._check_whole(seeds.whole)
    if (step := chosen_step(step_size, space)) is None:
        is_papers = manner.as_in_paper and type(fitted) in (constraints.Constraint, constraints.Occlusion)
        step = PAPER_STEP * space.span if is_papers else fitted._default_step(space)
    step = np.asarray(step)
    kind = LineRule if isinstance(fitted, constraints.Lighting) else MomentumRule if manner.is_guided else StepRule
    if isinstance(fitted, Own) or space.encoding:
        return kind(space, fitted, step)
    values = [step, space.low, space.high, space.gap]
    others = fitted._to_json(), [np.shape(it) for it in values], space.shape, space.dtype, space.has_missing
    described = space.feature_names, space.sample_rate, space.steering, space.is_smooth, id(space.backend)
    return _traced(_Recipe((digest(values), repr(others), repr(described)), kind, space, fitted, step))


@dataclasses.dataclass(frozen=True)
class _Recipe:
    """The arguments of a step rule, which compare by their values."""

    key: tuple[str, ...]
    kind: type[StepRule]
    space: Space = dataclasses.field(compare=False)
    constraint: constraints.Constraint = dataclasses.field(compare=False)
    step: Array = dataclasses.field(compare=False)


@functools.lru_cache(8)
def _traced(recipe: _Recipe) -> StepRule:
    """Kept, since tracing a rule takes as long as a small search."""
    return recipe.kind(recipe.space, recipe.constraint, recipe.step)
