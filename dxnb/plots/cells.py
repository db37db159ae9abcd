"""A layer's neurons as cells of an image, for the widget and the figures alike."""

from typing import Any

import numpy as np

from dxnb.core.types import Array
from dxnb.coverage.criteria import TKNC, TKNP, Criterion
from dxnb.coverage.result import Coverage
from dxnb.model.layout import Layout, NeuronGroup

_MOST_CELLS = 8192  # In one layer of a widget. Beyond that a cell stands for several neurons.


def per_cell(group: NeuronGroup) -> int:
    return -(-group.width // _MOST_CELLS)


def described_layers(layout: Layout) -> list[dict[str, Any]]:
    return [{"key": it.key, "kind": it.kind, "width": it.width, "perCell": per_cell(it)} for it in layout.groups]


def strongest(values: Array, per_cell: int) -> Array:
    """In each run of `per_cell` values, the place of the one that is farthest from zero."""
    runs = np.pad(np.abs(values), (0, -len(values) % per_cell)).reshape(-1, per_cell)
    return np.asarray(runs.argmax(1) + np.arange(0, len(values), per_cell))


def pooled(values: Array, per_cell: int) -> Array:
    """The mean of each run of `per_cell` values. The last run may be shorter."""
    starts = np.arange(0, len(values), per_cell)
    means: Array = np.add.reduceat(values, starts) / np.diff(starts, append=len(values))
    return means


def shares(coverage: Coverage, criterion: Criterion) -> Array:
    """How much of each neuron is covered, from 0 to 1."""
    return coverage._data.bit_hits[criterion].by_neuron / criterion._slots


def colouring(coverage: Coverage, criterion: Criterion) -> Criterion | None:
    """A pattern belongs to no one neuron, so under TKNP the image shows TKNC, which patterns are made of."""
    if not isinstance(criterion, TKNP):
        return criterion
    stand_ins = [other for other in coverage.criteria if isinstance(other, TKNC)]
    return min(stand_ins, key=lambda other: abs(other.k - criterion.k), default=None)
