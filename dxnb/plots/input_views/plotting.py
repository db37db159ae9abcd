"""Images and tables on matplotlib's axes."""

import itertools

from matplotlib.axes import Axes
from matplotlib.transforms import ScaledTranslation

from dxnb.core.types import Array
from dxnb.plots.drawing import GREY, SMALL, text_width, tidy, wrapped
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
        inches = axes.figure.dpi_scale_trans + ScaledTranslation(0, 1, axes.transAxes)  # type: ignore[arg-type]
        style = {**SMALL, "fontsize": _FONT_SIZE, "va": "top", "transform": inches, "in_layout": False}
        lefts = list(itertools.accumulate((width + _GAP for width in self._widths), initial=0.0))
        for top, row in zip(self._tops, self._rows, strict=False):
            for column, cell in enumerate(row):
                is_left = column < self._n_left
                x = lefts[column] if is_left else lefts[column] + self._widths[column]
                axes.text(x, -top, cell, ha="left" if is_left else "right", **style)
        axes.text(0, -self._tops[-1], self._caption, **style)
        rule = [_PADDING / 1.5 - self._tops[1]] * 2
        axes.plot([0, lefts[-1] - _GAP], rule, color=GREY, lw=0.8, transform=inches, clip_on=False, in_layout=False)


def _shared_out(room: float, wanted: list[float]) -> list[float]:
    """Narrow columns get all that they want, and the wide ones share what is left."""
    widths = list(wanted)
    for done, column in enumerate(sorted(range(len(wanted)), key=wanted.__getitem__)):
        widths[column] = min(wanted[column], room / (len(wanted) - done))
        room -= widths[column]
    return widths


def feature_table(table: Table, width: float) -> TextTable:
    return TextTable([row[:3] for row in (table.columns, *table.rows)], width, caption=table.caption.partition(";")[0])
