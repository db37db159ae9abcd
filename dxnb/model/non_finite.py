"""Say that a model's output is NaN or infinite, and why."""

from dxnb.backends.base import adapt
from dxnb.core.types import Model

OPENING = "The output of"


def note(name: str, model: Model, which: str, consequence: str) -> str:
    """`which` names the inputs, such as "3 seeds"."""
    weight = adapt(model).broken_weight()
    cause = f"Its weight {weight!r} is not finite." if weight else "Look for a log, root or division, or an overflow."
    return f"{OPENING} {name} is NaN or infinite for {which}, {consequence}. {cause}"
