"""Stay near the seed."""

import dataclasses
import math

import numpy as np

from dxnb import checks
from dxnb.errors import Error
from dxnb.generate.constraints.base import Constraint
from dxnb.generate.space import Space, length, per_row, unit_rms
from dxnb.model.runtime import Array, Tensor, tf

_NORMS = {2: 2, "2": 2, "l2": 2, math.inf: "inf", "inf": "inf", "linf": "inf"}
_STEPS_TO_THE_EDGE = 4


@dataclasses.dataclass(frozen=True)
class Ball(Constraint):
    """At most `eps` from the seed, in raw units: in every value with `norm="inf"`, or in all together with `norm=2`."""

    eps: float
    norm: float | str = "inf"

    def __post_init__(self) -> None:
        self._set("eps", checks.positive("eps", self.eps))
        norm = self.norm.lower() if isinstance(self.norm, str) else self.norm
        if not isinstance(norm, str | int | float) or norm not in _NORMS:
            raise Error(f"norm={checks.brief(self.norm)} is unknown. Pass 'inf' or 2.")
        self._set("norm", _NORMS[norm])

    def direction(self, gradient: Tensor, x: Tensor, seeds: Tensor) -> Tensor:
        return unit_rms(gradient) if self.norm == 2 else tf.sign(gradient)

    def project(self, x: Tensor, seeds: Tensor) -> Tensor:
        if self.norm == 2:
            return seeds + (x - seeds) * (self.eps / tf.maximum(length(x - seeds), self.eps))
        return tf.minimum(tf.maximum(x, seeds - self.eps), seeds + self.eps)

    def _fitted(self, space: Space) -> "Ball":
        if space.gap.all() and self.eps < 0.999 * space.gap.min():
            raise Error(
                f"eps={self.eps:g} is less than the {space.gap.min():.4g} between the domain's levels, so nothing "
                "could change. Pass more. It is in raw units, before any preprocess."
            )
        return self

    def _default_step(self, space: Space) -> Array:
        return np.array(self.eps / _STEPS_TO_THE_EDGE / (math.sqrt(math.prod(space.shape)) if self.norm == 2 else 1))

    def _rounded(self, x: Tensor, seeds: Tensor, space: Space) -> Tensor:
        """0.3 × 255 is 76.5, and 77 would be outside."""
        nearest, inward = space.rounded(x, seeds), space.rounded(x, seeds, inward=True)
        if self.norm == 2:
            return tf.where(per_row(length(nearest - seeds) <= self.eps, x), nearest, inward)
        return tf.where(tf.abs(nearest - seeds) <= self.eps, nearest, inward)
