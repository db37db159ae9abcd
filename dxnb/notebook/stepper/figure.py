"""The stepper as a still picture."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.gridspec import SubplotSpec
from matplotlib.ticker import MaxNLocator

from dxnb.notebook.drawing import BLUE, GREY, INK, ORANGE, SMALL, ResultFigure, page, short, tidy
from dxnb.notebook.exhibits.plotting import draw_picture, draw_table
from dxnb.notebook.stepper import narration, scene
from dxnb.notebook.stepper.moment import Moment

_IN_GALLERY = 12
_MOST_MODELS = 5


def stepper_figure(moment: Moment) -> ResultFigure:
    exhibit = scene.exhibit(moment)
    findings = () if exhibit.table else moment.state.findings[-_IN_GALLERY:]
    title = f"{scene.title(moment)}, step {moment.age}. {narration.headline(moment)}"
    figure = page(title, [narration.sentence(moment), f"{scene.gallery_title(moment)}."], 3.4 if findings else 2.5)
    bands = figure.add_gridspec(1 + bool(findings), 1, height_ratios=[2, 0.9][: 1 + bool(findings)])
    top = bands[0].subgridspec(1, 6, width_ratios=[1, 1, 1, 1, 1.3, 1.3])
    if exhibit.table:
        draw_table(figure.add_subplot(top[:4]), exhibit.table)
    for at, (name, caption, picture, _) in enumerate(exhibit.portraits):
        assert picture is not None
        draw_picture(axes := figure.add_subplot(top[at]), picture)
        axes.set_title(name, **SMALL)
        axes.set_xlabel(short(caption, 20).replace(", L", "\nL"), **SMALL)
    _draw_outputs(top[4], figure, moment)
    _draw_terms(figure.add_subplot(top[5]), moment)
    if findings:
        places = bands[1].subgridspec(1, _IN_GALLERY)
        for at, ending in enumerate(findings):
            picture = moment.curator.picture(ending.inputs[0], scene.angles(moment, ending.outputs[0]))
            draw_picture(axes := figure.add_subplot(places[at]), picture)
            axes.set_xlabel(short(scene.card_text(moment, ending)["label"], 11), **SMALL)
    return figure


def _draw_outputs(place: SubplotSpec, figure: ResultFigure, moment: Moment) -> None:
    outputs = scene.outputs(moment)
    models, names = outputs["models"][:_MOST_MODELS], [short(column["name"], 8) for column in outputs["columns"]]
    rows = place.subgridspec(len(models), 1)
    for at, model in enumerate(models):
        axes, heights = figure.add_subplot(rows[at]), np.frombuffer(model["heights"], "<f8")
        axes.bar(range(len(heights)), heights, color=BLUE if model["role"] in ("", "target") else ORANGE)
        axes.set(ylim=(0, 1.7), xticks=[], yticks=[])
        text = short(f"{model['name']}: {model['says']}")
        axes.text(0, 1, text, transform=axes.transAxes, va="top", **SMALL).set_in_layout(False)
        tidy(axes, "bottom")
    axes.set_xticks(range(len(names)), names, rotation=90 * (len("".join(names)) > 16), **SMALL)


def _draw_terms(axes: Axes, moment: Moment) -> None:
    styles = (BLUE, "--"), (ORANGE, "-"), (INK, ":")
    for name, values, (colour, dashes) in zip(scene.term_names(moment), scene.terms(moment).T, styles, strict=True):
        if name:
            axes.plot(values, dashes, color=colour, label=name, marker=".", markevery=[moment.age])
    axes.axvline(moment.age, color=GREY, linewidth=0.8, zorder=0)
    axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, min_n_ticks=1))
    axes.legend(loc="lower left", bbox_to_anchor=(-0.1, 1), fontsize=7, frameon=False, borderpad=0, labelspacing=0.2)
    axes.set_xlabel("step", **SMALL)
    tidy(axes, "left", "bottom")
