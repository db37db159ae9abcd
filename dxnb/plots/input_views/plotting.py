"""Images, tables and sentences on matplotlib's axes."""

import itertools
import re
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import ScaledTranslation

from dxnb.core.types import Array
from dxnb.plots.drawing import GREY, ORANGE, SMALL, text_width, tidy, wrapped
from dxnb.plots.input_views.sentences import Run
from dxnb.plots.input_views.tables import Table

_FONT_SIZE = 8
_LINE, _PADDING, _GAP = 0.135, 0.05, 0.14  # In inches: a line of text, and between two rows and two columns.
_MOST_LINES = 6


def draw_picture(axes: Axes, picture: Array) -> None:
    axes.imshow(picture, interpolation="nearest" if len(picture) <= 64 else "antialiased")
    axes.set(xticks=[], yticks=[])
    tidy(axes, "left", "right", "top", "bottom")


class TextTable:
    """Rows of text under a heading, at most `width` inches wide. Cells wrap, since cut names can look alike."""

    def __init__(self, rows: list[list[str]], width: float, *, n_left: int = 1, caption: str = "") -> None:
        """The first `n_left` columns are set to the left, and the rest to the right."""
        wanted = [max(text_width(cell, _FONT_SIZE) for cell in column) for column in zip(*rows, strict=True)]
        self._widths = _shared_out(width - _GAP * len(wanted), wanted)
        self._rows = [
            [wrapped(cell, room, _MOST_LINES, _FONT_SIZE) for cell, room in zip(row, self._widths, strict=True)]
            for row in rows
        ]
        heights = [_PADDING + _LINE * (1 + max(cell.count("\n") for cell in row)) for row in self._rows]
        self._tops = list(itertools.accumulate(heights, initial=0.0))
        self._n_left, self._caption = n_left, caption
        self.height = self._tops[-1] + (_LINE if caption else 0)

    def draw(self, axes: Axes) -> None:
        """From the top left of `axes`, and at its own size whatever theirs."""
        axes.set_axis_off()
        style = self._style(axes)
        inches = style["transform"]
        lefts = list(itertools.accumulate((width + _GAP for width in self._widths), initial=0.0))
        for top, row in zip(self._tops, self._rows, strict=False):
            for column, cell in enumerate(row):
                is_left = column < self._n_left
                x = lefts[column] if is_left else lefts[column] + self._widths[column]
                axes.text(x, -top, cell, ha="left" if is_left else "right", **style)
        axes.text(0, -self._tops[-1], self._caption, **style)
        rule = [_PADDING / 1.5 - self._tops[1]] * 2
        axes.plot([0, lefts[-1] - _GAP], rule, color=GREY, lw=0.8, transform=inches, clip_on=False, in_layout=False)

    @staticmethod
    def _style(axes: Axes) -> dict[str, Any]:
        inches = axes.figure.dpi_scale_trans + ScaledTranslation(0, 1, axes.transAxes)  # type: ignore[arg-type]
        return {**SMALL, "fontsize": _FONT_SIZE, "va": "top", "transform": inches, "in_layout": False}


class SentenceTable(TextTable):
    """Rows of text that end in a sentence, whose edits are set in bold and in colour."""

    def __init__(self, rows: list[list[str]], sentences: list[list[Run]], width: float) -> None:
        """`rows` begin with the heading, which alone has a cell for the last column."""
        heading, *others = rows
        super().__init__([heading, *([*row, ""] for row in others)], width / 2, n_left=len(heading))
        self._left = sum(self._widths[:-1]) + _GAP * (len(heading) - 1)
        self._widths[-1] = width - self._left
        self._sentences = [_in_lines(runs, self._widths[-1]) for runs in sentences]
        heights = np.maximum(np.diff(self._tops), [_PADDING + _LINE * len(it) for it in ([], *self._sentences)])
        self._tops = list(itertools.accumulate(heights, initial=0.0))
        self.height = self._tops[-1]

    def draw(self, axes: Axes) -> None:
        super().draw(axes)
        style: dict[str, Any] = {**self._style(axes), "va": "baseline"}
        inches = style.pop("transform")
        for top, lines in zip(self._tops[1:], self._sentences, strict=False):
            for number, line in enumerate(lines):
                y = -top - _LINE * (number + 0.63)
                last = axes.text(self._left, y, "", transform=inches, **style)
                for is_edit, group in itertools.groupby(line, lambda word: word[1]):
                    text, after = "".join(word for word, _ in group), (last, inches)
                    last = axes.annotate(text, (1, y), xycoords=after, annotation_clip=False, **style)
                    if is_edit:
                        last.set(color=ORANGE, fontweight="bold")


def _advance(text: str, is_edit: bool) -> float:
    """Between two bars, or its spaces would not count."""
    weight = "bold" if is_edit else "normal"
    return text_width(f"|{text}|", _FONT_SIZE, weight) - text_width("||", _FONT_SIZE, weight)


def _in_lines(runs: list[Run], width: float) -> list[list[tuple[str, bool]]]:
    """Each line's words, and whether they belong to an edit."""
    lines: list[list[tuple[str, bool]]] = [[]]
    filled = 0.0
    for run in runs:
        for word in re.findall(r"\S{1,30}\s*|\s+", run.shown()):
            if (filled := filled + (advance := _advance(word, run.is_edit))) > width:
                lines, filled = [*lines, []], advance
            lines[-1].append((word, run.is_edit))
    return lines


def _shared_out(room: float, wanted: list[float]) -> list[float]:
    """Narrow columns get all that they want, and the wide ones share what is left."""
    widths = list(wanted)
    for done, column in enumerate(sorted(range(len(wanted)), key=wanted.__getitem__)):
        widths[column] = min(wanted[column], room / (len(wanted) - done))
        room -= widths[column]
    return widths


def feature_table(table: Table, width: float) -> TextTable:
    return TextTable([row[:3] for row in (table.columns, *table.rows)], width, caption=table.caption.partition(";")[0])


def sentence_table(heading: str, sentence: list[Run], width: float) -> TextTable:
    return SentenceTable([[heading], []], [sentence], width)
