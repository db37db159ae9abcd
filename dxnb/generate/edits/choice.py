"""Which constraints are searched by edits."""

from dxnb.conditions.conditions import Conditions
from dxnb.core import checks
from dxnb.core.arguments import argument, option
from dxnb.core.errors import Error
from dxnb.data.fields import NUMBER
from dxnb.data.seeds import Seeds
from dxnb.data.space import Space
from dxnb.generate.cause_rule import CauseRule
from dxnb.generate.constraints import Features
from dxnb.generate.edits.rows import RowRule
from dxnb.generate.edits.sentences import SentenceRule, TextConditions


def as_features(constraint: object) -> Features | None:
    """The bare name or class stands for the default."""
    if constraint is Features or (isinstance(constraint, str) and constraint.lower() == "features"):
        return Features()
    return constraint if isinstance(constraint, Features) and type(constraint) is Features else None


def as_conditions(constraint: object) -> Conditions | None:
    """Likewise."""
    if constraint is Conditions or (isinstance(constraint, str) and constraint.lower() == "conditions"):
        return Conditions()
    return constraint if isinstance(constraint, Conditions) else None


def edit_rule(constraint: object, space: Space, seeds: Seeds) -> CauseRule | None:
    """None for a constraint that another rule takes."""
    if isinstance(constraint, TextConditions):
        return SentenceRule(space, constraint)
    named = option("constraint", checks.brief(constraint))
    if space.is_text:
        if (conditions := as_conditions(constraint)) is None:
            raise Error(
                f"{argument('x')} holds text, which has no gradient, and {named} needs one. "
                "Pass constraint=dxnb.Conditions(typo=1), say."
            )
        return SentenceRule(space, TextConditions.of(conditions))
    if (features := as_features(constraint)) is not None:
        return RowRule(space, features, seeds) if features._edits_cells or not space.is_smooth else None
    if space.encoding and not space.encoding.is_numeric:
        name = next(field.name for field in space.encoding.fields if field.kind != NUMBER)
        raise Error(
            f"{argument('x')} holds text among numbers, in column {name!r}, and "
            f"{named} cannot change that. Pass constraint=dxnb.Features(), "
            f"with categorical=[{name!r}] if it may take other values, or leave the column out."
        )
    return None
