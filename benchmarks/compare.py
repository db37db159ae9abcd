"""How often `compare` raises a false alarm, how often it finds a lost class, and what `stress` costs."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.stats import binomtest

import dxnb
from benchmarks import timing
from benchmarks.speed import RESNET_BATCH, bare_pass
from dxnb.backends.tensorflow.runtime import keras
from dxnb.core.types import Array

N_PAIRS = 1000
# Inputs, classes, accuracy and conditions.
CASES = [(1000, 10, 0.9, 0), (400, 2, 0.7, 0), (500, 50, 0.5, 0), (300, 10, 0.8, 2)]
Model = Callable[[Array], Array]


def classifier(generator: np.random.Generator, y: Array, accuracy: Any, n_views: int = 1) -> Model:
    """Right or wrong at random. An input is its index, and a condition moves that on to other answers."""
    n_classes = y.max() + 1
    is_right = generator.random((n_views, len(y))) < accuracy
    said = np.where(is_right, y, (y + generator.integers(1, n_classes, is_right.shape)) % n_classes).ravel()
    return lambda x: np.eye(n_classes)[said[x[:, 0]]]


def rate(name: str, n_pairs: int, compared: Callable[..., Any], *arguments: Any) -> str:
    count = sum(compared(np.random.default_rng([1, pair]), *arguments).regressed for pair in range(n_pairs))
    low, high = binomtest(count, n_pairs).proportion_ci()
    return f"| {name} | {count / n_pairs:.1%} ({low:.1%} to {high:.1%}) | {n_pairs:,} |"


def classifiers(
    generator: np.random.Generator, count: int, n_classes: int, accuracies: tuple[Any, Any], n_conditions: int = 0
) -> Any:
    x, y = np.arange(count)[:, None], np.arange(count) % n_classes
    old, new = (classifier(generator, y, accuracy, 1 + n_conditions) for accuracy in accuracies)
    own: dict[str, Any] = {f"view{at}": (np.add, at * count) for at in range(1, n_conditions + 1)}
    conditions, domain = dxnb.Conditions(**own) if own else None, dxnb.Domain(0, count * (1 + n_conditions))
    return dxnb.compare(old, new, x, y, conditions=conditions, domain=domain, batch_size=count)


def false_alarms() -> Iterator[str]:
    yield "| Versions | Called regressed (95% interval) | Pairs |\n|---|--:|--:|"
    for count, n_classes, accuracy, n_conditions in CASES:
        under = f", {n_conditions} conditions" if n_conditions else ""
        name = f"{count:,} inputs, {n_classes} classes, both {accuracy:.0%} right{under}"
        yield rate(name, N_PAIRS, classifiers, count, n_classes, (accuracy, accuracy), n_conditions)
    yield rate("Regressors, 100 inputs, errors from Student's t with 3 degrees", N_PAIRS, regressors)


def regressors(generator: np.random.Generator) -> Any:
    y = generator.normal(size=100)
    old, new = y + generator.standard_t(3, (2, 100))
    return dxnb.compare(lambda x: old[x[:, 0]], lambda x: new[x[:, 0]], np.arange(100)[:, None], y)


def lost_class() -> Iterator[str]:
    """The other nine classes gain what it loses, so the accuracy stays at 90%."""
    for left in (0.45, 0.7):
        accuracy = np.where(np.arange(1000) % 10 == 0, left, 0.9 + (0.9 - left) / 9)
        name = f"One class of 100 inputs falls from 90% to {left:.0%}"
        yield rate(name, N_PAIRS // 5, classifiers, 1000, 10, (0.9, accuracy))


def resnet50() -> Iterator[str]:
    """With random weights, on random 8-bit images, under the default conditions."""
    keras.utils.set_random_seed(0)
    model = keras.applications.ResNet50(weights=None)
    x = (np.random.default_rng(0).integers(256, size=(RESNET_BATCH, 224, 224, 3)) / 255).astype(np.float32)
    y, bare, results = np.zeros(len(x), int), bare_pass(model, x, RESNET_BATCH), list[dxnb.Stress]()

    def n_passes() -> int:
        return 1 + sum(len(values) - 1 for values in results[0].severities.values())

    race = timing.race(lambda: results.append(dxnb.stress(model, x, y)), lambda: [bare() for _ in range(n_passes())], 2)
    yield timing.HEADER
    yield race.row(f"`stress` against its {n_passes()} bare passes: ResNet50, {len(x)} images", at_most=1.5)


if __name__ == "__main__":
    timing.run_parts(false_alarms, lost_class, resnet50)
