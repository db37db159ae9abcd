"""The patches that speak most for their inputs' labels, by gradient × (input − mean input)."""

import functools
from typing import NamedTuple

import numpy as np

from dxnb.backends.base import xp
from dxnb.core.types import Array, Tensor
from dxnb.excitable.shortcuts.grid import Box, Grid
from dxnb.excitable.shortcuts.transplant import Transplanter
from dxnb.model import group
from dxnb.model.batch_splitter import explained
from dxnb.model.group import ModelGroup

_SIDES = 0.11, 0.16, 0.22  # Of the boxes that are tried, as shares of the image's.
_PER_CLASS, _MOST = 8, 100  # Of each size.


class Patch(NamedTuple):
    """One box of one row of the sample."""

    row: int
    box: Box


def strongest_patches(transplanter: Transplanter) -> list[Patch]:
    """For each size and class, those of the highest saliency."""
    grid, labels = transplanter.grid, transplanter.labels
    model_group, mean = transplanter.model_group, transplanter.x.mean(0)
    saliency = group.kept(
        model_group.runners,
        ("saliency", model_group),
        lambda: group.compiled(model_group.runners, functools.partial(_saliency, model_group), pad=True),
    )
    sizes = _sizes(grid)

    def best_boxes(start: int, count: int) -> Array:
        with explained():
            rows = {"x": transplanter.x[start : start + count], "labels": labels[start : start + count]}
            maps = grid.laid_out(xp.to_numpy(saliency(rows, mean[None]))).sum(3)
        transplanter.count_passes(count)
        return _best_boxes(np.where(np.isfinite(maps), maps, 0), sizes)

    found = np.concatenate(transplanter.splitter.map(best_boxes, len(labels), transplanter.batch_size))
    patches = []
    for size, (scores, tops, lefts) in zip(sizes, found.transpose(1, 2, 0), strict=True):
        order = np.argsort(-scores, kind="stable")
        best = np.concatenate([order[labels[order] == label][:_PER_CLASS] for label in np.unique(labels)])
        for row in order[np.isin(order, best)][:_MOST].tolist():
            patches.append(Patch(row, Box(int(tops[row]), int(lefts[row]), *size)))
    return patches


def _sizes(grid: Grid) -> list[tuple[int, int]]:
    return sorted({(max(1, round(it * grid.n_rows)), max(1, round(it * grid.n_columns))) for it in _SIDES})


def _best_boxes(maps: Array, sizes: list[tuple[int, int]]) -> Array:
    """(inputs, sizes, 3): the highest sum over a box, and its top and left."""
    table = np.pad(maps.cumsum(1).cumsum(2), [(0, 0), (1, 0), (1, 0)])
    found = []
    for height, width in sizes:
        bands = table[:, height:] - table[:, :-height]
        sums = bands[:, :, width:] - bands[:, :, :-width]
        flat = sums.reshape(len(maps), -1)
        found.append(np.column_stack([flat.max(1), *np.divmod(flat.argmax(1), sums.shape[2])]))
    return np.stack(found, 1)


def _saliency(model_group: ModelGroup, rows: dict[str, Tensor], mean: Tensor) -> Tensor:
    def margin(x: Tensor) -> tuple[Tensor, None]:
        return model_group.task.margins(model_group.run(x)[0], rows["labels"]), None

    return model_group.backend.value_and_grad(margin, rows["x"])[2] * (rows["x"] - mean)
