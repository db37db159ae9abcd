"""An excitation in words: its plain-text form, and the phrases that the views share."""

from typing import TYPE_CHECKING, Any

import numpy as np

from dxnb.core.text import number, percent, plural, printable, table
from dxnb.core.text import sizes as sizes
from dxnb.coverage.layout_text import scope

if TYPE_CHECKING:
    from dxnb.excitable.result import Excitation

_MOST_LAYERS, _NAMED = 40, 3


def title(excitation: "Excitation") -> str:
    return f"Excitable neurons of {excitation._layout.model_name}: {scope(excitation._layout, len(excitation))}"


def estimator(settings: dict[str, Any]) -> str:
    return {
        "path": "Aumann-Shapley values, an approximation of Shapley values",
        "sampled": f"Shapley values from {settings['permutations']} sampled orders",
        "exact": "Exact Shapley values",
        "sweep": f"Conductances from one sweep of {settings.get('steps')} steps, which are not Shapley values",
    }[settings["method"]]


def remarks(excitation: "Excitation") -> list[str]:
    settings, figures = excitation._settings, excitation._figures
    way = "by gradient sign" if settings["direction"] == "gradient" else "at random"
    cause = "The perturbation" if settings["eps"] is None else f"A perturbation of {sizes(settings['eps'])} {way}"
    before, after = figures.losses.mean(0)
    changed = (
        f", and changes {plural(int(excitation._is_changed.sum()), 'prediction')}"
        if settings["task"] != "regress"
        else ""
    )
    loss = "loss" if settings["loss"] == "own" else settings["loss"]
    return [
        f"{cause} takes the mean {loss} from {number(before)} to {number(after)}{changed}.",
        f"{estimator(settings)}. Excitable: above {excitation.threshold:g} of the layer's largest value for an input.",
        *excitation.notes,
    ]


def excitation_text(excitation: "Excitation") -> str:
    rows = [["layer", "neurons", "excitable", "total", "residual", "highest values"]]
    for key, flags in list(excitation.excitable.items())[:_MOST_LAYERS]:
        highest = [f"[{it.neuron}] {number(it.value)}" for it in excitation.top(_NAMED, layer=key) if it.value > 0]
        total, residual = excitation.total[key].mean(), np.abs(excitation.residual[key]).mean()
        share = percent(int(flags.sum()), flags.size)
        rows.append(
            [key, f"{flags.shape[1]:,}", share, number(total), number(residual, 1), "  ".join(highest) or "none"]
        )
    more = [f"… and {plural(n_more, 'more layer')}"] if (n_more := len(excitation.values) - _MOST_LAYERS) > 0 else []
    means = "Each figure is a mean over the inputs, and the residual's is of its size."
    if excitation._settings["method"] == "sweep":  # Its residual is 0 by definition.
        rows, means = [[*row[:4], row[5]] for row in rows], "Each figure is a mean over the inputs."
    columns = table(rows, f"<{'>' * (len(rows[0]) - 2)}<")
    lines = [title(excitation), "", *columns, *more, "", *([means] if len(excitation) > 1 else [])]
    return "\n".join(map(printable, [*lines, *remarks(excitation)]))
