"""Laws that every criterion obeys."""

import functools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import dxnb
from dxnb.backends.tensorflow.runtime import keras
from tests import reference
from tests.networks import assert_same_hits, layers

CRITERIA = [
    *(dxnb.NC(0), dxnb.NC(0.5), dxnb.KMNC(4), dxnb.KMNC(13), dxnb.NBC(0), dxnb.NBC(0.3), dxnb.SNAC(0)),
    *(dxnb.TKNC(1), dxnb.TKNC(3), dxnb.TKNP(1), dxnb.TKNP(2), dxnb.TKNP(3, ordered=False)),
]
# Small whole numbers through whole weights are exact in float32, and full of ties and edges.
images = arrays(np.float32, st.tuples(st.integers(2, 12), st.just(4), st.just(2)), elements=st.integers(-3, 3))


@functools.cache
def exact_network():
    stack = [layers.Conv1D(4, 1, activation="relu"), layers.MaxPooling1D(2), layers.Flatten(), layers.Dense(5)]
    model = keras.Sequential([keras.Input((4, 2)), *stack])
    random = np.random.default_rng(3)
    model.set_weights([random.integers(-2, 3, weight.shape) for weight in model.get_weights()])
    profile = dxnb.profile(model, random.integers(-2, 3, (9, 4, 2)).astype(np.float32))
    return model, profile, keras.Model(model.inputs[0], [stack[index].output for index in (0, 1, 3)])


def measure(x, **options):
    model, profile, _ = exact_network()
    return dxnb.cover(model, x, profile=profile, criteria=CRITERIA, **options)


@given(images, st.randoms(use_true_random=False), st.integers(1, 13))
def test_order_and_batch_size_change_nothing(x, random, batch_size):
    assert_same_hits(measure(x), measure(x[random.sample(range(len(x)), len(x))], batch_size=batch_size))


@given(images, st.data())
def test_split_then_merge_is_the_whole_and_coverage_never_falls(x, data):
    cut = data.draw(st.integers(1, len(x) - 1))
    whole, head, tail = measure(x, batch_size=1), measure(x[:cut]), measure(x[cut:])
    assert_same_hits(head | tail, whole)
    assert_same_hits((whole - head) | head, whole)
    assert (head | tail).n_inputs == len(x)
    assert all((head - whole)[c] == 0 and whole[c] >= head[c] for c in CRITERIA)
    assert (np.diff(whole._data.curve, axis=0) >= 0).all()
    assert whole._data.curve[-1].tolist() == [len(x), *(whole._data.hits[c].count for c in CRITERIA)]


@pytest.mark.filterwarnings("ignore:The inputs run from")
@given(images, images)
def test_agrees_with_the_reference(train, x):
    model, _, tapped = exact_network()
    cov = dxnb.cover(model, x, profile=dxnb.profile(model, train), criteria=CRITERIA)
    outputs = [np.asarray(output) for output in tapped(x)]
    by_layer = [reference.channel_means(output) for output in outputs]
    known, seen = np.hstack([reference.channel_means(np.asarray(o)) for o in tapped(train)]), np.hstack(by_layer)
    expected = {
        "nc": lambda c: reference.nc(outputs, c.threshold),
        "kmnc": lambda c: reference.kmnc(known, seen, c.k),
        "nbc": lambda c: sum(reference.corners(known, seen, c.sigma)),
        "snac": lambda c: reference.corners(known, seen, c.sigma)[1],
        "tknc": lambda c: reference.tknc(by_layer, c.k),
        "tknp": lambda c: reference.tknp(by_layer, c.k, c.ordered),
    }
    assert {str(c): cov._data.hits[c].count for c in CRITERIA} == {str(c): expected[c.name](c) for c in CRITERIA}


@pytest.mark.parametrize("batch_size", [1, 7, 32, 1000])
def test_real_arithmetic_stays_within_the_stated_tolerance(lenet, digits, lenet_profile, lenet_coverage, batch_size):
    other = dxnb.cover(lenet, digits.x_test[::-1], profile=lenet_profile, batch_size=batch_size)
    for name in ("nc", "nbc", "snac", "tknc", "tknp"):
        assert other[name] == lenet_coverage[name]
    assert ((other - lenet_coverage) | (lenet_coverage - other))["kmnc"] <= 0.001


@pytest.mark.parametrize("neurons", ["channel", "element"])
@given(batch_size=st.sampled_from([1, 2, 3, 5, 8, 13, 16, 31, 64, 100, 200]))
def test_a_training_set_hits_none_of_its_own_corners(lenet, digits, neurons, batch_size):
    x = digits.x_train[:200]
    profile = dxnb.profile(lenet, x, neurons=neurons)
    assert dxnb.cover(lenet, x, profile=profile, criteria="nbc", batch_size=batch_size)["nbc"] == 0


@pytest.mark.parametrize("dtype", ["float32", "mixed_float16", "mixed_bfloat16"])
def test_nor_does_one_whose_large_values_cancel(dtype):
    x = np.random.default_rng(0).normal(100, 1, (300, 64)).astype(np.float32)
    wide, norm = layers.Dense(64, dtype=dtype), layers.BatchNormalization(momentum=0, dtype=dtype)
    model = keras.Sequential([keras.Input((64,)), wide, norm, layers.Dense(9, "softmax", dtype=dtype)])
    model(x, training=True)
    profile = dxnb.profile(model, x)
    assert [dxnb.cover(model, x, profile=profile, batch_size=size)["nbc"] for size in (1, 3, 50)] == [0, 0, 0]
