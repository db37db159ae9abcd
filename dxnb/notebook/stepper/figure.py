"""The stepper as a still image."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.gridspec import SubplotSpec
from matplotlib.ticker import MaxNLocator

from dxnb.core.text import printable
from dxnb.notebook.stepper import narration, scene
from dxnb.notebook.stepper.moment import Moment
from dxnb.plots.drawing import (
    BLUE,
    GREY,
    INK,
    LINE,
    ORANGE,
    SMALL,
    WIDTH,
    ResultFigure,
    n_lines,
    page,
    short,
    tidy,
    wrapped,
)
from dxnb.plots.input_views.plotting import TextTable, draw_picture, feature_table, sentence_table

_IN_GALLERY, _WITH_CAUSES = 12, 7
_MOST_MODELS = 5
_GALLERY_WIDTH = 8.16  # In inches.


def stepper_figure(moment: Moment) -> ResultFigure:
    shown, outputs = scene.input_view(moment), scene.outputs(moment)
    n_cards = _IN_GALLERY if moment.cause is None else _WITH_CAUSES
    findings = moment.state.findings[-n_cards:] if shown.images else ()
    cards = [scene.card_text(moment, finished) for finished in findings]
    width = _GALLERY_WIDTH / n_cards
    labels = ["\n".join(wrapped(it[key], width, 4, 7.5) for key in ("label", "cause") if it[key]) for it in cards]
    features = shown.table and feature_table(shown.table, 5)
    features = sentence_table("Sentence", shown.sentence, 5) if shown.sentence else features
    classes = _class_table(outputs) if outputs["hasLongNames"] else None
    heights = {"top": max(2, features.height + 0.1 if features else 0)}
    heights |= {"classes": classes.height + 0.1} if classes else {}
    heights |= {"gallery": 0.75 + LINE * n_lines(labels)} if findings else {}
    title = f"{scene.title(moment)}, step {moment.n_steps}. {narration.headline(moment)}"
    figure = page(title, [narration.sentence(moment), f"{scene.gallery_title(moment)}."], 0.5 + sum(heights.values()))
    grid = figure.add_gridspec(len(heights), 1, height_ratios=list(heights.values()))
    bands = {name: grid[at] for at, name in enumerate(heights)}
    top = bands["top"].subgridspec(1, 6, width_ratios=[1, 1, 1, 1, 1.3, 1.3])
    if features:
        features.draw(figure.add_subplot(top[:4]))
    for at, (name, caption, picture, _) in enumerate(shown.images):
        assert picture is not None
        draw_picture(axes := figure.add_subplot(top[at]), picture)
        axes.set_title(name, **SMALL)
        axes.set_xlabel(wrapped(caption, 1.2, 3), **SMALL)
    if classes:
        classes.draw(figure.add_subplot(bands["classes"]))
    else:
        _draw_bars(top[4], figure, outputs)
    _draw_terms(figure.add_subplot(top[4:] if classes else top[5]), moment)
    if findings:
        places = bands["gallery"].subgridspec(1, n_cards)
        for at, (finished, label) in enumerate(zip(findings, labels, strict=True)):
            picture = moment.renderer.picture(finished.inputs[0], scene.angles(moment, finished.outputs[0]))
            draw_picture(axes := figure.add_subplot(places[at]), picture)
            axes.set_xlabel(label, **{**SMALL, "fontsize": 7.5})
    return figure


def _class_table(outputs: dict[str, Any]) -> TextTable:
    models = outputs["models"][:_MOST_MODELS]
    rows = [[it["name"], *(model["texts"][at] for model in models)] for at, it in enumerate(outputs["columns"])]
    return TextTable([["", *(model["name"] for model in models)], *rows], WIDTH - 0.2)


def _draw_bars(place: SubplotSpec, figure: ResultFigure, outputs: dict[str, Any]) -> None:
    models, names = outputs["models"][:_MOST_MODELS], [printable(column["name"]) for column in outputs["columns"]]
    rows = place.subgridspec(len(models), 1)
    for at, model in enumerate(models):
        axes, heights = figure.add_subplot(rows[at]), np.frombuffer(model["heights"], "<f8")
        axes.bar(range(len(heights)), heights, color=BLUE if model["role"] in ("", "target") else ORANGE)
        axes.set(ylim=(0, 1.7), xticks=[], yticks=[])
        text = short(f"{model['name']}: {model['says']}")
        axes.text(0, 1, text, transform=axes.transAxes, va="top", **SMALL).set_in_layout(False)
        tidy(axes, "bottom")
    axes.set_xticks(range(len(names)), names, **SMALL)


def _draw_terms(axes: Axes, moment: Moment) -> None:
    styles = (BLUE, "--"), (ORANGE, "-"), (INK, ":")
    for name, values, (colour, dashes) in zip(scene.term_names(moment), scene.terms(moment).T, styles, strict=True):
        if name:
            axes.plot(values, dashes, color=colour, label=name, marker=".", markevery=[moment.n_steps])
    axes.axvline(moment.n_steps, color=GREY, linewidth=0.8, zorder=0)
    axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, min_n_ticks=1))
    axes.legend(loc="lower left", bbox_to_anchor=(-0.1, 1), fontsize=7, frameon=False, borderpad=0, labelspacing=0.2)
    axes.set_xlabel("step", **SMALL)
    tidy(axes, "left", "bottom")
