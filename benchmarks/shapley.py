"""The estimators on the authors' LeNet-5: how well `path` agrees, how fast it is, and whether its blame is causal."""

import functools
from collections.abc import Callable, Iterator

import numpy as np
from scipy.stats import spearmanr

import dxnb
from benchmarks import authors, timing
from benchmarks.generation import PIXELS
from dxnb.core.types import Array
from dxnb.excitable.excite import excitation_run

_REFERENCES = {"conv2": "exact", "pool2": "exact", "fc1": "sampled", "fc2": "sampled"}
_N_COMPARED, _N_TIMED, _N_RESET, _N_DRAWS = 20, 200, 400, 5
_EPS = 0.1


def agreement() -> Iterator[str]:
    """A neuron that does not move is 0 on both sides. Such ties distort a rank correlation."""
    model, (x, y) = authors.trained("lenet5"), authors.seeds(_N_COMPARED)
    yield "| Layer | Against | ε | Median Spearman (lowest) | Without the still neurons | Median relative L1 error |"
    yield "|---|---|--:|--:|--:|--:|"
    every: list[float] = []
    for layer, method in _REFERENCES.items():
        for eps in (0.02, 0.05, 0.1):
            excite = functools.partial(dxnb.excite, model, x, y, eps=eps, layers=layer, domain=PIXELS)
            ours, theirs = excite().values[layer], excite(method=method, permutations=1000).values[layer]
            whole = [spearmanr(a, b).statistic for a, b in zip(ours, theirs, strict=True)]
            moving = [spearmanr(a[b != 0], b[b != 0]).statistic for a, b in zip(ours, theirs, strict=True)]
            error = np.median(np.abs(ours - theirs).sum(1) / np.abs(theirs).sum(1))
            every += whole
            ranks = f"{np.median(whole):.3f} ({min(whole):.3f}) | {np.median(moving):.3f}"
            yield f"| {layer} | `{method}` | {eps} | {ranks} | {error:.3f} |"
    yield f"\nThe median of all {len(every)}: {np.median(every):.3f}.\n"


def speed() -> Iterator[str]:
    model, (x, y) = authors.trained("lenet5"), authors.seeds(_N_TIMED)
    options = {"perturbed": dxnb.excite(model, x, y, eps=_EPS, layers="fc1", domain=PIXELS).perturbed, "layers": "fc1"}
    path, sampled = (functools.partial(dxnb.excite, model, x, y, method=it, **options) for it in ("path", "sampled"))
    yield timing.HEADER
    yield timing.race(path, sampled, rounds=3).row(
        f"`path` against `sampled`, whole call, {len(x)} digits", at_least=200
    )

    # The same without the two passes, clean and perturbed, that both estimators start from.
    def games(method: str) -> Callable[[], object]:
        run = excitation_run(model, x, y, method=method, **options)
        (batch,) = run.batches(len(x))
        return functools.partial(run.estimator.shares, run.activation_pair(batch, batch.pair.perturbed), 0, 0, int)

    yield timing.race(games("path"), games("sampled"), rounds=3).row("The estimators alone", at_least=200)
    run = excitation_run(model, x, y, **options)
    (batch,) = run.batches(len(x))
    passes = min(timing.seconds(functools.partial(run.activation_pair, batch, batch.pair.perturbed)) for _ in range(4))
    yield f"\nThe two passes take {passes:.3f} s.\n"


def causes() -> Iterator[str]:
    model = authors.trained("lenet5")
    layers = ("conv2", "pool2", "fc1", "fc2")
    shares: dict[str, list[list[float]]] = {layer: [] for layer in layers}
    n_broken = 0
    for draw in range(_N_DRAWS):
        x, y = authors.seeds(_N_RESET, draw)
        ex = dxnb.excite(model, x, y, eps=_EPS, layers=layers, domain=PIXELS)
        is_broken = (ex.predictions == y) & (ex.perturbed_predictions != y)
        ex, x, y, n_broken = ex[is_broken], x[is_broken], y[is_broken], n_broken + int(is_broken.sum())
        for layer in layers:
            values = ex.values[layer]
            scores = values, ex.activations[layer], np.random.default_rng(draw).random(values.shape)
            outputs = [dxnb.reset_neurons(model, x, ex.perturbed, {layer: top_tenth(score)}) for score in scores]
            shares[layer].append([100 * float(np.mean(output.argmax(1) == y)) for output in outputs])
    yield f"Of {n_broken} broken predictions, the percentage restored:\n"
    yield "| Layer | By value | By activation | At random |\n|---|--:|--:|--:|"
    for layer, rows in shares.items():
        yield f"| {layer} | {' | '.join(timing.spread(column) for column in np.transpose(rows))} |"


def top_tenth(scores: Array) -> Array:
    return np.asarray(np.argsort(-scores, 1, kind="stable").argsort(1) < round(scores.shape[1] / 10))


if __name__ == "__main__":
    timing.run_parts(agreement, speed, causes)
