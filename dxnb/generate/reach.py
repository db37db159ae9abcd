"""`dxnb.reach`: search for an input that covers one neuron."""

import dataclasses
from typing import Any

import numpy as np

from dxnb.backends.records import Structure
from dxnb.core import checks
from dxnb.core.domain import Domain
from dxnb.core.errors import Error
from dxnb.core.text import number
from dxnb.core.types import Array, Model
from dxnb.coverage import criteria
from dxnb.coverage.by_layer import ByLayer
from dxnb.coverage.criteria import KMNC, NBC, SNAC, TKNC, Criterion
from dxnb.coverage.profile_result import Profile
from dxnb.coverage.request import Request
from dxnb.generate import step_settings
from dxnb.generate.goals.neuron import REACHABLE, NeuronGoal
from dxnb.generate.run import Run, interruptible
from dxnb.generate.setup import SearchSetup
from dxnb.generate.suite import Suite
from dxnb.model import fingerprints
from dxnb.model.runner import ModelRunner


def reach(
    model: Model,
    x: Any,
    neuron: tuple[str, int],
    *,
    criterion: criteria.Key = "nc",
    profile: Profile | None = None,
    neurons: str | None = None,
    constraint: Any = None,
    domain: Domain | None = None,
    steps: int = 100,
    step_size: Any = None,
    preprocess: Any = None,
    shrink: bool = True,
    batch_size: int | None = None,
    max_batches: int | None = None,
    seed: int = 0,
) -> Suite:
    """Search from each seed for an input that covers one neuron.

    The suite's `inputs` cover it, and its `predictions` are the neuron's values. If it is empty, the neuron is
    unreached, and its notes say how near the search came or that the neuron seems dead.

    Args:
        neuron: A layer's key and an index, as `cov.uncovered(...)` lists them.
        criterion, profile, neurons: What "covered" means, as for `dxnb.cover`: at least one hit.

    The other arguments are those of `dxnb.explore`.
    """
    request = Request(profile, [criterion], neurons, None)
    if (chosen := request.criteria[0])._counts_patterns:
        raise Error(f"criterion={chosen} counts patterns, which belong to no one neuron. Pass 'tknc'.")
    if not isinstance(chosen, REACHABLE):
        raise Error(f"criterion={chosen} gives a search no direction. Pass 'nc', say.")
    with interruptible():
        setting = SearchSetup(
            model,
            x,
            None,
            domain=domain,
            preprocess=preprocess,
            output=None,
            batch_size=batch_size,
            max_batches=max_batches,
            seed=seed,
        )
        setting.check_one_model()
        goal = _neuron_goal(request, chosen, neuron, setting.runners[0], setting.structures[0])
        setting.notes += _warnings_of_profile(request, setting)
        step_rule = step_settings.chosen_rule(constraint, step_size, setting.space, setting.seeds)
        run = Run(
            setting, goal, step_settings.StepSettings(step_rule), {"method": "reach", "steps": steps, "shrink": shrink}
        )
    suite = run.finish()
    suite.notes.insert(
        0, _verdict(goal, suite, np.concatenate([end.outputs for end in run.timeline.state.finished_groups]))
    )
    return suite


def _warnings_of_profile(request: Request, setting: SearchSetup) -> list[str]:
    (runner,), seeds = setting.runners, setting.seeds
    warnings = request.warn_of_other_weights(fingerprints.weights(runner.model))
    if runner.preprocess is None:  # A profile knows the model's own inputs.
        warnings += request.warn_of_other_columns(seeds.feature_names)
        warnings += request.warn_of_far_inputs([(float(seeds.lowest.min()), float(seeds.highest.max()))])
    return warnings


def _neuron_goal(
    request: Request, criterion: Criterion, neuron: Any, runner: ModelRunner, structure: Structure
) -> NeuronGoal:
    if not isinstance(neuron, tuple | list) or len(neuron) != 2:
        raise Error(f"neuron={checks.brief(neuron)} is no neuron. Pass a layer's key and an index: ('fc1', 3).")
    layout, profile = request.resolve(runner.model, structure)
    group, span = ByLayer({group.key: (group, span) for group, span in layout.spans()})[neuron[0]]
    if (index := checks.count("neuron[1]", neuron[1], least=0)) >= group.width:
        raise Error(f"neuron={neuron} is past the end of its layer. Pass an index from 0 to {group.width - 1}.")
    if not criterion._can_reach(group):
        raise Error(
            f"neuron={neuron} is unreachable under {criterion}: a layer's only value always scales to 0. "
            "Pass criterion=dxnb.NC(scaling='none')."
        )
    least = most = 0.0
    if profile and isinstance(criterion, KMNC | NBC | SNAC):
        least, most = (float(end[span][index]) for end in profile._corners(getattr(criterion, "sigma", 0)))
    return NeuronGoal(runner, structure, dataclasses.replace(layout, groups=(group,)), index, criterion, (least, most))


def _verdict(goal: NeuronGoal, suite: Suite, last_outputs: Array) -> str:
    name = f"{goal.layout.groups[0].key}[{goal.index}]"
    values, room = last_outputs[:, 0].T
    if len(suite):
        return f"Reached {name} under {goal.criterion} from {len(suite):,} of {len(suite.outcomes):,} seeds."
    if not np.isfinite(values).any():
        return f"Unreached: {name} is NaN or infinite from every seed."
    # Under TKNC the search also pushes the rivals down, which can switch a living neuron off with them.
    if not values.any() and not isinstance(goal.criterion, TKNC):
        return f"Unreached: {name} seems dead. The search left it at exactly 0 from every seed."
    nearest = number(values[np.nan_to_num(room, nan=-np.inf).argmax()], 4)
    return f"Unreached: {name} under {goal.criterion}. Its value was {nearest} where the search came nearest."
