"""What every constraint provides."""

import dataclasses
from typing import Any, ClassVar, Self

import numpy as np

from dxnb.backends.base import xp
from dxnb.core import checks, shapes
from dxnb.core.arguments import option
from dxnb.core.errors import Error
from dxnb.core.types import Array, Tensor
from dxnb.data.space import Space, feature_axes, unit_rms
from dxnb.generate.batch import SearchBatch


@dataclasses.dataclass(frozen=True)
class Constraint:
    """A frozen value. Its underscored methods are the loop's side, and no part of the public API.

    This class itself constrains nothing.
    """

    _name: ClassVar[str] = "None"  # As files hold it. In lower case it is what `constraint=` takes.
    _step_share: ClassVar[float] = 7 / 255  # The default step, as a share of the domain's range.
    _amount: ClassVar[str | None] = None  # The setting that the stepper has a field for.
    _is_safe_to_round: ClassVar[bool] = False  # Does `_rounded` stay inside, unchecked?
    _n_draws: ClassVar[int] = 0  # Random numbers that a step needs, for each seed.

    def direction(self, gradient: Tensor, x: Tensor, seeds: Tensor) -> Tensor:
        """The way to step from `x`, at a root mean square of about 1."""
        return unit_rms(gradient)

    def project(self, x: Tensor, seeds: Tensor) -> Tensor:
        """The input near `x` that the constraint allows."""
        return x

    @property
    def _original_class(self) -> type:
        return type(self)

    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)

    def _fitted(self, space: Space) -> Self:
        """With its defaults settled for these inputs, or an error if it does not suit them."""
        return self

    def _space(self, space: Space) -> Space:
        """The domain that the search moves in, which a constraint may narrow."""
        return space

    def _default_step(self, space: Space) -> Array:
        return self._step_share * space.span

    def _direction(self, gradient: Tensor, rows: SearchBatch, space: Space) -> Tensor:
        return self.direction(space.unblocked(gradient, rows["x"]), rows["x"], rows["seeds"])

    def _moved(self, rows: SearchBatch, move: Tensor, space: Space) -> Tensor:
        return self._inside(rows["x"] + move, rows["seeds"], space)

    def _inside(self, x: Tensor, seeds: Tensor, space: Space) -> Tensor:
        return space.clipped(self.project(x, seeds))

    def _rounded(self, x: Tensor, seeds: Tensor, space: Space) -> Tensor:
        """On the domain's levels, and if possible still inside."""
        if self._needs_no_check(space):
            return space.rounded(x, seeds)
        nearest, inward = space.rounded(x, seeds), space.rounded(x, seeds, inward=True)
        # Where it allows neither as a whole, it ignores the levels. Then as many values as can be are kept inside.
        nearest_fits, inward_fits = (space.close(self._inside(it, seeds, space), it) for it in (nearest, inward))
        mixed = xp.where(inward_fits & ~nearest_fits, inward, nearest)
        return xp.where(_in_all(nearest_fits), nearest, xp.where(_in_all(inward_fits), inward, mixed))

    def _allows(self, rounded: Tensor, seeds: Tensor, space: Space) -> Tensor:
        """For each input: is it still inside after rounding?"""
        if self._needs_no_check(space):
            return xp.full([xp.shape(rounded)[0]], True, "bool", like=rounded)
        return xp.all(space.close(self._inside(rounded, seeds, space), rounded), feature_axes(rounded))

    def _needs_no_check(self, space: Space) -> bool:
        return self._is_safe_to_round or type(self) is Constraint or not space.gap.any()

    def _sweep(self, space: Space) -> Array:
        """Offsets to try either way, from the least, on a seed that the gradient has not broken."""
        return np.empty(0)

    def _settings(self) -> dict[str, Any]:
        """The constructor's arguments, under the keys that files hold."""
        raise NotImplementedError

    def _to_json(self) -> dict[str, Any] | None:
        return None if type(self) is Constraint else {"name": self._name, **self._settings()}

    def _image_size(self, space: Space) -> tuple[int, int]:
        if space.image_size is None:
            what = (
                "rows of a table" if space.is_table else "audio clips or long series" if space.is_sound else "no images"
            )
            fitting = "dxnb.Features or dxnb.Ball" if space.is_table else "dxnb.Ball"
            raise Error(
                f"{option('constraint', self)} is for images, and seeds of shape {space.shape} are {what}. Pass "
                f"{fitting}."
            )
        return space.image_size


def over_image(mask: Tensor, like: Tensor) -> Tensor:
    """A (batch, rows, columns) mask, shaped to broadcast over these images."""
    shape = tuple(like.shape[1:])
    if len(shape) == 2:
        return mask
    return mask[:, None] if shapes.row_axis(shape) == 1 else mask[..., None]


def image_size(images: Tensor) -> tuple[int, int]:
    shape = tuple(images.shape[1:])
    if (axis := shapes.row_axis(shape)) is None:
        raise Error(f"x={checks.brief(images)} is no batch of images. Pass (n, rows, columns, channels).")
    return shape[axis], shape[axis + 1]


def _in_all(flags: Tensor) -> Tensor:
    return xp.all(flags, feature_axes(flags), keepdims=True)
