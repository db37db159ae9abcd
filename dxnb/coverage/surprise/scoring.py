"""A profile's reference, set up to score one model's inputs and to make results of the scores."""

from collections.abc import Sequence

import numpy as np

from dxnb.backends.base import Backend, xp
from dxnb.core.arguments import either, option
from dxnb.core.domain import Domain
from dxnb.core.errors import Error
from dxnb.core.text import plural
from dxnb.core.types import Array, Tensor
from dxnb.coverage.profile_result import Profile
from dxnb.coverage.surprise import cases, verdict
from dxnb.coverage.surprise.cases import Candidate, Case
from dxnb.coverage.surprise.features import WIDTH, folded
from dxnb.coverage.surprise.fitting import FEWEST_INPUTS
from dxnb.coverage.surprise.reference import Metric, Reference
from dxnb.coverage.surprise.result import Shown, Surprise
from dxnb.model.activations import Activations
from dxnb.model.layout import Layout


def reference_of(profile: Profile | None) -> Reference:
    """Raises an Error that says how to get one."""
    making = either("dxnb.profile(model, x_train)", "`dxnb profile`")
    if profile is None:
        raise Error(f"{option('profile', None)}, and surprise is measured against one. Make it with {making}.")
    if profile._knowledge is None:
        raise Error(
            f"{option('profile')} has only the neurons' ranges, as those of an earlier dxnb do. It still serves the "
            f"six criteria. For surprise, make it again with {making}."
        )
    if profile._knowledge.reference is None:
        raise Error(
            f"{option('profile')} was made on {plural(profile.n_inputs, 'input')}, and surprise needs at least "
            f"{FEWEST_INPUTS} that the model tells apart. Make it on more of the training set, with {making}."
        )
    return profile._knowledge.reference


def score(spans: Sequence[slice], activations: Activations, metric: Metric) -> tuple[Tensor, Tensor]:
    """Each input's score in each layer, and its features."""
    features = xp.stop_gradient(folded(activations, spans, WIDTH))
    return metric.layer_scores(features, xp), features


class Scoring:
    """For the neurons of `layout`, at one rate of false alarms."""

    def __init__(self, profile: Profile | None, layout: Layout, rate: float) -> None:
        self.reference = reference_of(profile)
        assert profile is not None
        assert profile._knowledge is not None
        if (layers := self.reference.layers_in(layout)) is None:
            raise Error(
                f"{option('layers')} leaves out some that the profile scores surprise on. Leave it out, or make the "
                f"profile with the same {option('layers')}."
            )
        self.spans, self.keys = layout.columns_of(layers), [group.key for group in layers]
        self.rate, self.bars = rate, verdict.bars_of(self.reference, rate)
        self._model_name, self._examples, self._columns = (
            layout.model_name,
            profile._knowledge.examples,
            profile._columns,
        )
        self._range = profile._input_ranges[0] if len(profile._input_ranges) == 1 else None
        self._are_tokens = len(profile._input_ranges) == 1 and "Embedding" in profile._layout.groups[0].kind

    def metric_on(self, backend: Backend) -> Metric:
        return Metric(*map(backend.variable, self.reference.metric))

    def verdict(self, n_inputs: int, counts: Array) -> verdict.Verdict:
        return verdict.verdict_of(n_inputs, counts, self.keys, self.rate, len(self.reference.held_out))

    def result(
        self,
        layer_scores: Array,
        candidates: Sequence[Candidate],
        notes: Sequence[str] = (),
        *,
        domain: Domain | None = None,
        complete: bool = True,
    ) -> Surprise:
        chosen = cases.oddest(candidates)
        features = np.array([it.features for it in chosen])
        neighbours = self._examples.nearest(features) if self._examples else [[] for _ in chosen]
        found = []
        for it, own in zip(chosen, neighbours, strict=True):
            layer = self.keys[layer_scores[it.place].argmax()]
            found.append(Case(it.place, it.score, bool(it.score > self.bars[0]), layer, it.x, own))
        shown = Shown(found, domain, self._columns, self._range, self._are_tokens)
        notes = [*notes, *self._notes(layer_scores, found)]
        held_out = self.reference.held_out
        return Surprise(
            self._model_name, self.keys, layer_scores, self.bars, self.rate, held_out, shown, notes, complete=complete
        )

    def _notes(self, layer_scores: Array, found: list[Case]) -> list[str]:
        notes = []
        if n_not_finite := np.count_nonzero(np.isinf(layer_scores).any(1)):
            notes.append(f"{n_not_finite:,} of the inputs made some neuron NaN or too large to score. They score inf.")
        if self.rate * (len(self.reference.held_out) + 1) < 1:
            notes.append(
                f"The profile held out {plural(len(self.reference.held_out), 'training input')}, too few to show a "
                f"rate of {self.rate:g}, so the bar is extrapolated. Profile more of the training set."
            )
        if not self._examples and any(case.x is not None for case in found):
            notes.append(
                "The profile holds no training inputs to show beside these. Make it anew, or save it with "
                "examples=True."
            )
        return notes
