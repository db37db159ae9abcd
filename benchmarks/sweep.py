"""The sweep against `path`: how far they agree, whether their blame is as causal, and what each costs."""

import functools
import resource
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.stats import spearmanr

import dxnb
from benchmarks import authors, timing
from benchmarks.generation import PIXELS
from benchmarks.shapley import top_tenth
from dxnb.backends.tensorflow.runtime import tf
from dxnb.core.types import Array, Model

_EPS, _N_PASSES = 2 / 255, 17


def lenet() -> Iterator[str]:
    model, (x, y) = authors.trained("lenet5"), authors.seeds(200)
    excite = functools.partial(dxnb.excite, model, x, y, eps=_EPS, domain=PIXELS)
    yield _agreement("LeNet-5, 200 digits", excite(method="sweep"), excite())


def causes() -> Iterator[str]:
    """As in `benchmarks.shapley causes`. An attack at 2/255 breaks too few digits to count."""
    model, (x, y) = authors.trained("lenet5"), authors.seeds(2000)
    layers = "conv2", "pool2", "fc1", "fc2"
    excite = functools.partial(dxnb.excite, model, x, y, eps=0.1, layers=layers, domain=PIXELS)
    swept, path = excite(method="sweep"), excite()
    broken = (path.predictions == y) & (path.perturbed_predictions != y)
    yield f"Of {broken.sum()} broken predictions, the percentage restored:\n"
    yield "| Layer | By `sweep` | By `path` |\n|---|--:|--:|"
    for layer in layers:
        chosen = ({layer: top_tenth(ex.values[layer][broken])} for ex in (swept, path))
        outputs = [dxnb.reset_neurons(model, x[broken], path[broken].perturbed, own) for own in chosen]
        yield f"| {layer} | {' | '.join(f'{100 * np.mean(it.argmax(1) == y[broken]):.1f}' for it in outputs)} |"


def speed() -> Iterator[str]:
    """The whole call, with its attack and its checks, against the gradients of the input alone."""
    model, x, y, options = _photo()

    @tf.function
    def gradient(x: Array) -> Any:
        with tf.GradientTape() as tape:
            tape.watch(x)
            loss = -tf.math.log(model(x, training=False)[:, y[0]])
        return tape.gradient(loss, x)

    def bare() -> None:
        for _ in range(_N_PASSES):
            gradient(x).numpy()

    yield timing.HEADER
    race = timing.race(lambda: dxnb.excite(model, x, y, method="sweep", **options), bare, rounds=3)
    yield race.row(f"`sweep` on ResNet50, against {_N_PASSES} bare gradient passes", at_most=2)
    yield f"\nThe process's peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB.\n"


def resnet() -> Iterator[str]:
    """`path` runs once, since it takes minutes. Its time holds its tracing, so the sweep's first call is given too."""
    model, x, y, options = _photo()
    results: dict[str, dxnb.Excitation] = {}

    def seconds(method: str) -> float:
        return timing.seconds(lambda: results.update({method: dxnb.excite(model, x, y, method=method, **options)}))

    first, warm, path = seconds("sweep"), seconds("sweep"), seconds("path")
    yield f"`path`: {path:.0f} s. `sweep`: {warm:.1f} s ({path / warm:.0f}×)."
    yield f"Its first call: {first:.1f} s ({path / first:.0f}×)."
    yield _agreement("ResNet50, one photo", results["sweep"], results["path"])


def _photo() -> tuple[Model, Array, Array, dict[str, Any]]:
    data, model = dxnb.zoo.data("imagenet"), dxnb.zoo.models("imagenet", only="timm_resnet50")["timm_resnet50"]
    return model, data.x_test[:1], data.y_test[:1], {"eps": _EPS, "domain": data.domain}


def _agreement(name: str, swept: dxnb.Excitation, path: dxnb.Excitation) -> str:
    by_layer = {
        key: np.nanmedian([spearmanr(*pair).statistic for pair in zip(values, path.values[key], strict=True)])
        for key, values in swept.values.items()
    }
    figures, lowest = list(by_layer.values()), min(by_layer, key=by_layer.__getitem__)
    return (
        f"{name}: the median Spearman correlation over {len(by_layer)} layers is {np.median(figures):.3f}, with "
        f"quartiles {np.percentile(figures, [25, 75]).round(3)}. The lowest is {by_layer[lowest]:.3f}, in {lowest}."
    )


if __name__ == "__main__":
    timing.run_parts(lenet, causes, speed, resnet)
