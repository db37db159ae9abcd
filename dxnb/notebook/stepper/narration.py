"""The sentence that says what a step did."""

import numpy as np

from dxnb.core import shapes
from dxnb.core.text import number, plural
from dxnb.core.types import Array
from dxnb.generate.state import ALREADY_FAILS, EXHAUSTED, FOUND, NO_GRADIENT, State
from dxnb.model import tasks
from dxnb.notebook import verdicts
from dxnb.notebook.stepper import cause_narration
from dxnb.notebook.stepper.moment import Moment, first_row
from dxnb.plots.input_views import tables

_RETRY = "Change a setting to try it again, or go on to the next seed."


def headline(moment: Moment) -> str:
    """Empty while the seed is still being searched."""
    goal = moment.search._goal
    failure = "Failure" if goal.oracle else "Wrong answer" if goal.by_label else "Disagreement"
    failure = failure if np.isfinite(moment.outputs).all() else "Failure"
    if moment.by_hand:
        return f"{failure}!" if moment.by_hand.fails else ""
    when = "by a sweep" if moment.finished and moment.finished.by_sweep else f"at step {moment.n_steps}"
    if moment.outcome == EXHAUSTED:
        return _out_of_steps(moment)
    return {
        FOUND: f"{failure} {when}!",
        ALREADY_FAILS: "This seed fails as it is.",
        NO_GRADIENT: "There is no gradient to follow.",
    }.get(moment.outcome, "")


def _out_of_steps(moment: Moment) -> str:
    """A seed has held out only if no model left its label at any step."""
    steps = plural(moment.n_steps, "step")
    if _are_fooled_together(moment, moment.outputs) and not isinstance(moment.task, tasks.Regress):
        return f"{_all_models(moment)} were fooled together."
    if any(moment.fooled(first_row(state.rows["outputs"])).any() for state in moment.trail):
        return f"No finding in {steps}."
    return f"This seed held out for {steps}."


def _all_models(moment: Moment) -> str:
    return "Both models" if len(moment.names) == 2 else f"All {len(moment.names)} models"


def _are_fooled_together(moment: Moment, outputs: Array) -> bool:
    differ = np.any(moment.task.differ(outputs[None], 0))
    return len(moment.names) > 1 and bool(moment.fooled(outputs).all()) and not differ


def _why_no_finding(moment: Moment) -> str:
    """Empty if every model kept to the label."""
    goal, label = moment.search._goal, moment.told(moment.label)
    origin = f"the label ({label})" if moment.has_labels else f"the seed's answer ({label})"
    seen = [first_row(state.rows["outputs"]) for state in moment.trail]
    steps = [step for step, outputs in enumerate(seen) if moment.fooled(outputs).any()]
    if not steps:
        return ""
    outputs = seen[step := steps[-1]]
    when = "" if step == moment.n_steps else f" at step {step}"
    who = " and ".join(name for name, is_off in zip(moment.names, moment.fooled(outputs), strict=True) if is_off)
    if goal.oracle:
        return f" {who} left {origin}{when}, but your oracle did not call that a failure."
    if _are_fooled_together(moment, outputs):
        return (
            f" They left {origin} together{when}, which is no disagreement. "
            "To keep such inputs, search one model with labels."
        )
    if goal.target is not None and not goal.by_label:
        return f" {who} left {origin}{when}, but {moment.names[goal.target]} was not clearly the odd one out."
    but = "by less than the margin" if goal.by_label else "no two models clearly disagreed"
    return f" {who} left {origin}{when}, but {but}."


def sentence(moment: Moment) -> str:
    ahead = " A change that you made lies ahead, and stepping on makes it again." if moment.has_change_ahead else ""
    return _what_happened(moment) + ahead


def _what_happened(moment: Moment) -> str:
    label, sayings = moment.told(moment.label), _who_says_what(moment)
    if moment.by_hand:
        return cause_narration.by_hand(moment, sayings)
    if moment.outcome == FOUND:
        origin = f"The seed's label is {label}." if moment.has_labels else f"On the seed, the answer was {label}."
        return f"{sayings} {origin} {_how_found(moment)}{cause_narration.guidance(moment)}"
    if moment.outcome == ALREADY_FAILS:
        return f"{sayings}{f' Its label is {label}.' if moment.has_labels else ''} There is nothing to search for."
    if moment.outcome == EXHAUSTED:
        return f"{sayings}{_why_no_finding(moment)}{cause_narration.nearest(moment)} {_RETRY}"
    if moment.outcome == NO_GRADIENT:
        cause = "It is zero or NaN here, or the constraint leaves no room for it."
        cause = cause if moment.state.step_settings.lambda1 else "With λ1 at 0, nothing pushes the target."
        return f"{cause}{f' {sayings}{why}' if (why := _why_no_finding(moment)) else ''} {_RETRY}"
    if not moment.n_steps:
        return f"{sayings} {_plan(moment)}"
    if moment.before_change:
        return f"{_change(moment, moment.before_change)} {sayings}"
    remarks = _overshoot(moment) + _excitement(moment) + cause_narration.guidance(moment)
    return f"Step {moment.n_steps} {_move(moment)}. {_effect(moment)} {sayings}{remarks}"


def _excitement(moment: Moment) -> str:
    if (excited := moment.excited) is None:
        return ""
    count, before = (
        int(excited.sum()),
        int(first_row(moment.trail[moment.n_steps - 1].rows["goal_state"].excited).sum()),
    )
    change = "as before" if count == before else f"{'up' if count > before else 'down'} from {before:,}"
    rival = int(first_row(moment.state.rows["goal_state"].rival))
    aim = f" The next step aims at {moment.told(np.array(rival))}." if rival >= 0 else ""
    return f" {plural(count, 'neuron')} {'is' if count == 1 else 'are'} excitable, {change}.{aim}"


def _same(left: Array, right: Array) -> bool:
    return np.array_equal(left, right, equal_nan=True)


def _change(moment: Moment, before: State) -> str:
    # A wider ball may round the same iterate to other levels.
    if _same(first_row(before.rows["candidate"]), moment.current) or _same(
        first_row(before.rows["x"]), first_row(moment.state.rows["x"])
    ):
        is_new_ball = (
            moment.excited is not None
            and before.step_settings.step_rule.constraint != moment.state.step_settings.step_rule.constraint
        )
        bars = " The bars for being excitable follow eps, so the count starts anew." if is_new_ball else ""
        return f"The new settings apply from step {moment.n_steps + 1}.{bars}"
    if moment.held and moment.cause:
        return f"With what you hold, the seed is {moment.described(moment.cause)}."
    if _same(moment.seed, moment.current):
        return "The new constraint has undone all the changes so far, and the search goes on from the seed."
    return "The new constraint has undone the changes that it does not allow."


def _overshoot(moment: Moment) -> str:
    has_left = not isinstance(moment.task, tasks.Regress) and _are_fooled_together(moment, moment.outputs)
    return " They gave way together, which is no disagreement, so the search goes on." if has_left else ""


def _who_says_what(moment: Moment) -> str:
    if broken := [name for name, it in zip(moment.names, moment.outputs, strict=True) if not np.isfinite(it).all()]:
        return f"{' and '.join(broken)} {'gives' if len(broken) == 1 else 'give'} an output that is not finite."
    if isinstance(moment.task, tasks.Regress):
        values = np.vstack([moment.outputs, moment.label]) if len(moment.names) == 1 else moment.outputs
        said = ", ".join(f"{name} says {said}" for name, said in zip(moment.names, moment.sayings, strict=True))
        gap = np.ptp(values, axis=0).max()
        return f"{said}. The gap is {number(gap)}, and the tolerance {number(moment.task.tolerance, 6)}."
    groups: dict[str, list[str]] = {}
    for name, said in zip(moment.names, moment.sayings, strict=True):
        groups.setdefault(said, []).append(name)
    if len(groups) == 1 and len(moment.names) > 1:
        return f"{_all_models(moment)} say {next(iter(groups))}."
    ordered = sorted(groups.items(), key=lambda group: moment.names[moment.odd_one_out] not in group[1])
    parts = [f"{' and '.join(names)} {'says' if len(names) == 1 else 'say'} {said}" for said, names in ordered]
    return f"{parts[0]}, but {'; '.join(parts[1:])}." if len(parts) > 1 else f"{parts[0]}."


def _plan(moment: Moment) -> str:
    goal, name = moment.search._goal, moment.names[moment.target]
    if callable(goal.objective):
        return "Each step climbs your objective."
    if moment.excited is not None:
        each = "step" if moment.state.step_settings.step_rule.follows_gradient else "round of the swarm"
        return f"Each {each} tries to excite more neurons, until the model is wrong."
    if moment.tries_causes:
        return cause_narration.plan(moment)
    if goal.by_label:
        return f"Each step pushes it away from the label, {moment.told(moment.label)}."
    chosen = "the target" if goal.target is not None else "the nearest to giving way"
    return f"{name} is {chosen}, so the search pushes it away from the others."


def _move(moment: Moment) -> str:
    before = first_row(moment.trail[moment.n_steps - 1].rows["candidate"])
    if moment.tries_causes and _same(before, moment.current):
        return "tried other changes, and none came nearer to failing"
    if moment.cause is not None:
        return f"came nearest to failing with the seed {cause_narration.as_changed(moment)}"
    change = moment.space.change(before, moment.current)
    if not change.any():
        is_swarm = not moment.state.step_settings.step_rule.follows_gradient
        return "found no fitter particle" if is_swarm else "moved by less than the domain can show"
    if moment.space.is_table:
        return f"changed {tables.changes(moment.space, before, moment.current)}"
    is_image = moment.space.image_size is not None
    unit = "pixel" if is_image else "sample" if moment.space.is_sound else "value"
    count = np.count_nonzero(shapes.channels_last(change).any(2) if is_image else change)
    return f"changed {plural(int(count), unit)} by up to {number(np.abs(change).max())}"


def _effect(moment: Moment) -> str:
    before = moment.trail[moment.n_steps - 1]
    model = int(first_row(before.rows["target"]))
    name, old, new = (
        moment.names[model],
        verdicts.shares(moment.task, first_row(before.rows["outputs"]))[model],
        verdicts.shares(moment.task, moment.outputs)[model],
    )
    if isinstance(moment.task, tasks.Regress):
        return f"The output of {name} went from {moment.told(old)} to {moment.told(new)}."
    is_one_class = isinstance(moment.task, tasks.Classify)
    column = int(moment.label if is_one_class else np.abs(new - old).argmax())
    was, now = verdicts.percent(old[column]), verdicts.percent(new[column])
    how = f"is still {now}" if was == now else f"{'fell' if new[column] < old[column] else 'rose'} from {was} to {now}"
    return f"The confidence of {name} in {moment.told(np.array(column))} {how}."


def _how_found(moment: Moment) -> str:
    def distance(x: Array) -> float:
        return float(np.linalg.norm(x - moment.seed))

    if moment.finished and moment.finished.by_sweep:
        return "The gradient did not find this brightness, so every one was tried."
    if moment.space.is_table:
        return f"It took changing {tables.changes(moment.space, moment.seed, moment.current)}."
    if moment.cause is not None:
        return cause_narration.how_found(moment)
    reached, shrunk = distance(first_row(moment.state.rows["candidate"])), distance(moment.current)
    if shrunk < reached:
        return f"The change was then shrunk from L2 {number(reached)} to {number(shrunk)}, and it still fails."
    return f"It lies L2 {number(shrunk)} from the seed."
