"""Stay near the seed."""

import dataclasses
import math
from typing import Any, ClassVar

import numpy as np

from dxnb.backends.base import xp
from dxnb.core import checks
from dxnb.core.errors import Error
from dxnb.core.types import Array, Tensor
from dxnb.data.space import Space, length, per_row, spread, unit_rms
from dxnb.generate.constraints.base import Constraint

_NORMS = {2: 2, "2": 2, "l2": 2, math.inf: "inf", "inf": "inf", "linf": "inf"}
_STEPS_TO_THE_EDGE = 4
BALL_SHARE = 0.1  # Of the domain's range, where no eps is given.


@dataclasses.dataclass(frozen=True)
class Ball(Constraint):
    """At most `eps` from the seed, in raw units: in every value with `norm="inf"`, or in all together with `norm=2`.

    `eps` is one number, or a list with one for each column or channel. With `norm=2` a list gives an ellipsoid's radii.
    """

    eps: Any
    norm: float | str = "inf"
    _name: ClassVar[str] = "Ball"
    _amount: ClassVar[str | None] = "eps"
    _is_safe_to_round: ClassVar[bool] = True

    def __post_init__(self) -> None:
        self._set("eps", _checked(self.eps))
        norm = self.norm.lower() if isinstance(self.norm, str) else self.norm
        if not isinstance(norm, str | int | float) or norm not in _NORMS:
            raise Error(f"norm={checks.brief(self.norm)} is unknown. Pass 'inf' or 2.")
        self._set("norm", _NORMS[norm])

    def direction(self, gradient: Tensor, x: Tensor, seeds: Tensor) -> Tensor:
        return unit_rms(gradient) if self.norm == 2 else xp.sign(gradient)

    def project(self, x: Tensor, seeds: Tensor) -> Tensor:
        radii = xp.asarray(self._radii, x.dtype, like=x)
        if self.norm != 2:
            return xp.minimum(xp.maximum(x, seeds - radii), seeds + radii)
        change, largest = xp.where(radii > 0, x - seeds, xp.zeros_like(x)), float(self._radii.max())
        return seeds + change * (largest / xp.maximum(self._length(change), largest))

    @property
    def _radii(self) -> Array:
        return np.asarray(self.eps, np.float64)

    def _length(self, change: Tensor) -> Tensor:
        """In L2, with each value stretched until its radius is the largest one."""
        radii = self._radii
        return length(change * xp.asarray(radii.max() / np.where(radii > 0, radii, np.inf), change.dtype, like=change))

    def _settings(self) -> dict[str, Any]:
        return {"eps": self.eps, "norm": self.norm}

    def _fitted(self, space: Space) -> "Ball":
        radii = spread("eps", self.eps, space.shape)
        if not ((radii > 0) & (radii >= 0.999 * space.gap)).any():
            shown = checks.brief(self.eps) if radii.ndim else f"{self.eps:g}"
            raise Error(
                f"eps={shown} is less than the {space.gap[space.gap > 0].min():.4g} between the domain's levels, so "
                "nothing could change. Pass more. It is in raw units, before any preprocess."
            )
        return Ball(radii, self.norm)

    def _default_step(self, space: Space) -> Array:
        n_values = math.prod(space.shape) if self.norm == 2 else 1
        return np.asarray(self._radii / _STEPS_TO_THE_EDGE / math.sqrt(n_values))

    def _rounded(self, x: Tensor, seeds: Tensor, space: Space) -> Tensor:
        """0.3 × 255 is 76.5, and 77 would be outside."""
        nearest, inward = space.rounded(x, seeds), space.rounded(x, seeds, inward=True)
        if self.norm == 2:
            return xp.where(per_row(self._length(nearest - seeds) <= float(self._radii.max()), x), nearest, inward)
        return xp.where(xp.abs(nearest - seeds) <= space.tensor(self._radii), nearest, inward)


def default_eps(span: Array, share: float = BALL_SHARE) -> Any:
    """A share of each value's own range, since a table's columns differ. One number where they do not."""
    if np.ptp(span[span > 0]) == 0:
        return share * float(span.max())
    return checks.plain(
        np.vectorize(lambda eps: float(f"{eps:.12g}"))(share * span)
    )  # Or 6.1 reads 6.1000000000000005.


def _checked(eps: Any) -> Any:
    if not isinstance(eps, list | tuple) and not getattr(eps, "shape", ()):
        return checks.positive("eps", eps[()] if isinstance(eps, np.ndarray) else eps)
    radii = checks.amounts("eps", eps)
    if (radii < 0).any() or not radii.any():
        raise Error(f"eps={checks.brief(eps)} is too small. Pass no number below 0, and at least one above it.")
    return checks.plain(radii)
