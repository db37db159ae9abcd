"""What each input covers by itself, for choosing among inputs."""

from typing import Any, NamedTuple

import numpy as np

from dxnb.core.errors import warn
from dxnb.core.types import Array, Model, Nest, Tensor
from dxnb.coverage.criteria.base import Zeros
from dxnb.coverage.feed import Feed
from dxnb.coverage.request import Request
from dxnb.coverage.signals import NO_ITEM, Signals
from dxnb.model.activations import Activations
from dxnb.model.forward import kept_pass


class Items(NamedTuple):
    """An item is one thing to hit, under one criterion: a neuron, a section, a corner or a pattern."""

    by_input: list[Array]  # Each input's items, numbered from 0.
    total: int


def itemise(model: Model, x: Any, request: Request, batch_size: int | None, max_batches: int | None) -> Items:
    feed, criteria = Feed(model, x, request, batch_size, max_batches), request.criteria
    feed.warn_of_another_profile()
    layout, profile = feed.layout, feed.profile
    bounds = [
        {
            name: feed.backend.xp.asarray(part)
            for name, part in it._variables(layout, profile).items()
            if not isinstance(part, Zeros)
        }
        for it in criteria
    ]

    def read(activations: Activations, states: list[dict[str, Tensor]]) -> list[Tensor]:
        """Which inputs kept every neuron finite, and then each criterion's items."""
        signals = Signals(activations, layout, max(criterion._rank for criterion in criteria))
        items = [criterion._items(state, signals) for criterion, state in zip(criteria, states, strict=True)]
        return [signals.finite_inputs, *items]

    with_extremes = any(criterion._needs_extremes for criterion in criteria)
    run = kept_pass(feed.model, feed.structure, layout, ("items", criteria), read, with_extremes=with_extremes)
    found: list[list[Array]] = [[] for _ in criteria]
    n_not_finite = 0

    def step(batch: Nest) -> None:
        nonlocal n_not_finite
        is_sound, *by_criterion = run(batch, bounds)
        n_not_finite += int(np.count_nonzero(~np.asarray(is_sound)))
        for own, items in zip(found, by_criterion, strict=True):
            own += [np.unique(row[row != NO_ITEM]) for row in np.asarray(items)]

    feed.run(step, "Measuring")
    request.warn_of_far_inputs(feed.batches.ranges)
    if n_not_finite:
        warn(f"{n_not_finite:,} of the inputs made some neuron NaN or infinite. Those values hit nothing.")
    count = 0
    for own in found:
        distinct = np.unique(np.concatenate(own))
        own[:] = [count + np.searchsorted(distinct, row) for row in own]
        count += len(distinct)
    return Items([np.concatenate(rows) for rows in zip(*found, strict=True)], count)
