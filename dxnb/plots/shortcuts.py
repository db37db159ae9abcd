"""The figure of shortcuts: each part, the training inputs that carry it, and the flips."""

from matplotlib.axes import Axes
from matplotlib.figure import SubFigure
from matplotlib.patches import Rectangle

from dxnb.core.types import Array
from dxnb.excitable.shortcuts import summary
from dxnb.excitable.shortcuts.grid import Grid
from dxnb.excitable.shortcuts.result import Shortcuts
from dxnb.excitable.shortcuts.shortcut import Shortcut
from dxnb.plots.drawing import ORANGE, SMALL, WIDTH, ResultFigure, page, short, wrapped
from dxnb.plots.input_views import tables
from dxnb.plots.input_views.plotting import TextTable, draw_picture
from dxnb.plots.input_views.renderer import InputRenderer

_N_CARRIERS, _N_FLIPS, _N_COLUMNS = 6, 4, 8
_HEADING, _PICTURES = 0.45, 2.6  # In inches.


def shortcuts_figure(found: Shortcuts, most: int) -> ResultFigure:
    shown = found.shortcuts[:most]
    listed = [_listed(found, shortcut) if found._space.is_table else None for shortcut in shown]
    heights = [_HEADING + (table.height + 0.1 if table else _PICTURES) for table in listed]
    figure = page(wrapped(summary.title(found), WIDTH - 0.2, 2, 11, "bold"), summary.remarks(found), 0.6 + sum(heights))
    if not shown:
        return figure
    panels = figure.subfigures(len(shown), 1, height_ratios=heights, squeeze=False)[:, 0]
    for panel, shortcut, table in zip(panels, shown, listed, strict=True):
        heading = f"{summary.sentence(found, shortcut)} {summary.carriers(shortcut)}"
        panel.suptitle(wrapped(heading, WIDTH - 0.3, 3), x=0.01, ha="left", **SMALL)
        if table:
            table.draw(panel.add_subplot())
        else:
            _draw_pictures(panel, found, shortcut)
    return figure


def _draw_pictures(panel: SubFigure, found: Shortcuts, shortcut: Shortcut) -> None:
    evidence, places = shortcut._evidence, panel.add_gridspec(2, _N_COLUMNS)
    name = short(summary.class_name(found, shortcut.label), 10)

    def draw(row: int, column: int, x: Array, title: str, *, is_boxed: bool = True) -> Axes:
        picture = InputRenderer(found._space).picture(x)
        draw_picture(axes := panel.add_subplot(places[row, column]), picture)
        axes.set_title(title, pad=2, **SMALL)
        if is_boxed:
            axes.add_patch(_outline(found, shortcut, picture))
        return axes

    close_up = draw(0, 0, evidence.carriers[0], "The part")
    bounds = close_up.patches[0].get_bbox().padded(1)  # type: ignore[attr-defined]
    close_up.set(xlim=bounds.intervalx, ylim=bounds.intervaly[::-1])
    for place, (index, x) in enumerate(zip(shortcut.train_index, evidence.carriers[:_N_CARRIERS], strict=False)):
        axes = draw(0, _N_COLUMNS - _N_CARRIERS + place, x, f"#{index}")
        if not place:
            axes.set_ylabel("Carried by", **SMALL)
    flips = zip(evidence.hosts[:_N_FLIPS], evidence.host_labels.tolist(), evidence.pasted, strict=False)
    for place, (host, label, pasted) in enumerate(flips):
        draw(1, 2 * place, host, short(summary.class_name(found, label), 12), is_boxed=False)
        draw(1, 2 * place + 1, pasted, f"→ {name}").title.set_color(ORANGE)


def _outline(found: Shortcuts, shortcut: Shortcut, picture: Array) -> Rectangle:
    """An audio clip's picture has another size than the clip."""
    grid, box = Grid.of(found._space), shortcut.box
    down, across = picture.shape[0] / grid.n_rows, picture.shape[1] / grid.n_columns
    corner = box.left * across - 0.5, box.top * down - 0.5
    return Rectangle(corner, box.width * across, box.height * down, fill=False, color=ORANGE, lw=1.5, clip_on=False)


def _listed(found: Shortcuts, shortcut: Shortcut) -> TextTable:
    evidence, rows = shortcut._evidence, [["A row of class", "The one change", "Is then taken for"]]
    for host, label, pasted in zip(evidence.hosts, evidence.host_labels.tolist(), evidence.pasted, strict=True):
        change = tables.changes(found._space, host, pasted)
        rows.append([summary.class_name(found, label), change, summary.class_name(found, shortcut.label)])
    carriers = ", ".join(f"#{index}" for index in shortcut.train_index[:_N_CARRIERS])
    return TextTable(rows, WIDTH - 0.6, n_left=3, caption=f"The first training rows that carry it: {carriers}.")
