"""The sentence that says what a step did."""

import math

import numpy as np

from dxnb import forms
from dxnb.coverage.report import plural
from dxnb.generate import tasks
from dxnb.generate.loop import ALREADY_FAILS, EXHAUSTED, FOUND, NO_GRADIENT
from dxnb.model.runtime import Array
from dxnb.notebook.stepper.moment import Moment, row


def headline(moment: Moment) -> str:
    """Empty while the seed is still being searched."""
    goal = moment.search._goal
    failure = "Failure" if goal.oracle else "Wrong answer" if goal.by_label else "Disagreement"
    when = "by a sweep" if moment.ending and moment.ending.by_sweep else f"at step {moment.age}"
    return {
        FOUND: f"{failure} {when}!",
        ALREADY_FAILS: "This seed fails as it is.",
        EXHAUSTED: f"This seed held out for {plural(moment.age, 'step')}.",
        NO_GRADIENT: "There is no gradient to follow.",
    }.get(moment.outcome, "")


def sentence(moment: Moment) -> str:
    label = moment.told(moment.label)
    if moment.outcome == FOUND:
        return f"{_who_says_what(moment)} The seed's label is {label}. {_how_found(moment)}"
    if moment.outcome == ALREADY_FAILS:
        known = f" Its label is {label}." if moment.search._goal.has_labels else ""
        return f"{_who_says_what(moment)}{known} There is nothing to search for, so go on to the next seed."
    if moment.outcome == EXHAUSTED:
        return f"{_who_says_what(moment)} Go back and loosen the constraint, or go on to the next seed."
    if moment.outcome == NO_GRADIENT:
        return "It is zero or NaN here, or the constraint leaves no room for it. Go on to the next seed."
    if not moment.age:
        return f"{_who_says_what(moment)} {_plan(moment)}"
    return f"Step {moment.age} {_move(moment)}. {_effect(moment)} {_who_says_what(moment)}"


def percent(share: float) -> str:
    """Rounding never shows a certainty that is not there."""
    return "NaN" if math.isnan(share) else ">99.9%" if share > 0.999 else "<0.1%" if share < 0.001 else f"{share:.1%}"


def _who_says_what(moment: Moment) -> str:
    groups: dict[str, list[str]] = {}
    for name, said in zip(moment.names, moment.sayings, strict=True):
        groups.setdefault(said, []).append(name)
    if len(groups) == 1 and len(moment.names) > 1:
        return f"{'Both' if len(moment.names) == 2 else f'All {len(moment.names)}'} models say {next(iter(groups))}."
    ordered = sorted(groups.items(), key=lambda group: moment.names[moment.odd_one_out] not in group[1])
    parts = [f"{' and '.join(names)} {'says' if len(names) == 1 else 'say'} {said}" for said, names in ordered]
    return f"{parts[0]}, but {'; '.join(parts[1:])}." if len(parts) > 1 else f"{parts[0]}."


def _plan(moment: Moment) -> str:
    goal, name = moment.search._goal, moment.names[moment.target]
    if callable(goal.objective):
        return "Each step climbs your objective."
    if goal.by_label:
        return f"Each step pushes it away from the label, {moment.told(moment.label)}."
    chosen = "the target" if goal.target is not None else "the nearest to giving way"
    return f"{name} is {chosen}, so the search pushes it away from the others."


def _move(moment: Moment) -> str:
    change = moment.current - row(moment.trail[moment.age - 1], "shown")
    if not change.any():
        return "moved by less than the domain can show"
    if forms.row_axis(change.shape) is not None:
        changed = plural(int(forms.channels_last(change).any(2).sum()), "pixel")
    else:
        changed = plural(int(np.count_nonzero(change)), "value")
    return f"changed {changed} by up to {np.abs(change).max():.3g}"


def _effect(moment: Moment) -> str:
    before = moment.trail[moment.age - 1]
    model = int(row(before, "target"))
    name, old, new = (
        moment.names[model],
        moment.shares(row(before, "outputs"))[model],
        moment.shares(moment.outputs)[model],
    )
    if isinstance(moment.task, tasks.Regress):
        return f"The output of {name} went from {moment.told(old)} to {moment.told(new)}."
    is_one_class = isinstance(moment.task, tasks.Classify)
    column = int(moment.label if is_one_class else np.abs(new - old).argmax())
    was, now = percent(old[column]), percent(new[column])
    how = f"is still {now}" if was == now else f"{'fell' if new[column] < old[column] else 'rose'} from {was} to {now}"
    return f"The confidence of {name} in {moment.told(np.array(column))} {how}."


def _how_found(moment: Moment) -> str:
    def distance(x: Array) -> float:
        return float(np.linalg.norm(x - moment.seed))

    if moment.ending and moment.ending.by_sweep:
        return "The gradient did not find this brightness, so every one was tried."
    reached, shrunk = distance(row(moment.state, "shown")), distance(moment.current)
    if shrunk < reached:
        return f"The change was then shrunk from L2 {reached:.3g} to {shrunk:.3g}, and it still fails."
    return f"It lies L2 {shrunk:.3g} from the seed."
