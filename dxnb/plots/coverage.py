"""The figure of a coverage result."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter

from dxnb.core.text import plural
from dxnb.coverage import layout_text, summary
from dxnb.coverage.criteria import Criterion
from dxnb.coverage.result import Coverage
from dxnb.model.layout import CONVENTIONS
from dxnb.plots import cells
from dxnb.plots.drawing import BLUE, GREY, PALE, SMALL, ResultFigure, page, short, spread, tidy

_RAMP = LinearSegmentedColormap.from_list("coverage", [PALE, BLUE])
_MOST_LABELS = 24
_MOST_CELLS = 256


def coverage_figure(coverage: Coverage, criterion: Criterion) -> ResultFigure:
    layout = coverage._data.layout
    reason = summary.why_zero(coverage._data, criterion)
    remarks = [criterion._meaning(), *filter(None, [reason]), CONVENTIONS[layout.neurons], *coverage.notes]
    height = max(3.6, 0.22 * min(len(layout.groups), _MOST_LABELS), 1.8 + 0.25 * len(coverage.criteria))
    figure = page(
        f"{summary.heading(coverage._data)} {short(layout.model_name, 40)}: "
        f"{layout_text.scope(layout, coverage.n_inputs)}",
        remarks,
        height,
    )
    has_curve = len(coverage._data.curve) > 1  # A union or difference has no order of inputs.
    mosaic: Any = [["map", "totals"], ["map", "curve" if has_curve else "totals"]]
    axes = figure.subplot_mosaic(mosaic, width_ratios=[3, 2], gridspec_kw={"wspace": 0.06})
    _draw_neurons(axes["map"], coverage, cells.colouring(coverage, criterion))
    _draw_totals(axes["totals"], coverage, criterion)
    if has_curve:
        _draw_curve(axes["curve"], coverage, criterion)
    return figure


def _draw_neurons(axes: Axes, coverage: Coverage, criterion: Criterion | None) -> None:
    layout = coverage._data.layout
    tidy(axes)
    axes.set(xticks=[], yticks=[])
    if criterion is None or not layout.groups:
        message = "A pattern spans all layers." if layout.groups else "The neurons appear with the first inputs."
        axes.text(0.5, 0.5, message, ha="center", **SMALL)
        return
    shares, n_layers = cells.shares(coverage, criterion), len(layout.groups)
    is_roomy = n_layers <= _MOST_LABELS
    for row, (group, span) in enumerate(layout.spans()):
        values = cells.pooled(shares[span], -(-group.width // _MOST_CELLS))
        half = 0.38 if is_roomy else 0.5
        gap = 0.8 if is_roomy and len(values) <= 32 else 0
        edges = np.linspace(0, 1, len(values) + 1)
        axes.pcolormesh(edges, [row - half, row + half], values[None], cmap=_RAMP, vmin=0, vmax=1, ec="white", lw=gap)
    rows = spread(n_layers, _MOST_LABELS)
    axes.set_yticks(rows, [short(layout.groups[row].key) for row in rows], **SMALL)
    figures = summary.shown_by_layer(coverage._data, criterion)
    for row in rows:
        axes.text(1.01, row, figures[row], va="center", **SMALL)
    axes.set(xlim=(0, 1), ylim=(n_layers - 0.5, -0.5))
    axes.set_title(f"Neurons under {criterion}: darker is more covered", loc="left", **SMALL)


def _draw_totals(axes: Axes, coverage: Coverage, chosen: Criterion) -> None:
    for row, criterion in enumerate(coverage.criteria):
        text = summary.shown_whole(coverage._data, criterion)
        if criterion._counts_patterns:
            axes.text(0, row, plural(coverage._data.hits[criterion].count, "pattern"), va="center", **SMALL)
        else:
            axes.barh(row, 1, 0.65, color=PALE)
            axes.barh(row, coverage[criterion], 0.65, color=BLUE if criterion == chosen else GREY)
            axes.text(1.02, row, text, va="center", **SMALL)
    axes.set_yticks(range(len(coverage.criteria)), [str(criterion) for criterion in coverage.criteria])
    axes.set(xlim=(0, 1), xticks=[], ylim=(len(coverage.criteria) - 0.5, -0.5))
    tidy(axes)


def _draw_curve(axes: Axes, coverage: Coverage, criterion: Criterion) -> None:
    inputs, counts = coverage._data.curve[:, 0], coverage._data.curve[:, 1 + coverage.criteria.index(criterion)]
    is_count = criterion._counts_patterns
    values = counts / (criterion._total(coverage.n_neurons) or 1)
    axes.plot(inputs, values, color=BLUE, marker="o", markersize=3, markevery=[-1], clip_on=False)
    axes.set(xlim=(0, max(1, inputs[-1])), ylim=(0, min(np.inf if is_count else 1, values[-1] * 1.15) or 1))
    axes.xaxis.set(major_locator=MaxNLocator(4, integer=True), major_formatter=EngFormatter(sep=""))
    axes.yaxis.set_major_formatter(EngFormatter(sep="") if is_count else PercentFormatter(1))
    axes.set_xlabel("inputs seen", **SMALL)
    axes.set_ylabel(criterion.name.upper(), **SMALL)
    tidy(axes, "left", "bottom")
