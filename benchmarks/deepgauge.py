"""DeepGauge's MNIST table beside dxnb's figures, and its attacks beside a benign control, on the authors' LeNets."""

from collections.abc import Iterator

import numpy as np

import dxnb
from benchmarks import authors, timing
from dxnb.core.types import Array
from dxnb.coverage.criteria import Criterion

MODELS = ("lenet1", "lenet4", "lenet5")
# Ma et al., ASE 2018: the MNIST test set, profiled on the training set. In percent, but TKNP is a count.
PUBLISHED: dict[Criterion, tuple[float, float, float]] = {
    dxnb.KMNC(1000): (64.5, 70.4, 68.5),
    dxnb.KMNC(10_000): (37.3, 39.7, 37.2),
    dxnb.NBC(0): (43.3, 9.1, 8.6),
    dxnb.NBC(0.5): (17.3, 0.7, 1.7),
    dxnb.NBC(1): (8.7, 0.3, 1.1),
    dxnb.SNAC(0): (38.5, 13.5, 14.9),
    dxnb.SNAC(0.5): (23.1, 1.4, 3.4),
    dxnb.SNAC(1): (17.3, 0.7, 2.2),
    dxnb.TKNC(1): (61.5, 62.2, 49.3),
    dxnb.TKNC(2): (86.5, 79.1, 63.8),
    dxnb.TKNC(3): (92.3, 85.1, 72.4),
    dxnb.TKNP(1): (76, 787, 1136),
    dxnb.TKNP(2): (915, 6190, 6947),
    dxnb.TKNP(3): (3716, 9301, 9684),
}
AS_SETS = dxnb.TKNP(2, ordered=False)


def measured(name: str, train: Array, test: Array) -> dict[Criterion, float]:
    """Rounded as the paper prints them."""
    model = authors.trained(name)
    cov = dxnb.cover(model, test, profile=dxnb.profile(model, train), criteria=[*PUBLISHED, AS_SETS])
    return {c: cov[c] if isinstance(c, dxnb.TKNP) else round(100 * cov[c], 1) for c in cov}


def table() -> Iterator[str]:
    train, test = authors.mnist()
    columns = [measured(name, train, test) for name in MODELS]
    yield "| Criterion | LeNet-1 | LeNet-4 | LeNet-5 |\n|---|--:|--:|--:|"
    for criterion in columns[0]:
        ours = [column[criterion] for column in columns]
        pairs = zip(ours, PUBLISHED.get(criterion, ours), strict=True)
        cells = [f"{mine:,}" if mine == paper else f"**{mine:,}** (paper: {paper})" for mine, paper in pairs]
        yield f"| `{criterion}` | {' | '.join(cells)} |"


def attacks() -> Iterator[str]:
    """Three draws of 400 test digits: half are the test set and the attacks' seeds, and half the benign control."""
    yield "| Model | Inputs | NC | KMNC | NBC | SNAC | TKNC | TKNP |\n|---|---|--:|--:|--:|--:|--:|--:|"
    for name, model in authors.lenets().items():
        profile, domain = dxnb.profile(model, authors.data().x_train), authors.data().domain
        draws = [dxnb.gauge(model, *authors.seeds(400, it), profile=profile, domain=domain, seed=it) for it in range(3)]
        rows = {"The test set": [gains.base for gains in draws]}
        rows |= {f"+ {method.upper()}": [gains.added[method] for gains in draws] for method in draws[0].added}
        rows["+ benign"] = [gains.control["cw"] for gains in draws]
        for label, results in rows.items():
            figures = np.array(
                [[it[c] * (1 if isinstance(c, dxnb.TKNP) else 100) for it in results] for c in results[0]]
            )
            yield f"| {name} | {label} | {' | '.join(map(timing.spread, figures))} |"


if __name__ == "__main__":
    timing.run_parts(table, attacks)
