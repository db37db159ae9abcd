"""The figure of a scan: its verdict, and each problem over the inputs that show it."""

from collections.abc import Sequence
from typing import Any

from matplotlib.figure import SubFigure

from dxnb.audit import summary
from dxnb.audit.problem import ShownInput, by_group
from dxnb.audit.result import Scan
from dxnb.core.domain import Domain
from dxnb.plots import examples, shown_inputs
from dxnb.plots.drawing import INK, LINE, ORANGE, SMALL, WIDTH, ResultFigure, n_lines, wrapped
from dxnb.plots.input_views.plotting import TextTable

_N_COLUMNS, _MOST_PROBLEMS, _MOST_ROWS = 6, 8, 4
_PICTURE, _GAP = 0.9, 0.12  # In inches.


def scan_figure(scan: Scan) -> ResultFigure:
    overview, parts = scan._overview, list[_Text | _Row]()
    for problem in scan.problems[:_MOST_PROBLEMS]:
        colour = ORANGE if problem.severity == "serious" else INK
        parts.append(_Text(f"{problem.severity.capitalize()}: {problem.title}", problem.summary, colour))
        parts += _rows(problem._shown, overview.domain)
    parts += [_Text("On the tests as they are", overview.performance, INK), *_rows(overview.mistakes, overview.domain)]
    n_more = len(scan.problems) - _MOST_PROBLEMS
    remarks = [summary.grounds(scan), *[f"{n_more:,} more are in report.problems."] * (n_more > 0), *scan.notes]
    heights = [part.height for part in parts]
    figure = examples.titled_page(f"{summary.headline(scan)} ({overview.model})", remarks, sum(heights))
    panels = figure.subfigures(len(parts), 1, squeeze=False, height_ratios=heights)[:, 0]
    for part, panel in zip(parts, panels, strict=True):
        part.draw(panel)
    return figure


def _rows(inputs: Sequence[ShownInput], domain: Domain | None) -> list["_Row"]:
    return [_Row(heading, row, domain) for heading, row in by_group(inputs).items()]


class _Text:
    def __init__(self, heading: str, text: str, colour: str) -> None:
        self._heading, self._colour = wrapped(heading, WIDTH - 0.3, 1, 10, "bold"), colour
        self._text = wrapped(text, WIDTH - 0.3, 4)
        self.height = 2 * _GAP + LINE * (1 + n_lines([self._text]))

    def draw(self, panel: SubFigure) -> None:
        style: dict[str, Any] = {**SMALL, "va": "top", "in_layout": False}
        bold = {**style, "fontsize": 10, "fontweight": "bold", "color": self._colour}
        panel.text(0.01, 1 - _GAP / self.height, self._heading, **bold)
        panel.text(0.01, 1 - (_GAP + 1.4 * LINE) / self.height, self._text, **style)


class _Row:
    """Pictures side by side, or else a table."""

    def __init__(self, heading: str, inputs: list[ShownInput], domain: Domain | None) -> None:
        self._heading, self._table = wrapped(heading, WIDTH - 0.3, 1), None
        self._inputs, self._images = inputs[:_N_COLUMNS], shown_inputs.captioned(inputs[:_N_COLUMNS], domain)
        room = WIDTH / _N_COLUMNS - _GAP
        self._lines = [[wrapped(line, room, 2, 8, "bold") for line in it.caption[1:]] for it in self._inputs]
        if any(image.picture is None for image in self._images):
            rows = [[it.caption[0], it.label, "✗ " * it.is_wrong + it.said, str(it.shown)] for it in inputs]
            self._table = TextTable([["", "Label", "Model", "Input"], *rows[:_MOST_ROWS]], WIDTH - 0.2, n_left=4)
            self.height = 2 * _GAP + LINE + self._table.height
        else:
            n_text = max(sum(n_lines([line]) for line in lines) for lines in self._lines)
            self.height = 2 * _GAP + _PICTURE + LINE * (2 + n_text)

    def draw(self, panel: SubFigure) -> None:
        panel.suptitle(self._heading, x=0.01, ha="left", fontstyle="italic", **SMALL)
        if self._table:
            self._table.draw(panel.add_subplot())
            return
        places = panel.subplots(1, _N_COLUMNS, subplot_kw={"anchor": "N"})
        for axes, it, image, lines in zip(places, self._inputs, self._images, self._lines, strict=False):
            assert image.picture is not None
            is_wrong = [it.is_wrong and at == len(lines) - 1 for at in range(len(lines))]
            examples.draw_example(axes, image.picture, image.name, lines, is_wrong)
        for axes in places[len(self._inputs) :]:
            axes.set_axis_off()
