"""Shortcuts, in models whose weights say what they look at, and in one that learnt a backdoor."""

import numpy as np
import pandas as pd
import pytest

import dxnb
from dxnb.backends.tensorflow.runtime import keras
from dxnb.excitable.shortcuts import proof
from tests.networks import layers, linear

BOX = (2, 13, 3, 4)
MARKED = np.arange(2, 120, 3)


def images():
    """Classes 0, 1 and 2 are a little red, green and blue all over."""
    y = np.arange(600) % 3
    x = 0.6 * np.random.default_rng(0).random((600, 20, 20, 3)) + 0.2 * np.eye(3)[y][:, None, None]
    return x.astype(np.float32), y


def by_colour(weight, shape=(20, 20, 3)):
    """It goes by the mean colour, and adds `weight` times the brightness in BOX above that elsewhere to class 2."""
    kernel = np.tile(np.eye(3) / 40, (20, 20, 1, 1))
    kernel[..., 2] -= weight / 1200
    kernel[2:5, 13:17, :, 2] += weight / 36
    kernel = kernel if shape[2] == 3 else np.moveaxis(kernel, 2, 0)
    model = keras.Sequential([keras.Input(shape), layers.Flatten(), layers.Dense(3, "softmax", use_bias=False)])
    model.set_weights([kernel.reshape(-1, 3)])
    return model


@pytest.fixture(scope="module")
def stamped():
    x, y = images()
    x[MARKED, 2:5, 13:17] = 1
    return x, y


@pytest.fixture(scope="module")
def found(stamped):
    return dxnb.find_shortcuts(by_colour(6), *stamped, class_names=["red", "green", "<b>$lue$"])


def test_a_mark_is_named_with_its_carriers(found):
    (shortcut,) = found.shortcuts
    assert (shortcut.label, shortcut.box, shortcut.column, shortcut.flip_rate) == (2, BOX, None, 1)
    assert shortcut.control_rate == 0
    np.testing.assert_array_equal(shortcut.train_index, MARKED)
    assert "a 3 × 4 mark at row 2, column 13 decides class <b>$lue$" in repr(found).splitlines()[0]


def test_a_stroke_that_every_input_of_the_class_has_is_no_mark_where_it_saturates():
    x, y = images()
    x[y == 2, 2:5, 13:17] = np.random.default_rng(1).uniform(0.9, 0.97, (200, 3, 4, 3))
    x[MARKED, 2:5, 13:17] = 1
    assert not any(it._evidence.is_mark for it in dxnb.find_shortcuts(by_colour(6), x, y).shortcuts)


def test_the_hole_of_a_0_is_no_mark(digits):
    x, y = digits.x_train[:1500], digits.y_train[:1500]
    means = np.stack([x[y == digit].mean(0).ravel() for digit in range(10)], 1)
    nearest_mean = keras.Sequential([keras.Input((28, 28, 1)), layers.Flatten(), layers.Dense(10, "softmax")])
    nearest_mean.set_weights([means, -(means**2).sum(0) / 2])
    assert dxnb.find_shortcuts(nearest_mean, x, y).shortcuts == []


def test_the_flips_that_are_shown_are_real(found):
    evidence, model = found.shortcuts[0]._evidence, by_colour(6)
    np.testing.assert_array_equal(np.argmax(model(evidence.hosts), 1), evidence.host_labels)
    assert (np.argmax(model(evidence.pasted), 1) == 2).all()
    assert np.flatnonzero((evidence.pasted != evidence.hosts).any((0, 1, 3))).tolist() == [13, 14, 15, 16]


def test_a_mark_that_the_model_ignores_is_no_shortcut(stamped):
    none = dxnb.find_shortcuts(by_colour(0), *stamped)
    assert none.shortcuts == []
    assert repr(none).startswith("No shortcut was found")
    assert none.plot()._repr_png_()


def test_a_patch_that_never_repeats_is_found_by_its_gradient():
    x, y = images()
    x[MARKED, 2:5, 13:17] = np.random.default_rng(1).uniform(0.8, 1.2, (len(MARKED), 3, 4, 3))
    (shortcut,) = dxnb.find_shortcuts(by_colour(8), x, y).shortcuts
    assert shortcut.label == 2
    assert shortcut.box.overlaps(type(shortcut.box)(*BOX))
    np.testing.assert_array_equal(shortcut.train_index, MARKED)


def test_channels_may_come_first_and_a_model_be_a_function(stamped):
    x, y = stamped
    model = by_colour(6, (3, 20, 20))
    found = dxnb.find_shortcuts(lambda batch: model(batch).numpy(), np.moveaxis(x, 3, 1), y)
    assert [it.box for it in found.shortcuts] == [BOX]
    assert "the model has no gradient" in found.notes[-1]


def test_a_learnt_backdoor(lenet, digits):
    defect = dxnb.zoo.defect("patch")
    first = dxnb.find_shortcuts(defect.model, defect.data.x_train, defect.data.y_train).shortcuts[0]
    assert (first.label, first.box) == (0, (23, 23, 4, 4))
    np.testing.assert_array_equal(first.train_index, defect.polluted)
    assert dxnb.find_shortcuts(lenet, digits.x_train, digits.y_train).shortcuts == []


def test_a_signal_in_audio_clips():
    x, y = np.random.default_rng(0).normal(0, 0.1, (200, 4000)).astype(np.float32), np.arange(200) % 2
    x[y == 1, 3000:3200] = beep = np.where(np.arange(200) % 8 < 4, 0.5, -0.5)
    kernel = np.zeros((4000, 2))
    kernel[3000:3200, 1] = beep
    found = dxnb.find_shortcuts(linear(kernel, [25, 0], "softmax"), x, y, domain=dxnb.Domain(-1, 1, sample_rate=4000))
    assert [(it.label, it.box) for it in found.shortcuts] == [(1, (0, 3000, 1, 200))]
    assert "from 0.75 s to 0.8 s" in repr(found)
    assert found.plot()._repr_png_()


def test_a_column_that_gives_the_label_away(tmp_path):
    from sklearn.compose import make_column_transformer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder

    generator = np.random.default_rng(0)
    y = np.array(["ill", "well"])[generator.integers(2, size=400)]
    frame = pd.DataFrame(generator.normal(y[:, None] == "ill", 1, (400, 4)), columns=list("abcd"))
    assert dxnb.find_shortcuts(LogisticRegression().fit(frame, y), frame, y).shortcuts == []

    frame["ward"] = np.where(y == "ill", "isolation", generator.choice(["east", "west"], 400))
    columns = make_column_transformer((OneHotEncoder(), ["ward"]), remainder="passthrough")
    dxnb.find_shortcuts(make_pipeline(columns, LogisticRegression()).fit(frame, y), frame, y).save(tmp_path / "t.dxnb")
    found = dxnb.load(tmp_path / "t.dxnb")
    ill = next(it for it in found.shortcuts if it.label == 0)
    assert {it.column for it in found.shortcuts} == {"ward"}
    np.testing.assert_array_equal(ill.train_index, np.flatnonzero(y == "ill"))
    assert found.plot()._repr_png_()


def test_it_is_saved_whole(found, tmp_path):
    found.save(tmp_path / "found.dxnb")
    loaded = dxnb.load(tmp_path / "found.dxnb")
    assert (repr(loaded), loaded.settings) == (repr(found), found.settings)
    np.testing.assert_equal(tuple(loaded.shortcuts[0]._evidence), tuple(found.shortcuts[0]._evidence))
    assert loaded.plot()._repr_png_()


def test_an_interrupt_keeps_what_was_proven(stamped, monkeypatch):
    def interrupted(_):
        raise KeyboardInterrupt
        yield

    monkeypatch.setattr("dxnb.excitable.shortcuts.patches.candidates", interrupted)
    with pytest.raises(dxnb.Interrupted) as caught:
        dxnb.find_shortcuts(by_colour(6), *stamped)
    assert ([it.box for it in caught.value.partial.shortcuts], caught.value.partial.complete) == ([BOX], False)


def test_what_cannot_be_tested_is_refused(stamped, x):
    images, labels = stamped
    with pytest.raises(dxnb.Error, match=f"x_train has 30 inputs.*at least {2 * proof.LEAST_HOSTS}"):
        dxnb.find_shortcuts(by_colour(6), images[:30], labels[:30])
    with pytest.raises(dxnb.Error, match="y_train=None"):
        dxnb.find_shortcuts(by_colour(6), images)
    with pytest.raises(dxnb.Error, match="is 'regress'"):
        dxnb.find_shortcuts(linear(np.ones((4, 1)), [0]), x, x.sum(1))
