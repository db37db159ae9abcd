"""Take whole `keras.applications` through `cover`, `monitor`, `explore` and `excite`, and check each against Keras.

The tests do the same with their first blocks, and with every other model of `benchmarks.models`.
"""

import functools
import operator
import sys
import time
from typing import Any, NamedTuple

import numpy as np

import dxnb
from benchmarks import models, timing
from benchmarks.models import Case
from dxnb.backends.tensorflow.runtime import keras, tf
from dxnb.core.types import Array


class Outcome(NamedTuple):
    coverage: dxnb.Coverage
    monitored: dxnb.Coverage
    search: dxnb.Suite | dxnb.Error
    fails_in_keras: Array  # For each finding.
    excitation: dxnb.Excitation
    loss_change_in_keras: Array
    seconds: list[float]


def _said(case: Case, x: Any) -> Array:
    outputs = case.model(keras.tree.map_structure(tf.convert_to_tensor, x), training=False)
    return np.asarray(keras.tree.flatten(outputs)[0], np.float64)


def tried(case: Case, blamed: Any = None) -> Outcome:
    """`blamed` is `excite`'s choice of layers."""
    model, x, tolerance = case.model, case.x, case.search.get("tolerance")
    before, times = _said(case, x), [time.perf_counter()]
    y = before if tolerance else before.argmax(1)
    coverage = dxnb.cover(model, x)
    times.append(time.perf_counter())
    with dxnb.monitor(model) as monitor:
        model.predict(x, verbose=0)
    times.append(time.perf_counter())
    search: dxnb.Suite | dxnb.Error
    try:
        search = dxnb.explore(model, x, y, shrink=False, **case.search)
    except dxnb.Error as error:
        search = error
    times.append(time.perf_counter())
    fails = np.empty(0, bool)
    if isinstance(search, dxnb.Suite) and len(search):
        after, labels = _said(case, search.inputs), y[search.seed_index]
        fails = np.abs(after - labels).max((1, 2, 3)) > tolerance if tolerance else after.argmax(1) != labels
    excitation = dxnb.excite(model, x, y, perturbed=case.twins, output=case.search.get("output"), layers=blamed)
    times.append(time.perf_counter())
    after = _said(case, excitation.perturbed if case.twins is None else case.twins)
    rows = np.arange(len(y))
    with np.errstate(divide="ignore"):  # A probability can round to 0, and Keras then tells nothing of the loss.
        change = ((after - y) ** 2).mean((1, 2, 3)) if tolerance else np.log(before[rows, y] / after[rows, y])
    return Outcome(coverage, monitor.coverage, search, fails, excitation, change, np.diff(times).tolist())


def main(names: list[str]) -> None:
    print(f"{timing.machine()}\n")
    print("| Base | Layers | Neurons | Monitor agrees | Findings that fail in Keras | Loss change, off by | Seconds |")
    print("|---|--:|--:|---|--:|--:|--:|")
    for name in names or models.APPLICATIONS:
        keras.utils.set_random_seed(0)
        case = models.transfer(name)
        weighted = [layer for layer in case.model.layers[2].layers if layer.weights and not hasattr(layer, "layers")]
        done = tried(case, blamed=functools.partial(operator.is_, weighted[len(weighted) // 2]))
        ours, theirs = done.coverage, done.monitored
        agrees = all((ours - theirs)[it] == (theirs - ours)[it] == 0 for it in ours)
        errors = np.abs(done.excitation.loss_change - done.loss_change_in_keras)[np.isfinite(done.loss_change_in_keras)]
        cells = [name, len(ours.layers), f"{ours.n_neurons:,}", "yes" if agrees else "**no**"]
        cells += [f"{done.fails_in_keras.sum()} of {len(done.fails_in_keras)}", f"{errors.max():.0e}, on {len(errors)}"]
        print("|", " | ".join(map(str, cells)), "|", ", ".join(f"{it:.0f}" for it in done.seconds), "|", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
