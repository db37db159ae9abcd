"""`dxnb.profile`: learn each neuron's range from the training set, and how its inputs look from inside."""

import contextlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from dxnb.backends.base import adapt
from dxnb.cluster import pool
from dxnb.core.errors import Error, Interrupted, warn
from dxnb.core.types import Array, Model, Nest
from dxnb.coverage import moments
from dxnb.coverage.distributed import Spread
from dxnb.coverage.feed import Feed
from dxnb.coverage.guards import guards
from dxnb.coverage.profile_result import Profile
from dxnb.coverage.request import Request
from dxnb.coverage.surprise.features import scored_layers
from dxnb.coverage.surprise.knowledge import Knowledge
from dxnb.coverage.surprise.sample import Sample, Sampler
from dxnb.data.batches import ValueRange, joined_ranges, length_of, sliced
from dxnb.model.batch_splitter import BatchSplitter
from dxnb.model.selection import Selection


class _Part(NamedTuple):
    """Of some of the inputs."""

    moments: moments.Moments
    ranges: list[ValueRange | None]
    sample: Sample

    def joined(self, later: "_Part") -> "_Part":
        sums, ranges = moments.joined(self.moments, later.moments), joined_ranges(self.ranges, later.ranges)
        return _Part(sums, ranges, self.sample.joined(later.sample))


def profile(
    model: Model,
    x: Any,
    *,
    neurons: str = "channel",
    layers: Selection = None,
    batch_size: int | None = None,
    max_batches: int | None = None,
    client: Any = None,
    build: Callable[[], Model] | None = None,
) -> Profile:
    """Record each neuron's lowest and highest value, mean and standard deviation over the training set `x`.

    KMNC, NBC and SNAC measure against this. In the same pass it learns how training inputs look from inside the model,
    for `dxnb.surprise` and the monitor. The arguments are those of `dxnb.cover`.
    """
    request = Request(None, None, neurons, layers)
    pool.check(client, build)
    done, run = None, None
    try:
        spread = None if client is None else Spread(client, build, model, x, request, batch_size, max_batches)
        feed = spread.feed if spread else Feed(model, x, request, batch_size, max_batches)
        noise = _rounding_noise(feed)
        if spread:
            with spread.results(_of_shard, "Profiling") as parts:
                for part in parts:
                    done = done.joined(part) if done else part
        else:
            done = (run := _Run(feed)).finish("Profiling")
    except KeyboardInterrupt:
        done = run.part() if run else done
        partial = _result(feed, done, noise, complete=False) if done and done.moments["n_inputs"] else None
        raise Interrupted(partial) from None
    assert done is not None
    if n_not_finite := done.moments["n_unsound"]:
        warn(f"{n_not_finite:,} of the inputs made some neuron NaN or infinite. The profile leaves those values out.")
    return _result(feed, done, noise, complete=True)


class _Run:
    """One pass over the inputs, which can be read at any batch."""

    def __init__(self, feed: Feed) -> None:
        self._feed, self._pass = feed, moments.summing_pass(feed.model, feed.structure, feed.layout)
        self._sums, self._sampler = moments.blank(feed.backend, feed.layout), Sampler(len(scored_layers(feed.layout)))

    def finish(self, label: str | None) -> _Part:
        def step(batch: Nest) -> None:
            self._sampler.add(batch, self._pass(batch, self._sums)[1])

        self._feed.run(step, label)
        return self.part()

    def part(self) -> _Part:
        return _Part(moments.read(self._sums), self._feed.batches.ranges, self._sampler.sample())


def _of_shard(feed: Feed) -> _Part:
    return _Run(feed).finish(None)


def _rounding_noise(feed: Feed) -> Array:
    """How far each neuron moves when an input runs alone and not in a batch."""
    run, sample = moments.summing_pass(feed.model, feed.structure, feed.layout), feed.batches.sample()
    scratch, noise = moments.blank(feed.backend, feed.layout), np.zeros(feed.layout.size)

    def values(start: int, size: int) -> Array:
        return np.asarray(run(sliced(sample, start, size), scratch)[0])

    with adapt(feed.model).state_preserved():
        together = BatchSplitter(is_quiet=True).map(values, length_of(sample))[0]
        with contextlib.suppress(Error):  # The model takes only one batch size.
            for row, in_batch in enumerate(together):
                noise = np.maximum(noise, np.abs(values(row, 1)[0] - in_batch))
    return noise


def _result(feed: Feed, done: _Part, noise: Array, *, complete: bool) -> Profile:
    state = done.moments
    # A neuron that only ever met padding gets the range 0 to 0.
    low, high = (np.where(state["count"] > 0, state[end], np.float32(0)) for end in ("low", "high"))
    count = np.maximum(state["count"], 1)
    mean = state["sum"] / count
    std = np.sqrt(np.maximum(state["sum_of_squares"] / count - mean**2, 0)) * (high > low)
    below, above = guards(feed.backend, feed.layout, low, high, noise)
    return Profile(
        feed.layout,
        {"low": low, "high": high, "mean": mean, "std": std, "guard_below": below, "guard_above": above},
        weights=feed.weights,
        n_inputs=int(state["n_inputs"]),
        input_ranges=done.ranges,
        complete=complete,
        columns=feed.batches.columns,
        knowledge=Knowledge.of(feed.layout, done.sample),
    )
