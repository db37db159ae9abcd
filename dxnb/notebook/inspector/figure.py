"""The inspector as a still picture."""

from matplotlib.axes import Axes

from dxnb.coverage.report import printable
from dxnb.notebook.drawing import GREY, INK, ORANGE, SMALL, ResultFigure, page, short, tidy
from dxnb.notebook.excitation_figure import KEY, draw_shares
from dxnb.notebook.exhibits.plotting import draw_picture, draw_table
from dxnb.notebook.inspector import narration, scene, shares
from dxnb.notebook.inspector.inspection import Inspection


def inspector_still(inspection: Inspection) -> tuple[ResultFigure, str]:
    look = inspection.look
    size = f"{'strength' if inspection.study.perturber is None else 'ε'} {scene.amount(inspection)}"
    title = f"Excitable neurons of {short(look.layout.model_name, 40)}: input {look.input:,}, {size}"
    sentences = [narration.cause(inspection)]
    if look.resets:
        sentences.append(narration.story(inspection, inspection.outputs_with_reset(look.chosen))["sentence"])
    figure = page(title, [*sentences, KEY], 4.2)
    sides = figure.add_gridspec(1, 2, width_ratios=[4, 5])
    left = sides[0].subgridspec(2, 1, height_ratios=[1, 1.25])
    places = left[0].subgridspec(1, 3)
    said = dict(zip(("Clean", "Perturbed"), narration.outputs(inspection), strict=True))
    if (exhibit := scene.exhibit(inspection)).table:
        draw_table(figure.add_subplot(left[0]), exhibit.table)
    for at, (name, caption, picture, _) in enumerate(exhibit.portraits):
        if picture is not None:
            draw_picture(axes := figure.add_subplot(places[at]), picture)
            axes.set_title(name, **SMALL)
            axes.set_xlabel(_fitted(narration.says(inspection, said[name]) if name in said else caption), **SMALL)
    _draw_ranking(figure.add_subplot(left[1]), inspection)
    draw_shares(figure.add_subplot(sides[1]), look.layout, look.values, look.excitable)
    return figure, f"{title}. {' '.join(sentences)}"


def _fitted(text: str) -> str:
    """Cut in the middle, since a class's name starts the text and its probability ends it."""
    text = printable(text)
    return text if len(text) <= 19 else f"{text[:10]}…{text[-8:]}"


def _draw_ranking(axes: Axes, inspection: Inspection) -> None:
    look = inspection.look
    order = shares.highest(look.values[look.span])
    places = range(len(order))
    axes.bar(
        places, look.values[look.span][order], color=[ORANGE if it else GREY for it in look.excitable[look.span][order]]
    )
    if errors := scene.error_bars(inspection):
        axes.errorbar(places, errors[0][order], 2 * errors[1][order], fmt=".", color=INK, linewidth=1)
    axes.set_xticks(places, [f"#{index}" for index in order], **SMALL)
    axes.set_title(f"The highest shares in {short(look.layout.groups[look.layer].key)}", loc="left", **SMALL)
    tidy(axes, "left", "bottom")
