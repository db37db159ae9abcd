"""`dxnb.reach`: search for an input that covers one neuron."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from dxnb.backends.tensorflow.compile import Rows
from dxnb.backends.tensorflow.runtime import Array, Model, Tensor, tf
from dxnb.core import checks
from dxnb.core.domain import Domain
from dxnb.core.errors import Error
from dxnb.core.text import number
from dxnb.coverage import criteria
from dxnb.coverage.by_layer import ByLayer
from dxnb.coverage.criteria import KMNC, NBC, NC, SNAC, TKNC, TKNP, Criterion
from dxnb.coverage.profile_result import Profile
from dxnb.coverage.request import Request
from dxnb.coverage.signals import Signals
from dxnb.generate import step_settings
from dxnb.generate.goals.base import Goal
from dxnb.generate.run import Run, Setting, interruptible
from dxnb.generate.suite import Suite
from dxnb.model import fingerprints
from dxnb.model.activations import Frame, ReadingPlan
from dxnb.model.forward import choose_layout
from dxnb.model.layout import Layout
from dxnb.model.runner import Member
from dxnb.model.trace import Survey

_MARGIN = 1e-4  # As a share of the bar that the value must pass, so that another batch size does not undo it.


@dataclasses.dataclass(frozen=True)
class Covering(Goal):
    """Its outputs are the neuron's value, and its room: how far that lies on the covered side."""

    seeds_can_be_findings: ClassVar[bool] = True
    member: Member
    survey: Survey
    layout: Layout  # Of the neuron's layer alone.
    index: int
    criterion: Criterion
    corners: tuple[float, float]
    margin: float = _MARGIN

    @property
    def members(self) -> tuple[Member, ...]:
        return (self.member,)

    def blank_labels(self, count: int) -> Array:
        return np.zeros(count, np.float32)

    def summary(self, outputs: Array, labels: Array) -> tuple[Array, Array, Array]:
        return outputs[..., 0], labels, np.zeros(len(labels), np.int64)

    def to_json(self) -> dict[str, Any]:
        (group,) = self.layout.groups
        return {
            "neuron": {"layer": group.key, "identity": group.identity, "index": self.index},
            "neurons": self.layout.neurons,
            "criterion": criteria.to_json(self.criterion),
            "corners": self.corners,
            "margin": self.margin,
        }

    def look(self, x: Tensor, plans: Sequence[ReadingPlan]) -> tuple[Tensor, list[Frame | None]]:
        needs_extremes = self.criterion._needs_extremes
        plan = ReadingPlan(
            self.member.model, self.survey, self.layout, with_extremes=needs_extremes, with_gradient=True
        )
        frame = self.member.run(x, plan)[1]
        assert frame is not None
        signals = Signals(frame, self.layout)
        value = signals.values[:, self.index]
        by_call = [signals.by_call(part) for part in (value, self._room(value, signals))]
        return tf.stack([tf.reduce_max(part, 0) for part in by_call], 1)[:, None], []

    def _room(self, value: Tensor, signals: Signals) -> Tensor:
        criterion, (least, most) = self.criterion, self.corners
        if isinstance(criterion, NC):
            if criterion.scaling == "none":
                return (value - criterion.threshold) / max(1, abs(criterion.threshold))
            floor, ceiling = (end[:, 0] for end in signals.frame.extremes)
            # Where the whole layer is off there is no scale yet, and the value itself shows the way.
            span = tf.where(ceiling > floor, ceiling - floor, 1.0)
            return (value - tf.where(ceiling > floor, floor, tf.stop_gradient(floor))) / span - criterion.threshold
        if isinstance(criterion, TKNC):
            if criterion.k >= self.layout.size:
                return 1 + value - tf.stop_gradient(value)
            others = tf.where(np.arange(self.layout.size) == self.index, -math.inf, signals.values)
            rival = tf.math.top_k(others, criterion.k).values[:, -1]
            return (value - rival) / tf.stop_gradient(tf.maximum(1.0, tf.abs(rival)))
        scale = max(abs(least), abs(most)) or 1
        above, below = (value - most) / scale, (least - value) / scale
        if isinstance(criterion, KMNC):
            return self.margin + tf.where(above > below, -above, -below)
        # A ReLU cannot go below a lower corner at 0, however near it is.
        return above if isinstance(criterion, SNAC) else tf.where((below > above) & (value != 0), below, above)

    def aim(self, outputs: Tensor, rows: Rows) -> Rows:
        return {"labels": tf.where(rows["fresh"], outputs[:, 0, 0], rows["labels"]), "target": rows["target"]}

    def terms(self, outputs: Tensor, aim: Rows, lambda1: Tensor) -> list[Tensor]:
        return [outputs[:, 0, 1]]

    def is_met(self, outputs: Tensor, aim: Rows) -> Tensor:
        room = outputs[:, 0, 1]
        return room >= self.margin if isinstance(self.criterion, KMNC) else room > self.margin

    def no_gradient(self) -> Error:
        return self.member.no_gradient(f"layer {self.layout.groups[0].key!r} does not depend smoothly on it")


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
    if isinstance(chosen := request.criteria[0], TKNP):
        raise Error(f"criterion={chosen} counts patterns, which belong to no one neuron. Pass 'tknc'.")
    with interruptible():
        setting = Setting(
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
        goal = _covering(request, chosen, neuron, setting.members[0], setting.surveys[0])
        setting.notes += _warnings_of_profile(request, setting)
        mover = step_settings.climbing(constraint, step_size, setting.space, setting.seeds)
        run = Run(setting, goal, step_settings.Tactics(mover), {"method": "reach", "steps": steps, "shrink": shrink})
    suite = run.finish()
    suite.notes.insert(0, _verdict(goal, suite, np.concatenate([end.outputs for end in run.timeline.state.endings])))
    return suite


def _warnings_of_profile(request: Request, setting: Setting) -> list[str]:
    (member,), seeds = setting.members, setting.seeds
    warnings = request.warn_of_other_weights(fingerprints.weights(member.model))
    if member.preprocess is None:  # A profile knows the model's own inputs.
        warnings += request.warn_of_other_columns(seeds.feature_names)
        warnings += request.warn_of_far_inputs([(float(seeds.lowest.min()), float(seeds.highest.max()))])
    return warnings


def _covering(request: Request, criterion: Criterion, neuron: Any, member: Member, survey: Survey) -> Covering:
    if not isinstance(neuron, tuple | list) or len(neuron) != 2:
        raise Error(f"neuron={checks.brief(neuron)} is no neuron. Pass a layer's key and an index: ('fc1', 3).")
    layout, profile = request.resolve(member.model, survey)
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
    return Covering(member, survey, dataclasses.replace(layout, groups=(group,)), index, criterion, (least, most))


def restored(settings: dict[str, Any], members: Sequence[Member], surveys: Sequence[Survey]) -> Covering:
    neuron, layout = settings["neuron"], choose_layout(members[0].model, surveys[0], settings["neurons"], None)
    groups = tuple(group for group in layout.groups if group.identity == tuple(neuron["identity"]))
    if len(members) > 1 or not groups:
        raise Error(f"models= is not one model with a layer like {neuron['layer']!r}. Pass the one that was searched.")
    criterion, layout = criteria.from_json(settings["criterion"]), dataclasses.replace(layout, groups=groups)
    return Covering(members[0], surveys[0], layout, neuron["index"], criterion, tuple(settings["corners"]), 0)


def _verdict(goal: Covering, suite: Suite, last_outputs: Array) -> str:
    name = f"{goal.layout.groups[0].key}[{goal.index}]"
    values, room = last_outputs[:, 0].T
    if len(suite):
        return f"Reached {name} under {goal.criterion} from {len(suite):,} of {len(suite.outcomes):,} seeds."
    if not np.isfinite(values).any():
        return f"Unreached: {name} is NaN or infinite from every seed."
    if not values.any():
        return f"Unreached: {name} seems dead. The search left it at exactly 0 from every seed."
    nearest = number(values[np.nan_to_num(room, nan=-np.inf).argmax()], 4)
    return f"Unreached: {name} under {goal.criterion}. Its value was {nearest} where the search came nearest."
