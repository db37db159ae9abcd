"""The scan's checks of the data: real leaks, look-alikes, and false alarms where nothing is wrong."""

import dataclasses
import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import dxnb
from benchmarks import timing
from dxnb.audit.problem import QUESTIONS
from dxnb.core.types import Array
from dxnb.zoo import Data, recipes, upstream
from dxnb.zoo.nets import mlps

N_TRIALS = 100


def _only(kind: str, *arguments: Any, **options: Any) -> dxnb.Scan:
    report = dxnb.scan(*arguments, skip=set(QUESTIONS) - {kind}, **options)
    assert kind in report.checked, report.skipped
    return report


def _split_at_random(data: Data, x: Array, y: Array) -> Data:
    test, train = np.split(np.random.default_rng(0).permutation(len(x)), [len(x) // 5])
    return dataclasses.replace(data, x_train=x[train], y_train=y[train], x_test=x[test], y_test=y[test])


def _raw(name: str, file: str, labels: str) -> Data:
    raw = upstream.arrays(file)
    return _split_at_random(dxnb.zoo.data(name), raw["x"].astype(np.float32), raw[labels])


def repeats() -> Iterator[str]:
    yield "| Data and split | Tests | Exact repeats | Near repeats |\n|---|--:|--:|--:|"
    sets: dict[str, Callable[[], Data]] = {
        "Drebin, at random": lambda: _raw("drebin", "drebin215.npz", "y"),
        "Driving frames, at random": lambda: _raw("driving", "driving.npz", "angle"),
    }
    for name in ("drebin", "driving", "pdf", "mnist", "cifar10", "speakers"):
        sets[f"The zoo's `{name}`"] = functools.partial(dxnb.zoo.data, name)
    for name, made in sets.items():
        data = made()
        x = data.x_test[:3000]
        exact, every = ((dxnb.find_repeats(x, data.x_train, near=it) >= 0).mean() for it in (False, True))
        yield f"| {name} | {len(x):,} | {exact:.1%} | {every - exact:.1%} |"


def leaks() -> Iterator[str]:
    from sklearn.neighbors import KNeighborsRegressor

    apps = _raw("drebin", "drebin215.npz", "y")
    recipes.train(model := mlps.drebin("drebin1"), apps, 1000, 128, 3e-3, np.random.default_rng(0))
    yield f"Drebin: {_only('leak', model, apps.x_test, apps.y_test, train=apps.x_train).problems}"
    frames = _raw("driving", "driving.npz", "angle")

    def thinned(x: Array) -> Array:
        return x[:, ::4, ::4].reshape(len(x), -1)

    nearest = KNeighborsRegressor(3).fit(thinned(frames.x_train), frames.y_train)
    report = _only("leak", lambda x: nearest.predict(thinned(x)), frames.x_test, frames.y_test, train=frames.x_train)
    yield f"Driving, by three nearest neighbours: {report.problems}"


def slices() -> Iterator[str]:
    """A function of a table with 20 columns, which is wrong at random."""
    yield "| Wrong on the others | Wrong on a tenth, by one column | Scans that report a group | That column |"
    yield "|--:|--:|--:|--:|"
    for weak_rate in (0.1, 0.3, 0.5):
        found = []
        for seed in range(N_TRIALS):
            generator = np.random.default_rng(seed)
            x = generator.random((1000, 20))
            is_wrong = generator.random(1000) < np.where(x[:, 7] > 0.9, weak_rate, 0.1)
            y = ((4 * x[:, 0]).astype(int) + is_wrong) % 4
            report = _only("weak_slice", lambda x: np.eye(4)[(4 * x[:, 0]).astype(int)], x, y, seed=seed)
            found.append([problem.subject for problem in report.problems])
        counts = sum(map(bool, found)), sum("column 7" in subjects for subjects in found)
        yield f"| 10% | {weak_rate:.0%} | {counts[0]} of {N_TRIALS} | {counts[1]} |"


if __name__ == "__main__":
    timing.run_parts(repeats, leaks, slices)
