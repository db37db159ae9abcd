"""`retrain`, `find_pollution`, `robustness` and `prioritize` on all of MNIST."""

import dataclasses
from collections.abc import Iterator
from unittest import mock

import numpy as np

import dxnb
from benchmarks import art_peer, authors, timing
from dxnb.core.types import Array, Model
from dxnb.evaluate import weibull
from dxnb.zoo import recipes
from dxnb.zoo.nets.lenets import lenet

_PAIRS = (9, 1), (4, 9), (3, 5), (7, 2)


def retraining() -> Iterator[str]:
    data, model = authors.data(), authors.trained("lenet5")
    seeds = data.x_train[:3000], data.y_train[:3000]
    suite = dxnb.explore(model, *seeds, constraint=dxnb.Ball(0.1), domain=data.domain, shrink=False)
    holdout = data.x_test, data.y_test
    yield repr(dxnb.retrain(model, suite, data.x_train, data.y_train, holdout=holdout, rounds=3, epochs=0.25)[1])


def polluted(true: int, given: int) -> tuple[Model, Array, Array]:
    """LeNet-5 after an epoch with 30% of one class mislabelled; those labels; and the places of the wrong ones."""
    data, generator = authors.data(), np.random.default_rng(0)
    candidates, y = np.flatnonzero(data.y_train == true), data.y_train.copy()
    y[wrong := generator.permutation(candidates)[: round(0.3 * len(candidates))]] = given
    model = lenet("lenet5", seed=0)
    recipes.train(model, dataclasses.replace(data, y_train=y), len(y) // 64, 64, 3e-3, generator)
    return recipes.compiled(model), y, wrong


def found(ranked: dxnb.Pollution, wrong: Array) -> Array:
    """In percent: recall and precision of the suspects, and the recall of as many as are wrong."""
    n_hits = np.isin(ranked.suspects, wrong).sum()
    at_n = np.isin(ranked.index[: len(wrong)], wrong).mean()
    return np.array([100 * n_hits / len(wrong), 100 * n_hits / max(1, len(ranked.suspects)), 100 * at_n])


def pollution() -> Iterator[str]:
    yield "| Mislabelled | Wrong labels | Found | Precision | Found in the top n | The same, with `rounds=0` |"
    yield "|---|--:|--:|--:|--:|--:|"
    for true, given in _PAIRS:
        model, y, wrong = polluted(true, given)
        ranked, asked = (dxnb.find_pollution(model, authors.data().x_train, y, **it) for it in ({}, {"rounds": 0}))  # type: ignore[arg-type]
        figures = " | ".join(f"{figure:.1f}%" for figure in (*found(ranked, wrong), found(asked, wrong)[2]))
        yield f"| {true} as {given} | {len(wrong):,} | {figures} |"


def clever() -> Iterator[str]:
    model, (x, y) = authors.trained("lenet5"), authors.seeds(10)

    def ours() -> Array:
        return dxnb.robustness(model, x, y, clever_radius=5, domain=authors.data().domain).clever

    np.random.seed(0)
    theirs, their_plain = art_peer.clever(authors.logits_of(model), x, 20, 16, 5)
    with mock.patch.object(weibull, "upper_end", np.max):
        our_plain = ours()
    rows = {"dxnb": ours(), "ART": theirs, "dxnb, without the fit": our_plain, "ART, without the fit": their_plain}
    for name, scores in rows.items():
        yield f"| {name} | {' | '.join(f'{score:.2f}' for score in scores)} | {scores.mean():.2f} |"


def priorities() -> Iterator[str]:
    data = authors.data()
    yield "| Model | Failures | APFD by uncertainty | By NC | By KMNC | Digits that keep NC | TKNC | KMNC |"
    yield "|---|--:|--:|--:|--:|--:|--:|--:|"
    models = {f"The authors' {name}": model for name, model in authors.lenets().items()}
    for name, model in (models | {f"The zoo's {name}": it for name, it in dxnb.zoo.models("mnist").items()}).items():
        x, profile = data.x_test, dxnb.profile(model, data.x_train)
        fails = model.predict(x, batch_size=250, verbose=0).argmax(1) != data.y_test
        orders = [dxnb.prioritize(model, x, by="coverage", criteria=it, profile=profile) for it in ("nc", "kmnc")]
        cells = [f"{dxnb.apfd(order, fails):.4f}" for order in (dxnb.prioritize(model, x), *orders)]
        cells += [f"{len(dxnb.minimize(model, x, criteria=it, profile=profile)):,}" for it in ("nc", "tknc", "kmnc")]
        yield f"| {name} | {fails.sum()} | {' | '.join(cells)} |"


if __name__ == "__main__":
    timing.run_parts(retraining, pollution, clever, priorities)
