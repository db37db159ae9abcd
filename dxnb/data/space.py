"""A domain laid over one input: its bounds and its grid, value by value."""

import dataclasses
from typing import Any, Self

import numpy as np

from dxnb.backends.base import Backend, ambient_backend, xp
from dxnb.backends.namespace import Namespace
from dxnb.core import checks, shapes
from dxnb.core.arguments import argument, option
from dxnb.core.domain import Domain
from dxnb.core.errors import Error
from dxnb.core.types import Array, Tensor
from dxnb.data.encoding import Encoding
from dxnb.data.fields import NUMBER

# A value this close to a level, as a share of the gap between levels, is on it. float32 is no more exact at 16 bits.
ON_THE_GRID = 0.01
_ROUNDING = 1e-3


@dataclasses.dataclass(frozen=True, eq=False)
class Space:
    """The arrays are float64, and broadcast to `shape`."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    low: Array
    high: Array
    gap: Array  # Between two levels. 0 where there is no grid.
    feature_names: list[str] | None = None
    sample_rate: int | None = None
    steering: bool = False
    has_missing: bool = False  # Do the seeds hold NaN?
    backend: Backend | None = None  # Whose tensors it makes. None stands for the one in use.
    encoding: Encoding | None = None  # Where its rows stand for a DataFrame's, for several arrays or for text.
    is_smooth: bool = True  # Can a gradient be asked for? Not through a function, or a `preprocess` in Python.

    @classmethod
    def of(
        cls,
        domain: object,
        shape: tuple[int, ...],
        dtype: np.dtype[Any],
        names: list[str] | None = None,
        encoding: Encoding | None = None,
    ) -> Self:
        if not isinstance(domain, Domain):
            raise Error(
                f"{option('domain', checks.brief(domain))} is not a Domain. Pass dxnb.Domain(0, 1, levels=256), say."
            )
        low, high, levels = (spread("domain", part or 0, shape) for part in (domain.low, domain.high, domain.levels))
        gap = np.where(levels > 0, (high - low) / np.maximum(levels - 1, 1), 0)
        _check_meaning(domain, shape, names)
        names = list(domain.names) if domain.names else names
        return cls(shape, dtype, low, high, gap, names, domain.sample_rate, domain.steering, encoding=encoding)

    @property
    def is_text(self) -> bool:
        return self.encoding is not None and self.encoding.is_text

    @property
    def is_table(self) -> bool:
        """As opposed to a waveform, which has the same shape."""
        if self.encoding and not self.encoding.is_plain:
            return self.encoding.is_table
        is_row = shapes.is_table(self.shape) and self.sample_rate is None
        return is_row and (self.shape[0] <= shapes.WIDEST_TABLE or self.feature_names is not None)

    @property
    def is_sound(self) -> bool:
        if self.encoding and not self.encoding.is_plain:
            return False
        is_long = shapes.is_sound(self.shape) and self.shape[0] > shapes.WIDEST_TABLE and not self.is_table
        return is_long or self.sample_rate is not None

    @property
    def image_size(self) -> tuple[int, int] | None:
        """Rows and columns. None for anything but an image, and so for an audio clip in stereo."""
        axis = shapes.row_axis(self.shape)
        return None if axis is None or self.is_sound else (self.shape[axis], self.shape[axis + 1])

    @property
    def column_names(self) -> list[str]:
        return self.feature_names or [f"column {at}" for at in range(self.shape[0])]

    @property
    def has_categories(self) -> Array:
        """For each column of a table: does it hold strings, or is its dtype one of categories?"""
        fields = self.encoding.by_column if self.encoding else [None] * self.shape[0]
        return np.array([field is not None and (field.kind != NUMBER or bool(field.values)) for field in fields])

    @property
    def span(self) -> Array:
        return self.high - self.low

    def change(self, before: Array, after: Array) -> Array:
        """`after` less `before`. Another category, or a cell that was blanked, counts as 1."""
        change = np.where(np.isnan(after) != np.isnan(before), 1, np.nan_to_num(after - before))
        return np.where(self.encoding.is_coded, change != 0, change) if self.encoding else change

    def in_spans(self, amounts: Array) -> Array:
        """As shares of each value's range. Where it has none, they stay as they are."""
        return np.asarray(amounts / np.where(self.span > 0, self.span, 1))

    @property
    def is_uniform(self) -> bool:
        return bool(np.ptp(self.span) == 0)

    @property
    def slack(self) -> Array:
        """What floating-point error can move a value by."""
        return np.asarray(8 * np.finfo(self.dtype).eps * np.maximum(np.abs(self.low), np.abs(self.high)))

    @property
    def _divisor(self) -> Array:
        return np.where(self.gap > 0, self.gap, 1)

    def levels_of(self, values: Array) -> Array:
        return np.asarray((values - self.low) / self._divisor)

    def is_outside(self, values: Array) -> Array:
        return (values < self.low - self.slack) | (values > self.high + self.slack)

    def holds(self, x: Array) -> Array:
        """For each input: is it inside the bounds?"""
        pieces = np.array_split(x, 1 + x.size // 2**22)
        return np.concatenate([~self.is_outside(piece).any(tuple(range(1, x.ndim))) for piece in pieces])

    def is_off_grid(self, values: Array) -> Array:
        levels = self.levels_of(values)
        return (self.gap > 0) & (np.abs(levels - np.round(levels)) > ON_THE_GRID)

    def admitted(self, seeds: Array) -> Array:
        """Seeds as the search holds them. Those on the grid keep their very bits."""
        off_grid = self.is_off_grid(seeds)
        if off_grid.any():
            seeds = np.where(off_grid, self.low + np.round(self.levels_of(seeds)) * self.gap, seeds)
        return np.clip(seeds, self.low, self.high).astype(self.dtype)

    @property
    def xp(self) -> Namespace:
        return (self.backend or ambient_backend()).xp

    def tensor(self, values: Array | float) -> Tensor:
        return self.xp.asarray(np.asarray(values, self.dtype))

    def clipped(self, x: Tensor) -> Tensor:
        return xp.minimum(xp.maximum(x, self.tensor(self.low)), self.tensor(self.high))

    def unblocked(self, gradient: Tensor, x: Tensor) -> Tensor:
        """Without the parts that only push against a bound."""
        has_room = xp.where(gradient > 0, x < self.tensor(self.high), x > self.tensor(self.low))
        return xp.where(has_room, gradient, xp.zeros_like(gradient))

    def rounded(self, x: Tensor, seeds: Tensor, *, inward: bool = False) -> Tensor:
        """To the nearest level, or with `inward` to the next one on the seed's side."""
        if not self.gap.any():
            return x
        # In float64, so that level k of 256 comes out as the very float32 that k / 255 does.
        start = xp.astype(seeds, "float64")
        moved = (xp.astype(x, "float64") - start) / self._divisor
        moved = xp.sign(moved) * xp.floor(xp.abs(moved) + (_ROUNDING if inward else 0.5))
        values = self.low + (xp.round((start - self.low) / self._divisor) + moved) * self.gap
        values = xp.where(moved == 0, seeds, self.clipped(xp.astype(values, x.dtype)))
        return values if self.gap.all() else xp.where(self.gap > 0, values, x)

    def close(self, left: Tensor, right: Tensor) -> Tensor:
        """For each value: are they equal, but for floating-point error?"""
        return xp.abs(left - right) <= self.tensor(self.slack + _ROUNDING * self.gap)


def _check_meaning(domain: Domain, shape: tuple[int, ...], columns: list[str] | None) -> None:
    if domain.names is not None and shape != (len(domain.names),):
        raise Error(
            f"{option('domain')} names {len(domain.names):,} columns, and the seeds have shape {shape}. "
            "Pass rows with a name for each value."
        )
    if columns is not None and shape != (len(columns),):
        raise Error(
            f"{argument('x')} has {len(columns):,} columns, and inputs of shape {shape}. Pass a name for each value."
        )
    if domain.names and columns and list(domain.names) != columns:
        ours, theirs = next(pair for pair in zip(domain.names, columns, strict=True) if pair[0] != pair[1])
        raise Error(f"{option('domain')} has the column {ours!r} where x has {theirs!r}. Pass x[list(domain.names)].")
    if domain.sample_rate and not shapes.is_sound(shape):
        raise Error(
            f"{option('domain')} has a sample_rate, and seeds of shape {shape} are no audio clips. "
            "Pass (samples,) or (samples, channels) for each."
        )
    if domain.steering and shapes.row_axis(shape) is None:
        raise Error(f"{option('domain')} has steering=True, and seeds of shape {shape} are no images. Leave it out.")


def spread(name: str, value: object, shape: tuple[int, ...]) -> Array:
    """One number, or an array that broadcasts to an input."""
    array = checks.amounts(name, value)
    if shapes.row_axis(shape) == 1 and array.shape == shape[:1]:
        array = array[:, None, None]
    try:
        np.broadcast_to(array, shape)
    except ValueError:
        raise Error(
            f"{option(name)} has values of shape {array.shape}, which do not fit seeds of shape {shape}. "
            "Pass one value, or one for each channel or feature."
        ) from None
    return array


def feature_axes(rows: Tensor) -> list[int]:
    return list(range(1, len(rows.shape)))


def per_row(values: Tensor, like: Tensor) -> Tensor:
    """One value for each row, shaped to broadcast over its features."""
    return xp.reshape(values, [-1, *[1] * (len(like.shape) - 1)])


def length(rows: Tensor) -> Tensor:
    """Each row's L2 norm, shaped to broadcast over it."""
    return xp.sqrt(xp.sum(xp.square(rows), feature_axes(rows), keepdims=True))


def unit_rms(rows: Tensor) -> Tensor:
    """Each row scaled to a root mean square of 1. Zeros stay zeros."""
    axes = feature_axes(rows)
    rows = xp.divide_or_zero(rows, xp.max(xp.abs(rows), axes, keepdims=True))  # Or its square may vanish.
    return xp.divide_or_zero(rows, xp.sqrt(xp.mean(xp.square(rows), axes, keepdims=True)))
