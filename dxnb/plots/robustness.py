"""The figure of accuracy under PGD, and of CLEVER scores."""

from matplotlib.ticker import MaxNLocator

from dxnb.core.text import number
from dxnb.evaluate.robustness_result import Robustness
from dxnb.plots.drawing import BLUE, SMALL, ResultFigure, draw_percentages, page, short, tidy


def robustness_figure(report: Robustness) -> ResultFigure:
    figure = page(short(report._title(), 90), report._remarks(), 1.9)
    left, right = figure.subplots(1, 2)
    draw_percentages(left, "Right", {name: flags.mean() for name, flags in report._flags().items()}, "under PGD")
    if not len(report.clever):
        right.set_axis_off()
        return figure
    right.bar(range(len(report.clever)), report.clever, color=BLUE)
    right.set_title(f"Each input's CLEVER score; the mean is {number(report.clever.mean())}", loc="left", **SMALL)
    right.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    tidy(right, "left", "bottom")
    return figure
