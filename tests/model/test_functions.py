"""Models that can only be called."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.ensemble import RandomForestClassifier

import dxnb
from dxnb.backends.tensorflow.runtime import tf
from dxnb.model import group
from dxnb.model.runner import make_runners
from tests.exported import to_tflite


def outputs(models, x, batch=None, preprocess=None):
    """Their task, and their logits as (inputs, models, width)."""
    runners, _alive = make_runners(models, preprocess, None, function_inputs=x)
    batch = np.asarray(x) if batch is None else batch
    models = group.make_group(runners, batch, None, None, needs_gradient=False, needs_tolerance=False)
    return models.task.name, np.asarray(group.compiled(runners, lambda x: models.run(x)[0])(batch))


@pytest.fixture(scope="module")
def quantised(lenet, digits, tmp_path_factory):
    path = tmp_path_factory.mktemp("lite") / "small.tflite"
    path.write_bytes(to_tflite(lenet, digits.x_train[:200]))
    return path


def test_exact_zeros_become_finite_logits(x, y):
    forest = RandomForestClassifier(3, random_state=0).fit(x, y)
    expected = forest.predict_proba(x)
    task, logits = outputs([forest.predict_proba, forest, forest.predict], x)
    assert task == "classify"
    assert (expected == 0).any()
    assert np.isfinite(logits).all()
    np.testing.assert_allclose(softmax(logits[:, 0], 1), expected, atol=1e-6)
    assert (logits.argmax(2) == forest.predict(x)[:, None]).all()


def test_a_quantised_file_runs_beside_its_keras_model(lenet, digits, quantised):
    x = digits.x_test[:100]
    task, logits = outputs([lenet, quantised, quantised.read_bytes()], x)
    assert task == "classify"
    assert np.abs(softmax(logits[:, 1], 1) - lenet.predict(x, verbose=0)).mean() < 0.002
    assert (logits[:, 1] == logits[:, 2]).all()
    assert (logits[:, 0].argmax(1) == logits[:, 1].argmax(1)).mean() >= 0.98


def test_codes_in_the_files_own_dtype_are_not_quantised_again(digits, quantised):
    x = digits.x_test[:20]
    codes = (np.round(x * 255) - 128).astype(np.int8)
    assert (outputs(quantised, codes)[1] == outputs(quantised, x)[1]).all()


@pytest.mark.parametrize(
    ("x", "batch"),
    [
        (np.array([[1, 2], [3, 4]], np.uint8), np.array([[1, 2], [3, 4]], np.float32)),
        (pd.DataFrame({"a": [1, 3], 7: [0.5, 2.0], "c": [True, False]}), np.array([[1, 0.5, 1], [3, 2, 0]])),
        (
            pd.DataFrame({"z": pd.Categorical(["né", "b"]), "a": [1, 2]}),
            {"z": tf.constant(["né", "b"]), "a": np.array([1.0, 2.0])},
        ),
        (["né", "b c"], tf.constant(["né", "b c"])),
        (pd.Series(["né", "b c"], name="review"), np.array([["né"], ["b c"]])),
    ],
)
def test_a_function_gets_its_inputs_in_the_users_form(x, batch):
    seen = []
    outputs(lambda given: seen.append(given) or np.zeros((len(given), 2)), x, batch)
    assert type(seen[-1]) is type(x)
    if hasattr(x, "equals"):
        assert x.equals(seen[-1])
    else:
        np.testing.assert_array_equal(seen[-1], x, strict=True)


def test_a_functions_preprocess_works_on_numpy_and_may_write_into_it(x):
    def doubled(batch):
        batch *= 2
        return np.sort(batch)

    before = x.copy()
    np.testing.assert_allclose(outputs(lambda x: [x], x, preprocess=doubled)[1][:, 0], np.sort(2 * before))
    assert (x == before).all()


def test_a_batch_of_one_and_scales_from_the_batch_are_worked_round(x):
    def fixed(batch):
        return batch.reshape(1, 4)

    def dynamic(batch):
        step = np.abs(batch).max() / 127
        return np.round(batch / step) * step

    logits = outputs([fixed, dynamic], x)[1]
    np.testing.assert_array_equal(logits[:, 0], x)
    np.testing.assert_array_equal(logits[:, 1], [dynamic(row) for row in x])


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: 1 / 0, "model 'function' failed: ZeroDivisionError"),
        (lambda x: None, "returned None for a batch"),
        (lambda x: ["cat"] * len(x), "Return numbers with a row for each input"),
        (lambda x: x - x.mean(0), "depends on the others in its batch"),
        (lambda x: np.random.default_rng().random(x.shape), "answers differently each time"),
    ],
)
def test_what_is_no_model_is_refused(x, function, message):
    with pytest.raises(dxnb.Error, match=message):
        outputs(function, x)


def test_a_cut_file_and_inputs_of_another_shape_are_refused(quantised, tmp_path, digits, x):
    (tmp_path / "cut.tflite").write_bytes(quantised.read_bytes()[:5000])
    with pytest.raises(dxnb.Error, match="cannot be run as a TFLite model"):
        outputs(tmp_path / "cut.tflite", digits.x_test[:4])
    with pytest.raises(dxnb.Error, match=r"shape \(4,\).*takes \(28, 28, 1\)"):
        outputs(quantised, x)


@pytest.mark.parametrize(
    "tool",
    [
        dxnb.cover,
        dxnb.profile,
        lambda model, x: dxnb.robustness(model, x, np.zeros(len(x), int)),
        lambda model, x: dxnb.attack(model, x, np.zeros(len(x), int)),
        lambda model, x: dxnb.excite(model, x, np.zeros(len(x), int), eps=0.1),
        lambda model, x: dxnb.explore(model, x, np.zeros(len(x), int), constraint="occlusion"),
    ],
)
def test_tools_that_need_neurons_or_a_gradient_say_so(tool, digits, quantised):
    for model in (quantised, lambda x: softmax(x.reshape(len(x), -1)[:, :10], 1)):
        with pytest.raises(dxnb.Error, match="needs a model's neurons or its gradient"):
            tool(model, digits.x_test[:4])


def test_an_onnx_session_and_its_run(x, y):
    skl2onnx, onnxruntime = pytest.importorskip("skl2onnx"), pytest.importorskip("onnxruntime")
    forest = RandomForestClassifier(3, random_state=0).fit(x, y)
    session = onnxruntime.InferenceSession(skl2onnx.to_onnx(forest, x[:1]).SerializeToString())
    for model, batch in ((session, x.astype(np.float64)), (lambda batch: session.run(None, {"X": batch}), x)):
        np.testing.assert_allclose(softmax(outputs(model, batch)[1][:, 0], 1), forest.predict_proba(x), atol=1e-6)
