"""What `find_gaps` finds, how often it reports a gap in vain, and what it costs."""

import functools
from collections.abc import Iterator

import numpy as np

import dxnb
from benchmarks import authors, timing
from benchmarks.speed import LENET_BATCH, bare_pass
from dxnb.backends.tensorflow.runtime import keras
from dxnb.core.types import Array, Model
from dxnb.zoo.nets.lenets import lenet

N_TESTS, N_SAMPLES = 2000, 20


@functools.cache
def even_and_odd() -> Model:
    """LeNet-5 with two outputs, after one epoch. No label tells one even digit from another."""
    keras.utils.set_random_seed(0)
    base, data = lenet("lenet5", seed=0), authors.data()
    model = keras.Model(base.input, keras.layers.Dense(2, "softmax")(base.get_layer("fc2").output))
    model.compile("adam", "sparse_categorical_crossentropy")
    model.fit(data.x_train, data.y_train % 2, batch_size=128, verbose=0)
    return model


def _drawn(among: Array, seed: int) -> Array:
    return authors.data().x_test.take(np.random.default_rng(seed).choice(among, N_TESTS, replace=False), 0)


def hidden() -> Iterator[str]:
    model, data = even_and_odd(), authors.data()
    profile, purities = dxnb.profile(model, data.x_train), []
    yield "| Left out | Gaps | Purity of the first | Its share of the digit | NC | KMNC |"
    yield "|---|--:|--:|--:|--:|--:|"
    for digit in (None, *range(10)):
        tests = _drawn(np.flatnonzero(data.y_test != digit), digit or 0)
        regions = dxnb.find_gaps(model, tests, data.x_train).regions
        cov, shares = dxnb.cover(model, tests, profile=profile), "|"
        if digit is not None:
            is_digit = data.y_train[regions[0].train_index] == digit if regions else np.zeros(1)
            purities.append(is_digit.mean())
            shares = f"{purities[-1]:.0%} | {is_digit.sum() / (data.y_train == digit).sum():.0%}"
        yield f"| {digit} | {len(regions)} | {shares} | {cov['nc']:.1%} | {cov['kmnc']:.1%} |"
    yield f"\nThe first gap is at least 60% that digit for {sum(it >= 0.6 for it in purities)} digits of 10.\n"


def false_alarms() -> Iterator[str]:
    """MNIST's tests are by other writers than its training set, so the two do differ a little."""
    data = authors.data()
    samples = [_drawn(np.arange(len(data.x_test)), 100 + draw) for draw in range(N_SAMPLES)]
    counts = [len(dxnb.find_gaps(even_and_odd(), x, data.x_train, seed=at).regions) for at, x in enumerate(samples)]
    yield f"Samples of {N_TESTS:,} with a gap: {np.count_nonzero(counts)} of {N_SAMPLES}."
    for name, model in (("even and odd", even_and_odd()), ("LeNet-5", authors.trained("lenet5"))):
        yield f"Gaps in all 10,000, for {name}: {len(dxnb.find_gaps(model, data.x_test, data.x_train).regions)}."


def zoo() -> Iterator[str]:
    yield "| Set | Tests | Least share | Gaps | Without class 1 | The same, with labels |\n|---|--:|--:|--:|---|---|"
    for name in ("digits", "cifar10", "speakers", "pdf", "drebin"):
        data, model = dxnb.zoo.data(name), next(iter(dxnb.zoo.models(name).values()))
        find = functools.partial(dxnb.find_gaps, model, domain=data.domain, class_names=data.class_names)
        whole, kept = find(data.x_test, data.x_train), data.y_test != 1
        labelled = find(data.x_test[kept], data.x_train, y_test=data.y_test[kept], y_train=data.y_train)
        worst = [
            it.regions[0].summary if it.regions else "" for it in (find(data.x_test[kept], data.x_train), labelled)
        ]
        yield f"| {name} | {whole.n_test:,} | {whole.detectable:.1%} | {len(whole.regions)} | {' | '.join(worst)} |"


def speed() -> Iterator[str]:
    model, (train, test) = authors.trained("lenet5"), authors.mnist()
    bare = bare_pass(model, np.concatenate([test, train]), LENET_BATCH)
    race = timing.race(lambda: dxnb.find_gaps(model, test, train), bare, rounds=5)
    yield timing.HEADER
    yield race.row("`find_gaps` on 60,000 and 10,000 digits, against a bare pass over both", at_most=2)


if __name__ == "__main__":
    timing.run_parts(hidden, false_alarms, zoo, speed)
