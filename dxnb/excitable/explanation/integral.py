"""The mean gradient along the straight path from a baseline to an input (Sundararajan et al., 2017)."""

from typing import NamedTuple

import numpy as np

from dxnb.backends.base import xp
from dxnb.backends.records import Structure
from dxnb.core import nests
from dxnb.core.types import Array, Nest, Tensor
from dxnb.excitable.input_path import InputPath, Point, between
from dxnb.model import swapping
from dxnb.model.activations import HookPlan
from dxnb.model.batch_splitter import BatchSplitter, explained
from dxnb.model.group import ModelGroup, kept
from dxnb.model.layout import Layout

# The midpoints of 27 steps are among those of 81, so that finer steps waste no pass.
STEPS = 27, 81, 243
TOLERANCE = 0.01  # Of the change in the target.


class Integrated(NamedTuple):
    """Each has a row for every input."""

    gradients: list[Array]  # The mean on the way, shaped like the Point.
    targets: Array
    values: Array  # (inputs, 2): the target's, at the baseline and at the input.


class Integral:
    """A target is the place of an output, or with a layout that of one of its neurons."""

    def __init__(self, model_group: ModelGroup, structure: Structure, sample: Nest, layout: Layout | None) -> None:
        self._group, runner = model_group, model_group.runners[0]
        self._plan = HookPlan(runner.model, structure, layout, with_extremes=False) if layout else None
        self.path = InputPath(runner, sample)
        self._values, self._gradients = self.path.compiled(self._valuing), self.path.compiled(self._differentiating)

    @classmethod
    def of(cls, model_group: ModelGroup, structure: Structure, sample: Nest, layout: Layout | None) -> "Integral":
        key = "integral", model_group, layout, repr([part.dtype for part in nests.flatten(sample)])
        return kept(model_group.runners, key, lambda: cls(model_group, structure, sample, layout))

    def integrated(
        self, x: Nest, start: Point, end: Point, targets: Array | None, steps: int | None, n_rows: int
    ) -> Integrated:
        """Without `targets`, of each input's highest output. Without `steps`, in as many of STEPS as it needs."""
        with explained():
            at_start, at_end = (xp.to_numpy(self._values(x, point)) for point in (start, end))
        targets, rows = at_end.argmax(1) if targets is None else targets, np.arange(len(at_end))
        values = np.column_stack([at_start[rows, targets], at_end[rows, targets]]).astype(np.float64)
        changes = [
            xp.to_numpy(last).astype(np.float64) - xp.to_numpy(first) for first, last in zip(start, end, strict=True)
        ]
        sums, n_steps = [np.zeros(part.shape) for part in changes], np.zeros(len(rows))
        splitter, waiting = BatchSplitter(), rows
        for count in (steps,) if steps else STEPS:
            nodes = (np.arange(count) + 0.5) / count
            nodes = np.delete(nodes, np.s_[1::3]) if n_steps.any() else nodes
            owners, shares = np.repeat(waiting, len(nodes)), np.tile(nodes, len(waiting))

            def add(first: int, size: int, owners: Array = owners, shares: Array = shares) -> None:
                some = slice(first, first + size)
                with explained():
                    gradients = self._gradients(owners[some], shares[some], x, start, end, targets)
                own, firsts = np.unique(owners[some], return_index=True)
                for total, part in zip(sums, map(xp.to_numpy, gradients), strict=True):
                    total[own] += np.add.reduceat(part, firsts)

            splitter.map(add, len(owners), n_rows)
            n_steps[waiting] = count
            totals = sum(by_row(total * change) for total, change in zip(sums, changes, strict=True)) / n_steps
            if not len(waiting := np.flatnonzero(self.misses(totals, values, TOLERANCE))):
                break
        return Integrated([(total.T / n_steps).T for total in sums], targets, values)

    def misses(self, totals: Array, values: Array, share: float) -> Array:
        """For each input: is its total off the change in its target by more than this share, and than rounding?"""
        change, noise = values[:, 1] - values[:, 0], self._group.runners[0].rounding_error * np.abs(values).max(1)
        return np.asarray(np.abs(totals - change) > share * np.abs(change) + noise)

    def _valuing(self, x: Nest, point: Point) -> Tensor:
        """(inputs, targets). A shared layer's neuron has the highest of its calls' values."""
        if self._plan is None:
            return self._group.comparable(0, self.path.head(x, point))
        layout, swapper = self._plan.layout, swapping.Swapper(self._plan, {})
        self.path.head(x, point, swapper)
        by_layer = [
            xp.max([swapping.by_neuron(xp.mean, swapping.widened(call), layout, layer) for call in calls], 0)
            for layer, calls in enumerate(swapper.seen)
        ]
        return xp.concat([xp.astype(part, "float32") for part in by_layer], 1)

    def _differentiating(
        self, owners: Tensor, shares: Tensor, x: Nest, start: Point, end: Point, targets: Tensor
    ) -> list[Tensor]:
        x, start, end, targets = nests.map_structure(lambda part: xp.take(part, owners), (x, start, end, targets))
        point = between(start, end, shares)

        def value(point: Point) -> tuple[Tensor, None]:
            return xp.take_per_row(self._valuing(x, point), targets), None

        gradients = self._group.backend.value_and_grad(value, point)[2]
        return [_usable(gradient, part) for gradient, part in zip(gradients, point, strict=True)]


def by_row(values: Array) -> Array:
    return np.asarray(values.reshape(len(values), -1).sum(1))


def _usable(gradient: Tensor | None, by: Tensor) -> Tensor:
    gradient = swapping.widened(xp.zeros_like(by) if gradient is None else gradient)
    return xp.where(xp.isfinite(gradient), gradient, xp.zeros_like(gradient))
