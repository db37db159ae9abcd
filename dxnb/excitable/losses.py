"""What a coalition is worth: the task's own loss, or the user's."""

import dataclasses
from collections.abc import Callable
from typing import Any, TypeAlias

from dxnb.backends.base import Backend, xp
from dxnb.core import checks
from dxnb.core.errors import Error, wrap_user_error
from dxnb.core.shapes import are_compatible
from dxnb.core.types import Array, Tensor
from dxnb.data.labels import numbers_for_each
from dxnb.excitable.game_layers import GameLayers
from dxnb.model import tasks

OwnLoss: TypeAlias = Callable[[Tensor, Tensor], Tensor]
ADVICE = (
    "It is given y and the model's output as batched tensors. Pass y in the form that it takes: classes for a sparse "
    "loss, and otherwise rows like the output's."
)
_NAMES = {"classify": "cross-entropy", "multilabel": "binary cross-entropy", "regress": "squared error"}


def chosen(backend: Backend, loss: Any) -> OwnLoss | None:
    if loss is None:
        return None
    if (function := backend.loss_function(loss)) is None:
        raise Error(f"loss={checks.brief(loss)} is no loss. Pass a loss, its name, or a function of (y_true, y_pred).")
    return function


@dataclasses.dataclass(frozen=True)
class Loss:
    """A loss with a value for each input."""

    players: GameLayers
    own: OwnLoss | None

    @property
    def name(self) -> str:
        return "own" if self.own else _NAMES[self.players.model_group.task.name]

    def targets(self, y: object, count: int) -> tuple[Array, Array]:
        """The labels as the loss takes them, and as a result shows them."""
        task = self.players.model_group.task
        if self.own is None:
            labels = task.labels(y, count)
            return labels, task.shown_labels(labels)
        given = numbers_for_each("y", y, count).astype("float32")  # As Keras gives them to a loss.
        return given, task.labels(y, count) if isinstance(task, tasks.Classify) else given

    def __call__(self, head: Tensor, targets: Tensor) -> Tensor:
        """float64, for each input."""
        if self.own is None:
            return self.players.model_group.task.loss(self.players.outputs(head, "float64"), targets)[:, 0]
        if len(targets.shape) == len(head.shape) - 1 and head.shape[-1] == 1:
            targets = targets[..., None]  # As in `fit`. Otherwise each label would meet each output.
        with wrap_user_error("loss=", ADVICE):
            loss = xp.astype(xp.asarray(self.own(targets, head), like=head), "float64")
        if not len(loss.shape) or not are_compatible(loss.shape[:1], head.shape[:1]):
            raise Error(f"loss= returned shape {loss.shape}. Return a loss for each input, not their mean.")
        return xp.mean(loss, list(range(1, len(loss.shape))))
