"""A constraint that the user wrote."""

import dataclasses
from typing import Any

from dxnb.backends.base import xp
from dxnb.core.errors import Error, wrap_user_error
from dxnb.core.shapes import are_compatible
from dxnb.core.types import Tensor
from dxnb.data.space import Space, unit_rms
from dxnb.generate.batch import SearchBatch
from dxnb.generate.constraints.base import Constraint
from dxnb.model.runner import ON_TENSORS


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Own(Constraint):
    """Wraps any object with `direction` and `project`, and checks what they return."""

    wrapped: Any

    def __repr__(self) -> str:
        return f"<your {type(self.wrapped).__name__}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Own) and other.wrapped is self.wrapped

    def __hash__(self) -> int:
        return id(self.wrapped)

    @property
    def _original_class(self) -> type:
        return type(self.wrapped)

    def direction(self, gradient: Tensor, x: Tensor, seeds: Tensor) -> Tensor:
        return self._checked_call("direction", gradient, x, seeds)

    def project(self, x: Tensor, seeds: Tensor) -> Tensor:
        return self._checked_call("project", x, seeds)

    def _checked_call(self, method: str, *tensors: Tensor) -> Tensor:
        like = tensors[0]
        with wrap_user_error(f"constraint.{method}", ON_TENSORS):
            answer = xp.astype(xp.asarray(getattr(self.wrapped, method)(*tensors), like=like), like.dtype)
            whole = answer + xp.zeros_like(like) if method == "direction" else answer
        if not are_compatible(whole.shape, like.shape):
            raise Error(f"constraint.{method} returned shape {answer.shape}, not {like.shape}. Return a whole batch.")
        return xp.with_shape(whole, like.shape)

    def _direction(self, gradient: Tensor, rows: SearchBatch, space: Space) -> Tensor:
        return self.direction(unit_rms(gradient), rows["x"], rows["seeds"])

    def _to_json(self) -> dict[str, Any]:
        return {"name": "own", "class": type(self.wrapped).__name__}
