"""matplotlib figures of retraining, robustness and polluted data."""

from dxnb.plots.drawing import (
    ResultFigure,
    _draw_shares,
    page,
    short,
)
from dxnb.repair.retrain_result import COLUMNS, Retraining


def retraining_figure(report: Retraining) -> ResultFigure:
    figure = page(short(report._title(), 90), report._remarks(), 1.8)
    for at, (axes, title) in enumerate(zip(figure.subplots(1, 3), COLUMNS, strict=True)):
        _draw_shares(axes, title.capitalize(), {name: scores[at] for name, scores in report._scores.items()}, "after")
    return figure
