"""Neurons' values as a map and a ranked list. They need no model, so a saved result is drawn by them too."""

import itertools
from typing import Any

import numpy as np

from dxnb.core.text import number
from dxnb.core.types import Array
from dxnb.excitable.result import Excitation, Figures
from dxnb.generate import summary
from dxnb.model.layout import Layout
from dxnb.plots import cells

_N_LISTED = 8
_LEVELS, _NEGATIVE, _MARKED, _CHOSEN = 31, 32, 64, 128  # What a cell's byte holds.
_LEEWAY = 0.1


def first_layer(layout: Layout, figures: Figures) -> int:
    """The widest, if possible of those that no skip connection goes past, since they hold only part of the blame.

    The output layer's neurons would always be to blame, which says little.
    """
    change, widths = np.diff(figures.losses).sum(), np.array(layout.widths[:-1] or [0])
    is_whole = np.abs(figures.total.sum(0)[: len(widths)] - change) <= _LEEWAY * abs(change)
    return int(np.argmax(widths * is_whole if is_whole.any() else widths))


def input_names(excitation: Excitation, count: int) -> list[str]:
    def name(at: int) -> str:
        both = excitation.predictions[at], excitation.perturbed_predictions[at]
        told = [
            summary.prediction(said, excitation._class_names) for said in both[: 1 + int(excitation._is_changed[at])]
        ]
        return f"#{at}: {' → '.join(told)}"

    return [name(at) for at in range(count)]


def as_map(
    layout: Layout,
    values: Array,
    marked: Array,
    chosen: Array,
    among: Array | None = None,
    *,
    blocks: list[str] | None = None,
) -> dict[str, Any]:
    """A layer's or a block's figure is how many are marked, after how many of those are also `among`."""

    def figure(span: slice) -> str:
        both = "" if among is None else f"{(marked[span] & among[span]).sum():,}/"
        return f"{both}{marked[span].sum():,}"

    parts = []
    for group, span in layout.spans():
        shown = span.start + cells.strongest(values[span], cells.per_cell(group))
        sizes = np.ceil(_LEVELS * np.abs(values[shown]) / (np.abs(values[span]).max() or 1))
        flags = [cells.pooled(flags[span].astype(float), cells.per_cell(group)) > 0 for flags in (marked, chosen)]
        parts.append(sizes.clip(0, _LEVELS) + _NEGATIVE * (values[shown] < 0) + _MARKED * flags[0] + _CHOSEN * flags[1])
    starts = [layout.starts[at] for at, name in enumerate(blocks) if not at or name != blocks[at - 1]] if blocks else []
    return {
        "cells": np.concatenate(parts).astype(np.uint8).tobytes(),
        "figures": [figure(span) for _, span in layout.spans()],
        "blockFigures": [figure(slice(*ends)) for ends in itertools.pairwise([*starts, layout.size])],
    }


def highest(values: Array) -> Array:
    return np.argsort(-values, kind="stable")[:_N_LISTED]


def ranking(
    kind: str, span: slice, values: Array, marked: Array, chosen: Array, errors: tuple[Array, Array] | None
) -> dict[str, Any]:
    """Of the layer at `span`. `errors` holds its sampled values and their standard errors."""
    own = values[span]
    order = highest(own).tolist()
    ends = [errors[0][order] + side * errors[1][order] for side in (-2, 2)] if errors else []
    low, high = min(0, np.min([own[order], *ends])), max(0, np.max([own[order], *ends]))

    def text(index: int) -> str:
        if not errors:
            return number(own[index])
        sampled = f"{number(errors[0][index])} ± {number(2 * errors[1][index], 1)}"
        return sampled if errors[0][index] == own[index] else f"{number(own[index])} ({sampled})"

    def along(value: float) -> float:
        return float((value - low) / (high - low or 1))

    rows = [
        {
            "neuron": span.start + index,
            "name": f"#{index}",
            "text": text(index),
            "end": along(own[index]),
            "whisker": [along(end[place]) for end in ends] or None,
            "isMarked": bool(marked[span.start + index]),
            "isChosen": bool(chosen[span.start + index]),
        }
        for place, index in enumerate(order)
    ]
    title = "By what each adds to the loss" if kind == "excitable" else "By activation"
    return {"kind": kind, "title": title, "zero": along(0), "rows": rows, "trial": None}
