"""matplotlib figures of what searches found."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter

from dxnb.coverage import report as coverage_report
from dxnb.coverage.criteria import Criterion
from dxnb.generate import report
from dxnb.generate.gains import READING, Gains, gain_text
from dxnb.generate.suite import Suite
from dxnb.model.runtime import Array
from dxnb.notebook.drawing import BLUE, GREY, ORANGE, SMALL, ResultFigure, clipped, page, short, tidy
from dxnb.notebook.exhibits import findings, tables
from dxnb.notebook.exhibits.curator import Curator
from dxnb.notebook.exhibits.plotting import draw_lines, draw_picture

_MOST_COLUMNS, _FEWEST_COLUMNS = 10, 6
_MOST_MODELS = 5
_LINE = 120  # Characters across the figure.
_FITNESS_HEIGHT, _MOST_CURVES = 1.7, 40


def suite_figure(suite: Suite, most: int) -> ResultFigure:
    counts = ", ".join(f"{count:,} {outcome}" for outcome, count in report.outcome_counts(suite).items())
    count = min(most, len(suite))
    sayings = [report.prediction(said, suite._class_names) for row in suite.predictions[:count] for said in row]
    longest = max(map(len, suite.model_names)) + 2 + max(map(len, sayings), default=0)
    n_columns = max(_FEWEST_COLUMNS, min(count, _MOST_COLUMNS, _LINE // longest))
    n_bands, n_lines = -(-count // n_columns), min(len(suite.model_names), _MOST_MODELS)
    remarks = [f"Seeds: {counts}. {' '.join(report.remarks(suite)[:2])}", *report.remarks(suite)[2:]]
    remarks[:0] = [Curator(suite._space).key(suite.model_names, "Change")] * bool(count)
    first = f": the first {count}" if count < len(suite) else ""
    height = 0.4 + n_bands * (3 * 7.6 / n_columns + 0.35 + 0.15 * n_lines)
    height = 0.5 + 0.2 * (count + 1) if count and suite._space.is_table else height
    heights = [height, _FITNESS_HEIGHT][: 1 + (suite.fitness is not None)]
    figure = page(report.title(suite) + first, remarks, sum(heights))
    places = figure.add_gridspec(len(heights), 1, height_ratios=heights)
    if suite.fitness is not None:
        _draw_fitness(figure.add_subplot(places[1]), suite.fitness, suite.outcomes == "found")
    if count and suite._space.is_table:
        _list_findings(figure.add_subplot(places[0]), suite, count)
    elif count:
        grid = places[0].subgridspec(3 * n_bands, n_columns)
        for at in range(count):
            band, column = divmod(at, n_columns)
            axes = [figure.add_subplot(grid[3 * band + row, column]) for row in range(3)]
            _draw_finding(axes, suite, at, is_first=not column, room=_LINE // n_columns)
    return figure


def _draw_fitness(axes: Axes, fitness: Array, is_found: Array) -> None:
    for curve, found in zip(fitness[:_MOST_CURVES], is_found, strict=False):
        curve = curve[~np.isnan(curve)]
        style: dict[str, Any] = (
            {"color": ORANGE, "marker": "o", "markersize": 3, "markevery": [-1]} if found else {"color": GREY}
        )
        axes.plot(curve, linewidth=0.8, **style)
    some = f", for the first {_MOST_CURVES} seeds" * (len(fitness) > _MOST_CURVES)
    axes.set_title(f"Excitable neurons at each step{some}. A dot is a finding.", loc="left", **SMALL)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    tidy(axes, "left", "bottom")


def _list_findings(axes: Axes, suite: Suite, count: int) -> None:
    rows = [["Seed", "Verdict", "Odd one out", "Changed"]]
    for at in range(count):
        about = (
            f"#{suite.seed_index[at]}",
            clipped(findings.card(suite, at)["label"], 23),
            short(suite.odd_one_out[at], 12),
        )
        rows.append([*about, clipped(tables.changes(suite._space, suite.seeds[at], suite.inputs[at]), 84)])
    draw_lines(axes, rows, [0, 0.05, 0.21, 0.3], 0, n_left=4)


def _draw_finding(axes: list[Axes], suite: Suite, at: int, *, is_first: bool, room: int) -> None:
    names = suite._class_names
    for one, portrait in zip(axes, findings.exhibit(suite, at).portraits, strict=True):
        assert portrait.picture is not None
        draw_picture(one, portrait.picture)
        if is_first:
            one.set_ylabel(portrait.name.lower(), **SMALL)
    is_reach = suite._settings["method"] == "reach"  # Its labels and predictions are the neuron's values.
    place_of_seed = f"#{suite.seed_index[at]}"
    label = report.prediction(suite.labels[at], names)
    axes[0].set_title(place_of_seed if is_reach else _fitted(place_of_seed, label, room), **SMALL)
    for line, model in enumerate(suite.model_names[:_MOST_MODELS]):
        text = _fitted("value" if is_reach else model, report.prediction(suite.predictions[at, line], names), room)
        stress = {"color": ORANGE, "fontweight": "bold"} if model == suite.odd_one_out[at] else {}
        place = {"xycoords": "axes fraction", "textcoords": "offset points", "ha": "center", "va": "top"}
        axes[2].annotate(text, (0.5, 0), (0, -3 - 10.5 * line), **{**SMALL, "fontsize": 8, **place, **stress})


def _fitted(name: str, value: str, room: int) -> str:
    value = clipped(value, room - 6)
    return f"{short(name, max(4, room - 2 - len(value)))}: {value}"


def gains_figure(gains: Gains) -> ResultFigure:
    base, n_columns = gains.base, min(3, len(gains.base.criteria))
    n_rows = -(-len(base.criteria) // n_columns)
    remark = f"{READING} In points, and for TKNP in patterns. The test set has {base.n_inputs:,} inputs."
    figure = page(short(gains._title(), 80), [remark, *gains.notes], 0.7 + n_rows * (0.6 + 0.36 * len(gains.added)))
    for number, criterion in enumerate(base.criteria):
        _draw_gains(figure.add_subplot(n_rows, n_columns, number + 1), gains, criterion, not number % n_columns)
    key = [Patch(color=BLUE, label="the set"), Patch(facecolor="white", ec=GREY, hatch="/////", label="benign control")]
    figure.legend(handles=key, loc="upper right", ncols=2, frameon=False, fontsize=8.5)
    return figure


def _draw_gains(axes: Axes, gains: Gains, criterion: Criterion, is_first: bool) -> None:
    base, rows = gains.base, np.arange(len(gains.added))
    styles = {"color": BLUE}, {"color": "white", "edgecolor": GREY, "hatch": "/////"}
    for shift, results, style in zip((-0.2, 0.2), (gains.added, gains.control), styles, strict=True):
        bars = axes.barh(rows + shift, [result[criterion] for result in results.values()], 0.38, **style)  # type: ignore[arg-type]
        axes.bar_label(bars, [gain_text(result, criterion) for result in results.values()], padding=2, **SMALL)
    most = max((result[criterion] for result in (*gains.added.values(), *gains.control.values())), default=0)
    axes.set(xticks=[], xlim=(0, 1.25 * most or 1), ylim=(len(rows) - 0.4, -0.6))
    labels = [f"{short(name, 16)} ({result.n_inputs:,})" if is_first else "" for name, result in gains.added.items()]
    axes.set_yticks(rows, labels, **SMALL)
    start = coverage_report.shown(criterion, base._count(criterion), base.n_neurons)
    axes.set_title(textwrap.fill(f"{criterion}, from {start}", 40), loc="left", **SMALL)
    tidy(axes, "left")
