"""The sliders of a search under `Conditions`, each with the models' confidence along it.

labextension/src/stepper/sliders.ts is the other end. A slider's position is a whole number of its finest steps.
"""

import math
from typing import Any

import numpy as np

from dxnb.conditions.change_set import Cause, ChangeSet
from dxnb.core import checks
from dxnb.core.errors import Error
from dxnb.core.text import number
from dxnb.core.types import Array
from dxnb.model import tasks
from dxnb.model.forward import default_batch_size
from dxnb.notebook import verdicts
from dxnb.notebook.stepper.moment import Moment

_MOST_POINTS = 13  # On each curve. An odd number has one at no change.
_MOST_VALUES = 2**21  # In all the curves' inputs. It is the only sign of what a function costs.
_DIRECTIONS = ("down", "right")


def moved(changes: ChangeSet, cause: Cause, column: object, position: object) -> Cause:
    """The one condition that a slider belongs to, after the slider has gone to `position`."""
    if (at := checks.count("column", column, least=0)) >= changes.size:
        raise Error(f"column={at} is no slider of {changes.conditions}. Pass up to {changes.size - 1}.")
    strengths = changes.strengths(cause)
    strengths[at] = checks.number("position", position) * changes.step[at]
    name = next(name for name, columns in changes.columns.items() if columns.start <= at < columns.stop)
    return {name: changes.cause(strengths).get(name, 0.0)}


def sliders(moment: Moment) -> dict[str, Any] | None:
    if (changes := moment.changes) is None:
        return None
    strengths = changes.strengths(moment.cause or {})
    values, (curves, fails) = changes.values(strengths), _curves(moment, changes, strengths)
    items = []
    for name, columns in changes.columns.items():
        for at in range(columns.start, columns.stop):
            highest = math.ceil(1 / changes.step[at] - 1e-9)
            is_pair = columns.stop - columns.start > 1
            items.append(
                {
                    "condition": name,
                    "name": f"{name} {_DIRECTIONS[at - columns.start]}" if is_pair else name,
                    "text": number(values[at], 4),
                    "unit": changes.unit(name),
                    "range": [int(changes.lowest[at]) * highest, highest],
                    "position": int(np.sign(strengths[at]) * math.ceil(abs(strengths[at]) / changes.step[at] - 1e-6)),
                    "isHeld": name in moment.held,
                    "canHold": moment.finished is None or name in moment.held,
                    "curves": curves[at].astype("<f8").tobytes(),
                    "fails": fails[at].tolist(),
                }
            )
    now = _confidence(moment, moment.outputs[None])[0]
    models = [
        {"name": name, "confidence": float(own), "text": verdicts.percent(own)}
        for name, own in zip(moment.names, now, strict=True)
    ]
    return {"title": _title(moment), "models": models, "items": items}


def _curves(moment: Moment, changes: ChangeSet, strengths: Array) -> tuple[Array, Array]:
    """Each slider alone from end to end: the confidence as (sliders, points, models), and where that is a failure.

    They get about one batch, so that a large model's step stays quick. Too few points make no curve.
    """
    n_inputs = min(default_batch_size(*moment.search._setting.structures), _MOST_VALUES // moment.seed.size)
    affordable = n_inputs // changes.size
    if (n_points := min(_MOST_POINTS, affordable - 1 + affordable % 2)) < 3:
        return np.empty((changes.size, 0, 0)), np.empty((changes.size, 0), bool)
    tried = np.tile(strengths, (changes.size, n_points, 1))
    for column, lowest in enumerate(changes.lowest):
        tried[column, :, column] = np.linspace(lowest, 1, n_points)
    _, fails, outputs = moment.under(tried.reshape(-1, changes.size))
    return _confidence(moment, outputs).reshape(changes.size, n_points, -1), fails.reshape(changes.size, n_points)


def _confidence(moment: Moment, outputs: Array) -> Array:
    """From 0 to 1, for outputs of shape (inputs, models, width)."""
    task, label = moment.task, moment.label
    shares = verdicts.shares(task, outputs.reshape(-1, outputs.shape[-1])).reshape(outputs.shape)
    if isinstance(task, tasks.Regress):
        confidence = 1 - np.abs(shares - label).max(-1) / (2 * task.tolerance)
    elif isinstance(task, tasks.MultiLabel):
        confidence = np.where(label, shares, 1 - shares).min(-1)
    else:
        confidence = shares[..., int(label)]
    return np.asarray(np.nan_to_num(confidence).clip(0, 1))


def _title(moment: Moment) -> str:
    if isinstance(moment.task, tasks.Regress):
        return f"Conditions, and nearness to {moment.told(moment.label)}: 50% is one tolerance away"
    if isinstance(moment.task, tasks.MultiLabel):
        return "Conditions, and the confidence in the least certain label"
    return f"Conditions, and the confidence in {moment.told(moment.label)}"
