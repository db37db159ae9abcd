"""The search under Conditions, against brute force and on models whose mildest causes can be worked out by hand."""

import itertools

import numpy as np
import pytest
from PIL import Image

import dxnb
from dxnb.backends.tensorflow.runtime import keras
from tests.networks import assert_same_suite, classes

WORLD = dxnb.Conditions(rotate=20, shift=2, blur=1.0)
GREY = dxnb.Domain(0, 1)


def brighter_than(bar):
    """Class 1 once the mean pixel is over the bar."""
    model = keras.Sequential([keras.Input((4, 4, 1)), keras.layers.GlobalAveragePooling2D(), keras.layers.Dense(2)])
    model.set_weights([np.array([[0, 100.0]]), np.array([0, -100 * bar])])
    return model


def lift(x, strength):
    return x + strength


def flat(*levels):
    return np.ones((len(levels), 4, 4, 1), np.float32) * np.float32(levels)[:, None, None, None]


@pytest.fixture(scope="module")
def found(lenet, digits):
    return dxnb.explore(lenet, digits.x_test[:16], digits.y_test[:16], constraint=WORLD, steps=6, batch_size=5)


def test_one_condition_gives_the_least_round_value_that_fails():
    world = dxnb.Conditions(brightness=0.2)  # In notches of 0.01.
    suite = dxnb.explore(brighter_than(0.505), flat(0.45, 0.38, 0.2, 0.6), [0] * 4, constraint=world, domain=GREY)
    assert suite.causes == [{"brightness": 0.06}, {"brightness": 0.13}]
    assert suite.outcomes.tolist() == ["found", "found", "exhausted", "already_fails"]
    assert suite.steps.tolist() == [1, 1]


def test_a_cause_has_as_few_conditions_as_it_takes():
    world = dxnb.Conditions(brightness=0.2, blur=1, rotate=10, lift=(lift, 0.1))
    suite = dxnb.explore(brighter_than(0.505), flat(0.45, 0.25), [0, 0], constraint=world, domain=GREY)
    assert suite.causes[0] == {"brightness": 0.06}  # 0.3 of its limit, where lift would need 0.6.
    assert set(suite.causes[1]) == {"brightness", "lift"}
    assert sum(suite.causes[1].values()) == pytest.approx(0.26)


def test_findings_are_rebuilt_by_their_causes_and_survive_export(found, lenet, tmp_path):
    assert len(found) >= 5
    for seed, cause, finding in zip(found.seeds, found.causes, found.inputs, strict=True):
        np.testing.assert_array_equal(WORLD.apply(seed, cause, domain=found.domain), finding, strict=True)
        assert abs(cause.get("rotate", 0)) in range(21)
    files = sorted(found.export(tmp_path / "out").glob("*.png"))
    read = np.stack([np.asarray(Image.open(file)) for file in files])[..., None].astype(np.float32) / 255
    assert (classes([lenet], read)[:, 0] != found.labels).all()
    found.save(tmp_path / "suite.dxnb")
    assert (loaded := dxnb.load(tmp_path / "suite.dxnb")).causes == found.causes
    assert loaded.replay(lenet).all()


def test_no_condition_of_a_cause_can_be_left_out(found, lenet):
    fewer = [
        (at, {name: value for name, value in cause.items() if name != left_out})
        for at, cause in enumerate(found.causes)
        for left_out in cause
    ]
    at, causes = map(list, zip(*fewer, strict=True))
    assert len(at) > len(found)
    chances = lenet.predict(WORLD.apply(found.seeds[at], causes, domain=found.domain), verbose=0)
    assert (chances[range(len(at)), found.labels[at]] > 0.99 * chances.max(1)).all()  # But for the margin.


def test_it_breaks_every_seed_that_brute_force_does(lenet, digits):
    x, y, world = digits.x_test[:12], digits.y_test[:12], dxnb.Conditions(rotate=20, shear=20)
    causes = [{"rotate": a, "shear": b} for a, b in itertools.product(range(-20, 21, 5), repeat=2)]
    changed = world.apply(np.repeat(x, len(causes), 0), causes * len(x), domain=digits.domain)
    breaks = (classes([lenet], changed).reshape(len(x), -1) != y[:, None]).any(1)
    assert 0 < breaks.sum() < len(x)
    assert (dxnb.explore(lenet, x, y, constraint=world, steps=10).outcomes[breaks] != "exhausted").all()


def test_neither_the_batch_size_nor_rewinding_changes_the_findings(found, lenet, digits):
    search = dxnb.Search(lenet, digits.x_test[:16], digits.y_test[:16], constraint=WORLD, steps=6)
    search.step(3)
    search.rewind(2)
    assert search.run().causes == found.causes
    np.testing.assert_array_equal(search.suite.inputs, found.inputs)


def test_a_checkpoint_keeps_the_causes(found, lenet, digits, tmp_path):
    arguments = lenet, digits.x_test[:16], digits.y_test[:16]
    for _ in range(2):
        again = dxnb.explore(*arguments, constraint=WORLD, steps=6, batch_size=5, checkpoint=tmp_path / "kept.dxnb")
        assert again.causes == found.causes
    assert_same_suite(dxnb.load(tmp_path / "kept.dxnb"), again)


def test_a_function_is_searched_like_its_model(found, lenet, digits):
    def predict(batch):
        return lenet(batch).numpy()

    x, y = digits.x_test[:16], digits.y_test[:16]
    search = dxnb.Search(predict, x, y, constraint=WORLD, steps=6)
    with pytest.raises(dxnb.Error, match="gradient"):
        search.change(constraint="ball")
    suite = search.run()
    assert (suite.causes, suite.model_names, suite.coverage) == (found.causes, ("predict",), {})
    with pytest.raises(dxnb.Error, match="guided=True aims at neurons, and model 'predict' is a function"):
        dxnb.explore(predict, x, y, constraint=WORLD, guided=True)


def test_held_conditions_keep_their_values_until_they_are_let_go():
    world = dxnb.Conditions(brightness=0.2, lift=(lift, 0.1))
    search = dxnb.Search(brighter_than(0.505), flat(0.4, 0.45), [0, 0], constraint=world, domain=GREY, batch_size=1)
    search.change(hold={"lift": 0.07})
    search.step(2)
    search.change(hold={})  # The second seed has just begun, and would fail at once if it were lifted.
    assert search.run().causes == [{"lift": 0.07, "brightness": 0.04}, {"brightness": 0.06}]


def test_a_search_changes_to_conditions_and_back():
    search = dxnb.Search(brighter_than(0.505), flat(0.4, 0.1), [0, 0], constraint=dxnb.Ball(0.01), domain=GREY)
    search.step()
    search.change(constraint=dxnb.Conditions(brightness=0.2, blur=1))
    search.step()
    search.change(constraint=dxnb.Ball(0.5))
    assert search.run().causes == [{"brightness": 0.11}, None]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"step_size": 0.1}, "step_size=0.1 does not go with this search under Conditions"),
        ({"hold": {"rotat": 3}}, "hold= names 'rotat'.*'rotate'"),
        ({"hold": {"rotate": 30}}, "a number from -20 to 20"),
        ({"hold": {"shift": 1}}, r"\(down, right\), each from -2 to 2"),
        ({"hold": {"blur": "much"}}, "blur"),
        ({"hold": 3}, "hold=3 is no cause"),
        ({"hold": {}, "constraint": "ball"}, "hold= is for the Conditions"),
    ],
)
def test_a_bad_change_is_refused(change, message, lenet, digits):
    search = dxnb.Search(lenet, digits.x_test[:1], digits.y_test[:1], constraint=WORLD)
    with pytest.raises(dxnb.Error, match=message):
        search.change(**change)
