"""The figure of what a test set lacks: a row of training inputs for each gap, over a map of both sets."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.gridspec import SubplotSpec
from matplotlib.patheffects import withStroke

from dxnb.core.types import Array
from dxnb.coverage.gaps.columns import cell_text
from dxnb.coverage.gaps.result import Gaps
from dxnb.plots.drawing import BLUE, GREY, LINE, ORANGE, SMALL, WIDTH, ResultFigure, n_lines, page, tidy, wrapped
from dxnb.plots.input_views import tables
from dxnb.plots.input_views.plotting import TextTable, draw_picture
from dxnb.plots.input_views.renderer import InputRenderer

_N_COLUMNS, _N_LISTED = 10, 4
_NARROW = 6  # A table with so few columns shows them all.
_PICTURE_HEIGHT, _MAP_HEIGHT = 1.0, 3.6  # In inches.


def gaps_figure(gaps: Gaps, most: int) -> ResultFigure:
    rows = [_Row(gaps, rank) for rank in range(min(most, len(gaps.regions)))]
    heights = [*(height for row in rows for height in row.heights), _MAP_HEIGHT]
    title = wrapped(gaps._title(), WIDTH - 0.3, 3, 11, "bold")
    more = [f"The worst {most:,} are shown."] * (len(gaps.regions) > most)
    figure = page(title, [*more, *gaps._remarks()], 0.3 + 0.2 * n_lines([title]) + sum(heights))
    places = figure.add_gridspec(len(heights), 1, height_ratios=heights)
    for rank, row in enumerate(rows):
        row.draw(figure, places[2 * rank], places[2 * rank + 1])
    _draw_map(figure.add_subplot(places[-1]), gaps)
    return figure


class Drawer:
    """Draws the map's inputs, which may be text, or differ in size."""

    def __init__(self, gaps: Gaps) -> None:
        self._gaps, self._inputs = gaps, gaps._map.inputs
        self._by_shape: dict[tuple[int, ...], tuple[InputRenderer, Array | None]] = {}

    def text(self, point: int) -> str | None:
        """None for an input that has a picture."""
        if (x := self._inputs[point]).dtype.kind == "U":
            return str(x) or self._gaps._caption(point)
        renderer, usual = self._renderer(x)
        if not renderer.space.is_table:
            return None
        rank = self._gaps._map.gap[point]
        names, telling = renderer.space.column_names, self._gaps.regions[rank].columns if rank >= 0 else {}
        chosen = dict.fromkeys([*telling, *(names if len(names) <= _NARROW else ())])
        named = [f"{name} = {cell_text(x[names.index(name)], 4)}" for name in chosen if name in names]
        return ", ".join(named) or tables.traits(renderer.space, x, usual)

    def picture(self, point: int) -> Array:
        return self._renderer(self._inputs[point])[0].picture(np.nan_to_num(self._inputs[point]))

    def thumbnail(self, point: int) -> dict[str, Any]:
        if (text := self.text(point)) is not None:
            return {"png": None, "text": text, "sound": None}
        return self._renderer(self._inputs[point])[0].thumbnail(np.nan_to_num(self._inputs[point]), plays=True)

    def _renderer(self, x: Array) -> tuple[InputRenderer, Array | None]:
        """With a table's usual row."""
        if x.shape not in self._by_shape:
            alike = np.nan_to_num(np.stack([other for other in self._inputs if other.shape == x.shape]))
            domain, columns = self._gaps._names.domain, self._gaps._names.columns
            if domain and max(map(np.ndim, (domain.low, domain.high, domain.levels))) > 1:
                domain = None  # It has a value for each pixel, and large images were kept smaller.
            renderer = InputRenderer.of(domain, alike, columns)
            self._by_shape[x.shape] = renderer, np.median(alike, 0) if renderer.space.is_table else None
        return self._by_shape[x.shape]


class _Row:
    """One gap: its summary, over some of its training inputs."""

    def __init__(self, gaps: Gaps, rank: int) -> None:
        self._index, self._drawer, self._points = gaps._map.index, Drawer(gaps), gaps._examples(rank)
        self._heading = wrapped(f"{rank + 1}. {gaps.regions[rank].summary}", WIDTH - 0.4, 4, 9.5)
        texts = {point: text for point in self._points[:_N_LISTED] if (text := self._drawer.text(point)) is not None}
        rows = [["Training input", ""], *([f"#{self._index[point]}", text] for point, text in texts.items())]
        self._listed = TextTable(rows, WIDTH - 0.6, n_left=2) if texts else None
        height = self._listed.height + 0.1 if self._listed else _PICTURE_HEIGHT if self._points else 0.05
        self.heights = 0.08 + 1.15 * LINE * n_lines([self._heading]), height

    def draw(self, figure: ResultFigure, above: SubplotSpec, below: SubplotSpec) -> None:
        (axes := figure.add_subplot(above)).set_axis_off()
        axes.text(0, 0, self._heading, va="bottom", in_layout=False, **{**SMALL, "fontsize": 9.5, "color": "black"})
        if self._listed:
            self._listed.draw(figure.add_subplot(below))
            return
        grid = below.subgridspec(1, _N_COLUMNS)
        for column, point in enumerate(self._points[:_N_COLUMNS]):
            draw_picture(axes := figure.add_subplot(grid[column]), self._drawer.picture(point))
            axes.set_xlabel(f"#{self._index[point]}", labelpad=2, **{**SMALL, "fontsize": 8})


def _draw_map(axes: Axes, gaps: Gaps) -> None:
    points = gaps._map
    is_lacking = ~points.is_test & (points.gap >= 0)
    series: list[tuple[Array, str, dict[str, Any]]] = [
        (~points.is_test & ~is_lacking, "Training inputs", {"color": GREY, "marker": "o", "s": 16, "lw": 0}),
        (is_lacking, "Training inputs in a gap", {"color": ORANGE, "marker": "^", "s": 20, "lw": 0}),
        (points.is_test, "Tests", {"color": BLUE, "marker": "+", "s": 10, "lw": 0.6}),
    ]
    for chosen, label, style in series:
        if chosen.any():
            axes.scatter(*points.xy[chosen].T, label=label, alpha=0.8, **style)
    for rank in np.unique(points.gap[is_lacking]):
        own = points.xy[is_lacking & (points.gap == rank)]
        x, y = own[np.abs(own - np.median(own, 0)).sum(1).argmin()]
        halo = [withStroke(linewidth=3, foreground="white")]
        axes.text(x, y, str(rank + 1), ha="center", va="center", fontsize=13, weight="bold", path_effects=halo)
    axes.set(xticks=[], yticks=[])
    axes.set_title("A sample of both sets. Inputs that look alike to the model lie together.", loc="left", **SMALL)
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, frameon=False, fontsize=8.5, borderaxespad=0)
    tidy(axes, "left", "right", "top", "bottom")
