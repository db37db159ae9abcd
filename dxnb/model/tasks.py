"""What a prediction is, and what it means for two to differ.

`outputs` is always (inputs, models, width): logits, or a regressor's values. One sigmoid is the two logits 0 and z.
"""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from dxnb.backends.base import xp
from dxnb.core import checks
from dxnb.core.arguments import either, option
from dxnb.core.errors import Error
from dxnb.core.text import plural
from dxnb.core.types import Array, Tensor
from dxnb.data.labels import numbers_for_each

_FAR = 1e30
NO_CLASS = -1  # A classifier's prediction where its output is NaN or infinite.


def class_names(names: object) -> list[str] | None:
    return None if names is None else list(checks.names("class_names", names, "class"))


@dataclasses.dataclass(frozen=True)
class Task:
    """How a model's outputs are read and compared with labels. Outputs are (inputs, models, width)."""

    name: ClassVar[str]
    label_dtype: ClassVar[Any]
    width: int

    def to_json(self) -> dict[str, Any]:
        return {"name": self.name, "width": self.width}

    def vote(self, outputs: Tensor) -> Tensor:
        """The label that the models give each input together."""
        raise NotImplementedError

    def margins(self, outputs: Tensor, labels: Tensor) -> Tensor:
        """(inputs, models): how firmly each model keeps to the label. Lowering it leads to a failure."""
        raise NotImplementedError

    def scores(self, outputs: Tensor, labels: Tensor) -> Tensor:
        """(inputs, models): DeepXplore's f(x)[c]."""
        return self.margins(outputs, labels)

    def loss(self, outputs: Tensor, labels: Tensor) -> Tensor:
        """(inputs, models), as precise as `outputs` even where a confident model makes it tiny."""
        raise NotImplementedError

    def departs(self, outputs: Tensor, labels: Tensor, margin: float) -> Tensor:
        """(inputs, models): is the model wrong, by at least the margin?"""
        raise NotImplementedError

    def clearance(self, outputs: Tensor, labels: Tensor, margin: float) -> Tensor:
        """(inputs, models). While all are above 0, a lone model does not depart, and several do not differ."""
        return self.margins(outputs, labels) + margin

    def errors(self, outputs: Tensor, labels: Tensor) -> Tensor:
        """(inputs, models): how far the prediction is from the label, as `odd_ones_out` counts it."""
        raise NotImplementedError

    def differ(self, outputs: Tensor, margin: float) -> Tensor:
        """(inputs, models, models): do the two disagree, by at least the margin?"""
        raise NotImplementedError

    def predictions(self, outputs: Array) -> Array:
        raise NotImplementedError

    def shown_labels(self, labels: Array) -> Array:
        return labels

    def check_names(self, names: Sequence[str] | None) -> None:
        if names is not None and len(names) != self.width:
            given = either("class_names= has", "the classes, which are those of the inputs or of --class-names, have")
            raise Error(f"{given} {plural(len(names), 'name')} for {self.width} outputs. Pass one for each.")

    def labels(self, y: object, count: int, name: str = "y") -> Array:
        values = numbers_for_each(name, y, count)
        return self._read(values.reshape(count, -1), name).astype(self.label_dtype)

    def _read(self, values: Array, name: str) -> Array:
        if values.shape[1] != self.width:
            raise Error(
                f"{name} has {values.shape[1]} values for each input, and the output {self.width}. Pass as many."
            )
        return values

    def blank_labels(self, count: int) -> Array:
        return np.zeros((count, self.width), self.label_dtype)


@dataclasses.dataclass(frozen=True)
class Classify(Task):
    """One class for each input."""

    name: ClassVar[str] = "classify"
    label_dtype: ClassVar[Any] = np.int64

    def vote(self, outputs: Tensor) -> Tensor:
        """By majority. Confidence settles a tie."""
        votes = xp.sum(xp.one_hot(xp.argmax(outputs, 2), self.width), 1)
        return xp.argmax(votes + 0.5 * xp.mean(xp.softmax(outputs), 1), 1)

    def scores(self, outputs: Tensor, labels: Tensor) -> Tensor:
        return xp.sum(outputs * xp.one_hot(labels, self.width, dtype=outputs.dtype)[:, None], 2)

    def rivals(self, outputs: Tensor, labels: Tensor) -> Tensor:
        """The logits, with the label's own out of the running."""
        return outputs - _FAR * xp.one_hot(labels, self.width, dtype=outputs.dtype)[:, None]

    def margins(self, outputs: Tensor, labels: Tensor) -> Tensor:
        return self.scores(outputs, labels) - xp.max(self.rivals(outputs, labels), 2)

    def log_odds(self, outputs: Tensor, labels: Tensor) -> Tensor:
        return self.scores(outputs, labels) - xp.logsumexp(self.rivals(outputs, labels), 2)

    def loss(self, outputs: Tensor, labels: Tensor) -> Tensor:
        return xp.softplus(-self.log_odds(outputs, labels))

    def departs(self, outputs: Tensor, labels: Tensor, margin: float) -> Tensor:
        return (xp.argmax(outputs, 2) != labels[:, None]) & (self.margins(outputs, labels) <= -margin)

    def errors(self, outputs: Tensor, labels: Tensor) -> Tensor:
        return xp.astype(xp.argmax(outputs, 2) != labels[:, None], "float32")

    def differ(self, outputs: Tensor, margin: float) -> Tensor:
        classes, best = xp.argmax(outputs, 2), xp.top_k(outputs, 2)[0]
        firm = best[..., 0] - best[..., 1] >= margin
        return (classes[:, :, None] != classes[:, None]) & firm[:, :, None] & firm[:, None]

    def predictions(self, outputs: Array) -> Array:
        return np.where(np.isfinite(outputs).all(2), outputs.argmax(2), NO_CLASS)

    def _read(self, values: Array, name: str) -> Array:
        if values.shape[1] > 1:
            if (super()._read(values, name) < 0).any() or not np.allclose(values.sum(1), 1, atol=0.01):
                raise Error(
                    f"{name} holds rows that are neither one-hot nor probabilities, and the task is 'classify'. "
                    f"Pass classes, or {option('task', repr('multilabel'))}, or for a regressor a "
                    f"{option('tolerance')}."
                )
            return np.asarray(values.argmax(1))
        classes = values[:, 0].astype(np.float64)
        if len(odd := np.flatnonzero((classes % 1 != 0) | (classes < 0) | (classes >= self.width))):
            raise Error(
                f"{name} holds {classes[odd[0]]:g} for input {odd[0]:,}, but the classes are 0 to {self.width - 1}. "
                f"Pass classes or one-hot rows, or {option('task', repr('regress'))} for a regressor."
            )
        return classes

    def blank_labels(self, count: int) -> Array:
        return np.zeros(count, np.int64)


@dataclasses.dataclass(frozen=True)
class MultiLabel(Task):
    """A yes or no for each of several labels."""

    name: ClassVar[str] = "multilabel"
    label_dtype: ClassVar[Any] = np.bool_

    def vote(self, outputs: Tensor) -> Tensor:
        return xp.sum(xp.sign(outputs), 1) + 0.5 * xp.mean(xp.tanh(outputs), 1) > 0

    def margins(self, outputs: Tensor, labels: Tensor) -> Tensor:
        return xp.min(xp.where(labels[:, None], outputs, -outputs), 2)

    def loss(self, outputs: Tensor, labels: Tensor) -> Tensor:
        return xp.mean(xp.softplus(xp.where(labels[:, None], -outputs, outputs)), 2)

    def departs(self, outputs: Tensor, labels: Tensor, margin: float) -> Tensor:
        return xp.any(((outputs > 0) != labels[:, None]) & (xp.abs(outputs) >= margin), 2)

    def errors(self, outputs: Tensor, labels: Tensor) -> Tensor:
        return xp.sum(xp.astype((outputs > 0) != labels[:, None], "float32"), 2)

    def differ(self, outputs: Tensor, margin: float) -> Tensor:
        on, firm = outputs > 0, xp.abs(outputs) >= margin
        return xp.any((on[:, :, None] != on[:, None]) & firm[:, :, None] & firm[:, None], 3)

    def predictions(self, outputs: Array) -> Array:
        return outputs > 0

    def _read(self, values: Array, name: str) -> Array:
        if not np.isin(values, (0, 1)).all():
            raise Error(f"{name} holds values other than 0 and 1. Pass a row of flags for each input.")
        return super()._read(values, name)


@dataclasses.dataclass(frozen=True)
class Regress(Task):
    """Here the margin is a share of the tolerance."""

    name: ClassVar[str] = "regress"
    label_dtype: ClassVar[Any] = np.float32
    tolerance: float

    def to_json(self) -> dict[str, Any]:
        return {**super().to_json(), "tolerance": self.tolerance}

    def vote(self, outputs: Tensor) -> Tensor:
        """The median."""
        ordered, count = xp.sort(outputs, 1), outputs.shape[1]
        return (ordered[:, (count - 1) // 2] + ordered[:, count // 2]) / 2

    def margins(self, outputs: Tensor, labels: Tensor) -> Tensor:
        """Less the gap to the mean of the other models, or a lone model's gap to the label."""
        count = outputs.shape[1]
        others = (xp.sum(outputs, 1, keepdims=True) - outputs) / max(1, count - 1)
        gaps = outputs - (labels[:, None] if count == 1 else others)
        return -xp.max(xp.where(gaps < 0, -gaps, gaps), 2) / self.tolerance  # abs has no gradient at 0.

    def scores(self, outputs: Tensor, labels: Tensor) -> Tensor:
        return xp.mean(outputs, 2)

    def loss(self, outputs: Tensor, labels: Tensor) -> Tensor:
        return xp.mean(xp.square(outputs - xp.astype(labels, outputs.dtype)[:, None]), 2)

    def departs(self, outputs: Tensor, labels: Tensor, margin: float) -> Tensor:
        return xp.max(xp.abs(outputs - labels[:, None]), 2) > self.tolerance * (1 + margin)

    def clearance(self, outputs: Tensor, labels: Tensor, margin: float) -> Tensor:
        others = labels[:, None, None] if outputs.shape[1] == 1 else outputs[:, None]
        return 1 + margin - xp.max(xp.abs(outputs[:, :, None] - others), [2, 3]) / self.tolerance

    def errors(self, outputs: Tensor, labels: Tensor) -> Tensor:
        return xp.sum(xp.abs(outputs - labels[:, None]), 2)

    def differ(self, outputs: Tensor, margin: float) -> Tensor:
        return xp.max(xp.abs(outputs[:, :, None] - outputs[:, None]), 3) > self.tolerance * (1 + margin)

    def predictions(self, outputs: Array) -> Array:
        return outputs[..., 0] if self.width == 1 else outputs

    def shown_labels(self, labels: Array) -> Array:
        return labels[:, 0] if self.width == 1 else labels


BY_NAME: dict[str, type[Task]] = {cls.name: cls for cls in (Classify, MultiLabel, Regress)}
NAMES = (*BY_NAME, "segment")  # For the tools that also take a prediction for each pixel or step.


def to_json(task: Task) -> dict[str, Any]:
    return task.to_json()


def odd_ones_out(task: Task, outputs: Array, labels: Array) -> Array:
    """For each input, the model that is farthest from the others. Distance from the label settles a tie.

    One whose output is not finite comes before all others.
    """
    is_finite = np.asarray(np.isfinite(outputs).all(2))
    outputs = np.where(is_finite[..., None], outputs, 0)
    said = task.predictions(outputs)
    said = said.reshape(*said.shape[:2], math.prod(said.shape[2:]))

    def apart(left: Array, right: Array) -> Array:
        return np.asarray((np.abs(left - right) if isinstance(task, Regress) else left != right).sum(-1))

    from_others = apart(said[:, :, None], said[:, None]).sum(2)
    from_label = apart(said, labels.reshape(len(said), 1, said.shape[2]))
    farthest = np.where(from_others == from_others.max(1, keepdims=True), from_label, -1).argmax(1)
    return np.asarray(np.where(is_finite.all(1), farthest, is_finite.argmin(1)))


def log_probabilities(logits: Array) -> Array:
    logits = np.nan_to_num(logits.astype(np.float64))
    return np.asarray(logits - np.logaddexp.reduce(logits, 1, keepdims=True))
