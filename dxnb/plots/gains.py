"""The figure of what each set of inputs adds to a test set's coverage."""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from dxnb.coverage import summary as coverage_report
from dxnb.coverage.criteria import Criterion
from dxnb.generate.gains import READING, Gains, gain_text
from dxnb.plots.drawing import BLUE, GREY, SMALL, WIDTH, ResultFigure, page, short, tidy, wrapped


def gains_figure(gains: Gains) -> ResultFigure:
    base, n_columns = gains.base, min(3, len(gains.base.criteria))
    n_rows = -(-len(base.criteria) // n_columns)
    units = f"In points, and for TKNP in patterns. The test set has {base.n_inputs:,} inputs."
    title = wrapped(gains._title(), WIDTH - 2.8, 1, 11, "bold")  # The key stands beside it.
    figure = page(title, [READING, units, *gains.notes], 0.7 + n_rows * (0.6 + 0.36 * len(gains.added)))
    for number, criterion in enumerate(base.criteria):
        _draw_gains(figure.add_subplot(n_rows, n_columns, number + 1), gains, criterion, not number % n_columns)
    key = [Patch(color=BLUE, label="the set"), Patch(facecolor="white", ec=GREY, hatch="/////", label="benign control")]
    figure.legend(handles=key, loc="upper right", ncols=2, frameon=False, fontsize=8.5)
    return figure


def _draw_gains(axes: Axes, gains: Gains, criterion: Criterion, is_first: bool) -> None:
    base, rows = gains.base, np.arange(len(gains.added))
    styles = {"color": BLUE}, {"color": "white", "edgecolor": GREY, "hatch": "/////"}
    for shift, results, style in zip((-0.2, 0.2), (gains.added, gains.control), styles, strict=True):
        bars = axes.barh(rows + shift, [result[criterion] for result in results.values()], 0.38, **style)  # type: ignore[arg-type]
        axes.bar_label(bars, [gain_text(result, criterion) for result in results.values()], padding=2, **SMALL)
    most = max((result[criterion] for result in (*gains.added.values(), *gains.control.values())), default=0)
    axes.set(xticks=[], xlim=(0, 1.25 * most or 1), ylim=(len(rows) - 0.4, -0.6))
    labels = [f"{short(name, 16)} ({result.n_inputs:,})" if is_first else "" for name, result in gains.added.items()]
    axes.set_yticks(rows, labels, **SMALL)
    start = coverage_report.shown_whole(base._data, criterion)
    axes.set_title(textwrap.fill(f"{criterion}, from {start}", 40), loc="left", **SMALL)
    tidy(axes, "left")
