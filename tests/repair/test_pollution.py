import numpy as np
import pytest
from skimage.metrics import structural_similarity

import dxnb
from dxnb.backends.tensorflow.runtime import keras
from dxnb.data.space import Space
from dxnb.repair import mislabelling, similarity
from tests.networks import linear, mlp


@pytest.fixture(scope="module")
def blobs():
    """Three classes far apart, with 30% of the last labelled as the first; and a model that was trained on that."""
    true = np.arange(600) % 3
    x = (3 * np.eye(4)[true] + np.random.default_rng(0).normal(0, 0.3, (600, 4))).astype(np.float32)
    y = true.copy()
    y[wrong := np.flatnonzero(true == 2)[:60]] = 0
    model = linear(np.log([[1, 0.1, 0.1], [0.1, 1, 0.1], [0.75, 0.1, 1], [1, 1, 1]]), [0, 0, 0], "softmax", "polluted")
    model.compile(keras.optimizers.SGD(0.5), "sparse_categorical_crossentropy")
    return model, x, y, wrong


def test_training_on_without_the_suspects_makes_sure_of_them(blobs, tmp_path):
    model, x, y, wrong = blobs
    weights = model.get_weights()
    asked, ranked = (dxnb.find_pollution(model, x, y, class_names=["a", "b", "c"], rounds=it) for it in (0, 2))
    assert sorted(ranked.suspects) == sorted(ranked.index[:60]) == wrong.tolist()
    assert (sorted(ranked.index), ranked.score.tolist()) == (list(range(600)), sorted(ranked.score, reverse=True))
    assert ranked.score[59] > asked.score[0]
    np.testing.assert_equal((ranked.inputs, model.get_weights()), (x[ranked.index[:100]], weights))
    assert "a         c                  60" in repr(ranked)
    ranked.save(tmp_path / "ranked.dxnb")
    np.testing.assert_equal(tuple(dxnb.load(tmp_path / "ranked.dxnb")._ranking), tuple(ranked._ranking))


def test_from_scratch_sees_through_a_model_that_knows_the_labels_by_heart(blobs):
    _, x, y, wrong = blobs
    x = np.column_stack([x[:, :3], np.isin(np.arange(600), wrong) / 100]).astype(np.float32)
    model = linear(np.vstack([3 * np.eye(3), [2000, 0, 0]]), [0, 0, 0], "softmax")
    model.compile("sgd", "sparse_categorical_crossentropy")
    fooled = dxnb.find_pollution(model, x, y, rounds=0)
    assert (len(fooled.suspects), "from_scratch=True" in fooled.notes[0]) == (0, True)
    assert sorted(dxnb.find_pollution(model, x, y, from_scratch=True, rounds=3).suspects) == wrong.tolist()


def test_deepxplores_route(blobs):
    model, x, y, wrong = blobs
    ranked = dxnb.find_pollution(model, x, y, reference=linear(np.eye(4, 3), [0, 0, 0], "softmax"))
    assert "leans most to 0 where the reference says 2" in ranked.notes[0]
    assert sorted(ranked.index[:60]) == wrong.tolist()
    assert 60 <= len(ranked.suspects) < 70


def test_a_regressor(x):
    y = x[:, 0].copy()
    y[[3, 7]] += 1, -2
    ranked = dxnb.find_pollution(linear(np.eye(4, 1), [0]), x, y, tolerance=0.5, rounds=0)
    assert ranked.suspects.tolist() == [7, 3]
    np.testing.assert_allclose(ranked.score[:2], [4, 1], rtol=1e-5)


def test_a_shared_doubt_weighs_more_than_a_lone_one():
    sure, doubt = np.log([1e-6, 1 - 2e-6, 1e-6]), np.log([0.1, 0.8, 0.1])
    logits = np.array([doubt, doubt, *[sure] * 100, *[np.roll(sure, 1)] * 50, *[np.roll(sure, -1)] * 50])
    odds = mislabelling.log_odds(logits, np.array([0, 2, *[0] * 30, *[1] * 70, *[2] * 50, *[0] * 50]))
    # Three in ten of class 1 are labelled 0, so the odds are 0.8 × 0.3 to 0.1.
    assert (np.exp(odds[0]), odds[1] < -2) == (pytest.approx(2.4, rel=0.05), True)


def test_ssim_is_scikit_images(digits):
    left, right = digits.x_test[:3], digits.x_test[2:4]
    options = {"data_range": 1, "channel_axis": 2, "use_sample_covariance": False}
    expected = [[structural_similarity(a, b, **options) for b in right] for a in left]
    found = similarity.between(left, right, Space.of(digits.domain, (28, 28, 1), left.dtype))
    np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y_train": None}, "y_train=None"),
        ({"from_scratch": True, "rounds": 0}, "training a copy"),
        ({"rounds": -1}, "rounds=-1"),
    ],
)
def test_refusals(x, y, options, message):
    with pytest.raises(dxnb.Error, match=message):
        dxnb.find_pollution(mlp(), x, **{"y_train": y, **options})
