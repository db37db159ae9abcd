"""DeepSensor's experiments: `sense` beside other searches on each kind of defect, and retraining on what they find.

All have the same ε and number of model passes. A pass is one input forward, or one backward. Each random seed trains
the model and draws the inputs anew.
"""

import collections
import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np

import dxnb
from benchmarks import timing
from dxnb.core.types import Array, Model
from dxnb.zoo import recipes
from dxnb.zoo.defects import KINDS


class Subject(NamedTuple):
    name: str
    eps: float
    n_inputs: int
    n_runs: int
    radius: float  # For CLEVER.

    @property
    def data(self) -> dxnb.zoo.Data:
        return _data(self.name)


_data = functools.cache(dxnb.zoo.data)
_DIGITS, _SPEAKERS = Subject("digits", 0.08, 150, 5, 5), Subject("speakers", 4 / 2**15, 60, 3, 0.1)
Search: TypeAlias = Callable[[Subject, Model, Array, Array, int], Array]  # Gives each finding's label and prediction.
_MARGIN = 0.01
# sense takes 4 passes for its bars, and 3 for each of 31 inputs. The others take 2 for each of 49, or 1 for each of 98.
_PASSES = 98
_GUIDED = {"steps": _PASSES // 2 - 1}


def _suite(function: Callable[..., dxnb.Suite], subject: Subject, *arguments: Any, **options: Any) -> dxnb.Suite:
    ball = {"constraint": dxnb.Ball(subject.eps)} if function is dxnb.explore else {"eps": subject.eps}
    return function(*arguments, domain=subject.data.domain, shrink=False, **ball, **options)


def _by(function: Callable[..., dxnb.Suite], **options: object) -> Search:
    def search(subject: Subject, model: Model, x: Array, y: Array, seed: int) -> Array:
        suite = _suite(function, subject, model, x, y, seed=seed, **options)
        return np.column_stack([suite.labels, suite.predictions[:, 0]])

    return search


def _noise(subject: Subject, model: Model, x: Array, y: Array, seed: int, tries: int = _PASSES) -> Array:
    """Random corners of the ball, which do more harm than random points inside it."""
    generator, found, domain = np.random.default_rng(seed), [], subject.data.domain
    gap = (domain.high - domain.low) / (domain.levels - 1)
    for _ in range(tries):
        tried = (x + int(subject.eps / gap) * gap * generator.choice([-1, 1], x.shape)).clip(domain.low, domain.high)
        odds = model.predict_on_batch(tried.astype(np.float32))
        fails = odds.max(1) > np.exp(_MARGIN) * odds[np.arange(len(y)), y]
        found.append(np.column_stack([y, odds.argmax(1)])[fails])
        if not len(y := y[~fails]):
            break
        x = x[~fails]
    return np.concatenate(found)


_SEARCHES: dict[str, Search] = {
    "`sense`": _by(dxnb.sense),
    "Random noise": _noise,
    "Coverage-guided, DeepXplore's objective": _by(dxnb.explore, objective="paper", **_GUIDED),
    "PGD": _by(dxnb.attack, steps=_PASSES // 2 - 2),
    "`sense`, a swarm of 9 for 4 rounds": _by(dxnb.sense, method="swarm", particles=9, steps=4),
}
_VARIANTS = {
    "Coverage-guided, margin objective": _by(dxnb.explore, lambda2=0.1, **_GUIDED),
    "`sense`, the count alone": _by(dxnb.sense, lambda1=0),
    "`sense`, the loss alone": _by(dxnb.sense, lambda1=1e6),
}


def _trials(subject: Subject, kinds: tuple[str, ...], searches: dict[str, Search]) -> Iterator[str]:
    model, data = dxnb.zoo.defect("adversarial", subject.name).model, subject.data
    counts = collections.defaultdict(list)
    for kind in kinds:
        for seed in range(subject.n_runs):
            # Into one model, so that its graphs are kept.
            model.set_weights(dxnb.zoo.defect(kind, subject.name, seed=seed).model.get_weights())
            right = np.flatnonzero(model.predict_on_batch(data.x_test).argmax(1) == data.y_test)
            drawn = np.random.default_rng(seed).permutation(right)[: subject.n_inputs]
            for name, search in searches.items():
                pairs = search(subject, model, data.x_test[drawn], data.y_test[drawn], seed)
                counts[name, kind].append((len(pairs), len(np.unique(pairs, axis=0))))
    for column, title in enumerate((f"Seeds broken, of {subject.n_inputs}", "Distinct (true, predicted) pairs")):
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


def digits() -> Iterator[str]:
    yield from _trials(_DIGITS, KINDS, _SEARCHES | _VARIANTS)


def speakers() -> Iterator[str]:
    yield from _trials(_SPEAKERS, KINDS, _SEARCHES)


def swarm() -> Iterator[str]:
    """At the paper's size, 2,037 passes for each seed. FGSM is where its first particle starts."""
    searches = {"The swarm": _by(dxnb.sense, method="swarm")}
    searches["Random noise"] = functools.partial(_noise, tries=2037)
    searches |= {"FGSM": _by(dxnb.attack, method="fgsm"), "`sense`, 97 passes": _by(dxnb.sense)}
    yield from _trials(_DIGITS._replace(n_inputs=30), KINDS[:1], searches)


def retraining() -> Iterator[str]:
    """The normal model trains for two epochs on what `sense` finds from 500 training inputs. Three runs."""
    yield "| Data | Model | Accuracy | Under PGD | CLEVER L2, as a multiple of before |\n|---|---|--:|--:|--:|"
    for subject in (_DIGITS, _SPEAKERS):
        data, model = subject.data, dxnb.zoo.defect("adversarial", subject.name).model
        train, test, first = (data.x_train, data.y_train), (data.x_test, data.y_test), model.get_weights()
        figures = collections.defaultdict(list)
        for seed in range(3):
            generator = np.random.default_rng(seed)
            at, held = generator.permutation(len(train[0]))[:500], generator.permutation(len(test[0]))[:150]
            model.set_weights(first)
            suite = _suite(dxnb.sense, subject, model, train[0][at], train[1][at], seed=seed)
            quick = functools.partial(dxnb.attack, method="fgsm", eps=subject.eps, domain=data.domain)
            better, report = dxnb.retrain(
                model, suite, *train, holdout=test, epochs=2, n_seeds=1, search=quick, seed=seed
            )
            recipes.train(model, data, report.settings["n_batches"], 64, 1e-3, generator)
            for name, weights in {
                "before": first,
                "control": model.get_weights(),
                "after": better.get_weights(),
            }.items():
                model.set_weights(weights)
                measured = dxnb.robustness(
                    model,
                    test[0][held],
                    test[1][held],
                    eps=subject.eps,
                    clever_radius=subject.radius,
                    domain=data.domain,
                )
                figures[name].append((100 * measured.accuracy, 100 * measured.robust_accuracy, measured.clever.mean()))
        for name, runs in figures.items():
            (accuracy, robust, clever), before = np.transpose(runs), np.transpose(figures["before"])[2]
            ratio = f"{np.mean(clever / before):.2f} ± {np.std(clever / before, ddof=1):.2f} ({clever.mean():.3g})"
            yield f"| {subject.name} | {name} | {timing.spread(accuracy)} | {timing.spread(robust)} | {ratio} |"


if __name__ == "__main__":
    timing.run_parts(digits, speakers, swarm, retraining)
