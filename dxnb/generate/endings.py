"""What is done for seeds as they leave the batch: a last resort for some, and shrinking for the findings."""

import dataclasses
from typing import TYPE_CHECKING

from dxnb.backends.base import xp
from dxnb.generate import shrink, sweep
from dxnb.generate.batch import SearchBatch
from dxnb.generate.cause_rule import CauseRule
from dxnb.generate.state import ALREADY_FAILS, FOUND, NO_GRADIENT, FinishedSeeds, State

if TYPE_CHECKING:
    from dxnb.generate.loop import Loop


def ended(loop: "Loop", group: State, outcome: int) -> list[FinishedSeeds]:
    """Seeds that stopped for one reason. Some that had no finding at their last step may yet get one."""
    if outcome in (FOUND, ALREADY_FAILS):
        return [_finished(loop, group, outcome)]
    fallen_back = []
    if "fallback" in group.rows and (has_failed := xp.to_numpy(group.rows["has_failed"])).any():
        fallen_back = [_fallen_back(loop, group.only(has_failed))]
        if has_failed.all():
            return fallen_back
        group = group.only(~has_failed)
    rescued, by_sweep = _last_resort(loop, group)
    is_rescued = xp.to_numpy(rescued.rows["goal_met"])
    is_still = ~xp.to_numpy(group.rows["has_moved"])
    parts = [(rescued, is_rescued, FOUND), (group, ~is_rescued & ~is_still, outcome)]
    parts.append((group, ~is_rescued & is_still, NO_GRADIENT))
    return fallen_back + [_finished(loop, part.only(kept), end, by_sweep) for part, kept, end in parts if kept.any()]


def _fallen_back(loop: "Loop", group: State) -> FinishedSeeds:
    rows: SearchBatch = group.rows | group.rows["fallback"].rows
    neurons = xp.to_numpy(rows.pop("neurons"))
    finished = _finished(loop, dataclasses.replace(group, rows=rows, neurons=neurons), FOUND)
    return dataclasses.replace(finished, n_plain=int((neurons < 0).all(1).sum()))


def _last_resort(loop: "Loop", group: State) -> tuple[State, bool]:
    """The step rule's best input, or the first of the constraint's sweep. "goal_met" says where that fails."""
    step_rule, rows = group.step_settings.step_rule, group.rows
    if not step_rule.stops_at_failure:
        rows = rows | shrink.evaluated({**rows, "x": rows["step_state"].best}, step_rule, loop.evaluator)
        return dataclasses.replace(group, rows=rows), False
    found, offsets = sweep.swept(rows, step_rule, loop.evaluator, loop.n_tried_together)
    if found.any():
        rows = rows | sweep.offset_by(rows, offsets, step_rule, loop.evaluator)
    return dataclasses.replace(group, rows=rows), True


def _finished(loop: "Loop", group: State, outcome: int, by_sweep: bool = False) -> FinishedSeeds:
    rows = group.rows.copy()
    seeds, inputs, outputs, labels = map(
        xp.to_numpy, (rows["seeds"], rows["candidate"], rows["outputs"], rows["labels"])
    )
    allowed, rule, causes = xp.to_numpy(rows["allowed"]), group.step_settings.step_rule, None
    if outcome == FOUND and isinstance(rule, CauseRule):
        inputs, outputs, causes = rule.finished(loop.trial(group, rule), shrinks=loop.shrinks)
    elif outcome == FOUND and loop.shrinks and not by_sweep:
        if "fallback" in group.rows and group.step_settings.lambda2:
            rows["neurons"] = rule.space.xp.asarray(group.neurons)
        inputs, outputs, allowed = shrink.shrunk(rows, rule, loop.evaluator)
    n_rounded_out = int((~allowed).sum()) if outcome == FOUND else 0
    found = group.index, group.n_steps, seeds, inputs, outputs, labels
    return FinishedSeeds(outcome, *found, by_sweep, n_rounded_out, group.fitness, causes)
