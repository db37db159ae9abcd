"""A moment as the stepper receives it. labextension/src/stepper/scene.ts is the other end."""

from typing import Any

import numpy as np

from dxnb.core.text import number, percent, plural
from dxnb.core.types import Array
from dxnb.excitable.goal import ExcitationGoal
from dxnb.generate import summary as suite_report
from dxnb.generate.state import ALREADY_FAILS, FOUND, OUTCOMES, FinishedSeeds
from dxnb.model import tasks
from dxnb.model.layout import Layout
from dxnb.notebook import verdicts
from dxnb.notebook.stepper import narration
from dxnb.notebook.stepper.moment import Moment, Neurons, first_row
from dxnb.plots import cells
from dxnb.plots.input_views import tables
from dxnb.plots.input_views.arrows import Angles
from dxnb.plots.input_views.renderer import CaptionedImage, InputView

_MOST_CELLS = 268
_MOST_NAMED = 3
_MOST_IN_GALLERY = 36


def scene(moment: Moment) -> dict[str, Any]:
    search, state = moment.search, moment.state
    colours = "Difference" if moment.tries_causes else "Difference and gradient"
    return {
        "title": title(moment),
        "outcome": OUTCOMES[moment.outcome],
        "headline": narration.headline(moment),
        "sentence": narration.sentence(moment),
        "step": moment.n_steps,
        "furthest": len(moment.trail) - 1,
        "steps": search._run.loop.steps,
        "canGoBack": search.n_steps > 0,
        "isLastSeed": int(state.index[0]) + 1 == search._setting.seeds.count,
        "isDone": search.done,
        "canChange": not (search.done and moment.outcome in (FOUND, ALREADY_FAILS)),
        "failsByHand": moment.by_hand and moment.by_hand.fails,
        "imageSize": moment.space.image_size,
        **input_view(moment).sent(),
        "outputs": outputs(moment),
        "terms": {"names": term_names(moment), "values": terms(moment).astype("<f8").tobytes()},
        **_about_neurons(moment),
        "notes": [moment.renderer.key(moment.names, colours), *search._setting.notes],
    }


def title(moment: Moment) -> str:
    return f"Seed {moment.state.index[0]:,} ({moment.state.index[0] + 1:,} of {moment.search._setting.seeds.count:,})"


def angles(moment: Moment, outputs: Array, label: Array | None = None) -> Angles:
    return Angles(outputs, label if moment.has_labels else None)


def input_view(moment: Moment) -> InputView:
    renderer, change = moment.renderer, moment.space.change(moment.seed, moment.current)
    name = "Your input" if moment.by_hand else "Finding" if moment.outcome == FOUND else "Current input"
    if moment.space.is_text:
        return renderer.pair(("Seed", name), ("", "", ""), (moment.seed, moment.current))
    if moment.space.is_table:
        push = None if moment.finished or moment.tries_causes else moment.direction
        return InputView([], tables.comparison(moment.space, ("Seed", name), moment.seed, moment.current, push))
    at_first, now = (
        angles(moment, it, moment.label) for it in (first_row(moment.trail[0].rows["outputs"]), moment.outputs)
    )
    label = f"{'label' if moment.has_labels else 'read as'}: {moment.told(moment.label)}"
    caption = f"step {moment.n_steps}" if moment.cause is None else moment.described(moment.cause)
    heading = (
        ("Gradient", "constrained")
        if moment.state.step_settings.step_rule.follows_gradient
        else ("Velocity", "swarm's mean")
    )
    images = [
        renderer.captioned("Seed", label, moment.seed, at_first),
        renderer.captioned(name, caption, moment.current, now),
        CaptionedImage(
            "Difference",
            f"L2 {number(np.linalg.norm(change))}, L∞ {number(np.abs(change).max())}",
            renderer.change(change),
        ),
    ]
    if not moment.tries_causes:
        images.append(CaptionedImage(*heading, renderer.change(moment.direction, is_raw=False)))
    return InputView(images)


def outputs(moment: Moment) -> dict[str, Any]:
    task, label, reach, title = moment.task, moment.label, 1.0, "Class probabilities"
    if isinstance(task, tasks.Regress):
        around, label = (
            ("the label", label) if len(moment.names) == 1 else ("their median", np.median(moment.outputs, 0))
        )
        reach, title = 2 * task.tolerance, f"Outputs, two tolerances either side of {around}"
    rows = [(name, _role(moment, at)) for at, name in enumerate(moment.names)]
    return {
        "title": title,
        **verdicts.bars(task, moment.outputs, label, rows, moment.search._setting.class_names, reach),
    }


def _role(moment: Moment, model: int) -> str:
    if len(moment.names) == 1:
        return "fails" if moment.has_failed else ""
    if moment.has_failed:
        return "odd one out" if len(set(moment.sayings)) > 1 and model == moment.odd_one_out else ""
    return "target" if moment.finished is None and model == moment.target else ""


def term_names(moment: Moment) -> list[str | None]:
    """None for a term that is always zero."""
    objective = moment.search._goal.objective
    if moment.excited is not None:
        return ["smoothed count", "−λ1 × margin", None]
    neurons = "λ2 × neurons" if moment.neurons else None
    if callable(objective):
        return [None, "your objective", neurons]
    is_regression = isinstance(moment.task, tasks.Regress)
    if objective == "paper" and (len(moment.names) > 1 or not is_regression):
        others, target = "others' scores", "−λ1 × target's score"
    else:
        others, target = "holding the others", "λ1 × target's gap" if is_regression else "−λ1 × target's margin"
    has_others = len(moment.names) > 1 and (objective == "paper" or not is_regression)
    return [others if has_others else None, target, neurons]


def terms(moment: Moment) -> Array:
    values = np.stack([first_row(state.rows["terms"]) for state in moment.trail])
    return np.where(np.isfinite(values), values, 0)


def _about_neurons(moment: Moment) -> dict[str, Any]:
    goal, excited = moment.search._goal, moment.excited
    if excited is None or not isinstance(goal, ExcitationGoal):
        title = f"Neurons newly covered, under {moment.neurons[0].tracker.criterion}" if moment.neurons else ""
        return {"neuronsTitle": title, "neurons": [_neurons(neurons) for neurons in moment.neurons]}
    before = first_row(moment.trail[max(0, moment.n_steps - 1)].rows["goal_state"].excited)
    strip = _strip(goal.attribution.players.layout, excited & before, excited & ~before)
    text = f"{percent(int(excited.sum()), len(excited))} are excitable; {strip.pop('news')}"
    return {
        "neuronsTitle": "Excitable neurons, and those new at this step",
        "neurons": [{"name": moment.names[0], "text": text, **strip}],
    }


def _strip(layout: Layout, before: Array, new: Array) -> dict[str, Any]:
    per_cell = -(-len(new) // _MOST_CELLS)
    states = np.where(
        cells.pooled(new.astype(float), per_cell) > 0, 2, cells.pooled(before.astype(float), per_cell) >= 0.5
    )
    named = [layout.name_of(int(at)) for at in np.flatnonzero(new)[:_MOST_NAMED]]
    more = ", …" if new.sum() > _MOST_NAMED else ""
    news = f"+{new.sum():,}: {', '.join(named)}{more}" if named else "none new"
    return {"news": news, "cells": states.astype(np.uint8).tobytes()}


def _neurons(neurons: Neurons) -> dict[str, Any]:
    tracker, before, new, aimed_at = neurons
    strip = _strip(tracker.layout, before, new)
    parts = [f"{percent(int(before.sum()), len(before))} before", strip.pop("news")]
    if aimed_at >= 0:
        parts.append(f"aiming at {tracker.layout.name_of(aimed_at)}")
    return {"name": tracker.runner.name, "text": "; ".join(parts), **strip}


def gallery(moment: Moment) -> dict[str, Any]:
    findings = moment.state.findings
    latest = f", the latest {_MOST_IN_GALLERY} shown" if len(findings) > _MOST_IN_GALLERY else ""
    return {
        "title": gallery_title(moment) + latest,
        "items": [
            {
                **moment.renderer.thumbnail(
                    finished.inputs[0], angles(moment, finished.outputs[0]), seed=finished.seeds[0], plays=True
                ),
                **card_text(moment, finished),
                "seed": int(finished.index[0]),
                "who": _who_is_wrong(moment, finished),
            }
            for finished in findings[-_MOST_IN_GALLERY:]
        ],
    }


def _who_is_wrong(moment: Moment, finished: FinishedSeeds) -> str:
    """Empty where there is only one."""
    wrong = moment.wrong_models(finished.outputs[0], finished.labels[0]) if len(moment.names) > 1 else []
    return ", ".join(moment.names[at] for at in wrong)


def gallery_title(moment: Moment) -> str:
    state = moment.state
    return f"{plural(len(state.findings), 'finding')} from {plural(state.n_ended, 'finished seed')}"


def card_text(moment: Moment, finished: FinishedSeeds) -> dict[str, str]:
    predictions, labels, odd = (part[0] for part in moment.search._goal.summary(finished.outputs, finished.labels))
    class_names = moment.search._setting.class_names
    cause = moment.described(finished.causes[0]) if finished.causes and finished.causes[0] else ""
    card = suite_report.card(finished.index[0], moment.names, predictions, labels, odd, class_names, cause)
    return {**card, "cause": cause}
