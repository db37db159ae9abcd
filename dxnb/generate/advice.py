"""Why a search found little or nothing, and what to try."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dxnb.conditions.catalogue import FOR_TEXT
from dxnb.core.text import plural, some
from dxnb.core.types import Array
from dxnb.generate.coverage_guidance import PATIENCE, CoverageTracker
from dxnb.generate.state import ALREADY_FAILS, EXHAUSTED, FOUND, NO_GRADIENT, UNFINISHED, State
from dxnb.model import non_finite
from dxnb.model.runner import ModelRunner

_LOOSER = {
    "Ball": "a larger eps",
    "Blackout": "a larger patch",
    "Conditions": "wider limits or further conditions",
    "Features": "more columns that may change",
    "Lighting": "a larger limit (the offsets within this one were swept)",
    "Occlusion": "a larger rectangle, or one over what the models look at",
}
_IF_NOT_FINITE = {
    FOUND: ("finding", "which counts as a failure"),
    ALREADY_FAILS: ("seed", "before any change"),
    NO_GRADIENT: ("seed", "where the search stopped"),
    EXHAUSTED: ("seed", "at the search's last step"),
}


def on(
    state: State,
    outcomes: Array,
    runners: Sequence[ModelRunner],
    trackers: Sequence[CoverageTracker],
    settings: dict[str, Any],
) -> list[str]:
    counts = np.bincount(outcomes, minlength=UNFINISHED + 1)
    notes = []
    if counts[UNFINISHED]:
        notes.append(f"Incomplete: the search has not finished {plural(counts[UNFINISHED], 'seed')}.")
    elif not counts[FOUND]:
        notes += ["Nothing was found."]
    n_not_finite = 0
    for model, runner in enumerate(runners):
        for outcome, (noun, consequence) in _IF_NOT_FINITE.items():
            if count := sum(
                finished.n_not_finite(model) for finished in state.finished_groups if finished.outcome == outcome
            ):
                notes.append(non_finite.note(runner.name, runner.model, plural(count, noun), consequence))
                n_not_finite += count
    if n_not_finite >= len(outcomes):
        return notes
    if counts[ALREADY_FAILS] > counts.sum() / 2:
        notes.append(
            f"{plural(counts[ALREADY_FAILS], 'seed')} failed before any change. Check the labels, the scale of the "
            "inputs and preprocess=, or pass seeds that the models get right."
        )
    if counts[NO_GRADIENT] > counts[FOUND]:
        notes.append(
            f"{plural(counts[NO_GRADIENT], 'seed')} had no gradient that could be followed: it was zero or NaN, or "
            "the constraint and the domain left no room for it. Check the scale of the inputs, or loosen those."
        )
    if counts[EXHAUSTED] > counts[FOUND]:
        ways = _ways_on(settings)
        spent = f"{plural(counts[EXHAUSTED], 'seed')} gave no finding in steps={settings['steps']}."
        notes.append(f"{spent} Try {'; or '.join(ways)}.")
    if n_rounded_out := sum(finished.n_rounded_out for finished in state.finished_groups):
        notes.append(
            f"Your constraint gives values between the domain's levels, so {plural(n_rounded_out, 'finding')} had to "
            "be rounded out of it, by less than one level. To keep them inside, have project() return those levels."
        )
    if n_plain := sum(finished.n_plain for finished in state.finished_groups):
        notes.append(
            f"{plural(n_plain, 'finding')} covered none of the neurons that were aimed at, so the search fell back "
            "to a plain failure. A looser constraint or more steps may cover more."
        )
    for model, tracker in enumerate(trackers):
        if dead := [
            tracker.layout.name_of(int(at)) for at in np.flatnonzero(state.dead_counts.dead(model) & ~tracker.covered())
        ]:
            notes.append(
                f"Given up as dead in {tracker.runner.name}: {some(dead)}, at 0 through {PATIENCE} steps aimed at each."
            )
    return notes


def _ways_on(settings: dict[str, Any]) -> list[str]:
    latest = (settings["changes"] or [settings])[-1]
    constraint = latest["constraint"]
    ways = [_LOOSER.get(constraint["name"], "a looser constraint")] if constraint else []
    if settings["method"] == "fgsm":
        return [*ways, "method='pgd'"]
    if not latest["step_size"]:  # The step rule follows no gradient.
        if constraint["name"] == "Features":
            ways = ["a larger max_changed, or more columns that may change"]
        elif (set(constraint["limits"]) - set(constraint["own"])) & set(FOR_TEXT):
            ways = ["more edits"]
        ways.append("more steps")
    elif not constraint or constraint["name"] != "Lighting":
        ways.append("more steps or another step_size")
    if settings.get("objective") == "paper":
        ways.append("objective='margin', which finds more")
    if settings.get("search") == "swarm":
        ways.append("method='gradient', which finds more")
    if settings.get("target") is not None:
        ways.append("no target")
    if "tolerance" in settings.get("task", {}):
        ways.append("a smaller tolerance")
    return ways
