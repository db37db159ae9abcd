"""A constraint that the user wrote."""

import dataclasses
from typing import Any

from dxnb.backends.base import xp
from dxnb.core.errors import Error, wrap_user_error
from dxnb.core.shapes import are_compatible
from dxnb.core.types import Tensor
from dxnb.data.space import Space, feature_axes, unit_rms
from dxnb.generate.batch import SearchBatch
from dxnb.generate.constraints.base import Constraint
from dxnb.model.runner import ON_TENSORS


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Own(Constraint):
    """Wraps any object with `direction` and `project`, and checks what they return."""

    theirs: Any

    def __repr__(self) -> str:
        return f"<your {type(self.theirs).__name__}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Own) and other.theirs is self.theirs

    def __hash__(self) -> int:
        return id(self.theirs)

    @property
    def _kind(self) -> type:
        return type(self.theirs)

    def direction(self, gradient: Tensor, x: Tensor, seeds: Tensor) -> Tensor:
        return self._asked("direction", gradient, x, seeds)

    def project(self, x: Tensor, seeds: Tensor) -> Tensor:
        return self._asked("project", x, seeds)

    def _asked(self, method: str, *tensors: Tensor) -> Tensor:
        like = tensors[0]
        with wrap_user_error(f"constraint.{method}", ON_TENSORS):
            answer = xp.astype(xp.asarray(getattr(self.theirs, method)(*tensors), like=like), like.dtype)
            whole = answer + xp.zeros_like(like) if method == "direction" else answer
        if not are_compatible(whole.shape, like.shape):
            raise Error(f"constraint.{method} returned shape {answer.shape}, not {like.shape}. Return a whole batch.")
        return xp.with_shape(whole, like.shape)

    def _direction(self, gradient: Tensor, rows: SearchBatch, space: Space) -> Tensor:
        return self.direction(unit_rms(gradient), rows["x"], rows["seeds"])

    def _rounded(self, x: Tensor, seeds: Tensor, space: Space) -> Tensor:
        if not space.gap.any():
            return x
        nearest, inward = space.rounded(x, seeds), space.rounded(x, seeds, inward=True)
        # Where it allows neither as a whole, it ignores the levels. Then as many values as can be are kept inside.
        nearest_fits, inward_fits = (space.close(self._inside(it, seeds, space), it) for it in (nearest, inward))
        mixed = xp.where(inward_fits & ~nearest_fits, inward, nearest)
        return xp.where(_in_all(nearest_fits), nearest, xp.where(_in_all(inward_fits), inward, mixed))

    def _allows(self, rounded: Tensor, seeds: Tensor, space: Space) -> Tensor:
        """Nothing is known of its shape, so each rounded input is shown to it again."""
        return xp.all(space.close(self._inside(rounded, seeds, space), rounded), feature_axes(rounded))

    def _to_json(self) -> dict[str, Any]:
        return {"name": "own", "class": type(self.theirs).__name__}


def _in_all(flags: Tensor) -> Tensor:
    return xp.all(flags, feature_axes(flags), keepdims=True)
