"""An input as rows and columns, so that one kind of box serves images, audio clips and tables."""

import dataclasses
from typing import NamedTuple, Self

import numpy as np

from dxnb.core import shapes
from dxnb.core.types import Array
from dxnb.data.space import Space


class Box(NamedTuple):
    """In pixels. An audio clip and a table's row are one row high."""

    top: int
    left: int
    height: int
    width: int

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.top + self.height), slice(self.left, self.left + self.width)

    def overlaps(self, other: "Box") -> bool:
        pairs = zip(self.slices, other.slices, strict=True)
        return all(ours.start < theirs.stop and theirs.start < ours.stop for ours, theirs in pairs)


@dataclasses.dataclass(frozen=True)
class Grid:
    """How the values of one input lie in rows, columns and channels."""

    shape: tuple[int, ...]
    n_rows: int
    n_columns: int

    @classmethod
    def of(cls, space: Space) -> Self:
        return cls(space.shape, *(space.image_size or (1, space.shape[0])))

    def laid_out(self, x: Array) -> Array:
        """A view of a batch as (inputs, rows, columns, channels)."""
        if self.n_rows > 1 and shapes.row_axis(self.shape) == 1:
            return np.moveaxis(x, 1, 3)
        return x.reshape(len(x), self.n_rows, self.n_columns, -1)

    def mask(self, box: Box) -> Array:
        """Shaped like an input."""
        mask = np.zeros((1, *self.shape), bool)
        self.laid_out(mask)[(0, *box.slices)] = True
        return np.asarray(mask[0])

    def holds(self, box: Box) -> bool:
        fits = box.top + box.height <= self.n_rows and box.left + box.width <= self.n_columns
        return fits and min(box.top, box.left) >= 0 and min(box.height, box.width) > 0
