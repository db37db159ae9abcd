"""`dxnb.cover`: measure a model once, on given inputs."""

from collections.abc import Callable
from typing import Any, TypeAlias

from dxnb.cluster import pool
from dxnb.core.errors import Interrupted, warn
from dxnb.core.types import Model, Nest
from dxnb.coverage import merge
from dxnb.coverage.accumulator import Accumulator
from dxnb.coverage.collector import collecting_pass
from dxnb.coverage.criteria import Choice
from dxnb.coverage.data import CoverageData
from dxnb.coverage.distributed import Spread
from dxnb.coverage.feed import Feed
from dxnb.coverage.profile_result import Profile
from dxnb.coverage.request import Request
from dxnb.coverage.result import Coverage
from dxnb.data.batches import ValueRange, joined_ranges
from dxnb.model.selection import Selection

# Called after each batch with a function that reads the result so far.
Observer: TypeAlias = Callable[[Callable[[], Coverage]], None]


def cover(
    model: Model,
    x: Any,
    *,
    profile: Profile | None = None,
    criteria: Choice = None,
    neurons: str | None = None,
    layers: Selection = None,
    batch_size: int | None = None,
    max_batches: int | None = None,
    client: Any = None,
    build: Callable[[], Model] | None = None,
) -> Coverage:
    """Measure which of a model's neurons the inputs `x` reach.

    Args:
        model: A Keras or PyTorch model, or the name of a `.keras` or `.h5` file. It is left as it was.
        x: Arrays, tensors or a dataset. It is read in batches, and never copied whole.
        profile: From `dxnb.profile`. KMNC, NBC and SNAC need one.
        criteria: Such as `[dxnb.NC(0.25), "kmnc"]`. By default, all that the profile or its absence allows.
        neurons: "channel" or "element". By default the profile's, or else "channel".
        layers: Names, patterns, a predicate on layers, or "activations". By default the profile's, or else all.
        batch_size: By default 256, less for a large model; a dataset keeps its own.
        max_batches: Stop after so many. An endless dataset needs it.
        client: A Dask client, whose workers then share the inputs. `x` may also be a Dask array, or a list of shards:
            `pathlib.Path`s, futures, or functions that return inputs.
        build: For `client`, a function that makes a model of the same layers, where Keras cannot copy this one.

    Raises:
        dxnb.Error: If an argument cannot be used.
        dxnb.Interrupted: On an interrupt, with the result so far in `.partial`.
    """
    request = Request(profile, criteria, neurons, layers)
    pool.check(client, build)
    if client is None:
        return measure(model, x, request, batch_size, max_batches)
    whole = None
    try:
        spread = Spread(client, build, model, x, request, batch_size, max_batches)
        feed, ranges = spread.feed, spread.feed.batches.ranges
        warnings = feed.warn_of_another_profile()
        with spread.results(_of_shard, "Measuring") as parts:
            for (hits, provenance, seen), own_ranges in parts:
                whole = merge.followed(whole, CoverageData(feed.layout, hits, provenance, feed.profile, seen))
                ranges = joined_ranges(ranges, own_ranges)
    except KeyboardInterrupt:
        raise Interrupted(whole and Coverage(whole.with_provenance(complete=False))) from None
    assert whole is not None
    return Coverage(whole.with_warnings(warnings + _warn(whole, request, ranges)))


def measure(
    model: Model,
    x: Any,
    request: Request,
    batch_size: int | None,
    max_batches: int | None,
    observer: Observer | None = None,
) -> Coverage:
    """In this process."""
    run = None
    try:
        run = _Run(feed := Feed(model, x, request, batch_size, max_batches))
        warnings = feed.warn_of_another_profile()
        result = run.finish(observer, None if observer else "Measuring")._data
    except KeyboardInterrupt:
        partial = run and run.result(complete=False)
        raise Interrupted(partial if partial and partial.n_inputs else None) from None
    return Coverage(result.with_warnings(warnings + _warn(result, request, feed.batches.ranges)))


class _Run:
    """One pass over the inputs, whose result can be read at any batch."""

    def __init__(self, feed: Feed) -> None:
        collector, self._pass = collecting_pass(feed.model, feed.structure, feed.layout, feed.request.criteria)
        self._feed, self._accumulator = feed, Accumulator(collector, feed.profile)

    def finish(self, observer: Observer | None, label: str | None) -> Coverage:
        def step(batch: Nest) -> None:
            self._pass(batch, self._accumulator.variables)
            self._accumulator.after_batch()
            if observer:
                observer(self.result)

        self._feed.run(step, label)
        return self.result()

    def result(self, *, complete: bool = True) -> Coverage:
        return Coverage(self._accumulator.result(self._feed.weights, complete=complete))


def _of_shard(feed: Feed) -> Any:
    """Without the layout and the profile, which the client has."""
    part = _Run(feed).finish(None, None)._data
    return (part.hits, part.provenance, part.seen), feed.batches.ranges


def _warn(result: CoverageData, request: Request, ranges: list[ValueRange | None]) -> list[str]:
    kept = request.warn_of_far_inputs(ranges)
    if n_not_finite := result.provenance.n_not_finite:
        warn(f"{n_not_finite:,} of the inputs made some neuron NaN or infinite. Those values hit nothing.")
    return kept
