"""`find_pollution` beside cleanlab, on 5,000 CIFAR-10 pictures and a model that is far from perfect."""

import dataclasses
import functools
from collections.abc import Iterator
from typing import Any
from unittest import mock

import numpy as np

import dxnb
from benchmarks import data_defects, timing
from dxnb.backends.tensorflow import training
from dxnb.core.types import Array, Model
from dxnb.repair.halves import Halves
from dxnb.zoo import Data, recipes
from dxnb.zoo.nets import colour

N_PICTURES, BATCH, RATE = 5000, 64, 2e-3
N_BATCHES, N_MORE_BATCHES = 470, 400  # The model's six epochs, and `find_pollution`'s two rounds.
N_FOLDS = 3
HEADER = "| Run | Method | Suspects | Precision | Recall | F1 |\n|---|---|--:|--:|--:|--:|"


@functools.cache
def _pictures() -> Data:
    data = dxnb.zoo.data("cifar10")
    return dataclasses.replace(data, x_train=data.x_train[:N_PICTURES], y_train=data.y_train[:N_PICTURES])


def _trained(data: Data, n_batches: int, seed: int) -> Model:
    with training.seeded(seed):
        model = colour.net("vgg")
    recipes.train(model, data, n_batches, BATCH, RATE, np.random.default_rng(seed))
    return recipes.compiled(model)


def _out_of_fold(data: Data, seed: int) -> Array:
    """As cleanlab asks: from new models, which together train as long as dxnb's model and its copy."""
    folds, probabilities = np.random.default_rng(seed).permutation(N_PICTURES) % N_FOLDS, np.zeros((N_PICTURES, 10))
    for fold in range(N_FOLDS):
        others = dataclasses.replace(data, x_train=data.x_train[folds != fold], y_train=data.y_train[folds != fold])
        model = _trained(others, (N_BATCHES + N_MORE_BATCHES) // N_FOLDS, seed)
        probabilities[folds == fold] = model.predict(data.x_train[folds == fold], batch_size=250, verbose=0)
    return probabilities


def _with_its_outputs(model: Model, data: Data, seed: int) -> tuple[dxnb.Pollution, Array]:
    """Also the probabilities that the copy gave in the last round."""
    from scipy.special import softmax

    outputs, a_round = [], Halves.round

    def recorded(*arguments: Any) -> Array:
        outputs.append(a_round(*arguments))
        return outputs[-1]

    with mock.patch.object(Halves, "round", recorded):
        return dxnb.find_pollution(model, data.x_train, data.y_train, seed=seed), softmax(outputs[-1], 1)


def _compared(share: float, seed: int) -> Iterator[str]:
    from cleanlab.filter import find_label_issues

    data, wrong = data_defects.scattered(_pictures(), seed, share)
    model = _trained(data, N_BATCHES, seed)
    own = model.predict(data.x_train, batch_size=250, verbose=0)
    asked = dxnb.find_pollution(model, data.x_train, data.y_train, rounds=0)
    ranked, copys = _with_its_outputs(model, data, seed)
    suspects = {"dxnb": ranked.suspects, "dxnb, `rounds=0`": asked.suspects}
    given = {"the model": own, "dxnb's copy": copys} | ({"3 new models": _out_of_fold(data, seed)} if share else {})
    for source, probabilities in given.items():
        for rule in ("prune_by_noise_rate", "confident_learning", "both"):
            found = find_label_issues(data.y_train, probabilities, filter_by=rule, n_jobs=1)
            suspects[f"cleanlab on {source}, `{rule}`"] = np.flatnonzero(found)
    run = f"{len(wrong)} planted, seed {seed}"
    for method, found in suspects.items():
        n_hits = np.isin(found, wrong).sum()
        shares = f"{n_hits / max(1, len(found)):.1%} | {n_hits / max(1, len(wrong)):.1%}"
        yield f"| {run} | {method} | {len(found):,} | {shares} | {2 * n_hits / max(1, len(found) + len(wrong)):.3f} |"
    yield f"The model agrees with {(own.argmax(1) == data.y_train).mean():.1%} of the labels. {ranked.notes[-1]}"
    yield f"With rounds=0: {asked.notes[-1]}"


def planted() -> Iterator[str]:
    for seed in range(3):
        yield from _compared(0.05, seed)


def clean() -> Iterator[str]:
    yield from _compared(0, 0)


if __name__ == "__main__":
    timing.run_parts(planted, clean, header=HEADER)
