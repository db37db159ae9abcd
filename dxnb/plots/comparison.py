"""The figure of what a new version got worse and better."""

import itertools

from matplotlib.axes import Axes
from matplotlib.figure import SubFigure

from dxnb.evaluate import comparison_summary as summary
from dxnb.evaluate.comparison import Comparison, Difference
from dxnb.evaluate.shown_inputs import Example
from dxnb.plots import examples as drawn
from dxnb.plots.drawing import BLUE, GREY, INK, LINE, ORANGE, SMALL, WIDTH, ResultFigure, n_lines, short, tidy, wrapped
from dxnb.plots.input_views.plotting import TextTable

_N_COLUMNS, _MOST_ROWS, _LONGEST_TEXT = 10, 5, 240
_CAPTION_WIDTH, _PICTURE, _HEADING, _BAR = 0.8, 0.8, 0.35, 0.2  # In inches.
_HEADING_STYLE = {**SMALL, "fontsize": 9.5, "fontweight": "bold", "x": 0.01, "ha": "left"}


def comparison_figure(result: Comparison) -> ResultFigure:
    groups = {name: list(some) for name, some in itertools.groupby(result._data.examples, lambda it: it.group)}
    galleries, rows = [_Gallery(result, name, some) for name, some in groups.items()], summary.rows(result)
    heights = [gallery.height for gallery in galleries] + ([_HEADING + _BAR * len(rows)] if rows else [])
    figure = drawn.titled_page(summary.title(result), summary.remarks(result), sum(heights))
    if heights:
        parts = figure.subfigures(len(heights), 1, squeeze=False, height_ratios=heights)[:, 0]
        for gallery, part in zip(galleries, parts, strict=False):
            gallery.draw(part)
        if rows:
            _draw_counts(parts[-1], result, rows)
    return figure


class _Gallery:
    """One kind of change: pictures in a row, or else a table."""

    def __init__(self, result: Comparison, group: str, examples: list[Example]) -> None:
        self._examples, self._domain, self._table = examples, result._data.domain, None
        if drawn.are_pictures(examples):
            self._titles = [_fitted(f"#{it.place}: {it.label}" if it.label else f"#{it.place}") for it in examples]
            self._lines = [[_fitted(f"old: {it.sayings[0]}"), _fitted(f"new: {it.sayings[1]}")] for it in examples]
            n_text = n_lines(self._titles) + max(sum(n_lines([line]) for line in lines) for lines in self._lines)
            self.height = _HEADING + _PICTURE + LINE * n_text
        else:
            examples = examples[:_MOST_ROWS]
            rows = [[f"#{it.place}", it.label, *drawn.marked(it), _cut(str(it.shown))] for it in examples]
            header = ["", "Label" if examples[0].label else "", "Old says", "New says", "Input"]
            self._table = TextTable([header, *rows], WIDTH - 0.2, n_left=5)
            self.height = _HEADING + self._table.height
        self._heading = _heading(result, group, len(examples))

    def draw(self, part: SubFigure) -> None:
        part.suptitle(self._heading, **_HEADING_STYLE)
        if self._table:
            self._table.draw(part.add_subplot())
            return
        grid = part.add_gridspec(1, _N_COLUMNS)
        for at, picture in enumerate(drawn.pictures(self._examples, self._domain)):
            axes = part.add_subplot(grid[at], anchor="N")
            drawn.draw_example(axes, picture, self._titles[at], self._lines[at], self._examples[at].is_wrong)
        for at in range(len(self._examples), _N_COLUMNS):  # Or the layout would hand their room to the others.
            part.add_subplot(grid[at]).set_axis_off()


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}…"


def _fitted(text: str) -> str:
    return wrapped(text, _CAPTION_WIDTH, 3, 8, "bold")


def _heading(result: Comparison, group: str, n_shown: int) -> str:
    if group in result.conditions:
        name, count = f"Worse under {summary.condition(result, group)}", result.conditions[group].n_worse
    elif group == "differs":
        name, count = "Disagreements", len(result.disagreements)
    else:
        name, count = group.capitalize(), len(result.worse if group == "worse" else result.better)
    return f"{name}: {f'{n_shown} of ' if n_shown < count else ''}{count:,}"


def _draw_counts(part: SubFigure, result: Comparison, rows: list[tuple[str, Difference]]) -> None:
    part.suptitle("Inputs that got worse (left) and better (right)", **_HEADING_STYLE)
    axes, beside = part.subplots(1, 2, sharey=True, width_ratios=[3, 2])
    places = range(len(rows))
    worse, better = [each.n_worse for _, each in rows], [each.n_better for _, each in rows]
    for counts, sign, colour in ((worse, -1, ORANGE), (better, 1, BLUE)):
        bars = axes.barh(places, [sign * count for count in counts], 0.7, color=colour)
        axes.bar_label(bars, [f"{count:,}" if count else "" for count in counts], padding=3, **SMALL)
    reach = 1.15 * max(*worse, *better, 1)
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.set(xticks=[], xlim=(-reach, reach), ylim=(len(rows) - 0.5, -0.5))
    axes.set_yticks(places, [short(name) for name, _ in rows], parse_math=False)
    tidy(axes)
    _write_figures(beside, result, [each for _, each in rows])


def _write_figures(axes: Axes, result: Comparison, differences: list[Difference]) -> None:
    axes.set_axis_off()
    for at, each in enumerate(differences):
        style = {**SMALL, "va": "center", "color": ORANGE if each.regressed else INK, "in_layout": False}
        style |= {"fontweight": "bold" if each.regressed else "normal"}
        p_value = summary.p_text(each.p_value)
        axes.text(0, at, f"{summary.score(result, each.old)} → {summary.score(result, each.new)}", **style)
        axes.text(0.45, at, f"p {p_value}" if "<" in p_value else f"p = {p_value}", **style)
        axes.text(0.76, at, "regressed" * each.regressed, **style)
