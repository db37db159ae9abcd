"""The base class of goals: what a search climbs, and when it has succeeded."""

import dataclasses
import functools
import math
from collections.abc import Hashable, Sequence
from typing import Any, ClassVar

from dxnb.backends.base import backend_of, xp
from dxnb.core.arguments import option
from dxnb.core.errors import Error
from dxnb.core.types import Array, Tensor
from dxnb.coverage.signals import Signals
from dxnb.generate.batch import SearchBatch
from dxnb.model.activations import Activations, HookPlan
from dxnb.model.group import ModelGroup
from dxnb.model.runner import ModelRunner


@dataclasses.dataclass(frozen=True)
class Goal:
    """The methods from `forward` on run inside the graph. `aim` holds "labels" and "target"."""

    seeds_can_be_findings: ClassVar[bool] = False

    @property
    def runners(self) -> tuple[ModelRunner, ...]:
        raise NotImplementedError

    @property
    def key(self) -> Hashable | None:
        """What its graphs are kept under. None if they hold a function of the user's."""
        return self

    @property
    def has_gradient(self) -> bool:
        """Do the models have one? Only a step rule that needs none is given any that do not."""
        return True

    @property
    def sparse_group(self) -> ModelGroup | None:
        """Its models, if most of them add nothing to most rows' gradients."""
        return None

    def blank_labels(self, count: int) -> Array:
        raise NotImplementedError

    def initial_state(self, count: int) -> SearchBatch:
        """Its own "goal_state", if it has one, for seeds that join the batch."""
        return {}

    def summary(self, outputs: Array, labels: Array) -> tuple[Array, Array, Array]:
        """For a suite: each input's predictions, its label and its odd one out."""
        raise NotImplementedError

    def confidence(self, outputs: Array, labels: Array) -> Array | None:
        """For a suite: how confidently the models are wrong on each input, if that is what was sought."""
        return None

    def to_json(self) -> dict[str, Any]:
        """All that a replay needs."""
        raise NotImplementedError

    def no_gradient(self) -> Error:
        return Error(
            f"{option('objective')} has no gradient. Compute it from the outputs, with no NumPy and no argmax."
        )

    def forward(self, x: Tensor, plans: Sequence[HookPlan]) -> tuple[Tensor, list[Activations | None]]:
        """The outputs as (inputs, models, width), and the neurons if there are plans to read them."""
        raise NotImplementedError

    def choose_target(self, outputs: Tensor, rows: SearchBatch) -> SearchBatch:
        """What to aim at from here. The row "fresh" marks the seeds themselves."""
        raise NotImplementedError

    def terms(self, outputs: Tensor, aim: SearchBatch, lambda1: Tensor) -> list[Tensor]:
        """Their sum is climbed."""
        raise NotImplementedError

    def is_met(self, outputs: Tensor, aim: SearchBatch) -> Tensor:
        """By the margin that makes a finding hold."""
        raise NotImplementedError

    def is_met_at_once(self, outputs: Tensor, aim: SearchBatch) -> Tensor:
        """For a seed itself: is there nothing left to search for?"""
        return self.is_met(outputs, aim)

    def clearance(self, outputs: Tensor, aim: SearchBatch) -> Tensor:
        """(inputs, models): how far each is from meeting the goal, which needs 0 or less in one. NaN if unknown."""
        return xp.zeros_like(outputs[..., 0]) + math.nan

    def is_met_if_not_finite(self, is_finite: Tensor, fresh: Tensor) -> Tensor:
        """The verdict where some model's output is NaN or infinite. `is_finite` is (inputs, models)."""
        return xp.zeros_like(fresh)

    def value_and_grad(
        self, plans: Sequence[HookPlan], rows: SearchBatch, weights: Tensor
    ) -> tuple[SearchBatch, Tensor | None]:
        """For the inputs shown: their "outputs", aim and "terms"; and the gradient of the terms' sum."""

        objective = functools.partial(self.value, plans, rows, weights)
        _, seen, gradient = backend_of(weights).value_and_grad(objective, rows["candidate"])
        return seen, gradient

    def value(
        self, plans: Sequence[HookPlan], rows: SearchBatch, weights: Tensor, x: Tensor
    ) -> tuple[Tensor, SearchBatch]:
        """The sum of the terms at `x`, and all that was seen on the way."""
        outputs, activations_by_model = self.forward(x, plans)
        seen = self.choose_target(xp.stop_gradient(outputs), rows)
        terms = self.terms(outputs, seen, weights[0])
        of_neurons = xp.zeros_like(terms[0])
        if plans:
            pairs = zip(activations_by_model, plans, strict=True)
            signals = [Signals(activations, plan.layout) for activations, plan in pairs if activations is not None]
            of_neurons, seen_in_neurons = self.neuron_term(signals, rows)
            seen |= seen_in_neurons
        terms.append(weights[1] * of_neurons)
        return xp.add_all(terms), {**seen, "outputs": outputs, "terms": xp.stack(terms, 1)}

    def neuron_term(self, signals: Sequence[Signals], rows: SearchBatch) -> tuple[Tensor, SearchBatch]:
        """What λ2 weighs; and the value of the neuron that each seed aims at in each model, or 0 for none."""
        columns, neurons = [], rows["neurons"]
        for model, of_model in enumerate(signals):
            is_chosen = xp.arange(of_model.layout.size, like=neurons) == neurons[:, model, None]
            columns.append(xp.sum(xp.where(is_chosen & xp.isfinite(of_model.per_input), of_model.per_input, 0.0), 1))
        values = xp.stack(columns, 1)
        return xp.sum(values, 1), {"neuron_values": values}
