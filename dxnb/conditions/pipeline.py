"""Apply conditions to a batch, each row with its own values, and put the result on the domain's grid."""

from collections.abc import Mapping

import numpy as np

from dxnb.conditions import catalogue
from dxnb.conditions.own import OwnChange
from dxnb.core import shapes
from dxnb.core.types import Array
from dxnb.data.space import Space

_VALUES_PER_CHUNK = 2**16  # So that a chunk and its temporary arrays stay in the processor's cache.


class Pipeline:
    """The user's functions come first, on raw inputs. The built-in stages follow, with the channels in front."""

    def __init__(self, space: Space, own: Mapping[str, OwnChange]) -> None:
        self._space, self._own = space, own
        self._stages = catalogue.stages_for(space)
        self._has_channels_last = len(space.shape) == 2 if space.is_sound else shapes.row_axis(space.shape) == 0
        # Images are changed as values from 0 to 1, and audio with silence at 0. Unsigned audio is silent halfway up.
        silence = np.where(space.low < 0, 0, space.low + space.span / 2)
        self._dtype = np.float64 if space.is_sound else np.float32
        self._zero: Array = np.asarray(silence if space.is_sound else space.low, self._dtype)
        self._unit: Array = np.where(space.span > 0, space.span, 1).astype(self._dtype)

    def __call__(self, x: Array, values: Mapping[str, Array], index: Array) -> Array:
        """Row i is `x[index[i]]`, changed by row i of each condition's `values`. Rows of zeros keep their bits."""
        result = np.asarray(x[index], self._space.dtype)
        changed = np.flatnonzero(_is_used(list(values.values()), len(index)))
        size = max(1, _VALUES_PER_CHUNK // int(np.prod(self._space.shape)))
        for start in range(0, len(changed), size):
            rows = changed[start : start + size]
            result[rows] = self._changed(result[rows], {name: value[rows] for name, value in values.items()})
        return result

    def _changed(self, seeds: Array, values: dict[str, Array]) -> Array:
        x = seeds.copy() if self._own else seeds
        for name, change in self._own.items():
            change(x, values.pop(name)[:, 0])
        if (is_used := _is_used(list(values.values()), len(x))).all():
            x = self._staged(x, values)
        elif is_used.any():
            x[is_used] = self._staged(x[is_used], {name: value[is_used] for name, value in values.items()})
        return self._on_grid(x, seeds)

    def _staged(self, x: Array, values: Mapping[str, Array]) -> Array:
        scaled = (x.astype(self._dtype, copy=False) - self._zero) / self._unit
        batch = np.ascontiguousarray(self._channels_first(scaled))
        stages = [stage for stage in self._stages if any(each.name in values for each in stage.conditions)]
        keys = [_keys(batch)] if any(stage.is_random for stage in stages) else []
        for stage in stages:
            given = [values.get(each.name, np.zeros((len(x), each.width))) for each in stage.conditions]
            is_used = _is_used(given, len(x))
            arguments = [value[:, 0] if value.shape[1] == 1 else value for value in given]
            arguments += keys if stage.is_random else []
            if is_used.all():
                batch = stage.change(batch, *arguments)
            elif is_used.any():
                batch[is_used] = stage.change(batch[is_used], *(value[is_used] for value in arguments))
        self._channels_first(scaled)[...] = batch
        scaled *= self._unit
        scaled += self._zero
        return np.asarray(scaled, self._space.dtype)

    def _channels_first(self, x: Array) -> Array:
        """A view of shape (n, channels, rows, columns) or (n, channels, samples)."""
        if x.ndim == (2 if self._space.is_sound else 3):
            return x[:, None]
        return np.moveaxis(x, -1, 1) if self._has_channels_last else x

    def _on_grid(self, x: Array, seeds: Array) -> Array:
        """A value that stays on its level keeps the seed's very bits."""
        space = self._space
        np.clip(x, space.low.astype(x.dtype), space.high.astype(x.dtype), out=x)
        if not space.gap.any():
            return x
        # In float64, so that level k of 256 comes out as the very float32 that k / 255 does.
        exact = space.levels_of(x.astype(np.float64))
        np.rint(exact, out=exact)
        exact *= space.gap
        exact += space.low
        rounded = exact.astype(x.dtype)
        np.clip(rounded, space.low.astype(x.dtype), space.high.astype(x.dtype), out=rounded)
        rounded = np.where(np.abs(rounded - seeds) < (space.gap / 2).astype(x.dtype), seeds, rounded)
        return rounded if space.gap.all() else np.where(space.gap > 0, rounded, x)


def _is_used(values: list[Array], n_rows: int) -> Array:
    return np.asarray(np.concatenate([np.zeros((n_rows, 0)), *values], 1).any(1))


def _keys(batch: Array) -> Array:
    """A whole number for each input, from its values in 8 bits, so that their last bits do not matter."""
    return np.asarray(np.rint(np.abs(batch) * 255).reshape(len(batch), -1).sum(1, dtype=np.float64), np.int64)
