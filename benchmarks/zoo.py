"""The zoo's models on held-out data, and what `explore` finds in each domain."""

import time
from collections.abc import Iterator

import numpy as np

import dxnb
from benchmarks import audit, authors, timing
from dxnb.zoo.catalogue import ENTRIES

TRAINED = ("mnist", "cifar10", "driving", "pdf", "drebin", "speakers")
_N_SEEDS = 100
_HEADER = """\
| Domain | Constraint | Findings of agreeing seeds | Obey it and disagree, once exported | Seconds per finding |
|---|---|--:|--:|--:|"""


def scores() -> Iterator[str]:
    """The times are those of training only while the cache is empty."""
    dxnb.zoo.models("digits")  # So that the first time does not hold TensorFlow's start.
    yield "| Name | Training / test | Model | Held-out score | Trivial baseline | Time |\n|---|--:|---|--:|--:|--:|"
    for name in TRAINED:
        data = dxnb.zoo.data(name)
        if data.tolerance:
            form, trivial = "RMSE {:.3f}", np.sqrt(np.mean(data.y_test**2))
        else:
            form, trivial = "{:.1%}", np.mean(data.y_test == np.bincount(data.y_train).argmax())
        for key in ENTRIES[name].keys:
            began = time.perf_counter()
            model = dxnb.zoo.models(name, only=key)[key]
            seconds, score = time.perf_counter() - began, model.evaluate(data.x_test, data.y_test, verbose=0)[1]
            sizes = f"{len(data.x_train):,} / {len(data.x_test):,}"
            yield f"| `{name}` | {sizes} | `{key}` | {form.format(score)} | {form.format(trivial)} | {seconds:.0f} s |"


def _rows(name: str, kinds: tuple[str, ...] = ()) -> Iterator[str]:
    data, models = dxnb.zoo.data(name), dxnb.zoo.models(name)
    x, _ = authors.seeds(_N_SEEDS, of=data)
    for kind in kinds or data.constraints:
        began, constraint = time.perf_counter(), data.constraints[kind]
        suite = dxnb.explore(models, x, constraint=constraint, domain=data.domain, tolerance=data.tolerance)
        seconds, agreeing, n_sound = time.perf_counter() - began, np.sum(suite.outcomes != "already_fails"), 0
        if len(suite):
            found = audit.exported(suite)
            obeys = audit.obey(constraint, found, x[suite.seed_index], data.domain)
            n_sound = int(np.sum(obeys & audit.disagree(models.values(), found, data.tolerance)))
        each = f"{seconds / len(suite):.2f}" if len(suite) else "none"
        yield f"| `{name}` | {kind} | {len(suite)} of {agreeing} | {n_sound} | {each} |"


def yields() -> Iterator[str]:
    yield _HEADER
    for name in TRAINED:
        yield from _rows(name)


def imagenet() -> Iterator[str]:
    yield _HEADER
    yield from _rows("imagenet", ("ball", "occlusion"))


if __name__ == "__main__":
    timing.run_parts(scores, yields, imagenet)
