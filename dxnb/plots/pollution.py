"""The figure of the training examples whose labels are suspect."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.gridspec import SubplotSpec

from dxnb.plots.drawing import GREY, LINE, ORANGE, SMALL, WIDTH, ResultFigure, n_lines, page, spread, tidy, wrapped
from dxnb.plots.input_views import tables
from dxnb.plots.input_views.arrows import Angles
from dxnb.plots.input_views.plotting import TextTable, draw_picture
from dxnb.plots.input_views.renderer import InputRenderer
from dxnb.repair.pollution_result import Pollution

_N_COLUMNS, _MOST_POINTS = 10, 2000
_CAPTION_WIDTH = 0.8  # In inches.


def pollution_figure(ranked: Pollution, most: int) -> ResultFigure:
    count = min(most, len(ranked.inputs), len(ranked.suspects) or most)
    listed = _listed(ranked, count) if ranked._space.is_table else None
    captions = [_caption(*ranked._told(rank)) for rank in range(count)]
    height = listed.height + 0.1 if listed else (1 + LINE * n_lines(captions)) * -(-count // _N_COLUMNS)
    pairs = "; ".join(f"{label} → {said} ({n:,})" for (label, said), n in ranked._commonest()[:3])
    key = "The most suspect, each with its place, and its label → what it seems to be."
    figure = page(
        ranked._title(), [f"{key} {f'The commonest: {pairs}.' if pairs else ''}", *ranked._remarks()], 1.8 + height
    )
    places = figure.add_gridspec(2, 1, height_ratios=[1.1, height])
    _draw_scores(figure.add_subplot(places[0]), ranked)
    if listed:
        listed.draw(figure.add_subplot(places[1]))
    else:
        _draw_gallery(figure, places[1], ranked, captions)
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


def _caption(label: str, said: str) -> str:
    gap = "\n" if len(label + said) > 9 else " "
    return gap.join(wrapped(text, _CAPTION_WIDTH, 3, 8) for text in (label, f"→ {said}"))


def _draw_gallery(figure: ResultFigure, place: SubplotSpec, ranked: Pollution, captions: list[str]) -> None:
    grid, renderer = place.subgridspec(-(-len(captions) // _N_COLUMNS), _N_COLUMNS), InputRenderer(ranked._space)
    for rank, caption in enumerate(captions):
        angles = Angles(ranked.predictions[rank : rank + 1], ranked.labels[rank])
        draw_picture(axes := figure.add_subplot(grid[rank]), renderer.picture(ranked.inputs[rank], angles))
        axes.set_title(f"#{ranked.index[rank]}", pad=2, **SMALL)
        axes.set_xlabel(caption, labelpad=2, **{**SMALL, "fontsize": 8})


def _listed(ranked: Pollution, count: int) -> TextTable:
    rows, usual = [["Example", "Label → seems to be", "What sets it apart"]], np.median(ranked.inputs, 0)
    for rank in range(count):
        traits = tables.traits(ranked._space, ranked.inputs[rank], usual)
        rows.append([f"#{ranked.index[rank]}", " → ".join(ranked._told(rank)), traits])
    return TextTable(rows, WIDTH - 0.6, n_left=3)
