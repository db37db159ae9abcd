"""Why a search found little or nothing, and what to try."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dxnb.coverage.report import plural, some
from dxnb.generate.states import ALREADY_FAILS, EXHAUSTED, FOUND, NO_GRADIENT, UNFINISHED, State
from dxnb.generate.steering import PATIENCE, Tracker
from dxnb.model.runtime import Array

_LOOSER = {
    "Ball": "a larger eps",
    "Blackout": "a larger patch",
    "Features": "more columns that may change",
    "Lighting": "a larger limit (every offset within this one was tried)",
    "Occlusion": "a larger rectangle, or one over what the models look at",
    "own": "a looser constraint",
}


def on(state: State, outcomes: Array, trackers: Sequence[Tracker], settings: dict[str, Any]) -> list[str]:
    counts = np.bincount(outcomes, minlength=UNFINISHED + 1)
    notes = []
    if counts[UNFINISHED]:
        notes.append(f"Incomplete: the search has not finished {plural(counts[UNFINISHED], 'seed')}.")
    elif not counts[FOUND]:
        notes += ["Nothing was found."]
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
        held = f"{plural(counts[EXHAUSTED], 'seed')} held out for all of steps={settings['steps']}."
        notes.append(f"{held} Try {'; or '.join(ways)}.")
    if n_disallowed := sum(ending.n_disallowed for ending in state.endings):
        notes.append(
            f"For {plural(n_disallowed, 'seed')}, rounding to the domain's levels led outside your constraint, and "
            "such an input is no finding. Have project() return values on those levels."
        )
    for model, tracker in enumerate(trackers):
        if dead := [
            tracker.layout.name_of(int(at)) for at in np.flatnonzero(state.silence.dead(model) & ~tracker.covered())
        ]:
            notes.append(
                f"Given up as dead in {tracker.member.name}: {some(dead)}, at 0 through {PATIENCE} steps aimed at each."
            )
    return notes


def _ways_on(settings: dict[str, Any]) -> list[str]:
    constraint = (settings["changes"] or [settings])[-1]["constraint"]
    ways = [_LOOSER[constraint["name"]]] if constraint else []
    if settings["method"] == "fgsm":
        return [*ways, "method='pgd'"]
    if not constraint or constraint["name"] != "Lighting":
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
