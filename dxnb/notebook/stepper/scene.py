"""A moment as the stepper receives it. labextension/src/stepper/scene.ts is the other end."""

from typing import Any

import numpy as np

from dxnb import forms
from dxnb.coverage import report
from dxnb.generate import tasks
from dxnb.generate.states import ALREADY_FAILS, FOUND, OUTCOMES, Ending
from dxnb.model.runtime import Array
from dxnb.notebook import cells, pictures
from dxnb.notebook.stepper import narration
from dxnb.notebook.stepper.moment import Moment, Neurons, row

_PICTURE, _THUMBNAIL = 256, 64
_MOST_CLASSES = 10
_MOST_CELLS = 268
_MOST_NAMED = 3
_MOST_IN_GALLERY = 36


def scene(moment: Moment) -> dict[str, Any]:
    search, state, shape = moment.search, moment.state, moment.space.shape
    axis = forms.row_axis(shape)
    return {
        "title": title(moment),
        "outcome": OUTCOMES[moment.outcome],
        "headline": narration.headline(moment),
        "sentence": narration.sentence(moment),
        "step": moment.age,
        "furthest": len(moment.trail) - 1,
        "steps": search._run.loop.steps,
        "canGoBack": search.n_steps > 0,
        "isLastSeed": int(state.index[0]) + 1 == search._setting.seeds.count,
        "isDone": search.done,
        "canChange": not (search.done and moment.outcome in (FOUND, ALREADY_FAILS)),
        "imageSize": None if axis is None else shape[axis : axis + 2],
        "pictures": [
            {"name": name, "caption": caption, "png": pictures.png(picture, _PICTURE)}
            for name, caption, picture in four_pictures(moment)
        ],
        "outputs": outputs(moment),
        "terms": {"names": term_names(moment), "values": terms(moment).astype("<f8").tobytes()},
        "neuronsTitle": f"Neurons newly covered, under {moment.neurons[0].tracker.criterion}",
        "neurons": [_neurons(neurons) for neurons in moment.neurons],
        "notes": search._setting.notes,
    }


def title(moment: Moment) -> str:
    return f"Seed {moment.state.index[0]:,} ({moment.state.index[0] + 1:,} of {moment.search._setting.seeds.count:,})"


def four_pictures(moment: Moment) -> list[tuple[str, str, Array]]:
    space, change = moment.space, moment.current - moment.seed
    distance = f"L2 {np.linalg.norm(change):.3g}, L∞ {np.abs(change).max():.3g}"
    seed, current = (pictures.of_input(x, space.low, space.high) for x in (moment.seed, moment.current))
    return [
        ("Seed", f"{'label' if moment.has_labels else 'read as'}: {moment.told(moment.label)}", seed),
        ("Finding" if moment.outcome == FOUND else "Current input", f"step {moment.age}", current),
        ("Difference", distance, pictures.of_change(change, space.span)),
        ("Gradient", "constrained", pictures.of_change(moment.direction)),
    ]


def outputs(moment: Moment) -> dict[str, Any]:
    shares, task = moment.shares(moment.outputs), moment.task
    is_regression = isinstance(task, tasks.Regress)
    is_label = np.arange(task.width) == moment.label if isinstance(task, tasks.Classify) else moment.label
    is_label = np.zeros(task.width, bool) if is_regression else is_label
    interest = np.ptp(shares, axis=0) if is_regression else shares.max(0) + is_label
    columns = np.sort(np.argsort(-interest, kind="stable")[:_MOST_CLASSES])
    heights = shares[:, columns]
    if isinstance(task, tasks.Regress):
        middle = moment.label[columns] if len(moment.names) == 1 else np.median(heights, 0)
        heights = 0.5 + (heights - middle) / (4 * task.tolerance)
    around = "the label" if len(moment.names) == 1 else "their median"
    names = [f"output {at}" if is_regression else moment.told(np.array(at)) for at in columns]
    return {
        "title": f"Outputs, two tolerances either side of {around}" if is_regression else "Class probabilities",
        "columns": [{"name": name, "isLabel": bool(is_label[at])} for name, at in zip(names, columns, strict=True)],
        "models": [
            {
                "name": name,
                "says": said if not isinstance(task, tasks.Classify) else f"{said} ({narration.percent(own.max())})",
                "role": _role(moment, at),
                "heights": np.nan_to_num(heights[at]).clip(0, 1).astype("<f8").tobytes(),
                "texts": [f"{value:.4g}" if is_regression else narration.percent(value) for value in own[columns]],
            }
            for at, (name, said, own) in enumerate(zip(moment.names, moment.sayings, shares, strict=True))
        ],
    }


def _role(moment: Moment, model: int) -> str:
    has_failed = moment.outcome in (FOUND, ALREADY_FAILS)
    if len(moment.names) == 1:
        return "fails" * has_failed
    if has_failed:
        return "odd one out" * (len(set(moment.sayings)) > 1 and model == moment.odd_one_out)
    return "target" * (moment.ending is None and model == moment.target)


def term_names(moment: Moment) -> list[str | None]:
    """None for a term that is always zero."""
    objective = moment.search._goal.objective
    if callable(objective):
        return [None, "your objective", "λ2 × neurons"]
    is_regression = isinstance(moment.task, tasks.Regress)
    if objective == "paper" and (len(moment.names) > 1 or not is_regression):
        others, target = "others' scores", "−λ1 × target's score"
    else:
        others, target = "holding the others", "λ1 × target's gap" if is_regression else "−λ1 × target's margin"
    has_others = len(moment.names) > 1 and (objective == "paper" or not is_regression)
    return [others if has_others else None, target, "λ2 × neurons"]


def terms(moment: Moment) -> Array:
    values = np.stack([row(state, "terms") for state in moment.trail])
    return np.where(np.isfinite(values), values, 0)


def _neurons(neurons: Neurons) -> dict[str, Any]:
    tracker, before, new, aimed_at = neurons
    per_cell = -(-len(new) // _MOST_CELLS)
    states = np.where(
        cells.pooled(new.astype(float), per_cell) > 0, 2, cells.pooled(before.astype(float), per_cell) >= 0.5
    )
    named = [tracker.layout.name_of(int(at)) for at in np.flatnonzero(new)[:_MOST_NAMED]]
    more = ", …" if new.sum() > _MOST_NAMED else ""
    parts = [f"+{new.sum():,}: {', '.join(named)}{more}" if named else "none new"]
    if aimed_at >= 0:
        parts.append(f"aiming at {tracker.layout.name_of(aimed_at)}")
    return {
        "name": tracker.member.name,
        "before": report.percent(int(before.sum()), len(before)),
        "text": "; ".join(parts),
        "cells": states.astype(np.uint8).tobytes(),
    }


def gallery(moment: Moment) -> dict[str, Any]:
    findings, space = moment.state.findings, moment.space
    latest = f", the latest {_MOST_IN_GALLERY} shown" if len(findings) > _MOST_IN_GALLERY else ""
    return {
        "title": gallery_title(moment) + latest,
        "items": [
            {
                "png": pictures.png(pictures.of_input(ending.inputs[0], space.low, space.high), _THUMBNAIL),
                **card_text(moment, ending),
            }
            for ending in findings[-_MOST_IN_GALLERY:]
        ],
    }


def gallery_title(moment: Moment) -> str:
    state = moment.state
    return f"{report.plural(len(state.findings), 'finding')} from {report.plural(state.n_ended, 'finished seed')}"


def card_text(moment: Moment, ending: Ending) -> dict[str, str]:
    predictions, labels, odd = (part[0] for part in moment.search._goal.summary(ending.outputs, ending.labels))
    sayings, label = [moment.told(said) for said in predictions], moment.told(labels)
    wrong = next((said for said in (sayings[odd], *sayings) if said != label), label)
    said = ", ".join(f"{name} says {said}" for name, said in zip(moment.names, sayings, strict=True))
    return {"label": f"{label} → {wrong}", "description": f"Seed {ending.index[0]:,}, at first {label}: {said}"}
