"""Change one rectangle."""

import dataclasses
from typing import Any, ClassVar

import numpy as np

from dxnb.backends.base import xp
from dxnb.core import checks
from dxnb.core.arguments import option
from dxnb.core.errors import Error
from dxnb.core.types import Tensor
from dxnb.data.space import Space, unit_rms
from dxnb.generate.constraints.base import Constraint, image_size, over_image

_SHARE_OF_SIDE = 10 / 28


@dataclasses.dataclass(frozen=True)
class Occlusion(Constraint):
    """Only the pixels of one rectangle change. By default it is central, and about a third of each side long."""

    top: int | None = None
    left: int | None = None
    height: int | None = None
    width: int | None = None
    _name: ClassVar[str] = "Occlusion"
    _is_safe_to_round: ClassVar[bool] = True
    _step_share: ClassVar[float] = 40 / 255

    def __post_init__(self) -> None:
        for name, least in (("top", 0), ("left", 0), ("height", 1), ("width", 1)):
            if getattr(self, name) is not None:
                self._set(name, checks.count(name, getattr(self, name), least=least))

    def direction(self, gradient: Tensor, x: Tensor, seeds: Tensor) -> Tensor:
        mask = self._mask(gradient)
        return unit_rms(xp.where(mask, gradient, xp.zeros_like(gradient))) * float(np.sqrt(mask.mean()))

    def project(self, x: Tensor, seeds: Tensor) -> Tensor:
        return xp.where(self._mask(x), x, seeds)

    def _mask(self, images: Tensor) -> Tensor:
        size = image_size(images)
        top, left, height, width = self._rectangle(*size)
        mask = np.zeros((1, *size), bool)
        mask[:, top : top + height, left : left + width] = True
        return over_image(mask, images)

    def _rectangle(self, n_rows: int, n_columns: int) -> tuple[int, int, int, int]:
        top, height = _placed(self.top, self.height, n_rows)
        left, width = _placed(self.left, self.width, n_columns)
        if top + height > n_rows or left + width > n_columns:
            raise Error(
                f"{option('constraint', self)} takes rows {top} to {top + height - 1} and columns {left} to "
                f"{left + width - 1}, outside an image of {n_rows} × {n_columns}. Move or shrink the rectangle."
            )
        return top, left, height, width

    def _settings(self) -> dict[str, Any]:
        return {"top": self.top, "left": self.left, "height": self.height, "width": self.width}

    def _fitted(self, space: Space) -> "Occlusion":
        return Occlusion(*self._rectangle(*self._image_size(space)))


def _placed(start: int | None, extent: int | None, side: int) -> tuple[int, int]:
    extent = extent or max(1, round(side * _SHARE_OF_SIDE))
    return max(0, (side - extent) // 2) if start is None else start, extent
