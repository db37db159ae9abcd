"""The inspector as a still image."""

from matplotlib.axes import Axes

from dxnb.notebook.inspector import narration, scene, shares
from dxnb.notebook.inspector.inspection import Inspection
from dxnb.plots.drawing import GREY, INK, ORANGE, SMALL, ResultFigure, page, short, tidy, wrapped
from dxnb.plots.excitation import KEY, draw_shares
from dxnb.plots.input_views.plotting import draw_picture, feature_table, sentence_table


def inspector_still(inspection: Inspection) -> tuple[ResultFigure, str]:
    look = inspection.look
    size = f"{'strength' if inspection.excitation_run.perturber is None else 'ε'} {scene.amount(inspection)}"
    title = f"Excitable neurons of {short(look.layout.model_name, 40)}: input {look.input:,}, {size}"
    sentences = [narration.cause(inspection)]
    if inspection.excitation_run.is_sweep:
        sentences.append(scene.method(inspection))
    if look.resets:
        sentences.append(narration.story(inspection, inspection.outputs_with_reset(look.chosen))["sentence"])
    shown = scene.input_view(inspection)
    features = shown.table and feature_table(shown.table, 3)
    heights = [max(1.6, features.height + 0.2 if features else 0), 2]
    figure = page(title, [*sentences, KEY], 0.6 + sum(heights))
    sides = figure.add_gridspec(1, 2, width_ratios=[4, 5])
    left = sides[0].subgridspec(2, 1, height_ratios=heights)
    places = left[0].subgridspec(1, 3)
    said = dict(zip(("Clean", "Perturbed"), narration.outputs(inspection), strict=True))
    if features:
        features.draw(figure.add_subplot(left[0]))
    if shown.sentence:
        sentence_table("The edit", shown.sentence, 3.5).draw(figure.add_subplot(left[0]))
    for at, (name, caption, picture, _) in enumerate(shown.images):
        if picture is not None:
            draw_picture(axes := figure.add_subplot(places[at]), picture)
            axes.set_title(name, **SMALL)
            text = narration.says(inspection, said[name]) if name in said else caption
            axes.set_xlabel(wrapped(text, 1.1, 3), **SMALL)
    _draw_ranking(figure.add_subplot(left[1]), inspection)
    draw_shares(figure.add_subplot(sides[1]), look.layout, look.values, look.excitable)
    return figure, f"{title}. {' '.join(sentences)}"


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
