"""`dxnb.cover`: measure a model once, on given inputs."""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

from dxnb.coverage import merging
from dxnb.coverage.collector import Collector
from dxnb.coverage.criteria import Choice, Criterion
from dxnb.coverage.feeding import feed
from dxnb.coverage.ranges import Profile
from dxnb.coverage.request import Request
from dxnb.coverage.result import Coverage
from dxnb.coverage.spreading import Spread
from dxnb.coverage.tally import Tally
from dxnb.errors import Interrupted, warn
from dxnb.model import fingerprints
from dxnb.model.batches import Batches, ValueRange, joined_ranges
from dxnb.model.cluster import crew
from dxnb.model.frames import ReadingPlan
from dxnb.model.layout import Layout
from dxnb.model.loading import as_model
from dxnb.model.network import FusedPass, survey_of
from dxnb.model.runtime import Model, Nest
from dxnb.model.selection import Selection
from dxnb.model.survey import Survey
from dxnb.model.traces import remembered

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
        model: A Keras model, or the name of a `.keras` or `.h5` file. It is left as it was.
        x: What `model.predict` takes. It is read in batches, and never copied whole.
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
    crew.check(client, build)
    if client is None:
        return measure(model, x, request, batch_size, max_batches)
    return _measure_spread(model, x, request, batch_size, max_batches, client, build)


def measure(
    model: Model,
    x: Any,
    request: Request,
    batch_size: int | None,
    max_batches: int | None,
    observer: Observer | None = None,
) -> Coverage:
    run = None
    try:
        model = as_model(model)
        request.check_architecture(model)
        run = _Run(model, Batches(model, x, batch_size=batch_size, max_batches=max_batches), request)
        request.warn_of_other_weights(run.weights)
        request.warn_of_other_columns(run.batches.columns)
        result = run.finish(observer, None if observer else "Measuring")
    except KeyboardInterrupt:
        partial = run and run.tally.result(run.weights, complete=False)
        raise Interrupted(partial if partial and partial.n_inputs else None) from None
    _warn(result, request, run.batches.ranges)
    return result


class _Run:
    def __init__(self, model: Model, batches: Batches, request: Request) -> None:
        self._model, self.batches = model, batches
        self._survey = survey_of(model, batches.sample())
        layout, profile = request.resolve(model, self._survey)
        self.weights = fingerprints.weights(model)
        collector, self._pass = collecting_pass(model, self._survey, layout, request.criteria)
        self.tally = Tally(collector, profile)

    def finish(self, observer: Observer | None, label: str | None) -> Coverage:
        def step(batch: Nest) -> None:
            self._pass(batch, self.tally.variables)
            self.tally.after_batch()
            if observer:
                observer(lambda: self.tally.result(self.weights))

        feed(self._model, self._survey, self.batches, step, label)
        return self.tally.result(self.weights)


def _warn(result: Coverage, request: Request, ranges: list[ValueRange | None]) -> None:
    request.warn_of_far_inputs(ranges)
    if n_unsound := result._provenance.n_unsound:
        warn(f"{n_unsound:,} of the inputs made some neuron NaN or infinite. Those values hit nothing.")


def _measure_spread(
    model: Model,
    x: Any,
    request: Request,
    batch_size: int | None,
    max_batches: int | None,
    client: Any,
    build: Callable[[], Model] | None,
) -> Coverage:
    whole = None
    try:
        model = as_model(model)
        request.check_architecture(model)
        spread = Spread(client, build, model, x, batch_size, max_batches)
        survey = survey_of(model, spread.batches.sample())
        layout, profile = request.resolve(model, survey)
        request.warn_of_other_weights(fingerprints.weights(model))
        request.warn_of_other_columns(spread.batches.columns)
        work, ranges = (
            functools.partial(_of_shard, request.settled(layout), batch_size, max_batches),
            spread.batches.ranges,
        )
        with spread.results(survey, work, "Measuring") as parts:
            for (hits, provenance, seen), own_ranges in parts:
                whole = merging.followed(whole, Coverage(layout, hits, provenance, profile, seen))
                ranges = joined_ranges(ranges, own_ranges)
    except KeyboardInterrupt:
        raise Interrupted(whole and merging.unfinished(whole)) from None
    assert whole is not None
    _warn(whole, request, ranges)
    return whole


def _of_shard(request: Request, batch_size: int | None, max_batches: int | None, models: list[Model], x: Any) -> Any:
    """Without the layout and the profile, which the client has."""
    run = _Run(models[0], Batches(models[0], x, batch_size=batch_size, max_batches=max_batches), request)
    part = run.finish(None, None)
    return (part._hits, part._provenance, part._seen), run.batches.ranges


def collecting_pass(
    model: Model, survey: Survey, layout: Layout, criteria: tuple[Criterion, ...]
) -> tuple[Collector, FusedPass]:
    def compile_pass() -> tuple[Collector, FusedPass]:
        collector = Collector(layout, criteria)
        plan = ReadingPlan(model, survey, layout, with_extremes=collector.needs_extremes)
        return collector, FusedPass(model, plan, collector.update)

    return remembered(model, ("cover", layout, criteria, bool(model.jit_compile)), compile_pass)
