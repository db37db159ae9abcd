"""`dxnb.surprise`: score given inputs against a profile."""

import functools
from typing import Any

import numpy as np

from dxnb.backends.base import xp
from dxnb.core.domain import Domain
from dxnb.core.errors import Interrupted
from dxnb.core.types import Array, Model, Nest
from dxnb.coverage.feed import Feed
from dxnb.coverage.profile_result import Profile
from dxnb.coverage.request import Request
from dxnb.coverage.surprise import cases, verdict
from dxnb.coverage.surprise.result import Surprise
from dxnb.coverage.surprise.rows import shown_rows
from dxnb.coverage.surprise.scoring import Scoring, reference_of, score
from dxnb.data.space import Space
from dxnb.model.forward import kept_pass


def surprise(
    model: Model,
    x: Any,
    *,
    profile: Profile,
    rate: float = verdict.RATE,
    domain: Domain | None = None,
    batch_size: int | None = None,
    max_batches: int | None = None,
) -> Surprise:
    """Score how unlike the training set each of the inputs `x` looks from inside the model, and test them for drift.

    Args:
        profile: From `dxnb.profile(model, x_train)`.
        rate: Of false alarms: the share of familiar inputs that are flagged, and the level of the test for drift.
        domain: Only for drawing the inputs: their range, their columns' names, or their sample rate.

    The other arguments are those of `dxnb.cover`.

    Raises:
        dxnb.Error: If an argument cannot be used.
        dxnb.Interrupted: On an interrupt, with the result so far in `.partial`.
    """
    request, rate = Request(profile, None, None, None), verdict.checked_rate(rate)
    reference_of(profile)
    run = None
    try:
        run = _Run(feed := Feed(model, x, request, batch_size, max_batches), rate, domain)
        notes = feed.warn_of_another_profile()
        feed.run(run.step, "Scoring")
    except KeyboardInterrupt:
        raise Interrupted(run.result([], complete=False) if run and run.n_inputs else None) from None
    return run.result(notes + request.warn_of_far_inputs(feed.batches.ranges), complete=True)


class _Run:
    """One pass, which keeps every score and the oddest inputs so far."""

    def __init__(self, feed: Feed, rate: float, domain: Domain | None) -> None:
        self._scoring = scoring = Scoring(feed.request.profile, feed.layout, rate)
        key = "surprise", *(span.start for span in scoring.spans)
        self._pass = kept_pass(feed.model, feed.structure, feed.layout, key, functools.partial(score, scoring.spans))
        self._metric, self._domain = scoring.metric_on(feed.backend), domain
        self._scores: list[Array] = []
        self._oddest: list[cases.Candidate] = []
        self.n_inputs = 0
        if domain is not None:
            for row in shown_rows(feed.batches.sample(), np.arange(1)):
                Space.of(domain, row.shape, np.dtype(float))

    def step(self, batch: Nest) -> None:
        by_layer, features = self._pass(batch, self._metric)
        by_layer = xp.to_numpy(by_layer)
        scores = by_layer.max(1)
        places = np.sort(cases.highest(scores))
        if len(self._oddest) == cases.N_CASES:
            places = places[scores[places] > self._oddest[-1].score]
        if len(places):
            own, inputs = xp.to_numpy(xp.take(features, places)), shown_rows(batch, places)
            found = cases.candidates(self.n_inputs, places, scores[places], own, inputs)
            self._oddest = cases.oddest(self._oddest + found)
        self._scores.append(by_layer)
        self.n_inputs += len(scores)

    def result(self, notes: list[str], *, complete: bool) -> Surprise:
        scores = np.concatenate(self._scores)
        return self._scoring.result(scores, self._oddest, notes, domain=self._domain, complete=complete)
