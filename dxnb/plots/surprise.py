"""The figure of a Surprise: the oddest inputs above the training inputs most like them, and all the scores."""

import dataclasses
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.gridspec import SubplotSpec

from dxnb.core.domain import Domain
from dxnb.core.errors import Error
from dxnb.core.text import number, printable
from dxnb.core.types import Array
from dxnb.coverage.surprise.cases import N_CASES, Case, Neighbour
from dxnb.coverage.surprise.result import Surprise
from dxnb.plots.drawing import BLUE, GREY, INK, ORANGE, SMALL, WIDTH, ResultFigure, page, short, tidy
from dxnb.plots.input_views import tables
from dxnb.plots.input_views.plotting import TextTable, draw_picture
from dxnb.plots.input_views.renderer import InputRenderer

_N_NEIGHBOURS, _N_BINS, _MOST_TOKENS = 2, 50, 24
_PICTURE_HEIGHT, _CHART_HEIGHT = 1.15, 1.7  # In inches.


def surprise_figure(surprise: Surprise, domain: Domain | None = None) -> ResultFigure:
    cases, drawer = [case for case in surprise._cases if case.x is not None], _Drawer(surprise, domain)
    listed = _listed(cases, drawer) if cases and not drawer.has_pictures else None
    n_rows = 1 + min(_N_NEIGHBOURS, max((len(case.neighbours) for case in cases), default=0))
    height = listed.height + 0.1 if listed else _PICTURE_HEIGHT * n_rows + 0.15 if cases else 0.01
    figure = page(surprise._title(), surprise._remarks(), 0.5 + height + _CHART_HEIGHT)
    places = figure.add_gridspec(2, 1, height_ratios=[height, _CHART_HEIGHT])
    if listed:
        listed.draw(figure.add_subplot(places[0]))
    elif cases:
        _draw_gallery(figure, places[0], cases, drawer, n_rows)
    charts = places[1].subgridspec(1, 2, width_ratios=[3, 1])
    _draw_scores(figure.add_subplot(charts[0]), surprise)
    _draw_layers(figure.add_subplot(charts[1]), surprise)
    return figure


def thumbnails(surprise: Surprise, domain: Domain | None = None) -> list[list[dict[str, Any]]]:
    """For each case, its own and then its neighbours'. Empty for a case whose input was not kept."""
    drawer = _Drawer(surprise, domain)
    return [[] if case.x is None else drawer.thumbnails(case.x, case) for case in surprise._cases]


class _Drawer:
    """Draws a Surprise's inputs on one scale, or tells them in words."""

    def __init__(self, surprise: Surprise, domain: Domain | None) -> None:
        shown = surprise._shown
        self._domain, self._columns, self._range = domain or shown.domain, shown.columns, shown.training_range
        self._are_tokens = shown.are_tokens
        self._inputs = [it.x for case in shown.cases for it in _with_neighbours(case) if it.x is not None]
        self.has_pictures = bool(self._inputs) and all(map(self._is_picture, self._inputs))

    def _is_picture(self, x: Array) -> bool:
        return not (x.dtype.kind == "U" or self._are_tokens or self._renderer(x).space.is_table)

    def _renderer(self, x: Array) -> InputRenderer:
        """Inputs may differ in size, and the domain may be for another of the model's inputs."""
        alike = _finite(np.array([it for it in self._inputs if it.shape == x.shape]))
        names = self._columns if self._columns and x.shape == (len(self._columns),) else None
        try:
            renderer = InputRenderer.of(self._domain, alike, names)
        except Error:
            renderer = InputRenderer.of(None, alike, names)
        if self._domain or renderer.space.is_table or not self._range:
            return renderer
        # On the training set's scale, wrongly scaled inputs look as wrong as they are.
        return InputRenderer(
            dataclasses.replace(renderer.space, low=np.array(self._range[0]), high=np.array(self._range[1]))
        )

    def picture(self, x: Array) -> Array:
        return self._renderer(x).picture(_finite(x))

    def words(self, x: Array, beside: Array | None = None) -> str:
        """A table's row is told by where it differs most from the row `beside`."""
        if x.dtype.kind == "U":
            return printable(str(x))
        if self._are_tokens or not (space := self._renderer(x).space).is_table:
            tokens = np.trim_zeros(x.ravel())
            return " ".join(f"{it:.0f}" for it in tokens[:_MOST_TOKENS]) + " …" * (len(tokens) > _MOST_TOKENS)
        return tables.traits(space, x, beside)

    def thumbnails(self, x: Array, case: Case) -> list[dict[str, Any]]:
        others = [it.x for it in case.neighbours]
        if self.has_pictures:
            return [self._renderer(it).thumbnail(_finite(it), plays=True) for it in (x, *others)]
        texts = [self.words(x, others[0] if others else None), *(self.words(it, x) for it in others)]
        return [{"png": None, "text": text, "sound": None} for text in texts]


def _finite(x: Array) -> Array:
    return np.nan_to_num(x, posinf=0, neginf=0)


def _draw_gallery(figure: ResultFigure, place: SubplotSpec, cases: list[Case], drawer: _Drawer, n_rows: int) -> None:
    grid = place.subgridspec(n_rows, N_CASES)
    for column, case in enumerate(cases):
        for row, shown in enumerate(_with_neighbours(case)[:n_rows]):
            assert shown.x is not None
            draw_picture(axes := figure.add_subplot(grid[row, column]), drawer.picture(shown.x))
            title = f"train #{shown.index}" if row else f"#{case.index}: {_state(case)}\n{short(case.layer, 16)}"
            axes.set_title(
                title, pad=2, **{**SMALL, "fontsize": 8, "color": ORANGE if case.unfamiliar and not row else INK}
            )
            if not column:
                axes.set_ylabel(("Oddest inputs", "Most alike", "Next most")[row], **SMALL)


def _state(case: Case) -> str:
    return "unfamiliar" if case.unfamiliar else "familiar"


def _listed(cases: list[Case], drawer: _Drawer) -> TextTable:
    has_neighbours = any(case.neighbours for case in cases)
    rows = [["Oddest input", "Noticed by", "What it holds", "The training input most like it" * has_neighbours]]
    for case in cases:
        assert case.x is not None
        own, *others = (it["text"] for it in drawer.thumbnails(case.x, case))
        alike = f"#{case.neighbours[0].index}: {others[0]}" if others else ""
        rows.append([f"#{case.index}: {_state(case)}", short(case.layer, 16), own, alike])
    return TextTable(rows, WIDTH - 0.4, n_left=4)


def _draw_scores(axes: Axes, surprise: Surprise) -> None:
    """The last bin takes all that lie far out, or they would squeeze the rest into one."""
    held_out, bar = surprise._held_out, surprise.bar
    low = float(min(held_out.min(), surprise.scores.min()))
    high = float(np.clip(surprise.scores.max(), bar + (bar - low) / 4, bar + 4 * (bar - low)))
    edges = np.linspace(low, high, _N_BINS + 1)
    series: list[tuple[Array, dict[str, Any]]] = [
        (held_out, {"color": GREY, "fill": True, "label": "held-out training inputs"}),
        (surprise.scores, {"color": BLUE, "linewidth": 1.5, "label": "these inputs"}),
    ]
    for scores, style in series:
        axes.stairs(np.histogram(np.clip(scores, low, high), edges)[0] / len(scores), edges, **style)
    axes.axvline(bar, ymax=0.82, color=ORANGE, linewidth=1, linestyle="--", label=f"unfamiliar above {number(bar)}")
    axes.set(yticks=[], ylim=(0, axes.get_ylim()[1] * 1.25))
    axes.legend(frameon=False, fontsize=8, ncols=3, loc="upper left", borderaxespad=0)
    beyond = ", with all that are higher in the last bin" if surprise.scores.max() > high else ""
    axes.set_title(f"All the scores{beyond}", loc="left", **SMALL)
    tidy(axes, "bottom")


def _draw_layers(axes: Axes, surprise: Surprise) -> None:
    counts = surprise._verdict.by_layer
    bars = axes.barh(
        range(len(counts)), list(counts.values()), color=[ORANGE if it == surprise.layer else GREY for it in counts]
    )
    axes.bar_label(bars, [f"{count:,}" for count in counts.values()], padding=2, **SMALL)
    axes.set_yticks(range(len(counts)), [short(key, 18) for key in counts], parse_math=False)
    axes.set(xticks=[], xlim=(0, 1.3 * max(1, *counts.values())), ylim=(max(len(counts), 4) - 0.4, -0.6))
    axes.set_title("Which layer noticed", loc="left", **SMALL)
    tidy(axes, "left")


def _with_neighbours(case: Case) -> list[Case | Neighbour]:
    return [case, *case.neighbours]
