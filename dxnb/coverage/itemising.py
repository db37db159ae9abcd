"""What each input covers by itself, for choosing among inputs."""

from typing import Any, NamedTuple

import numpy as np

from dxnb.coverage.criteria.base import Blank
from dxnb.coverage.feeding import feed
from dxnb.coverage.request import Request
from dxnb.coverage.signals import NO_ITEM, Signals
from dxnb.model import fingerprints
from dxnb.model.batches import Batches
from dxnb.model.frames import Frame, ReadingPlan
from dxnb.model.loading import as_model
from dxnb.model.network import FusedPass, survey_of
from dxnb.model.runtime import Array, Model, Nest, Tensor, tf
from dxnb.model.traces import remembered


class Items(NamedTuple):
    """An item is one thing to hit, under one criterion: a neuron, a section, a corner or a pattern."""

    by_input: list[Array]  # Each input's items, numbered from 0.
    total: int


def itemise(model: Model, x: Any, request: Request, batch_size: int | None, max_batches: int | None) -> Items:
    model, criteria = as_model(model), request.criteria
    batches = Batches(model, x, batch_size=batch_size, max_batches=max_batches)
    survey = survey_of(model, batches.sample())
    layout, profile = request.resolve(model, survey)
    request.warn_of_other_weights(fingerprints.weights(model))
    bounds = [
        {
            name: tf.constant(part)
            for name, part in it._variables(layout, profile).items()
            if not isinstance(part, Blank)
        }
        for it in criteria
    ]

    def read(frame: Frame, states: list[dict[str, Tensor]]) -> list[Tensor]:
        signals = Signals(frame, layout, max(criterion._rank for criterion in criteria))
        return [criterion._items(state, signals) for criterion, state in zip(criteria, states, strict=True)]

    def compile_pass() -> FusedPass:
        with_extremes = any(criterion._needs_extremes for criterion in criteria)
        return FusedPass(model, ReadingPlan(model, survey, layout, with_extremes=with_extremes), read)

    run = remembered(model, ("items", layout, criteria, bool(model.jit_compile)), compile_pass)
    found: list[list[Array]] = [[] for _ in criteria]

    def step(batch: Nest) -> None:
        for own, items in zip(found, run(batch, bounds), strict=True):
            own += [np.unique(row[row != NO_ITEM]) for row in np.asarray(items)]

    feed(model, survey, batches, step, "Measuring")
    request.warn_of_far_inputs(batches.ranges)
    count = 0
    for own in found:
        distinct = np.unique(np.concatenate(own))
        own[:] = [count + np.searchsorted(distinct, row) for row in own]
        count += len(distinct)
    return Items([np.concatenate(rows) for rows in zip(*found, strict=True)], count)
