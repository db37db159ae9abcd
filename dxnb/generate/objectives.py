"""What a search for failures climbs. Each objective gives two terms: the other models', then the target's."""

from collections.abc import Callable
from typing import Any, TypeAlias

from dxnb.backends.tensorflow.runtime import tf
from dxnb.core import checks
from dxnb.core.errors import Error, wrap_user_error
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
        own = tf.cast(ask("objective", objective, task, outputs, labels), tf.float32)
        return [tf.zeros_like(own), own]
    is_target = tf.one_hot(target, outputs.shape[1])
    if objective == "paper" and (outputs.shape[1] > 1 or not isinstance(task, Regress)):
        lowered = raised = task.scores(outputs, labels)
    else:
        lowered = task.margins(outputs, labels)
        raised = tf.zeros_like(lowered) if isinstance(task, Regress) else -tf.nn.relu(_HELD_AT - lowered)
    return [tf.reduce_sum(raised * (1 - is_target), 1), -lambda1 * tf.reduce_sum(lowered * is_target, 1)]


def ask(name: str, function: OwnFunction, task: Task, outputs: Tensor, labels: Tensor) -> Tensor:
    """Call the user's objective or oracle."""
    with wrap_user_error(f"{name}=", ON_TENSORS):
        answer = tf.convert_to_tensor(function(tf.unstack(outputs, axis=1), labels))
    if answer.shape[1:].as_list() not in ([], [1]) or not answer.shape[:1].is_compatible_with(outputs.shape[:1]):
        raise Error(f"{name}= returned shape {answer.shape}. Return one value for each input.")
    if answer.dtype == tf.string:
        raise Error(f"{name}= returned text. Return a number or a bool for each input.")
    if not answer.shape.rank:
        raise Error(f"{name}= returned a single value. Return one for each input.")
    return tf.reshape(answer, [-1])
