"""How well surprise tells foreign inputs, how often it errs, and what it adds to `profile`."""

import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from dnn_tip.surprise import MDSA, MultiModalSA
from scipy import ndimage
from sklearn.metrics import roc_auc_score

import dxnb
from benchmarks import authors, timing
from dxnb.backends.tensorflow.runtime import keras
from dxnb.core.types import Array, Model
from dxnb.coverage.surprise.scoring import Scoring
from dxnb.coverage.surprise.verdict import RATE, tally

_N_BATCHES, _BATCH = 2000, 200
_SPLITS = {
    "digits": "random",
    "cifar10": "random",
    "pdf": "random",
    "drebin": "random",
    "mnist": "other writers",
    "speakers": "other takes",
}


def changed_digits() -> dict[str, Array]:
    """Of the test sets, which took no part in choosing the method's settings."""
    x = authors.mnist()[1]
    grey = dxnb.zoo.data("cifar10").x_test @ np.array([0.299, 0.587, 0.114], np.float32)
    noise = np.random.default_rng(0).normal(0, 0.1, x.shape).astype(np.float32)
    return {
        "Inverted digits": 1 - x,
        "CIFAR-10 in grey": grey[:, 2:30, 2:30, None],
        "Blur, σ = 1.5": ndimage.gaussian_filter(x, (0, 1.5, 1.5, 0)),
        "Noise, σ = 0.1": np.clip(x + noise, 0, 1),
        "Turned by 45°": ndimage.rotate(x, 45, (1, 2), reshape=False, order=1),
    }


def _peers(model: Model, x_train: Array) -> Callable[[Array], list[Array]]:
    """dnn-tip's MDSA on the last hidden layer, whole and for each predicted class, and the model's own doubt."""
    tapped = keras.Model(model.input, [model.get_layer("fc2").output, model.output])
    hidden, outputs = tapped.predict(x_train, batch_size=500, verbose=0)
    whole = MDSA(hidden)
    by_class = MultiModalSA.build_by_class(hidden, outputs.argmax(1), lambda own, _: MDSA(own))

    def scores(x: Array) -> list[Array]:
        hidden, outputs = tapped.predict(x, batch_size=500, verbose=0)
        return [whole(hidden), by_class(hidden, outputs.argmax(1)), 1 - outputs.max(1).astype(float)]

    return scores


def auroc() -> Iterator[str]:
    model, (x_train, x_test) = authors.trained("lenet5"), authors.mnist()
    profile, peers = dxnb.profile(model, x_train), _peers(model, x_train)

    def scores(x: Array) -> Array:
        return np.array([dxnb.surprise(model, x, profile=profile).scores, *peers(x)])

    def row(name: str, is_odd: Array, found: Array) -> str:
        return f"| {name} | " + " | ".join(f"{roc_auc_score(is_odd, own):.3f}" for own in found) + " |"

    yield "| AUROC | Surprise | dnn-tip's MDSA | The same by class | 1 − softmax |\n|---|--:|--:|--:|--:|"
    clean = scores(x_test)
    for name, x in changed_digits().items():
        yield row(name, np.arange(len(x_test) + len(x)) >= len(x_test), np.hstack([clean, scores(x)]))
    is_wrong = model.predict(x_test, batch_size=500, verbose=0).argmax(1) != authors.data().y_test
    yield row("The model's own errors", is_wrong, clean)


def _share_drifted(profile: dxnb.Profile, clean: Array, odd: Array, n_odd: int, size: int = _BATCH) -> float:
    """Of random batches, from scores by layer. An input's scores do not depend on its batch."""
    scoring, random = Scoring(profile, profile._layout, RATE), np.random.default_rng(0)

    def has_drifted() -> bool:
        batch = np.vstack([random.choice(clean, size - n_odd, replace=False), random.choice(odd, n_odd, replace=False)])
        return scoring.verdict(size, tally(batch, scoring.bars, np)).drifted

    return float(np.mean([has_drifted() for _ in range(_N_BATCHES)]))


def false_alarms() -> Iterator[str]:
    yield "| Set | Test inputs | Flagged, for each model | Whole test set drifted | Batches of 200 drifted |"
    yield "|---|---|--:|--:|--:|"
    for name, split in _SPLITS.items():
        data, flagged, n_drifted, batches = dxnb.zoo.data(name), [], 0, []
        for model in dxnb.zoo.models(name).values():
            profile = dxnb.profile(model, data.x_train)
            found = dxnb.surprise(model, data.x_test, profile=profile)
            flagged.append(f"{found.share:.1%}")
            n_drifted += found.drifted
            batches.append(_share_drifted(profile, found._layer_scores, found._layer_scores, 0))
        counts = f"{len(data.x_test):,}, {split}"
        yield f"| `{name}` | {counts} | {', '.join(flagged)} | {n_drifted} of {len(flagged)} | {max(batches):.1%} |"


def drift() -> Iterator[str]:
    model, (x_train, x_test) = authors.trained("lenet5"), authors.mnist()
    profile = dxnb.profile(model, x_train)
    clean = dxnb.surprise(model, x_test, profile=profile)._layer_scores
    mixes = [(10, _BATCH), (40, _BATCH), (_BATCH, _BATCH), (5, 5)]
    yield (
        "| Batches called drifted | " + " | ".join(f"{n} of {size}" for n, size in mixes) + " |\n|---|--:|--:|--:|--:|"
    )
    for name, x in {"None: the test set": None, **changed_digits()}.items():
        odd = clean if x is None else dxnb.surprise(model, x, profile=profile)._layer_scores
        yield f"| {name} | " + " | ".join(f"{_share_drifted(profile, clean, odd, *mix):.1%}" for mix in mixes) + " |"


def cost() -> Iterator[str]:
    model, x_train = authors.trained("lenet5"), authors.mnist()[0]
    dxnb.profile(model, x_train[:1000])._stored()
    model.predict(x_train[:1000], batch_size=256, verbose=0)
    times = [time.perf_counter()]
    model.predict(x_train, batch_size=256, verbose=0)
    times.append(time.perf_counter())
    profile = dxnb.profile(model, x_train)
    times.append(time.perf_counter())
    profile._stored()
    passing, profiling, fitting = np.diff([*times, time.perf_counter()])
    yield f"`profile` takes {profiling / passing:.2f} times as long as `predict`, and the fit {fitting:.2f} s more."
    with tempfile.TemporaryDirectory() as folder:
        sizes = []
        for saved, examples in ((profile._without_surprise(), False), (profile, False), (profile, True)):
            saved.save(file := Path(folder) / "profile.dxnb", examples=examples)
            sizes.append(f"{file.stat().st_size / 1000:,.0f} kB")
    yield f"Its file has {sizes[0]} of ranges, {sizes[1]} with surprise, and {sizes[2]} with examples."


if __name__ == "__main__":
    timing.run_parts(auroc, false_alarms, drift, cost)
