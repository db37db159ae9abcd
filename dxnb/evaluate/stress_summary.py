"""A stress test in words."""

from typing import TYPE_CHECKING

import numpy as np

from dxnb.core.text import INCOMPLETE, number, percent_of, plural, printable, table
from dxnb.core.types import Array

if TYPE_CHECKING:
    from dxnb.evaluate.stress_result import Stress

_N_CLASSES = 3


def measure(result: "Stress") -> str:
    if result._settings["has_labels"]:
        return "accuracy" if result.accuracy else "mean error"
    return "share of unchanged answers" if result.accuracy else "mean change of output"


def curves(result: "Stress") -> dict[str, Array]:
    """Of the measure, worst first."""
    sign = 1 if result.accuracy else -1
    return dict(sorted((result.accuracy or result.error).items(), key=lambda item: (sign * item[1][1:]).min()))


def score(result: "Stress", value: float) -> str:
    return percent_of(value) if result.accuracy else number(value)


def condition(result: "Stress", name: str, level: int = -1) -> str:
    """As it is written in `Conditions`."""
    return f"{name}={result.severities[name][level]:g}"


def worst_classes(result: "Stress", name: str) -> list[str]:
    """Those that lose most at the limit. One input is added to each, so that a class of a few does not lead."""
    data = result._data
    lost = data.curves[name].n_right_by_class[0] - data.curves[name].n_right_by_class[-1]
    ranked = np.argsort(-lost / (data.class_sizes + 1), kind="stable")[:_N_CLASSES]
    names = data.class_names or list(map(str, range(len(lost))))
    return [f"{names[at]} ({percent_of(result.class_accuracy[name][-1, at])})" for at in ranked if lost[at] > 0]


def title(result: "Stress") -> str:
    name, values = next(iter(curves(result).items()))
    level = int(values.argmin() if result.accuracy else values.argmax())
    subject, start = f"The {measure(result)} of {result._settings['model']}", score(result, values[0])
    count = len(result.severities)
    if not level:
        which = f"all {count} conditions" if count > 1 else condition(result, name)
        return f"{subject} stays at {start} or better under {which}."
    among = f", the worst of {count} conditions" if count > 1 else ""
    moves = f"{'falls' if result.accuracy else 'rises'} from {start} to {score(result, values[level])}"
    return f"{subject} {moves} under {condition(result, name, level)}{among}."


def remarks(result: "Stress") -> list[str]:
    lines = [f"On {plural(result.n_inputs, 'input')}, with each condition by itself. The intervals are of 95%."]
    if not result._settings["has_labels"]:
        lines.append("There were no labels, so each input is held to what the model says of it unchanged.")
    if tolerance := result._settings["task"].get("tolerance"):
        lines.append(f"An output counts as right within {number(tolerance)}.")
    if any(map(len, result.broken.values())):
        lines.append("Next, dxnb.explore under these conditions finds each input's mildest failure, for dxnb.retrain.")
    return [*lines, *result.notes, *([] if result.complete else [INCOMPLETE])]


def text(result: "Stress") -> str:
    by_class = "worst classes" if result.class_accuracy else ""
    rows = [["condition", "unit", "unchanged", "at the limit", "interval", by_class]]
    for name, values in curves(result).items():
        interval = " to ".join(score(result, end) for end in result.intervals[name][-1])
        ends = (score(result, value) for value in values[[0, -1]])
        worst = ", ".join(worst_classes(result, name))
        rows.append([condition(result, name), result._data.curves[name].unit, *ends, interval, worst])
    return "\n".join(map(printable, [title(result), "", *table(rows, "<<>>><"), "", *remarks(result)]))
