"""`sense` beside other searches on each kind of defect, with the same ε and the same number of model passes.

A pass is one input forward, or one backward. Each of five random seeds trains the model and draws the digits anew.
"""

import collections
import functools
from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np

import dxnb
from benchmarks import timing
from dxnb.model.runtime import Array, Model

Search: TypeAlias = Callable[[Model, Array, Array, int], Array]  # Gives (findings, 2): the label and the prediction.
_KINDS = ("adversarial", "flipped", "patch", "underfitted", "overfitted")
_EPS, _N_DIGITS, _N_SEEDS = 0.08, 150, 5
_PIXELS = dxnb.Domain(0, 1, levels=256)
_MARGIN = 0.01
# sense takes 4 passes for its bars, and 3 for each of 31 inputs. The others take 2 for each of 49, or 1 for each of 98.
_PASSES = 98


def _by(function: Callable[..., dxnb.Suite], **options: object) -> Search:
    def search(model: Model, x: Array, y: Array, seed: int) -> Array:
        suite = function(model, x, y, domain=_PIXELS, shrink=False, seed=seed, **options)
        return np.column_stack([suite.labels, suite.predictions[:, 0]])

    return search


def _noise(model: Model, x: Array, y: Array, seed: int, tries: int = _PASSES) -> Array:
    """Random corners of the ball, which do more harm than random points inside it."""
    generator, found = np.random.default_rng(seed), []
    for _ in range(tries):
        tried = (x + int(_EPS * 255) / 255 * generator.choice([-1, 1], x.shape)).clip(0, 1)
        odds = model.predict_on_batch(tried.astype(np.float32))
        fails = odds.max(1) > np.exp(_MARGIN) * odds[np.arange(len(y)), y]
        found.append(np.column_stack([y, odds.argmax(1)])[fails])
        x, y = x[~fails], y[~fails]
    return np.concatenate(found)


_SENSE = functools.partial(_by, dxnb.sense, eps=_EPS)
_COVERAGE = functools.partial(_by, dxnb.explore, constraint=dxnb.Ball(_EPS), steps=_PASSES // 2 - 1)
_SEARCHES: dict[str, Search] = {
    "`sense`": _SENSE(),
    "Random noise": _noise,
    "Coverage-guided, DeepXplore's objective": _COVERAGE(objective="paper"),
    "Coverage-guided, margin objective": _COVERAGE(lambda2=0.1),
    "PGD": _by(dxnb.attack, eps=_EPS, steps=_PASSES // 2 - 2),
    "`sense`, a swarm of 9 for 4 rounds": _SENSE(method="swarm", particles=9, steps=4),
    "`sense`, the count alone": _SENSE(lambda1=0),
    "`sense`, the loss alone": _SENSE(lambda1=1e6),
}


def _trials(kinds: tuple[str, ...], searches: dict[str, Search], n_digits: int) -> Iterator[str]:
    model, data = dxnb.zoo.models()["lenet5"], dxnb.zoo.data()
    counts = collections.defaultdict(list)
    for kind in kinds:
        for seed in range(_N_SEEDS):
            model.set_weights(dxnb.zoo.defect(kind, seed=seed).model.get_weights())  # So that its graphs are kept.
            right = np.flatnonzero(model.predict_on_batch(data.x_test).argmax(1) == data.y_test)
            drawn = np.random.default_rng(seed).permutation(right)[:n_digits]
            for name, search in searches.items():
                pairs = search(model, data.x_test[drawn], data.y_test[drawn], seed)
                counts[name, kind].append((len(pairs), len(np.unique(pairs, axis=0))))
    for column, title in enumerate((f"Seeds broken, of {n_digits}", "Distinct (true, predicted) pairs")):
        yield f"| {title} | {' | '.join(kinds)} |\n|---|{'--:|' * len(kinds)}"
        for name in searches:
            yield f"| {name} | {' | '.join(timing.spread(np.array(counts[name, it])[:, column]) for it in kinds)} |"
        yield ""
    ours, *others = searches
    yield f"| Runs in which {ours} wins, ties and loses | Seeds broken | Pairs |\n|---|--:|--:|"
    for name in others:
        signs = np.sign([np.subtract(counts[ours, kind], counts[name, kind]) for kind in kinds]).reshape(-1, 2)
        tallies = [", ".join(str(np.sum(column == sign)) for sign in (1, 0, -1)) for column in signs.T]
        yield f"| {name} | {' | '.join(tallies)} |"
    yield ""


def searches() -> Iterator[str]:
    yield from _trials(_KINDS, _SEARCHES, _N_DIGITS)


def swarm() -> Iterator[str]:
    """At the paper's size, 2,037 passes for each seed. FGSM is where its first particle starts."""
    rivals: dict[str, Search] = {
        "Random noise": functools.partial(_noise, tries=2037),
        "FGSM": _by(dxnb.attack, method="fgsm", eps=_EPS),
    }
    yield from _trials(_KINDS[:1], {"The swarm": _SENSE(method="swarm"), **rivals, "`sense`, 97 passes": _SENSE()}, 30)


if __name__ == "__main__":
    timing.run_parts(searches, swarm)
