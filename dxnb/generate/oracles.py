"""Whether an input fails."""

import numpy as np

from dxnb.backends.base import xp
from dxnb.core import checks
from dxnb.core.errors import Error
from dxnb.core.types import Tensor
from dxnb.generate.objectives import OwnFunction, ask
from dxnb.model.tasks import Regress, Task

_N_NUDGES = 2


def chosen(oracle: OwnFunction | None) -> OwnFunction | None:
    if oracle is not None and not callable(oracle):
        raise Error(f"oracle={checks.brief(oracle)} is no function. Pass one of (outputs, labels), or leave it out.")
    return oracle


def departs(task: Task, outputs: Tensor, labels: Tensor, margin: float) -> Tensor:
    return xp.any(task.departs(outputs, labels, margin), 1)


def disagree(task: Task, outputs: Tensor, margin: float) -> Tensor:
    return xp.any(task.differ(outputs, margin), [1, 2])


def stands_alone(task: Task, outputs: Tensor, labels: Tensor, target: int, margin: float) -> Tensor:
    """The target differs from each of the others, and they agree. Of two models, it is the farther from the label."""
    others = [index for index in range(outputs.shape[1]) if index != target]
    from_each = xp.all(xp.take(task.differ(outputs, margin)[:, target], others, axis=1), 1)
    if len(others) == 1:
        errors = task.errors(outputs, labels)
        return from_each & (errors[:, target] > errors[:, others[0]])
    return from_each & ~disagree(task, xp.take(outputs, others, axis=1), 0)


def own(oracle: OwnFunction, task: Task, outputs: Tensor, labels: Tensor, margin: float) -> Tensor:
    """A yes or no has no margin, so the answer must also hold with the outputs nudged either way by one."""
    size = margin * (task.tolerance if isinstance(task, Regress) else 1)
    nudges = np.random.default_rng(0).uniform(-size, size, (_N_NUDGES if margin else 0, *outputs.shape[1:]))
    answers = [ask("oracle", oracle, task, outputs + nudge, labels) for nudge in (0.0, *nudges, *-nudges)]
    if (dtype := xp.dtype_name(answers[0])) != "bool":
        raise Error(f"oracle= returned {dtype} values. Return True for each input that fails.")
    return xp.all(xp.stack(answers), 0)
