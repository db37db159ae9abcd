"""The figure of a model's accuracy against the strength of each condition."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import SubFigure
from matplotlib.ticker import MaxNLocator

from dxnb.core.text import number
from dxnb.core.types import Array
from dxnb.evaluate import stress_summary as summary
from dxnb.evaluate.stress_result import Stress
from dxnb.plots import examples as drawn
from dxnb.plots.drawing import BLUE, LINE, SMALL, WIDTH, ResultFigure, n_lines, tidy, wrapped
from dxnb.plots.input_views import sentences
from dxnb.plots.input_views.plotting import SentenceTable

_N_COLUMNS, _AROUND_AN_EDIT = 6, 60
_CURVE_WIDTH, _CAPTION_WIDTH, _HEIGHT = 2.9, 0.85, 1.3  # In inches.


def stress_figure(result: Stress) -> ResultFigure:
    curves = summary.curves(result)
    rows = [_Row(result, name) for name in curves]
    heights = [row.height for row in rows]
    figure = drawn.titled_page(summary.title(result), summary.remarks(result), sum(heights))
    ends = np.concatenate([*result.intervals.values(), *(np.c_[it, it] for it in curves.values())])
    ends = ends[np.isfinite(ends)]
    low, high = ends.min(initial=1), ends.max(initial=0)
    margin = 0.05 * abs(high - low) or 0.05
    for row, part in zip(rows, figure.subfigures(len(rows), 1, squeeze=False, height_ratios=heights).flat, strict=True):
        row.draw(part, curves[row.name], (low - margin, high + margin))
    return figure


class _Row:
    """One condition: its curve, and one input at each strength."""

    def __init__(self, result: Stress, name: str) -> None:
        self._result, self.name, self._table = result, name, None
        self._examples = [example for example in result._data.examples if example.group == name]
        self._values = [number(value, 6) for value in result.severities[name]]
        sayings = [drawn.marked(example)[0] for example in self._examples]
        if drawn.are_pictures(self._examples):
            self._sayings = [wrapped(said, _CAPTION_WIDTH, 3, 8, "bold") for said in sayings]
            self.height = _HEIGHT + LINE * n_lines(self._sayings)
        else:
            texts = [str(example.shown) for example in self._examples]
            rows = [
                [name, "Says", f"Input #{self._examples[0].place}"],
                *map(list, zip(self._values, sayings, strict=True)),
            ]
            runs = [sentences.compared(texts[0], text, _AROUND_AN_EDIT) for text in texts]
            self._table = SentenceTable(rows, runs, WIDTH - _CURVE_WIDTH - 0.7)
            self.height = max(_HEIGHT, 0.4 + self._table.height)

    def draw(self, part: SubFigure, values: Array, limits: tuple[float, float]) -> None:
        part.suptitle(self._heading(), **{**SMALL, "fontweight": "bold", "x": 0.01, "ha": "left"})
        share = (WIDTH - _CURVE_WIDTH) / _N_COLUMNS
        grid = part.add_gridspec(1, 1 + _N_COLUMNS, width_ratios=[_CURVE_WIDTH, *[share] * _N_COLUMNS])
        self._draw_curve(part.add_subplot(grid[0]), values, limits)
        if self._table:
            self._table.draw(part.add_subplot(grid[1:]))
            return
        for at, picture in enumerate(drawn.pictures(self._examples, self._result._data.domain)):
            example = self._examples[at]
            title = self._values[at] if at else f"#{example.place}"
            drawn.draw_example(part.add_subplot(grid[1 + at]), picture, title, [self._sayings[at]], example.is_wrong)

    def _heading(self) -> str:
        result, name = self._result, self.name
        ends = " → ".join(summary.score(result, value) for value in summary.curves(result)[name][[0, -1]])
        worst = ", ".join(summary.worst_classes(result, name))
        heading = f"{name} ({result._data.curves[name].unit}): {ends}{f'. Worst classes: {worst}' if worst else ''}"
        return wrapped(heading, WIDTH - 0.2, 1, weight="bold")

    def _draw_curve(self, axes: Axes, values: Array, limits: tuple[float, float]) -> None:
        severities = self._result.severities[self.name]
        axes.fill_between(severities, *self._result.intervals[self.name].T, color=BLUE, alpha=0.18, linewidth=0)
        axes.plot(severities, values, "o-", color=BLUE, markersize=3, linewidth=1.2, clip_on=False)
        axes.set(xlim=(severities[0], severities[-1]), ylim=limits)
        axes.set_xticks(severities, self._values)
        axes.yaxis.set_major_locator(MaxNLocator(3))
        if self._result.accuracy:
            axes.yaxis.set_major_formatter(lambda share, _: f"{number(100 * share, 4)}%")
        tidy(axes, "left", "bottom")
        axes.tick_params(labelsize=7.5)
