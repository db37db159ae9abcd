"""`dxnb.cover`: measure a model once, on given inputs."""

from collections.abc import Callable
from typing import Any, TypeAlias

from dxnb.coverage.collector import Collector
from dxnb.coverage.criteria import Choice, Criterion
from dxnb.coverage.feeding import feed
from dxnb.coverage.ranges import Profile
from dxnb.coverage.request import Request
from dxnb.coverage.result import Coverage
from dxnb.coverage.tally import Tally
from dxnb.errors import Interrupted, warn
from dxnb.model import fingerprints
from dxnb.model.batches import Batches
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

    Raises:
        dxnb.Error: If an argument cannot be used.
        dxnb.Interrupted: On an interrupt, with the result so far in `.partial`.
    """
    return measure(model, x, Request(profile, criteria, neurons, layers), batch_size, max_batches)


def measure(
    model: Model,
    x: Any,
    request: Request,
    batch_size: int | None,
    max_batches: int | None,
    observer: Observer | None = None,
) -> Coverage:
    tally = None
    try:
        model = as_model(model)
        request.check_architecture(model)
        batches = Batches(model, x, batch_size=batch_size, max_batches=max_batches)
        survey = survey_of(model, batches.sample())
        layout, profile = request.resolve(model, survey)
        weights = fingerprints.weights(model)
        request.warn_of_other_weights(weights)
        collector, run = collecting_pass(model, survey, layout, request.criteria)
        tally = Tally(collector, profile)

        def step(batch: Nest) -> None:
            run(batch, tally.variables)
            tally.after_batch()
            if observer:
                observer(lambda: tally.result(weights))

        feed(model, survey, batches, step, None if observer else "Measuring")
        result = tally.result(weights)
    except KeyboardInterrupt:
        partial = tally and tally.result(weights, complete=False)
        raise Interrupted(partial if partial and partial.n_inputs else None) from None
    request.warn_of_far_inputs(batches.ranges)
    if n_unsound := result._provenance.n_unsound:
        warn(f"{n_unsound:,} of the inputs made some neuron NaN or infinite. Those values hit nothing.")
    return result


def collecting_pass(
    model: Model, survey: Survey, layout: Layout, criteria: tuple[Criterion, ...]
) -> tuple[Collector, FusedPass]:
    def compile_pass() -> tuple[Collector, FusedPass]:
        collector = Collector(layout, criteria)
        plan = ReadingPlan(model, survey, layout, with_extremes=collector.needs_extremes)
        return collector, FusedPass(model, plan, collector.update)

    return remembered(model, ("cover", layout, criteria, bool(model.jit_compile)), compile_pass)
