"""The estimators, against hand-worked games and the definition."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dxnb
from dxnb.backends.tensorflow.runtime import keras, tf
from tests.excitable.games import METHODS, adder, assert_same_excitation, by_definition, cross_entropy
from tests.networks import attributes, layers, linear, mlp, rows


@pytest.mark.parametrize(
    ("method", "expected", "within"),
    [
        ("exact", [11 / 6, 20 / 6, 23 / 6], 1e-5),
        ("sampled", [11 / 6, 20 / 6, 23 / 6], 0.3),
        ("path", [1.5, 3, 4.5], 0.05),
    ],
)
def test_three_neurons_by_hand(method, expected, within):
    # The loss is relu(a + b + c - 3)². Only AC, BC and ABC are worth anything: 1, 4 and 9.
    ex = dxnb.excite(adder([1, 1, 1], -3, "relu"), rows([0, 0, 0]), [0], perturbed=rows([1, 2, 3]), method=method)
    np.testing.assert_allclose(ex.values["a"], [expected], atol=within)
    assert (ex.loss.tolist(), ex.loss_change.tolist(), ex.total["a"].tolist()) == ([0], [9], [9])
    assert ex.with_threshold(0.6).excitable["a"].tolist() == [[False, True, True]]
    assert ex.with_threshold(0.95).excitable["a"].tolist() == [[False, False, True]]
    assert (ex.predictions.tolist(), ex.perturbed_predictions.tolist()) == ([0], [3])


LINEAR = [2, -1, 0.5, 0, 2]


@pytest.fixture(scope="module")
def weighing():
    return adder(LINEAR, 1)


@pytest.mark.parametrize("method", METHODS)
@given(numbers=st.lists(st.integers(-8, 8), min_size=11, max_size=11))
def test_the_closed_form_of_a_linear_model(weighing, method, numbers):
    # With the gap g to the label and each neuron's effect c: (g + Σc)² - g² = Σ c (2g + Σc), and that is its value.
    x, moved, y = rows(numbers[:5]) / 4, rows(numbers[5:10]) / 4, numbers[10]
    ex = dxnb.excite(weighing, x, [y], perturbed=moved, method=method, layers="a")
    gap, effects = x @ LINEAR + 1 - y, (moved - x) * LINEAR
    np.testing.assert_allclose(ex.values["a"], effects * (2 * gap + effects.sum()), atol=1e-3)


def test_exact_is_the_definition_and_sampled_is_within_its_error(model, x, y):
    (kernel, bias), x, moved = model.get_layer("out").get_weights(), x[:12], x[12:24]
    hidden = model.get_layer("hidden")
    exact, sampled = (dxnb.excite(model, x, y[:12], perturbed=moved, method=method) for method in METHODS[:2])
    clean, perturbed = np.asarray(hidden(x))[0], np.asarray(hidden(moved))[0]
    players = np.flatnonzero(clean != perturbed)[:6]
    assert 3 < len(players) == np.count_nonzero(clean != perturbed)

    def worth(flags):
        swapped = np.isin(np.arange(8), players[flags])
        return cross_entropy(np.where(swapped, perturbed, clean) @ kernel + bias, y[0])

    np.testing.assert_allclose(exact.values["hidden"][0, players], by_definition(worth, len(players)), atol=1e-5)
    is_random = sampled.stderr["hidden"] > 1e-6
    scores = (sampled.values["hidden"] - exact.values["hidden"])[is_random] / sampled.stderr["hidden"][is_random]
    assert len(scores) > 40
    assert np.abs(scores).max() < 4
    assert 0.6 < scores.std() < 1.4  # The errors are neither too small nor too large.
    assert not exact.stderr["hidden"].any()


@pytest.mark.parametrize("method", METHODS)
def test_the_axioms(method, x, y):
    model = mlp()
    first, first_bias, second, second_bias = model.get_weights()
    first[:, 1], second[1] = first[:, 0], second[0]  # Twins.
    first[:, 2], first_bias[2] = 0, 1  # It never moves.
    second[3] = 0  # Nothing listens to it.
    model.set_weights([first, first_bias, second, second_bias])
    ex = dxnb.excite(model, x[:8], y[:8], perturbed=x[8:16], method=method)
    values = ex.values["hidden"]
    by_keras = [keras.losses.sparse_categorical_crossentropy(y[:8], model(part)) for part in (x[:8], x[8:16])]
    np.testing.assert_allclose(ex.loss_change, by_keras[1] - by_keras[0], atol=1e-5)
    for key in ("hidden", "out"):
        leeway = 0.01 * np.abs(ex.values[key]).sum(1) * (method == "path") + 1e-4
        assert (np.abs(ex.values[key].sum(1) - ex.loss_change) <= leeway).all()
        np.testing.assert_allclose(ex.residual[key], ex.values[key].sum(1) - ex.loss_change, atol=1e-5)
    leeway = 4 * ex.stderr["hidden"][:, :2].sum(1) if method == "sampled" else 0
    assert np.abs(values[:, 0]).max() > 0.005
    assert (np.abs(values[:, 0] - values[:, 1]) <= leeway + 1e-6).all()
    assert not values[:, 2].any()
    np.testing.assert_allclose(values[:, 3], 0, atol=1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_a_perturbation_that_changes_nothing(model, x, y, method):
    ex = dxnb.excite(model, x[:3], y[:3], perturbed=x[:3], method=method)
    assert not any(part[key].any() for part in (ex.values, ex.excitable, ex.total, ex.residual) for key in ex.values)
    assert not ex.loss_change.any()
    assert "nan" not in repr(ex)


def test_a_perturbation_that_only_helps_excites_nothing():
    ex = dxnb.excite(adder([1, 1]), rows([2, 2]), [0], perturbed=rows([1, 1]))
    np.testing.assert_allclose(ex.values["a"], [[-6, -6]], rtol=1e-5)
    assert not ex.excitable["a"].any()


@pytest.mark.parametrize("method", METHODS)
def test_a_saturated_softmax_keeps_its_tiny_loss(method):
    # The loss is e^-margin, and the margin goes from 200 to 198, half by each logit.
    ex = dxnb.excite(linear(np.eye(2), [0, 0], "softmax"), rows([200, 0]), [0], perturbed=rows([199, 1]), method=method)
    np.testing.assert_allclose(ex.values["out"], [[(np.exp(-198) - np.exp(-200)) / 2] * 2], rtol=1e-3)
    made = dxnb.excite(linear(np.eye(2), [0, 0], "softmax"), rows([200, 5]), [0], eps=1, domain=dxnb.Domain(0, 255))
    assert made.perturbed.tolist() == [[199, 6]]


def test_path_adds_points_and_warns_where_they_do_not_suffice():
    options = {"perturbed": rows([1, 1]), "layers": "a"}
    kinked = adder([1, 1], -1.9, "relu")  # All of the loss arises in the last twentieth of the way.
    with pytest.warns(dxnb.Warning, match="1 input, the values of a miss their total by over 1%.*max_points=4"):
        coarse = dxnb.excite(kinked, rows([0, 0]), [0], max_points=4, **options)
    np.testing.assert_allclose(coarse.residual["a"], [-0.01], rtol=1e-4)
    assert "miss their total" in coarse.notes[-1]
    np.testing.assert_allclose(dxnb.excite(kinked, rows([0, 0]), [0], **options).values["a"], 0.005, rtol=0.011)


def test_what_follows_a_step_needs_no_gradient_to_be_sampled():
    parts = [layers.Rescaling(1.0, name="a"), layers.Lambda(lambda it: tf.floor(tf.reduce_sum(it, 1, True)))]
    model, options = keras.Sequential([keras.Input((2,)), *parts]), {"perturbed": rows([0.6, 0.6]), "layers": "a"}
    assert dxnb.excite(model, rows([0, 0]), [0], method="sampled", **options).values["a"].tolist() == [[0.5, 0.5]]
    with pytest.warns(dxnb.Warning, match="method='sampled', which needs no gradient"):
        assert dxnb.excite(model, rows([0, 0]), [0], **options).residual["a"].tolist() == [-1]


@pytest.mark.parametrize("method", ["sampled", "path"])
def test_labels_batches_and_datasets_change_nothing(model, x, y, method):
    x, y, before = x[:10], y[:10], attributes(model)
    options = {"method": method, "eps": 0.5, "direction": "random", "domain": dxnb.Domain(-9, 9), "permutations": 4}
    with dxnb.monitor(model) as monitor:
        ex = dxnb.excite(model, x, y, **options)
        model(x[:1])
    assert monitor.coverage.n_inputs == 1
    dataset = tf.data.Dataset.from_tensor_slices((x, y)).batch(4)
    twins = tf.data.Dataset.from_tensor_slices(ex.perturbed).batch(3)
    for other in (
        dxnb.excite(model, x, np.eye(3)[y], batch_size=3, **options),
        dxnb.excite(model, dataset, **options),
        dxnb.excite(model, dataset, perturbed=twins, method=method, permutations=4),
    ):
        assert_same_excitation(ex, other, 1e-5)
    assert np.abs(ex.values["hidden"] - dxnb.excite(model, x, y, seed=1, **options).values["hidden"]).max() > 0.01
    assert attributes(model) == before


def test_a_made_perturbation_is_fgsm_on_the_grid(lenet, digits):
    x, y = digits.x_test[:6], digits.y_test[:6]
    ex = dxnb.excite(lenet, x, y, eps=0.3, layers="fc2")
    found = dxnb.attack(lenet, x, y, method="fgsm", eps=0.3)
    assert len(found) >= 5
    np.testing.assert_array_equal(ex.perturbed[found.seed_index], found.inputs)
    assert np.abs(np.round(255 * (ex.perturbed - x))).max() == 76  # 0.3 × 255 is 76.5.


def test_each_column_moves_by_its_own_range():
    options = {"x": rows([0.5, 50]), "y": [0], "domain": dxnb.Domain(0, [1, 100])}
    np.testing.assert_allclose(dxnb.excite(adder([1, 1]), **options).perturbed, [[0.6, 60]])
    np.testing.assert_allclose(dxnb.excite(adder([1, 1]), eps=[0, 2], **options).perturbed, [[0.5, 52]])


def test_a_loss_of_the_users():
    model, options = adder([1, 2]), {"perturbed": rows([1, 1], [2, 0]), "layers": "a"}
    for loss in ("mae", keras.losses.MeanAbsoluteError(), lambda y_true, y_pred: tf.abs(y_pred - y_true)):
        ex = dxnb.excite(model, rows([0, 0], [0, 0]), [-1, 5], loss=loss, **options)
        np.testing.assert_allclose(ex.values["a"], [[1, 2], [-2, 0]], atol=1e-5)


def test_resetting_neurons():
    model, x, moved = adder([1, 10, 100]), rows([0, 0, 0], [0, 0, 0]), rows([1, 2, 3], [1, 2, 3])

    def reset(chosen):
        return dxnb.reset_neurons(model, x, moved, chosen, batch_size=1)[:, 0].tolist()

    assert reset({"a": []}) == [321, 321]
    assert reset({"a": [0, 2]}) == reset({"a": [True, False, True]}) == [20, 20]
    assert reset({"a": np.array([[1, 0, 0], [0, 1, 0]], bool)}) == [320, 301]
    assert reset({"a": 1, "out": 0}) == [0, 0]
    for chosen, message in [
        ({"b": [0]}, "no layer that plays"),
        ({"a": [3]}, "its 3 neurons"),
        ({"a": [0, 1, 1]}, "distinct indices"),
        ([0], "names no layer"),
    ]:
        with pytest.raises(dxnb.Error, match=message):
            reset(chosen)


def test_a_small_change_in_a_large_loss_is_not_taken_for_rounding():
    ex = dxnb.excite(adder([1, 1]), rows([0, 0]), [-1024], perturbed=rows([2**-10, 0]), method="exact")
    np.testing.assert_allclose(ex.values["a"], [[2, 0]], 1e-5)


def test_the_domain_of_a_dataset_is_inferred_from_all_of_it(model, x, y):
    dataset = tf.data.Dataset.from_tensor_slices((x, y)).batch(4)
    assert_same_excitation(dxnb.excite(model, dataset), dxnb.excite(model, x, y), 1e-5)
