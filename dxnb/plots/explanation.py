"""The figure of integrated gradients: over an image, along an audio clip, as bars, or on words."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import SubFigure
from matplotlib.transforms import ScaledTranslation

from dxnb.core.text import number, printable
from dxnb.excitable.explanation import summary
from dxnb.excitable.explanation.result import Explanation
from dxnb.excitable.explanation.source import WORDS
from dxnb.plots import drawing
from dxnb.plots.drawing import BLUE, GREY, ORANGE, SMALL, WIDTH, ResultFigure, page, short, text_width, tidy, wrapped
from dxnb.plots.input_views import audio, heat_maps
from dxnb.plots.input_views.plotting import draw_picture
from dxnb.plots.input_views.renderer import InputRenderer

_N_BARS, _MOST_LINES = 8, 12
_WORD_LINE, _WORD_GAP = 0.24, 0.09  # In inches.


class _Section(NamedTuple):
    """One array of the inputs, or for cells all of them."""

    height: float
    draw: Callable[[SubFigure], None]


def explanation_figure(seen: Explanation, most: int) -> ResultFigure:
    rows, places = range(min(most, summary.n_shown(seen))), range(len(seen._parts))
    in_words = [place for place in places if seen._parts[place].form == WORDS and seen._maps[place].shape[1] > 1]
    drawn = [place for place in places if summary.labels(seen, place, 0) is None]
    sections = [*(_pictures(seen, place, rows) for place in drawn), *(_words(seen, place, rows) for place in in_words)]
    if in_bars := [place for place in places if place not in drawn + in_words]:
        sections.append(_bars(seen, in_bars, rows))
    keys = [heat_maps.KEY, *([audio.KEY] if any(space and space.is_sound for space in seen._spaces) else [])]
    heights, title = [it.height for it in sections], wrapped(summary.title(seen), WIDTH - 0.2, 2, 11, "bold")
    figure = page(title, [" ".join(keys), *summary.remarks(seen)], 0.6 + sum(heights))
    for section, panel in zip(sections, figure.subfigures(len(sections), 1, False, height_ratios=heights), strict=True):
        section.draw(panel[0])
    return figure


def _heading(seen: Explanation, row: int) -> str:
    return f"#{row}: {short(summary.target(seen, row), 20)}"


def _pictures(seen: Explanation, place: int, rows: range) -> _Section:
    """Pairs of an input and its map."""
    space, shown = seen._spaces[place], seen._parts[place].shown
    assert space is not None
    assert shown is not None
    n_across = 4 if len(rows) > 2 else 2
    n_down, over = math.ceil(len(rows) / n_across), heat_maps.over_audio if space.is_sound else heat_maps.over_image

    def draw(panel: SubFigure) -> None:
        grid = panel.add_gridspec(n_down, 2 * n_across)
        for row in rows:
            picture = InputRenderer(space).picture(shown[row])
            draw_picture(left := panel.add_subplot(grid[2 * row]), picture)
            draw_picture(panel.add_subplot(grid[2 * row + 1]), over(picture, seen._maps[place][row]))
            left.set_title(_heading(seen, row), loc="left", pad=2, **SMALL).set_in_layout(False)
            left.set_title(" ", pad=2, **SMALL)

    return _Section(n_down * (0.2 + WIDTH / (2 * n_across)), draw)


def _bars(seen: Explanation, places: list[int], rows: range) -> _Section:
    n_down = math.ceil(len(rows) / 2)
    n_bars = min(_N_BARS, sum(seen._maps[place][0].size for place in places))

    def draw(panel: SubFigure) -> None:
        grid = panel.add_gridspec(n_down, min(2, len(rows)))
        for row in rows:
            names = [name for place in places for name in summary.labels(seen, place, row) or ()]
            values = np.concatenate([seen._maps[place][row].ravel() for place in places])
            order, axes = np.argsort(-np.abs(values), kind="stable")[:n_bars], panel.add_subplot(grid[row])
            bars = axes.barh(range(n_bars), values[order], color=[ORANGE if it > 0 else BLUE for it in values[order]])
            axes.bar_label(bars, [number(value, 2) for value in values[order]], padding=2, **SMALL)
            axes.set_yticks(range(n_bars), [wrapped(names[at], 2, 1) for at in order], parse_math=False)
            axes.axvline(0, color=GREY, linewidth=0.8)
            axes.use_sticky_edges = False
            axes.set(xticks=[], ylim=(n_bars - 0.4, -0.6), xmargin=0.25)
            axes.set_title(_heading(seen, row), loc="left", pad=2, **SMALL)
            tidy(axes)

    return _Section(n_down * (0.35 + 1.2 * drawing.LINE * n_bars), draw)


def _words(seen: Explanation, place: int, rows: range) -> _Section:
    """Each word on its colour. One that lowers the target is also in italics, and the strongest are bold."""
    placed: list[Callable[[Axes], None]] = []
    top = 0.0
    for row in rows:
        placed.append(functools.partial(_put, 0, top, _heading(seen, row), {}))
        values, left, last = seen._maps[place][row], 1.7, top + _WORD_LINE * (_MOST_LINES - 1)
        for word, share in zip(
            summary.labels(seen, place, row) or (), values / (np.abs(values).max(initial=0) or 1), strict=False
        ):
            word, weight = short(word, 30), "bold" if abs(share) > 0.5 else "normal"
            if left + (width := text_width(word, weight=weight)) > WIDTH - 0.4:
                if top >= last:
                    placed.append(functools.partial(_put, left, top, "…", {}))
                    break
                left, top = 1.7, top + _WORD_LINE
            box = {"facecolor": heat_maps.colour(share), "edgecolor": "none", "pad": 2}
            style = {
                "bbox": box,
                "color": "black",
                "fontweight": weight,
                "fontstyle": "italic" if share < 0 else "normal",
            }
            placed.append(functools.partial(_put, left, top, word, style))
            left += width + _WORD_GAP
        top += 1.4 * _WORD_LINE

    def draw(panel: SubFigure) -> None:
        (axes := panel.add_subplot()).set_axis_off()
        for put in placed:
            put(axes)

    return _Section(top + 0.1, draw)


def _put(left: float, top: float, text: str, style: dict[str, Any], axes: Axes) -> None:
    inches = axes.figure.dpi_scale_trans + ScaledTranslation(0, 1, axes.transAxes)  # type: ignore[arg-type]
    axes.text(left, -top - 0.15, printable(text), **SMALL | style, transform=inches, in_layout=False)
