"""The figure of a model's scores before and after retraining."""

from dxnb.plots.drawing import (
    ResultFigure,
    draw_percentages,
    page,
    short,
)
from dxnb.repair.retrain_result import COLUMNS, Retraining


def retraining_figure(report: Retraining) -> ResultFigure:
    figure = page(short(report._title(), 90), report._remarks(), 1.8)
    for at, (axes, title) in enumerate(zip(figure.subplots(1, 3), COLUMNS, strict=True)):
        draw_percentages(
            axes, title.capitalize(), {name: scores[at] for name, scores in report._scores.items()}, "after"
        )
    return figure
