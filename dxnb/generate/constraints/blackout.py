"""Darken small patches, like dirt on a lens."""

import dataclasses
from typing import Any, ClassVar

import numpy as np

from dxnb.backends.base import xp
from dxnb.core import checks
from dxnb.core.arguments import option
from dxnb.core.errors import Error
from dxnb.core.types import Tensor
from dxnb.data.space import Space
from dxnb.generate.batch import SearchBatch
from dxnb.generate.constraints.base import Constraint, image_size, over_image

_SHARE_OF_SIDE = 6 / 28


@dataclasses.dataclass(frozen=True)
class Blackout(Constraint):
    """Each step darkens one square of `size` pixels a side: the best of a few random ones. Nothing gets brighter."""

    size: int | None = None
    _name: ClassVar[str] = "Blackout"
    _amount: ClassVar[str | None] = "size"
    _is_safe_to_round: ClassVar[bool] = True
    _step_share: ClassVar[float] = 80 / 255
    _n_draws: ClassVar[int] = 16

    def __post_init__(self) -> None:
        self._set("size", checks.optional_count("size", self.size))

    def direction(self, gradient: Tensor, x: Tensor, seeds: Tensor) -> Tensor:
        return self._darkening(gradient, None)

    def project(self, x: Tensor, seeds: Tensor) -> Tensor:
        return xp.minimum(x, seeds)

    def _direction(self, gradient: Tensor, rows: SearchBatch, space: Space) -> Tensor:
        room = xp.divide_or_zero(rows["x"] - space.tensor(space.low), space.tensor(space.span))
        return self._darkening(gradient * xp.minimum(room, self._step_share), rows["draws"])

    def _darkening(self, gradient: Tensor, draws: Tensor | None) -> Tensor:
        """Over the best of the squares that `draws` picks, or of all. Zero where none helps."""
        n_rows, n_columns = image_size(gradient)
        size = self._side(n_rows, n_columns)
        ones = over_image(np.ones((1, n_rows, n_columns)), gradient)
        channel_axes = [axis for axis in range(1, len(ones.shape)) if ones.shape[axis] == 1]
        by_pixel = xp.sum(xp.astype(-gradient, "float32"), channel_axes)
        across = n_columns - size + 1
        n_places = (n_rows - size + 1) * across
        gains = xp.reshape(xp.window_mean(by_pixel[..., None], (size, size)), [-1, n_places])
        if draws is not None:
            places = xp.minimum(xp.astype(draws * n_places, "int64"), n_places - 1)
            gains *= xp.max(xp.one_hot(places, n_places), 1)
        best = xp.argmax(gains, 1)[:, None]

        def covers(start: Tensor, side: int) -> Tensor:
            at = xp.arange(side, like=start)
            return (at >= start) & (at < start + size)

        square = covers(best // across, n_rows)[:, :, None] & covers(best % across, n_columns)[:, None]
        square &= (xp.max(gains, 1) > 0)[:, None, None]
        return xp.zeros_like(gradient) - xp.astype(over_image(square, gradient), gradient.dtype)

    def _side(self, n_rows: int, n_columns: int) -> int:
        shorter = min(n_rows, n_columns)
        if (self.size or 0) > shorter:
            raise Error(
                f"{option('constraint', self)} is larger than an image of {n_rows} × {n_columns}. Pass a smaller size."
            )
        return self.size or max(1, round(shorter * _SHARE_OF_SIDE))

    def _settings(self) -> dict[str, Any]:
        return {"size": self.size}

    def _fitted(self, space: Space) -> "Blackout":
        return Blackout(self._side(*self._image_size(space)))
