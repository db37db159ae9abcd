"""Explain arrays: images, audio clips, tables of numbers, and tokens."""

import functools
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from dxnb.backends.base import xp
from dxnb.core import checks, nests, shapes
from dxnb.core.errors import Error
from dxnb.core.text import number
from dxnb.core.types import Array, Nest
from dxnb.data import batches, order
from dxnb.data.pairs import Pair, Pairs, as_tensors
from dxnb.data.reader import Limit
from dxnb.excitable.explanation.integral import by_row
from dxnb.excitable.explanation.source import N_SHOWN, VALUES, WORDS, Batch, Part
from dxnb.excitable.input_path import InputPath, Point
from dxnb.model.runner import N_PROBED, ModelRunner

_PASS_A_BASELINE = "Pass a number, one input, or one for each input."


class Arrays:
    """A `Source`. The attribution of a token is the sum over its embedding."""

    def __init__(self, runner: ModelRunner, x: Any, baseline: Any, limit: Limit, columns: list[str] | None) -> None:
        self.runner, self._pairs, self.columns = runner, Pairs(runner, x, None, limit), columns
        raw = self._pairs.sample(N_PROBED)
        if any(
            part is None or batches.is_irregular(part) or part.dtype.kind not in "fiub" for part in nests.flatten(raw)
        ):
            raise Error(
                f"x={checks.brief(x)} cannot be explained. Pass dense arrays of numbers, a DataFrame or a list of "
                "sentences."
            )
        runner.check_takes_floats(raw)
        self.sample, self.count, self.notes = self._tensors(raw), self._pairs.count, order.notes_on(x)
        self.container = "dict" if isinstance(raw, Mapping) else "list" if len(nests.flatten(raw)) > 1 else "array"
        names = {name: str(name) for name in raw} if isinstance(raw, Mapping) else None
        self._names = nests.flatten(names) if names else [f"x[{at}]" for at in range(len(nests.flatten(raw)))]
        self._baselines = self._for_each_array(0 if baseline is None else baseline, raw)
        self._shown, self._tokens = [part[:0] for part in nests.flatten(raw)], set[int]()
        is_number = all(part.ndim == 0 and part == self._baselines[0] for part in self._baselines)
        self.baseline = f"every value at {number(self._baselines[0])}" if is_number else "the given input"
        if baseline is None and columns:
            self.notes.append("Zero may be no usual value of a column. Pass a usual row: baseline=x_train.median().")

    def batches(self, path: InputPath, size: int) -> Iterator[Batch]:
        for pair in self._pairs.read(size):
            parts, x = nests.flatten(pair.x), self._tensors(pair.x)
            starts = [self._rows(baseline, part, pair) for baseline, part in zip(self._baselines, parts, strict=True)]
            start, end = path.point(self._tensors(nests.pack_as(pair.x, starts))), path.point(x)
            owners = self._owners(path, pair.x, starts, end)
            # What belongs to no array, such as an embedding of positions that were counted from a mask, stays.
            start = [last if owner is None else first for first, last, owner in zip(start, end, owners, strict=True)]
            self._tokens |= {owner for owner in owners[len(path.moving) :] if owner is not None}
            self._shown = [np.concatenate([a, b[: N_SHOWN - len(a)]]) for a, b in zip(self._shown, parts, strict=True)]
            yield Batch(x, start, end, functools.partial(_maps, parts, owners, start, end))

    def parts(self) -> list[Part]:
        return [
            Part(name, WORDS, texts=[[f"{token:.0f}" for token in row] for row in shown.astype(float)])
            if place in self._tokens and shapes.is_table(shown.shape[1:])
            else Part(name, VALUES, shown.astype(np.float32))
            for place, (name, shown) in enumerate(zip(self._names, self._shown, strict=True))
        ]

    def _tensors(self, raw: Nest) -> Nest:
        """Behind a `preprocess`, pixels move as floats. Wider integers are tokens."""

        def movable(part: Array) -> Array:
            return part.astype(np.float32) if self.runner.preprocess and part.dtype.itemsize <= 2 else part

        return as_tensors(self.runner, nests.map_structure(movable, raw))

    def _for_each_array(self, baseline: Any, raw: Nest) -> list[Array]:
        count = len(nests.flatten(raw))
        if isinstance(baseline, Mapping) and isinstance(raw, Mapping) and set(baseline) == set(raw):
            given = nests.flatten({name: checks.amounts("baseline", baseline[name]) for name in raw})
        else:
            is_each = isinstance(baseline, list | tuple) and len(baseline) == count > 1
            given = list(baseline) if is_each else [baseline] * count
        return [checks.amounts("baseline", part) for part in given]

    def _rows(self, baseline: Array, part: Array, pair: Pair) -> Array:
        if baseline.ndim == part.ndim and len(baseline) == self.count:
            baseline = baseline[pair.first : pair.first + pair.length]
        elif baseline.ndim == part.ndim and len(baseline) > 1:
            raise Error(f"baseline= holds {len(baseline):,} inputs, and x does not. {_PASS_A_BASELINE}")
        try:
            rows = np.broadcast_to(baseline, part.shape)
        except ValueError:
            raise Error(
                f"baseline= has shape {baseline.shape}, and an input {part.shape[1:]}. {_PASS_A_BASELINE}"
            ) from None
        is_exact = part.dtype.kind == "f" or np.array_equal(rows.astype(part.dtype), rows)
        return rows.astype(part.dtype if is_exact else np.float32)

    def _owners(self, path: InputPath, raw: Nest, starts: list[Array], end: Point) -> list[int | None]:
        """For each tensor of a Point, the place of the array that it comes from."""
        parts, owners = nests.flatten(raw), [*path.moving, *[None] * (len(end) - len(path.moving))]
        for place in (place for place in range(len(parts)) if place not in path.moving):
            point = path.point(self._tensors(nests.pack_as(raw, [*parts[:place], starts[place], *parts[place + 1 :]])))
            for at in range(len(path.moving), len(end)):
                if owners[at] is None and not np.array_equal(xp.to_numpy(point[at]), xp.to_numpy(end[at])):
                    owners[at] = place
        return owners


def _maps(
    parts: list[Array], owners: list[int | None], start: Point, end: Point, gradients: list[Array]
) -> list[Array]:
    maps = [np.zeros(part.shape) for part in parts]
    for owner, first, last, gradient in zip(owners, start, end, gradients, strict=True):
        if owner is not None:
            maps[owner] += _onto(
                gradient * (xp.to_numpy(last).astype(np.float64) - xp.to_numpy(first)), parts[owner].shape
            )
    return maps


def _onto(values: Array, shape: tuple[int, ...]) -> Array:
    """Where the model has pooled an array's tokens, they share alike."""
    if values.size == np.prod(shape) or values.shape[: len(shape)] == shape:
        return np.asarray(values.reshape(*shape, -1).sum(-1))
    return np.broadcast_to(by_row(values) / np.prod(shape[1:]), shape[::-1]).T
