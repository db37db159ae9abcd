"""The task of a model that gives a class for each pixel or step. Each of those is a *place*."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np

from dxnb.backends.base import xp
from dxnb.core.arguments import option
from dxnb.core.errors import Error
from dxnb.core.types import Array, Tensor
from dxnb.model.tasks import Classify, Task

DEFAULT_SHARE = 0.1
_FLIPPED = -1.0  # A place whose margin is below this is pushed no further.


@dataclasses.dataclass(frozen=True)
class Segment(Task):
    """An input is wrong when over `share` of its places are. Its outputs lie place by place, and its labels flat."""

    name: ClassVar[str] = "segment"
    label_dtype: ClassVar[Any] = np.int64
    shape: tuple[int, ...]  # Of the places.
    share: float

    @classmethod
    def of(cls, model: str, shape: tuple[int, ...], ending: str, share: float) -> Self:
        """For one input's output of this shape. Sigmoids are a yes or no each; otherwise the classes come last."""
        if share >= 1:
            raise Error(
                f"{option('tolerance', format(share, 'g'))} is the share of an input's pixels or steps that may be "
                "wrong. Pass one below 1, such as 0.1."
            )
        places = shape if ending == "sigmoid" and shape[-1:] != (1,) else shape[:-1]
        if math.prod(places) == 1:
            raise Error(
                f"{option('task', repr('segment'))} takes a prediction for each pixel or step, and model {model!r} "
                f"gives outputs of shape {shape}. Pass {option('task', repr('classify'))}."
            )
        return cls(math.prod(shape), places, share)

    @property
    def n_places(self) -> int:
        return math.prod(self.shape)

    @property
    def at_a_place(self) -> Classify:
        return Classify(max(2, self.width // self.n_places))

    @property
    def _n_allowed(self) -> int:
        return min(math.floor(self.share * self.n_places + 1e-9), self.n_places - 1)

    def to_json(self) -> dict[str, Any]:
        return {**super().to_json(), "tolerance": self.share}

    def vote(self, outputs: Tensor) -> Tensor:
        return xp.reshape(self.at_a_place.vote(self._by_place(outputs)), [-1, self.n_places])

    def margins(self, outputs: Tensor, labels: Tensor) -> Tensor:
        """That of the place that would be one too many. Its gradient moves twice as many places as must give way."""
        margins = self._by_input(self.at_a_place.margins(self._by_place(outputs), xp.reshape(labels, [-1])))
        lowest = -xp.top_k(-margins, min(self.n_places, 2 * (self._n_allowed + 1)))[0]
        pushed = xp.mean(xp.maximum(lowest, _FLIPPED), 2)
        return xp.stop_gradient(lowest[..., self._n_allowed]) + (pushed - xp.stop_gradient(pushed))

    def loss(self, outputs: Tensor, labels: Tensor) -> Tensor:
        return xp.mean(self._by_input(self.at_a_place.loss(self._by_place(outputs), xp.reshape(labels, [-1]))), 2)

    def departs(self, outputs: Tensor, labels: Tensor, margin: float) -> Tensor:
        departs = self.at_a_place.departs(self._by_place(outputs), xp.reshape(labels, [-1]), margin)
        return xp.count_nonzero(self._by_input(departs), 2) > self._n_allowed

    def clearance(self, outputs: Tensor, labels: Tensor, margin: float) -> Tensor:
        """Two models can differ at too many places while each is wrong at few enough."""
        return super().clearance(outputs, labels, margin) + (0 if outputs.shape[1] == 1 else math.nan)

    def errors(self, outputs: Tensor, labels: Tensor) -> Tensor:
        return xp.sum(self._by_input(self.at_a_place.errors(self._by_place(outputs), xp.reshape(labels, [-1]))), 2)

    def differ(self, outputs: Tensor, margin: float) -> Tensor:
        differ = self.at_a_place.differ(self._by_place(outputs), margin)
        return xp.count_nonzero(xp.reshape(differ, [-1, self.n_places, *differ.shape[1:]]), 1) > self._n_allowed

    def predictions(self, outputs: Array) -> Array:
        logits = outputs.reshape(len(outputs) * outputs.shape[1], self.n_places, self.width // self.n_places)
        logits = np.pad(logits, [(0, 0), (0, 0), (self.at_a_place.width - logits.shape[2], 0)])
        return self.at_a_place.predictions(logits).reshape(*outputs.shape[:2], *self.shape)

    def wrong_shares(self, outputs: Array, labels: Array) -> Array:
        """(inputs, models): of the places."""
        said = self.predictions(outputs).reshape(*outputs.shape[:2], self.n_places)
        return np.asarray((said != labels[:, None]).mean(2))

    def shown_labels(self, labels: Array) -> Array:
        return labels.reshape(len(labels), *self.shape)

    def check_names(self, names: Sequence[str] | None) -> None:
        self.at_a_place.check_names(names)

    def blank_labels(self, count: int) -> Array:
        return np.zeros((count, self.n_places), np.int64)

    def _read(self, values: Array, name: str) -> Array:
        n_classes = self.at_a_place.width
        if values.shape[1] == self.n_places * n_classes:
            return np.asarray(values.reshape(len(values), self.n_places, n_classes).argmax(2))
        if values.shape[1] != self.n_places:
            raise Error(
                f"{name} has {values.shape[1]:,} values for each input, and the output has {self.n_places:,} pixels "
                f"or steps. Pass a class for each, in the shape {self.shape}, or one-hot."
            )
        if len(odd := np.argwhere((values % 1 != 0) | (values < 0) | (values >= n_classes))):
            raise Error(
                f"{name} holds {values[tuple(odd[0])]:g} for input {odd[0, 0]:,}, but the classes are 0 to "
                f"{n_classes - 1}. Pass one of those for every pixel or step."
            )
        return values

    def _by_place(self, outputs: Tensor) -> Tensor:
        """As a classifier's outputs, with a row for each place of each input."""
        n_models, n_logits = outputs.shape[1], self.width // self.n_places
        logits = xp.permute_dims(xp.reshape(outputs, [-1, n_models, self.n_places, n_logits]), [0, 2, 1, 3])
        logits = xp.reshape(logits, [-1, n_models, n_logits])
        return logits if n_logits > 1 else xp.pad(logits, [[0, 0], [0, 0], [1, 0]])

    def _by_input(self, values: Tensor) -> Tensor:
        """From (inputs × places, models) to (inputs, models, places)."""
        return xp.permute_dims(xp.reshape(values, [-1, self.n_places, values.shape[1]]), [0, 2, 1])
