"""DeepXplore's experiments (Pei et al., SOSP 2017), with its own objective."""

import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np

import dxnb
from benchmarks import authors, repair, timing
from benchmarks.generation import PIXELS
from dxnb.backends.tensorflow.runtime import tf
from dxnb.core.types import Array, Model, Tensor
from dxnb.coverage.per_input import itemise
from dxnb.coverage.request import Request

_N_SEEDS = 100
_Search: TypeAlias = Callable[[Array, Array, dxnb.NC, int], dxnb.Suite | None]  # Of seeds, labels, criterion and draw.
# The constraint, and the settings that the paper gives.
_DOMAINS: dict[str, tuple[str, dict[str, Any]]] = {
    "mnist": ("lighting", {"step_size": 10 / 255}),
    "driving": ("occlusion", {"tolerance": 0.2}),
    "pdf": ("features", {"lambda1": 2}),
    "drebin": ("features", {"lambda2": 0.5}),
    "imagenet": ("occlusion", {"steps": 20}),
}


def _models(name: str) -> dict[str, Model]:
    return dxnb.zoo.models(name, weights="deepxplore" if name in ("mnist", "pdf") else "zoo")


def _steer_apart(outputs: list[Tensor], labels: Tensor) -> Tensor:
    """The paper's oracle: over 0.2 apart, and not all of one sign."""
    least, most = tf.reduce_min(outputs, 0)[:, 0], tf.reduce_max(outputs, 0)[:, 0]
    return (most - least > 0.2) & (least < 0) & (most > 0)


def _options(name: str, data: dxnb.zoo.Data) -> dict[str, Any]:
    kind, settings = _DOMAINS[name]
    shared = {"objective": "paper", "criterion": dxnb.NC(0), "shrink": False, "domain": data.domain}
    return {
        "constraint": data.constraints[kind],
        "oracle": _steer_apart if name == "driving" else None,
        **shared,
        **settings,
    }


def differences() -> Iterator[str]:
    """The spread is the standard error of a share. The times are from one finding to the next, seed by seed."""
    yield "| Domain | Agreeing seeds | Differences, with each model as the target | Seconds to the first |"
    yield "|---|--:|--:|--:|"
    for name in _DOMAINS:
        data, models, cells, times = dxnb.zoo.data(name), _models(name), [], []
        x, options = authors.seeds(_N_SEEDS, of=data)[0], _options(name, data)
        for target in models:
            suite = dxnb.explore(models, x, target=target, **options)
            agree = suite.outcomes != "already_fails"
            share = len(suite) / agree.sum()
            cells.append(f"{100 * share:.0f} ± {100 * np.sqrt(share * (1 - share) / agree.sum()):.0f}")
        search = dxnb.Search(models, x[agree], batch_size=1, **options)
        search.step()  # It traces.
        for _ in range(3 if name == "imagenet" else 10):
            began, before = time.perf_counter(), _n_found(search)
            while not search.done and _n_found(search) == before:
                search.step()
            times += [time.perf_counter() - began] * (_n_found(search) > before)
        quartiles = "{1:.2f} ({0:.2f} to {2:.2f})".format(*np.percentile(times, [25, 50, 75])) if times else "none"
        yield f"| `{name}` | {agree.sum()} of {len(x)} | {' / '.join(cells)} | {quartiles} |"


def _n_found(search: dxnb.Search) -> int:
    return len(search._run.timeline.state.findings)


def _coverage_rows(kinds: Mapping[str, _Search], *, aims: bool) -> Iterator[str]:
    """As in the paper: 100 inputs of each kind, and the mean over the three models. None stands for the seeds."""
    models, count = authors.lenets(), 100
    criteria = [dxnb.NC(threshold) for threshold in (0, 0.25, 0.5, 0.75)]

    def covered(x: Array, criterion: dxnb.NC) -> float:
        if len(x) < count:
            raise SystemExit(f"A search gave only {len(x)} inputs.")
        return 100 * np.mean([dxnb.cover(m, x[:count], criteria=criterion)["nc"] for m in models.values()]).item()

    for name, search in kinds.items():
        figures, gains, distances = np.empty((len(criteria), 3)), [], []
        for draw in range(3):
            x, y = authors.seeds(130, draw)
            for column, criterion in enumerate(criteria):
                if aims or not column:  # Only the neuron term looks at the threshold.
                    suite = search(x, y, criterion, draw)
                figures[column, draw] = covered(x if suite is None else suite.inputs, criterion)
                if suite is not None and criterion.threshold == 0.5:
                    gains.append(figures[column, draw] - covered(suite.seeds, criterion))
                    distances.append(np.median(suite.distance()[:count]))
        cells = [f"{row.mean():.1f} ± {np.ptp(row) / 2:.1f}" for row in figures]
        cells += (
            [f"{np.mean(gains):+.1f} ± {np.ptp(gains) / 2:.1f}", f"{np.mean(distances):.2f}"] if gains else ["", ""]
        )
        yield f"| {name} | {' | '.join(cells)} |"


def _exploring(**options: Any) -> Callable[[Array, Array, dxnb.NC, int], dxnb.Suite]:
    models = authors.lenets()
    return lambda x, _, criterion, draw: dxnb.explore(
        models, x, domain=PIXELS, criterion=criterion, seed=draw, **options
    )


def plain_coverage() -> Iterator[str]:
    """With no neuron term. The last two columns are the gain over the findings' own seeds and the median L2, at 0.5."""
    lenet5 = authors.trained("lenet5")
    kinds: dict[str, _Search] = {
        "Random test digits": lambda *_: None,
        "FGSM": lambda x, y, *_: dxnb.attack(lenet5, x, y, method="fgsm", eps=0.3, domain=PIXELS),
    }
    kinds |= {
        f'`"{name}"`, λ2 = 0': _exploring(objective=name, lambda2=0, batch_size=16) for name in ("paper", "margin")
    }
    return _coverage_rows(kinds, aims=False)


def neuron_coverage() -> Iterator[str]:
    settings = ("paper", 0.1), ("paper", 1), ("margin", 1)
    kinds = {f'`"{name}"`, λ2 = {it}': _exploring(objective=name, lambda2=it, batch_size=16) for name, it in settings}
    return _coverage_rows(kinds, aims=True)


def guided_coverage() -> Iterator[str]:
    return _coverage_rows({"`guided=True`": _exploring(guided=True)}, aims=True)


def diversity() -> Iterator[str]:
    """The mean L1 distance of a finding from its seed, with pixels from 0 to 1, and the median L2."""
    kinds: dict[str, dict[str, Any]] = {
        '`"paper"`, λ2 = 0': {"objective": "paper", "lambda2": 0},
        '`"paper"`, λ2 = 1': {"objective": "paper", "lambda2": 1},
        '`"margin"`, λ2 = 0': {},
        "`guided=True`": {"guided": True},
    }
    for name, options in kinds.items():
        search = _exploring(shrink=False, **options)
        suites = [search(*authors.seeds(_N_SEEDS, draw), dxnb.NC(0.25), draw) for draw in range(3)]
        l1, l2 = np.array([(suite.distance(1).mean(), np.median(suite.distance())) for suite in suites]).T
        yield f"| {name} | {timing.spread(l1)} | {timing.spread(l2)} |"


def overlap() -> Iterator[str]:
    """Three draws of 100 pairs of each kind. The paper does not give its threshold."""
    model, (x, y) = authors.trained("lenet5"), authors.seeds(2000)
    yield "| Threshold | Active | Shared, same class | Shared, different classes |\n|---|--:|--:|--:|"
    for threshold in (0, 0.25, 0.5):
        active = itemise(model, x, Request(None, dxnb.NC(threshold), None, None), None, None).by_input
        figures = []
        for draw in range(3):
            pairs = np.random.default_rng(draw).permutation(np.argwhere(~np.eye(len(x), dtype=bool))[draw::97])
            is_same = y[pairs[:, 0]] == y[pairs[:, 1]]
            kinds = pairs[is_same][:100], pairs[~is_same][:100]
            shared = [np.mean([len(np.intersect1d(active[a], active[b])) for a, b in kind]) for kind in kinds]
            figures.append([np.mean([len(active[at]) for at in np.ravel(kinds)]), *shared])
        yield f"| {threshold} | {' | '.join(map(timing.spread, np.transpose(figures)))} |"


def retraining() -> Iterator[str]:
    """On the 4,000 embedded digits. The 100 findings have their natural share of each batch."""
    data, models = dxnb.zoo.data(), dxnb.zoo.models()
    train, options = (data.x_train, data.y_train), {"epochs": 5, "share": 100 / 4100, "labels": "vote", "n_seeds": 1}
    suites = [dxnb.explore(models, data.x_train[draw::40], domain=PIXELS, objective="paper") for draw in range(3)]
    yield "| Model | Before | After | Control |\n|---|--:|--:|--:|"
    for name, model in models.items():
        reports = [
            dxnb.retrain(model, suite, *train, holdout=(data.x_test, data.y_test), seed=draw, **options)[1]  # type: ignore[arg-type]
            for draw, suite in enumerate(suites)
        ]
        columns = np.array([[it._scores[when].accuracy for it in reports] for when in ("before", "after", "control")])
        yield f"| {name} | {' | '.join(map(timing.spread, 100 * columns))} |"


def pollution() -> Iterator[str]:
    """One polluted model against the authors' LeNet-5, and three searches."""
    (model, y, wrong), reference = repair.polluted(9, 1), authors.trained("lenet5")
    rankings = [dxnb.find_pollution(model, authors.data().x_train, y, reference=reference, seed=it) for it in range(3)]
    recall, precision, at_n = map(timing.spread, np.transpose([repair.found(ranked, wrong) for ranked in rankings]))
    yield f"Found {recall}%, at a precision of {precision}%. In the top {len(wrong):,}: {at_n}%."
    yield rankings[0].notes[0]


if __name__ == "__main__":
    timing.run_parts(
        differences, plain_coverage, neuron_coverage, guided_coverage, diversity, overlap, retraining, pollution
    )
