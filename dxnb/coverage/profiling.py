"""`dxnb.profile`: learn each neuron's range from the training set."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from dxnb.coverage import moments
from dxnb.coverage.feeding import feed
from dxnb.coverage.guards import guards
from dxnb.coverage.ranges import Profile
from dxnb.coverage.request import Request
from dxnb.coverage.spreading import Spread
from dxnb.errors import Error, Interrupted, warn
from dxnb.model import fingerprints
from dxnb.model.batches import Batches, ValueRange, joined_ranges, length_of, sliced
from dxnb.model.cluster import crew
from dxnb.model.halving import Halver
from dxnb.model.layout import Layout
from dxnb.model.loading import as_model
from dxnb.model.network import FusedPass, states_preserved, survey_of
from dxnb.model.runtime import Array, Model, Nest
from dxnb.model.selection import Selection


class _Part(NamedTuple):
    """Of some of the inputs."""

    moments: moments.Moments
    ranges: list[ValueRange | None]

    def joined(self, other: "_Part") -> "_Part":
        return _Part(moments.joined(self.moments, other.moments), joined_ranges(self.ranges, other.ranges))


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

    KMNC, NBC and SNAC measure against this. The arguments are those of `dxnb.cover`.
    """
    request = Request(None, None, neurons, layers)
    crew.check(client, build)
    done, variables = None, None
    try:
        model = as_model(model)
        spread = None if client is None else Spread(client, build, model, x, batch_size, max_batches)
        batches = spread.batches if spread else Batches(model, x, batch_size=batch_size, max_batches=max_batches)
        survey = survey_of(model, sample := batches.sample())
        layout, _ = request.resolve(model, survey)
        run = moments.summing_pass(model, survey, layout)
        with states_preserved(model):
            noise = _rounding_noise(run, layout, sample)
        if spread:
            work = functools.partial(_of_shard, request.settled(layout), batch_size, max_batches)
            with spread.results(survey, work, "Profiling") as parts:
                for part in parts:
                    done = done.joined(part) if done else part
        else:
            variables = moments.blank(layout)
            feed(model, survey, batches, lambda batch: run(batch, variables), "Profiling")
            done = _Part(moments.read(variables), batches.ranges)
    except KeyboardInterrupt:
        done = _Part(moments.read(variables), batches.ranges) if variables else done
        has_inputs = done and done.moments["n_inputs"]
        raise Interrupted(
            _result(model, layout, done, noise, batches, False) if done and has_inputs else None
        ) from None
    assert done is not None
    if n_unsound := done.moments["n_unsound"]:
        warn(f"{n_unsound:,} of the inputs made some neuron NaN or infinite. The profile leaves those values out.")
    return _result(model, layout, done, noise, batches, True)


def _of_shard(request: Request, batch_size: int | None, max_batches: int | None, models: list[Model], x: Any) -> _Part:
    (model,) = models
    batches = Batches(model, x, batch_size=batch_size, max_batches=max_batches)
    survey = survey_of(model, batches.sample())
    layout, _ = request.resolve(model, survey)
    run, variables = moments.summing_pass(model, survey, layout), moments.blank(layout)
    feed(model, survey, batches, lambda batch: run(batch, variables), None)
    return _Part(moments.read(variables), batches.ranges)


def _rounding_noise(run: FusedPass, layout: Layout, sample: Nest) -> Array:
    """How far each neuron moves when an input runs alone and not in a batch."""
    scratch, noise = moments.blank(layout), np.zeros(layout.size)
    halver = Halver(is_quiet=True)
    together = halver.map(lambda start, size: np.asarray(run(sliced(sample, start, size), scratch)), length_of(sample))
    with contextlib.suppress(Error):  # The model takes only one batch size.
        for row, values in enumerate(together[0]):
            noise = np.maximum(noise, np.abs(np.asarray(run(sliced(sample, row, 1), scratch))[0] - values))
    return noise


def _result(model: Model, layout: Layout, done: _Part, noise: Array, batches: Batches, complete: bool) -> Profile:
    state = done.moments
    # A neuron that only ever met padding gets the range 0 to 0.
    low, high = (np.where(state["count"] > 0, state[end], np.float32(0)) for end in ("low", "high"))
    count = np.maximum(state["count"], 1)
    mean = state["sum"] / count
    std = np.sqrt(np.maximum(state["sum_of_squares"] / count - mean**2, 0)) * (high > low)
    below, above = guards(layout, low, high, noise)
    return Profile(
        layout,
        {"low": low, "high": high, "mean": mean, "std": std, "guard_below": below, "guard_above": above},
        weights=fingerprints.weights(model),
        n_inputs=int(state["n_inputs"]),
        input_ranges=done.ranges,
        complete=complete,
        columns=batches.columns,
    )
