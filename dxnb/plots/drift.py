"""The figure of the share of unfamiliar inputs in each of a monitor's calls."""

from collections.abc import Sequence

import numpy as np
from matplotlib.ticker import PercentFormatter

from dxnb.core.text import number
from dxnb.coverage.surprise.verdict import Verdict
from dxnb.plots.drawing import BLUE, INK, ORANGE, SMALL, WIDTH, ResultFigure, n_lines, page, tidy, wrapped

_FEWEST_PLACES = 24  # So that a few calls do not become broad blocks.


def calls_figure(title: str, verdicts: Sequence[Verdict]) -> ResultFigure:
    """Without calls, it is the title alone."""
    title = wrapped(title, WIDTH - 0.3, 3, 11, "bold")
    figure = page(title, [], 0.2 * n_lines([title]) + (1.5 if verdicts else 0.05))
    if not verdicts:
        return figure
    shares, drifted, rate = [it.share for it in verdicts], [it.drifted for it in verdicts], verdicts[0].rate
    axes, places, marked = figure.subplots(), np.arange(len(shares)), np.flatnonzero(drifted)
    top = max(2 * rate, 0.05, *shares)
    axes.bar(places, shares, color=[ORANGE if it else BLUE for it in drifted])
    axes.plot(marked, np.take(shares, marked) + 0.1 * top, "^", color=ORANGE, markersize=4, clip_on=False)
    axes.axhline(rate, color=INK, lw=0.8, ls="--")
    axes.set(xlim=(-0.6, max(len(shares), _FEWEST_PLACES)), ylim=(0, 1.1 * top), xticks=[])
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    key = f"A triangle marks drift, and the dashed {number(100 * rate)}% is usual."
    axes.set_xlabel(f"Unfamiliar inputs in each call, oldest first. {key}", loc="left", **SMALL)
    tidy(axes, "left", "bottom")
    return figure
