"""matplotlib figures of retraining, robustness and polluted data."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.gridspec import SubplotSpec
from matplotlib.ticker import MaxNLocator

from dxnb.formatting import number, percent_of
from dxnb.notebook.drawing import BLUE, GREY, ORANGE, SMALL, ResultFigure, clipped, page, short, spread, tidy
from dxnb.notebook.exhibits import tables
from dxnb.notebook.exhibits.arrows import Angles
from dxnb.notebook.exhibits.curator import Curator
from dxnb.notebook.exhibits.plotting import draw_lines, draw_picture
from dxnb.repair.endurance import Robustness
from dxnb.repair.scorecard import COLUMNS, Retraining
from dxnb.repair.suspects import Pollution

_N_COLUMNS, _MOST_POINTS = 10, 2000


def _draw_shares(axes: Axes, title: str, shares: Mapping[str, float], stressed: str) -> None:
    bars = axes.barh(list(shares), list(shares.values()), color=[BLUE if it == stressed else GREY for it in shares])
    axes.bar_label(bars, list(map(percent_of, shares.values())), padding=2, **SMALL)
    axes.set(xticks=[], xlim=(0, 1.25), ylim=(len(shares) - 0.4, -0.6))
    axes.set_title(title, loc="left", **SMALL)
    tidy(axes, "left")


def retraining_figure(report: Retraining) -> ResultFigure:
    figure = page(short(report._title(), 90), report._remarks(), 1.8)
    for at, (axes, title) in enumerate(zip(figure.subplots(1, 3), COLUMNS, strict=True)):
        _draw_shares(axes, title.capitalize(), {name: scores[at] for name, scores in report._scores.items()}, "after")
    return figure


def robustness_figure(report: Robustness) -> ResultFigure:
    figure = page(short(report._title(), 90), report._remarks(), 1.9)
    left, right = figure.subplots(1, 2)
    _draw_shares(left, "Right", {name: flags.mean() for name, flags in report._flags().items()}, "under PGD")
    if not len(report.clever):
        right.set_axis_off()
        return figure
    right.bar(range(len(report.clever)), report.clever, color=BLUE)
    right.set_title(f"Each input's CLEVER score; the mean is {number(report.clever.mean())}", loc="left", **SMALL)
    right.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    tidy(right, "left", "bottom")
    return figure


def pollution_figure(ranked: Pollution, most: int) -> ResultFigure:
    curator, count = Curator(ranked._space), min(most, len(ranked.inputs), len(ranked.suspects) or most)
    height = 0.19 * (count + 1) if ranked._space.is_table else 1.2 * -(-count // _N_COLUMNS)
    pairs = "; ".join(f"{label} → {said} ({n:,})" for (label, said), n in ranked._commonest()[:3])
    key = "The most suspect, each with its place, and its label → what it seems to be."
    figure = page(
        ranked._title(), [f"{key} {f'The commonest: {pairs}.' * bool(pairs)}", *ranked._remarks()], 1.8 + height
    )
    places = figure.add_gridspec(2, 1, height_ratios=[1.1, height])
    _draw_scores(figure.add_subplot(places[0]), ranked)
    (_list_rows if ranked._space.is_table else _draw_gallery)(figure, places[1], ranked, curator, count)
    return figure


def _draw_scores(axes: Axes, ranked: Pollution) -> None:
    """Far enough to show what follows the suspects."""
    n_suspects = len(ranked.suspects)
    ranks = np.array(spread(min(len(ranked.score), max(100, 3 * n_suspects)), _MOST_POINTS))
    for shown, colour in ((ranks[ranks < n_suspects], ORANGE), (ranks[ranks >= n_suspects], GREY)):
        axes.plot(shown + 1, ranked.score[shown], ".", markersize=3, color=colour)
    axes.axvline(n_suspects + 0.5, color=GREY, linewidth=0.8, linestyle="--")
    axes.set_title("The score by rank. Suspects lie left of the line.", loc="left", **SMALL)
    tidy(axes, "left", "bottom")


def _draw_gallery(figure: ResultFigure, place: SubplotSpec, ranked: Pollution, curator: Curator, count: int) -> None:
    grid = place.subgridspec(-(-count // _N_COLUMNS), _N_COLUMNS)
    for rank in range(count):
        angles = Angles(ranked.predictions[rank : rank + 1], ranked.labels[rank])
        draw_picture(axes := figure.add_subplot(grid[rank]), curator.picture(ranked.inputs[rank], angles))
        label, said = (short(text, 11) for text in ranked._told(rank))
        axes.set_title(f"#{ranked.index[rank]}", pad=2, **SMALL)
        gap = "\n" if len(label + said) > 9 else " "
        axes.set_xlabel(f"{label}{gap}→ {said}", labelpad=2, **{**SMALL, "fontsize": 8})


def _list_rows(figure: ResultFigure, place: SubplotSpec, ranked: Pollution, curator: Curator, count: int) -> None:
    rows, usual = [["Example", "Label → seems to be", "What sets it apart"]], np.median(ranked.inputs, 0)
    for rank in range(count):
        traits = tables.traits(curator.space, ranked.inputs[rank], usual)
        rows.append(
            [f"#{ranked.index[rank]}", " → ".join(short(it, 11) for it in ranked._told(rank)), clipped(traits, 86)]
        )
    draw_lines(figure.add_subplot(place), rows, [0, 0.08, 0.27], 0, n_left=3)
