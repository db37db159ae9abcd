"""matplotlib figures of neurons' shares of a change in loss."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from dxnb.core.text import percent_of
from dxnb.core.types import Array
from dxnb.excitable import summary
from dxnb.excitable.result import Excitation
from dxnb.model.layout import Layout
from dxnb.plots import cells
from dxnb.plots.drawing import BLUE, INK, ORANGE, PALE, SMALL, ResultFigure, page, short, spread, tidy

KEY = "Orange raises the loss and blue lowers it, at each layer's own scale. A dot marks an excitable neuron."
_RAMP = LinearSegmentedColormap.from_list("shares", [BLUE, PALE, ORANGE])
_MOST_CELLS, _MOST_LABELS, _MOST_RANKED = 256, 16, 10


def excitation_figure(excitation: Excitation) -> ResultFigure:
    layout = excitation._layout
    key = (
        KEY
        if len(excitation) == 1
        else KEY.replace("an excitable neuron", "a neuron that is excitable for half the inputs")
    )
    title = summary.title(excitation).replace(layout.model_name, short(layout.model_name, 30), 1)
    figure = page(title, [key, *summary.remarks(excitation)], max(3, 0.22 * min(len(layout.groups), _MOST_LABELS)))
    left, right = figure.subplots(1, 2, width_ratios=[3, 2])
    mean, frequency = (np.concatenate(list(part.values())) for part in (excitation.mean, excitation.frequency))
    draw_shares(left, layout, mean, frequency >= 0.5)
    ranked = excitation.top(_MOST_RANKED)
    bars = right.barh(
        range(len(ranked)), [it.value for it in ranked], color=[ORANGE if it.value > 0 else BLUE for it in ranked]
    )
    if len(excitation) > 1:
        right.bar_label(bars, [percent_of(it.frequency) for it in ranked], padding=2, **SMALL)
    right.set_yticks(range(len(ranked)), [short(f"{it.layer}[{it.neuron}]", 20) for it in ranked], **SMALL)
    right.set_title(
        "The highest means, and how often excitable" if len(excitation) > 1 else "The highest", loc="left", **SMALL
    )
    right.invert_yaxis()
    right.margins(x=0.18)
    tidy(right, "left", "bottom")
    return figure


def draw_shares(axes: Axes, layout: Layout, values: Array, marked: Array) -> None:
    """A row for each layer, stretched to one width."""
    for row, (group, span) in enumerate(layout.spans()):
        shown = cells.strongest(values[span], -(-group.width // _MOST_CELLS))
        shares = values[span][shown] / (np.abs(values[span]).max() or 1)
        edges: dict[str, Any] = {"edgecolors": "white", "linewidth": 0.5} if len(shown) <= 32 else {}
        axes.pcolormesh(
            np.linspace(0, 1, len(shown) + 1), [row - 0.42, row + 0.42], [shares], cmap=_RAMP, vmin=-1, vmax=1, **edges
        )
        dots = (np.flatnonzero(marked[span]) + 0.5) / group.width
        axes.plot(
            dots, np.full(len(dots), row), ".", color=INK, markersize=4 if len(layout.groups) <= _MOST_LABELS else 1
        )
    named = spread(len(layout.groups), _MOST_LABELS)
    axes.set_yticks(named, [f"{short(layout.groups[at].key, 18)} ({layout.widths[at]:,})" for at in named], **SMALL)
    axes.set(xticks=[], xlim=(0, 1), ylim=(len(layout.groups) - 0.5, -0.5))
    axes.set_title("Each neuron's share", loc="left", **SMALL)
    tidy(axes)
