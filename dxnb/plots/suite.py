"""The figure of a suite's findings."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.gridspec import SubplotSpec
from matplotlib.ticker import MaxNLocator, PercentFormatter

from dxnb.core.types import Array
from dxnb.generate import summary
from dxnb.generate.suite import Suite
from dxnb.plots.drawing import (
    GREY,
    LINE,
    ORANGE,
    SMALL,
    WIDTH,
    ResultFigure,
    n_lines,
    page,
    text_width,
    tidy,
    wrapped,
)
from dxnb.plots.input_views import findings, sentences
from dxnb.plots.input_views.plotting import SentenceTable, TextTable, draw_picture
from dxnb.plots.input_views.renderer import InputRenderer

_MOST_COLUMNS, _FEWEST_COLUMNS = 10, 6
_MOST_MODELS = 5
_ROOM, _GAP = WIDTH - 0.4, 0.1  # In inches: across all the findings, and between two.
_MOST_LINES = 4
_AROUND = 120  # Characters on either side of an edit.
_FITNESS_HEIGHT, _MOST_CURVES = 1.7, 40


def suite_figure(suite: Suite, most: int) -> ResultFigure:
    counts = ", ".join(f"{count:,} {outcome}" for outcome, count in summary.outcome_counts(suite).items())
    count = min(most, len(suite))
    key = InputRenderer(suite._data.space).key(suite.model_names, "Change") if count else ""
    first = f": the first {count}" if count < len(suite) else ""
    space = suite._data.space
    key = sentences.KEY if count and space.is_text else key
    drawn = _listed(suite, count) if space.is_table or space.is_text else _Gallery(suite, count)
    heights = [0.4 + (drawn.height if count else 0), _FITNESS_HEIGHT][: 1 + (suite.fitness is not None)]
    figure = page(summary.title(suite) + first, [key, f"Seeds: {counts}.", *summary.remarks(suite)], sum(heights))
    places = figure.add_gridspec(len(heights), 1, height_ratios=heights)
    if suite.fitness is not None:
        _draw_fitness(figure.add_subplot(places[1]), suite.fitness, suite.outcomes == "found")
    if count and isinstance(drawn, TextTable):
        drawn.draw(figure.add_subplot(places[0]))
    elif count and isinstance(drawn, _Gallery):
        drawn.draw(figure, places[0])
    return figure


def _draw_fitness(axes: Axes, fitness: Array, is_found: Array) -> None:
    for curve, found in zip(fitness[:_MOST_CURVES], is_found, strict=False):
        curve = curve[~np.isnan(curve)]
        style: dict[str, Any] = (
            {"color": ORANGE, "marker": "o", "markersize": 3, "markevery": [-1]} if found else {"color": GREY}
        )
        axes.plot(curve, linewidth=0.8, **style)
    some = f", for the first {_MOST_CURVES} seeds" if len(fitness) > _MOST_CURVES else ""
    axes.set_title(f"Excitable neurons at each step{some}. A dot is a finding.", loc="left", **SMALL)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    tidy(axes, "left", "bottom")


def _listed(suite: Suite, count: int) -> TextTable:
    space, found, n_cells = suite._data.space, suite._data.findings, 2 + (len(suite.model_names) > 1)
    heading = [*["Seed", "Verdict", "Odd one out"][:n_cells], "Sentence" if space.is_text else "Changed"]
    rows = [
        [f"#{suite.seed_index[at]}", findings.card(suite, at)["label"], suite.odd_one_out[at]][:n_cells]
        for at in range(count)
    ]
    if space.is_text:
        pairs = zip(found.seeds[:count], found.inputs[:count], strict=True)
        return SentenceTable([heading, *rows], [sentences.compared(*pair, _AROUND) for pair in pairs], WIDTH - 0.2)
    rows = [[*row, findings.change(suite, at)] for at, row in enumerate(rows)]
    return TextTable([heading, *rows], WIDTH - 0.1, n_left=len(heading))


class _Gallery:
    """A column of three images for each finding, as wide as its captions need."""

    def __init__(self, suite: Suite, count: int) -> None:
        captions = [_captions(suite, at) for at in range(count)]
        widest = max((text_width(text, weight="bold") for texts in captions for text in texts), default=0)
        self._n_columns = max(_FEWEST_COLUMNS, min(count, _MOST_COLUMNS, int(_ROOM / (widest + _GAP))))
        self._suite, self._n_bands = suite, -(-count // self._n_columns)
        width = _ROOM / self._n_columns - _GAP
        self._captions = [[wrapped(text, width, _MOST_LINES, weight="bold") for text in texts] for texts in captions]
        self._causes = [wrapped(summary.cause(suite, at), width, _MOST_LINES, 8) for at in range(count)]
        lines = sum(map(n_lines, zip(*self._captions, strict=True))) + n_lines(self._causes) * any(self._causes)
        self.height = self._n_bands * (3 * 7.6 / self._n_columns + 0.2 + LINE * lines)

    def draw(self, figure: ResultFigure, place: SubplotSpec) -> None:
        grid = place.subgridspec(3 * self._n_bands, self._n_columns)
        for at, (title, *sayings) in enumerate(self._captions):
            band, column = divmod(at, self._n_columns)
            axes = [figure.add_subplot(grid[3 * band + row, column]) for row in range(3)]
            for one, captioned in zip(axes, findings.input_view(self._suite, at).images, strict=True):
                assert captioned.picture is not None
                draw_picture(one, captioned.picture)
                one.set_ylabel("" if column else captioned.name.lower(), **SMALL)
            axes[0].set_title(title, **SMALL)
            if self._causes[at]:
                axes[1].set_xlabel(self._causes[at], labelpad=2, **{**SMALL, "fontsize": 8})
            self._write_under(axes[2], sayings, self._suite.model_names.index(self._suite.odd_one_out[at]))

    @staticmethod
    def _write_under(axes: Axes, sayings: list[str], odd_one_out: int) -> None:
        place = {"xycoords": "axes fraction", "textcoords": "offset points", "ha": "center", "va": "top"}
        line = 0
        for model, text in enumerate(sayings):
            stress = {"color": ORANGE, "fontweight": "bold"} if model == odd_one_out else {}
            axes.annotate(text, (0.5, 0), (0, -3 - 72 * LINE * line), **{**SMALL, "fontsize": 8, **place, **stress})
            line += n_lines([text])


def _captions(suite: Suite, at: int) -> list[str]:
    """The title, and what each model says."""
    label, *sayings = (
        summary.prediction(it, suite._data.class_names) for it in (suite.labels[at], *suite.predictions[at])
    )
    if suite._data.settings["method"] == "reach":  # Its labels and predictions are the neuron's values.
        return [f"#{suite.seed_index[at]}", f"value: {sayings[0]}"]
    said = [f"{name}: {saying}" for name, saying in zip(suite.model_names[:_MOST_MODELS], sayings, strict=False)]
    return [f"#{suite.seed_index[at]}: {label}", *said]
