"""What a search for failures climbs. Each objective gives two terms: the other models', then the target's."""

from collections.abc import Callable
from typing import Any, TypeAlias

from dxnb.backends.base import xp
from dxnb.core import checks
from dxnb.core.errors import Error, wrap_user_error
from dxnb.core.shapes import are_compatible
from dxnb.core.types import Tensor
from dxnb.model.runner import ON_TENSORS
from dxnb.model.tasks import Regress, Task

OwnFunction: TypeAlias = Callable[[list[Tensor], Tensor], Tensor]
NAMES = ("margin", "paper")
_HELD_AT = 1.0  # The margin at which the other models are held.


def chosen(objective: Any) -> str | OwnFunction:
    own: OwnFunction = objective
    return own if callable(objective) else checks.choice("objective", objective, NAMES)


def terms(
    objective: str | OwnFunction, task: Task, outputs: Tensor, labels: Tensor, target: Tensor, lambda1: Tensor
) -> list[Tensor]:
    if callable(objective):
        own = xp.astype(ask("objective", objective, task, outputs, labels), "float32")
        return [xp.zeros_like(own), own]
    is_target = xp.one_hot(target, outputs.shape[1])
    if objective == "paper" and (outputs.shape[1] > 1 or not isinstance(task, Regress)):
        lowered = raised = task.scores(outputs, labels)
    else:
        lowered = task.margins(outputs, labels)
        raised = xp.zeros_like(lowered) if isinstance(task, Regress) else -xp.relu(_HELD_AT - lowered)
    return [xp.sum(raised * (1 - is_target), 1), -lambda1 * xp.sum(lowered * is_target, 1)]


def ask(name: str, function: OwnFunction, task: Task, outputs: Tensor, labels: Tensor) -> Tensor:
    """Call the user's objective or oracle."""
    with wrap_user_error(f"{name}=", ON_TENSORS):
        answer = xp.asarray(function(xp.unstack(outputs, axis=1), labels), like=outputs)
    if list(answer.shape[1:]) not in ([], [1]) or not are_compatible(answer.shape[:1], outputs.shape[:1]):
        raise Error(f"{name}= returned shape {answer.shape}. Return one value for each input.")
    if xp.dtype_name(answer) == "string":
        raise Error(f"{name}= returned text. Return a number or a bool for each input.")
    if not len(answer.shape):
        raise Error(f"{name}= returned a single value. Return one for each input.")
    return xp.reshape(answer, [-1])
