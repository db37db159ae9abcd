"""`dxnb.attack`: five adversarial attacks."""

import math
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from dxnb.core import checks
from dxnb.core.domain import Domain
from dxnb.core.errors import Error
from dxnb.core.types import Array, Model
from dxnb.data import order
from dxnb.data.space import Space
from dxnb.generate import constraints, step_settings
from dxnb.generate.attacks.cw import CarliniWagner
from dxnb.generate.attacks.jsma import SalientPair
from dxnb.generate.attacks.pgd import RandomStart
from dxnb.generate.goals.attack import AttackGoal
from dxnb.generate.run import Run, interruptible
from dxnb.generate.setup import SearchSetup
from dxnb.generate.step_rules import StepRule
from dxnb.generate.suite import Suite
from dxnb.model import group
from dxnb.model.tasks import Classify, Task

IN_A_BALL = ("fgsm", "bim", "pgd")
METHODS = (*IN_A_BALL, "jsma", "cw")
_OBJECTIVES = {**dict.fromkeys(IN_A_BALL, "loss"), "jsma": "rival", "cw": "margin"}
_STEPS = {"fgsm": 1, "bim": 10, "pgd": 40, "cw": 200}
_JSMA_SHARE, _MOST_JSMA_STEPS = 0.145, 500  # The share of the values that its authors allow to change.
_CW_RATE = 0.1


def attack(
    model: Model,
    x: Any,
    y: Any = None,
    *,
    method: str = "pgd",
    eps: Any = None,
    norm: float | str | None = None,
    domain: Domain | None = None,
    steps: int | None = None,
    step_size: Any = None,
    target: Any = None,
    preprocess: Any = None,
    task: str | None = None,
    tolerance: float | None = None,
    output: str | int | None = None,
    margin: float | None = None,
    shrink: bool = False,
    class_names: Sequence[str] | None = None,
    batch_size: int | None = None,
    max_batches: int | None = None,
    seed: int = 0,
) -> Suite:
    """Search from each seed for an input that one model gets wrong, by a published attack.

    Args:
        method: "fgsm", "bim", "pgd", "jsma" or "cw". All but "cw" stop at a seed's first failure.
        eps, norm: The ball of the first three, in raw units. `eps` may be a list, with one for each column or
            channel. By default it is a tenth of each one's range in the domain, in "inf".
        steps: By default 1, 10, 40, enough to change 14.5% of the values, and 200.
        step_size: By default `eps` for "fgsm", a quarter of it for "bim" and "pgd", and the domain's range for
            "jsma". For "cw" it is Adam's rate, by default 0.1.
        target: The class that the model should say: one for all seeds, or one for each. By default any wrong one.
        shrink: Off by default, so that the findings are the attack's own.

    The other arguments are those of `dxnb.explore`.
    """
    method = checks.choice("method", method.lower() if isinstance(method, str) else method, METHODS)
    _refuse_unused(method, eps=eps, norm=norm, steps=steps, step_size=step_size)
    with interruptible():
        setting = SearchSetup(
            model,
            x,
            y,
            domain=domain,
            preprocess=preprocess,
            output=output,
            batch_size=batch_size,
            max_batches=max_batches,
            seed=seed,
            class_names=class_names,
        )
        setting.check_one_model()
        if setting.seeds.y is None:
            raise Error("y=None, and an attack needs to know what is right. Pass the seeds' labels as y=.")
        step_rule, steps = _step_rule(
            method, setting.space, eps, norm, checks.optional_count("steps", steps), step_size
        )
        model_group = setting.make_group(task, tolerance, by_place=True)
        if not isinstance(model_group.task, Classify) and (method == "jsma" or target is not None):
            asked = "method='jsma'" if target is None else "target="
            raise Error(
                f"{asked} is for classifiers, and the task is {model_group.task.name!r}. Use 'pgd' with no target."
            )
        labels = model_group.labels(setting.seeds.y, setting.seeds.count)
        if target is not None and not isinstance(target, numbers.Real) and order.shuffles(x):
            raise Error(f"target= is paired with x by place, and x is a dataset that shuffles. {order.UNSHUFFLED}")
        targets = None if target is None else _targets(target, labels, model_group.task)
        margin = group.chosen_margin(margin, setting.runners)
        goal = AttackGoal(model_group, margin, True, True, _OBJECTIVES[method], is_targeted=target is not None)
        settings = {"method": method, "steps": steps, "shrink": shrink, "target": None}
        if targets is not None:
            settings["target"] = checks.plain(targets if np.ndim(target) else targets[0])
        run = Run(setting, goal, step_settings.StepSettings(step_rule), settings, labels=labels, targets=targets)
    return run.finish()


def _refuse_unused(method: str, **given: object) -> None:
    unused = {"fgsm": ("steps", "step_size"), "jsma": ("eps", "norm"), "cw": ("eps", "norm")}.get(method, ())
    for name in unused:
        if given[name] is not None:
            why = "takes one step of eps" if method == "fgsm" else "stays in no ball, and seeks the smallest change"
            raise Error(f"{name}={checks.brief(given[name])} does not go with {method!r}, which {why}. Leave it out.")


def _step_rule(
    method: str, space: Space, eps: Any, norm: Any, steps: int | None, step_size: Any
) -> tuple[StepRule, int]:
    size, step = math.prod(space.shape), step_settings.chosen_step(step_size, space)
    if method == "jsma":
        step_rule = SalientPair(space, constraints.Constraint(), np.asarray(space.span) if step is None else step)
        return step_rule, steps or min(_MOST_JSMA_STEPS, max(1, int(_JSMA_SHARE * size / 2)))
    steps = steps or _STEPS[method]
    if method == "cw":
        return CarliniWagner(space, np.array(_CW_RATE) if step is None else step, steps), steps
    eps = constraints.default_eps(space.span) if eps is None else eps
    ball = constraints.Ball(eps, "inf" if norm is None else norm)._fitted(space)
    step = np.asarray(ball._radii / (1 if method == "fgsm" else 4)) if step is None else step
    if ball.norm == 2:  # In an attack a step is measured in the ball's own norm.
        step = np.asarray(step / math.sqrt(size))
    return (RandomStart(space, ball, step), steps + 1) if method == "pgd" else (StepRule(space, ball, step), steps)


def _targets(target: Any, labels: Array, task: Task) -> Array:
    targets = task.labels(
        np.full(len(labels), target) if isinstance(target, numbers.Real) else target, len(labels), "target"
    )
    if len(same := np.flatnonzero(targets == labels)):
        raise Error(
            f"target= is {targets[same[0]]} for seed {same[0]:,}, which is its label. Pass only seeds of other "
            "classes: x[y != target]."
        )
    return targets
