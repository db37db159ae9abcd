"""What models say, as bars and in words. labextension/src/shared/outputs.ts is the other end."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from dxnb.core.text import number, percent_of
from dxnb.core.types import Array
from dxnb.generate import summary
from dxnb.model import tasks
from dxnb.model.segment import Segment

_MOST_CLASSES = 10
_ROOM_UNDER_A_BAR, _ROOM_UNDER_ALL = 9, 20  # In characters. Longer names get a row each.


def shares(task: tasks.Task, outputs: Array) -> Array:
    """Each row's probabilities. For a regressor, its values, and for a segmenter each class's share of the places."""
    if isinstance(task, tasks.Regress):
        return outputs
    if isinstance(task, Segment):
        said = task.predictions(outputs[:, None]).reshape(len(outputs), -1, 1)
        return np.asarray((said == np.arange(task.at_a_place.width)).mean(1))
    if isinstance(task, tasks.MultiLabel):
        return np.asarray(0.5 + np.tanh(outputs / 2) / 2)
    with np.errstate(invalid="ignore"):
        odds = np.exp(outputs - outputs.max(1, keepdims=True))
        return np.asarray(odds / odds.sum(1, keepdims=True))


def percent(share: float) -> str:
    """Rounding never shows a certainty that is not there."""
    if math.isnan(share):
        return "NaN"
    return ">99.9%" if share > 0.999 else "<0.1%" if share < 0.001 else percent_of(share)


def saying(task: tasks.Task, output: Array, class_names: Sequence[str] | None) -> str:
    """One row's prediction. A class comes with its probability."""
    said = summary.prediction(task.predictions(output[None, None])[0, 0], class_names)
    has_class = isinstance(task, tasks.Classify) and np.isfinite(output).all()
    return f"{said} ({percent(shares(task, output[None]).max())})" if has_class else said


def bars(
    task: tasks.Task,
    outputs: Array,
    label: Array,
    rows: Sequence[tuple[str, str]],
    class_names: Sequence[str] | None,
    reach: float,
) -> dict[str, Any]:
    """`rows` holds each one's name and role. A regressor's bars run `reach` either side of `label`."""
    values, is_regression = shares(task, outputs), isinstance(task, tasks.Regress)
    is_label = np.arange(task.width) == label if isinstance(task, tasks.Classify) else label
    is_label = np.zeros(task.width, bool) if is_regression else is_label
    is_label = np.zeros(values.shape[1], bool) if isinstance(task, Segment) else is_label
    interest = np.ptp(values, axis=0) if is_regression else values.max(0) + is_label
    columns = np.sort(np.argsort(-interest, kind="stable")[:_MOST_CLASSES])
    heights = 0.5 + (values - label) / (2 * reach) if is_regression else values
    names = [f"output {at}" if is_regression else summary.prediction(np.array(at), class_names) for at in columns]
    longest = max(map(len, names))
    return {
        "columns": [{"name": name, "isLabel": bool(is_label[at])} for name, at in zip(names, columns, strict=True)],
        "hasLongNames": longest > _ROOM_UNDER_A_BAR or longest * len(names) > _ROOM_UNDER_ALL,
        "models": [
            {
                "name": name,
                "says": saying(task, outputs[at], class_names),
                "role": role,
                "heights": np.nan_to_num(heights[at, columns]).clip(0, 1).astype("<f8").tobytes(),
                "texts": [number(value, 4) if is_regression else percent(value) for value in values[at, columns]],
            }
            for at, (name, role) in enumerate(rows)
        ],
    }
