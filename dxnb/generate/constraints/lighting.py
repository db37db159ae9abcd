"""Brighten or darken the whole image."""

import dataclasses
import math
from typing import Any, ClassVar

import numpy as np

from dxnb.backends.base import xp
from dxnb.core import checks
from dxnb.core.errors import Error
from dxnb.core.types import Array, Tensor
from dxnb.data.space import Space, feature_axes
from dxnb.generate.batch import SearchBatch
from dxnb.generate.constraints.base import Constraint

_MOST_OFFSETS = 255  # Each way.
_ROUNDING = 1e-3


@dataclasses.dataclass(frozen=True)
class Lighting(Constraint):
    """One offset is added to all pixels: at most `limit` either way, by default half of the domain's range.

    There is only one dimension, so where the gradient finds nothing, the offsets are swept.
    """

    limit: float | None = None
    _name: ClassVar[str] = "Lighting"
    _amount: ClassVar[str | None] = "limit"
    _is_safe_to_round: ClassVar[bool] = True
    _step_share: ClassVar[float] = 10 / 255

    def __post_init__(self) -> None:
        self._set("limit", None if self.limit is None else checks.positive("limit", self.limit))

    def direction(self, gradient: Tensor, x: Tensor, seeds: Tensor) -> Tensor:
        return xp.sign(xp.sum(gradient, feature_axes(x), keepdims=True)) * xp.ones_like(x)

    def project(self, x: Tensor, seeds: Tensor) -> Tensor:
        return seeds + self._limited(_offset(x, seeds))

    def _limited(self, offset: Tensor) -> Tensor:
        return xp.minimum(xp.maximum(offset, -(self.limit or math.inf)), self.limit or math.inf)

    def _settings(self) -> dict[str, Any]:
        return {"limit": self.limit}

    def _fitted(self, space: Space) -> "Lighting":
        self._image_size(space)
        if self.limit and space.gap.all() and self.limit < (1 - _ROUNDING) * space.gap.min():
            raise Error(
                f"limit={self.limit:g} is less than the {space.gap.min():.4g} between the domain's levels, so "
                "nothing could change. Pass more. It is in raw units, before any preprocess."
            )
        return Lighting(self.limit or float(space.span.max()) / 2)

    def _direction(self, gradient: Tensor, rows: SearchBatch, space: Space) -> Tensor:
        """A pixel that the offset has pushed against a bound no longer follows it."""
        x, seeds = rows["x"], rows["seeds"]
        lit = seeds + _offset(x, seeds)
        return self.direction(xp.where(lit == space.clipped(lit), gradient, xp.zeros_like(x)), x, seeds)

    def _moved(self, rows: SearchBatch, move: Tensor, space: Space) -> Tensor:
        offset = _offset(rows["x"], rows["seeds"]) + xp.mean(move, feature_axes(move), keepdims=True)
        return space.clipped(rows["seeds"] + self._limited(offset))

    def _rounded(self, x: Tensor, seeds: Tensor, space: Space) -> Tensor:
        """The offset is rounded once. Pixel by pixel, a half would go up here and down there."""
        if not space.gap.all():
            return space.rounded(x, seeds)
        most = space.tensor(np.floor((self.limit or math.inf) / space.gap + _ROUNDING))
        levels = xp.minimum(xp.maximum(xp.round(_offset(x, seeds) / space.tensor(space.gap)), -most), most)
        return space.rounded(space.clipped(seeds + levels * space.tensor(space.gap)), seeds)

    def _sweep(self, space: Space) -> Array:
        limit, gap = min(self.limit or math.inf, float(space.span.max())), float(space.gap.min())
        stride = max(gap, limit / _MOST_OFFSETS)
        return np.asarray(stride * np.arange(1, int(limit / stride + _ROUNDING) + 1))


def _offset(x: Tensor, seeds: Tensor) -> Tensor:
    """Clipping holds some pixels back, so it is the largest change that tells."""
    axes = feature_axes(x)
    up, down = xp.max(x - seeds, axes, keepdims=True), xp.min(x - seeds, axes, keepdims=True)
    return xp.where(up > -down, up, down)
