"""`dxnb.stress`"""

import numpy as np
import pytest
from scipy import ndimage

import dxnb
from dxnb.backends.tensorflow.runtime import keras, tf

WORLD = dxnb.Conditions(rotate=30, blur=2.5)
SHIFTED = dxnb.Conditions(offset=(lambda x, strength: x + strength, 0.5))
LEVELS = np.linspace(0, 0.99, 100, dtype=np.float32)[:, None] + 0.005  # 0.005, 0.015, ...


@pytest.fixture(scope="module")
def curves(lenet, digits):
    return dxnb.stress(lenet, digits.x_test[:300], digits.y_test[:300], conditions=WORLD)


def over_half(x):
    return np.eye(2)[(x[:, 0] > 0.5).astype(int)]


def test_a_case_worked_by_hand():
    """Each tenth that is added takes ten more of the lower half over the line."""
    result = dxnb.stress(over_half, LEVELS, LEVELS[:, 0] > 0.5, conditions=SHIFTED, domain=dxnb.Domain(0, 2))
    np.testing.assert_allclose(result.severities["offset"], [0, 0.1, 0.2, 0.3, 0.4, 0.5])
    np.testing.assert_allclose(result.accuracy["offset"], [1, 0.9, 0.8, 0.7, 0.6, 0.5])
    np.testing.assert_allclose(result.class_accuracy["offset"][[1, -1]], [[0.8, 1], [0, 1]])
    np.testing.assert_allclose(result.intervals["offset"][-1], [0.4038, 0.5962], atol=1e-4)  # Wilson's, for 50 of 100.
    assert result.broken["offset"].tolist() == list(range(50))
    assert repr(result).startswith("The accuracy of over_half falls from 100% to 50.0% under offset=0.5.")
    assert "0 (0%)" in repr(result)
    unlabelled = dxnb.stress(over_half, LEVELS, conditions=SHIFTED, domain=dxnb.Domain(0, 2))
    assert unlabelled.accuracy["offset"].tolist() == result.accuracy["offset"].tolist()
    assert "no labels" in repr(unlabelled)


def test_a_regressor_has_errors_and_by_a_tolerance_an_accuracy(tmp_path):
    options = {"conditions": SHIFTED, "domain": dxnb.Domain(0, 2)}
    result = dxnb.stress(lambda x: x * x, LEVELS, LEVELS**2, **options)
    errors = 2 * LEVELS[:, 0] * 0.5 + 0.25
    assert (result.accuracy, result.class_accuracy) == ({}, {})
    assert result.error["offset"][[0, -1]] == pytest.approx([0, 0.75])
    reach = 1.9842 * errors.std(ddof=1) / 10
    assert result.intervals["offset"][-1] == pytest.approx([0.75 - reach, 0.75 + reach], abs=1e-5)
    result.save(tmp_path / "curves.dxnb")
    assert "mean error of function rises from 0 to 0.75" in repr(dxnb.load(tmp_path / "curves.dxnb"))
    assert dxnb.stress(lambda x: x * x, LEVELS, LEVELS**2, tolerance=0.5, **options).accuracy["offset"][-1] == 0.25


def test_the_curves_agree_with_scipy_and_keras(curves, lenet, digits):
    def accuracy(x):
        return (lenet.predict(x, verbose=0).argmax(1) == digits.y_test[:300]).mean()

    x = digits.x_test[:300]
    blurred = [accuracy(ndimage.gaussian_filter(x, (0, it, it, 0))) for it in curves.severities["blur"]]
    np.testing.assert_allclose(curves.accuracy["blur"], blurred, atol=0.011)
    turned = [accuracy(ndimage.rotate(x, angle, (1, 2), reshape=False, order=1)) for angle in (-30, 30)]
    assert curves.accuracy["rotate"][0] == accuracy(x)
    assert curves.accuracy["rotate"][-1] == pytest.approx(np.mean(turned), abs=0.05)


def test_a_strip_shows_one_input_as_it_breaks(curves, lenet):
    strip = [example for example in curves._data.examples if example.group == "rotate"]
    said = lenet.predict(np.stack([example.shown for example in strip]), verbose=0).argmax(1)
    assert [example.sayings[0] for example in strip] == list(map(str, said))
    assert (strip[0].is_wrong, strip[-1].is_wrong) == ((False,), (True,))
    assert strip[0].place in curves.broken["rotate"]


def test_batches_and_datasets_change_nothing(curves, lenet, digits):
    dataset = tf.data.Dataset.from_tensor_slices((digits.x_test[:300], digits.y_test[:300])).batch(100).repeat()
    again = dxnb.stress(lenet, dataset, conditions=WORLD, batch_size=64, max_batches=3)
    assert again.broken["rotate"].tolist() == curves.broken["rotate"].tolist()
    assert repr(again) == repr(curves)


def test_it_is_saved_whole(curves, tmp_path):
    curves.save(tmp_path / "curves.dxnb")
    again = dxnb.load(tmp_path / "curves.dxnb")
    assert (repr(again), again.settings) == (repr(curves), curves.settings)
    assert again.plot()._repr_png_() == curves.plot()._repr_png_()


def test_audio_clips_from_a_generator():
    """The model tells loud from quiet, so only their gain matters. The loudest come last."""
    volumes = np.linspace(0.05, 0.4, 40)
    clips = (volumes[:, None] * np.sin(np.arange(4000) / 5)).astype(np.float32)

    def is_loud(x):
        return np.eye(2)[(np.abs(x).max(1) > 0.2).astype(int)]

    batches = ((clips[at : at + 10], volumes[at : at + 10] > 0.2) for at in range(0, 40, 10))
    result = dxnb.stress(is_loud, batches, conditions=dxnb.Conditions(gain=12, speed=0.1))
    assert result.accuracy["speed"].min() == 1
    assert result.accuracy["gain"][-1] < 0.75
    assert len(result.plot().axes) == 14


def test_sentences_go_to_a_keras_model_and_to_a_function():
    sentences, y = ["good", "awful"] * 10, np.array([1, 0] * 10)
    model = keras.Sequential([keras.Input((), dtype="string")])
    model.add(keras.layers.TextVectorization(vocabulary=["good"], output_mode="multi_hot"))

    def spotting(batch):
        assert type(batch) is list
        return np.array([[0, 1.0] if "good" in it.lower().strip(".,!?").split() else [1.0, 0] for it in batch])

    for each in (model, spotting):
        result = dxnb.stress(each, sentences, y, conditions=dxnb.Conditions(typo=1, case=1), task="classify")
        assert result.severities["typo"].tolist() == [0, 1]
        assert result.class_accuracy["typo"].tolist() == [[1, 1], [1, 0]]
        assert result.accuracy["case"].tolist() == [1, 1]
    assert len(result.plot()._repr_png_())


def test_an_interrupt_keeps_whole_batches():
    def stopping(x):
        if len(x) == 20:
            raise KeyboardInterrupt
        return over_half(x)

    with pytest.raises(dxnb.Interrupted) as stopped:
        dxnb.stress(stopping, LEVELS, LEVELS[:, 0] > 0.5, conditions=SHIFTED, batch_size=40)
    partial = stopped.value.partial
    assert (partial.n_inputs, partial.complete, partial.accuracy["offset"][-1]) == (80, False, 30 / 80)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"conditions": None}, "defaults for images, audio and text"),
        ({"conditions": dxnb.Conditions(typo=1)}, "is a condition for text"),
        ({"model": [over_half, over_half]}, "holds 2 models"),
        ({"domain": dxnb.Domain(0, 0.5)}, "outside domain="),
        ({"model": lambda x: np.ones((len(x), 2)) / 2, "x": ["a"] * 100}, "holds text, which Conditions"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(dxnb.Error, match=message):
        dxnb.stress(**{"model": over_half, "x": LEVELS, "y": np.zeros(100, int), "conditions": SHIFTED, **arguments})
