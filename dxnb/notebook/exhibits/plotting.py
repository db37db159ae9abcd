"""Pictures and tables on matplotlib's axes."""

from matplotlib.axes import Axes

from dxnb.model.runtime import Array
from dxnb.notebook.drawing import GREY, SMALL, short, tidy
from dxnb.notebook.exhibits.tables import Table

_ROOM = 10  # Lines, so that a short table keeps its spacing.


def draw_picture(axes: Axes, picture: Array) -> None:
    axes.imshow(picture, interpolation="nearest" if len(picture) <= 64 else "antialiased")
    axes.set(xticks=[], yticks=[])
    tidy(axes, "left", "right", "top", "bottom")


def draw_lines(axes: Axes, rows: list[list[str]], places: list[float], room: int, *, n_left: int = 1) -> None:
    """The first row is the heading. The first `n_left` columns start at their places, and the rest end there."""
    axes.set(xlim=(0, 1), ylim=(max(room, len(rows)) - 0.5, -0.5))
    axes.set_axis_off()
    axes.axhline(0.5, color=GREY, linewidth=0.8)
    for line, row in enumerate(rows):
        for column, (place, text) in enumerate(zip(places, row, strict=False)):
            style = {**SMALL, "fontsize": 8, "va": "center", "ha": "left" if column < n_left else "right"}
            axes.text(place, line, text, clip_on=True, **style).set_in_layout(False)


def draw_table(axes: Axes, table: Table) -> None:
    rows = [[short(row[0], 21), *row[1:3]] for row in (table.columns, *table.rows)]
    draw_lines(axes, [*rows, [table.caption.partition(";")[0]]], [0, 0.72, 1], _ROOM)
