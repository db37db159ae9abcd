"""The constraints, and the ways a user names them."""

from dxnb.core import checks
from dxnb.core.arguments import option
from dxnb.core.errors import Error
from dxnb.data.space import Space
from dxnb.generate.constraints.ball import BALL_SHARE, Ball, default_eps
from dxnb.generate.constraints.base import Constraint
from dxnb.generate.constraints.blackout import Blackout
from dxnb.generate.constraints.features import Features
from dxnb.generate.constraints.lighting import Lighting
from dxnb.generate.constraints.occlusion import Occlusion
from dxnb.generate.constraints.own import Own

__all__ = ["BALL_SHARE", "Ball", "Blackout", "Constraint", "Features", "Lighting", "Occlusion", "default_eps"]

BUILT_IN = (Lighting, Occlusion, Blackout, Ball, Features)
BY_NAME: dict[str, type[Constraint]] = {cls._name.lower(): cls for cls in (Constraint, *BUILT_IN)}


def default_ball(space: Space) -> Ball:
    return Ball(default_eps(space.span))


def chosen(constraint: object, space: Space) -> Constraint:
    """The `constraint=` argument. A bare name or class stands for its default settings."""
    for name, cls in BY_NAME.items():
        if constraint is cls or (isinstance(constraint, str) and constraint.lower() == name):
            constraint = default_ball(space) if cls is Ball else cls()
    if constraint is None:
        return Constraint()
    # A subclass may have changed either method, and then the shortcuts of its parent do not hold.
    if isinstance(constraint, Constraint) and type(constraint) in (*BY_NAME.values(), Own):
        return constraint._fitted(space)
    if isinstance(constraint, type) or not all(
        callable(getattr(constraint, n, None)) for n in ("direction", "project")
    ):
        raise Error(
            f"{option('constraint', checks.brief(constraint))} is no constraint. Pass one such as dxnb.Occlusion(), "
            f"one of {', '.join(map(repr, [*BY_NAME, 'conditions']))}, or an object with direction(gradient, x, "
            "seeds) and project(x, seeds)."
        )
    return Own(constraint)
