import numpy as np
import pandas as pd
import pytest

import dxnb
from dxnb.backends.tensorflow.runtime import keras, tf
from tests.networks import assert_same_hits, layers, linear, mirror, mlp, rows

ON = dxnb.NC(0.5, scaling="none")


def test_gini_orders_even_where_the_softmax_has_saturated():
    # 0.5, 0.58, about 2 e^-40, and about 4 e^-30.
    x = np.vstack([np.log([[0.5, 0.5, 1e-9], [0.58, 0.21, 0.21]]), [[40, 0, -40], [0, 30, 0]]]).astype(np.float32)
    model = linear(np.eye(3), [0, 0, 0], "softmax")
    assert dxnb.prioritize(model, x).tolist() == [1, 0, 3, 2]
    assert dxnb.prioritize(model, tf.data.Dataset.from_tensor_slices(x).batch(3)).tolist() == [1, 0, 3, 2]


def test_the_order_is_the_papers_formula(lenet, digits):
    purity = (np.asarray(lenet(digits.x_test), float) ** 2).sum(1)
    np.testing.assert_array_equal(dxnb.prioritize(lenet, digits.x_test)[:50], np.argsort(purity)[:50])


def test_apfd_by_hand():
    # The faults come first and third of five: 1 - 4 / 10 + 1 / 10.
    assert dxnb.apfd([4, 1, 0, 2, 3], [True, False, False, False, True]) == pytest.approx(0.7)
    for order, fails, message in [([0, 0], [1, 0], "no order"), ([0, 1], [0, 0], "marks no"), ([0, 1], [3, 7], "flag")]:
        with pytest.raises(dxnb.Error, match=message):
            dxnb.apfd(order, fails)


def test_the_first_choice_is_dropped_once_later_ones_cover_it():
    x = rows([0, 0, 0, 0, 0, 1], [1, 1, 1, 0, 0, 0], [0, 1, 1, 1, 1, 0], [0, 0, 0, 1, 1, 1], [1, 1, 0, 0, 0, 0])[
        [1, 3, 2, 0, 4]
    ]
    assert dxnb.prioritize(mirror(6), x, by="coverage", criteria=ON).tolist() == [2, 0, 1, 4, 3]
    assert dxnb.minimize(mirror(6), x, criteria=ON).tolist() == [0, 1]


def test_a_subset_keeps_every_criterion_and_has_nothing_to_spare(x):
    shared, inputs = layers.Dense(4, "tanh"), keras.Input((4,))
    model = keras.Model(inputs, layers.Dense(3)(shared(shared(inputs))))
    profile = dxnb.profile(model, x[:8])
    for criteria in ([dxnb.NC(0.9), dxnb.KMNC(3), "nbc", "snac", dxnb.TKNC(2)], ["tknp"]):
        options = {"profile": profile, "criteria": criteria}
        kept, whole = dxnb.minimize(model, x, batch_size=16, **options), dxnb.cover(model, x, **options)
        assert_same_hits(dxnb.cover(model, x[kept], **options), whole)
        for at in range(len(kept)):
            less = dxnb.cover(model, x[np.delete(kept, at)], **options)
            assert any(less[criterion] < whole[criterion] for criterion in whole)


def test_a_guess_at_the_outputs_and_columns_in_another_order_are_warned_of(x):
    logits = linear(np.eye(4, 3), [0, 0, 0])
    with pytest.warns(dxnb.Warning, match="read as logits"):
        dxnb.prioritize(logits, x)
    dxnb.prioritize(logits, x, task="classify")
    profile = dxnb.profile(logits, table := pd.DataFrame(x, columns=list("abcd")))
    with pytest.warns(dxnb.Warning, match="put them in that order"):
        dxnb.minimize(logits, table[list("dcba")], profile=profile)


def test_refusals(x):
    for function in (dxnb.prioritize, dxnb.minimize):
        with pytest.raises(dxnb.Error, match="other inputs at each reading"):
            function(mlp(), tf.data.Dataset.from_tensor_slices(x).shuffle(40).batch(8))
    with pytest.raises(dxnb.Error, match="criteria= does not go with by='uncertainty'"):
        dxnb.prioritize(mlp(), x, criteria="nc")
    with pytest.raises(dxnb.Error, match="Pass by='coverage'"):
        dxnb.prioritize(linear(np.eye(4, 1), [0]), x)


def test_by_surprise_the_farthest_from_the_training_set_come_first():
    model, train = linear(np.eye(4), [0] * 4), np.random.default_rng(0).normal(size=(500, 4))
    pool = np.outer([0.5, 6, 0, 4], np.ones(4))
    assert dxnb.prioritize(model, pool, by="surprise", profile=dxnb.profile(model, train))[:2].tolist() == [1, 3]
    with pytest.raises(dxnb.Error, match=r"Pass profile=dxnb\.profile"):
        dxnb.prioritize(model, pool, by="surprise")
