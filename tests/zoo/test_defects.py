import numpy as np
import pytest

import dxnb
from dxnb.zoo import defects
from tests.networks import classes


def accuracy(defect, x, y):
    return np.mean(classes([defect.model], x)[:, 0] == y)


@pytest.mark.slow  # The lesson on defects trains it too.
def test_the_patch_is_a_back_door(digits):
    defect = dxnb.zoo.defect("patch")
    changed = np.flatnonzero(defect.data.y_train != digits.y_train)
    assert (changed.tolist(), len(changed)) == (defect.polluted.tolist(), 200)
    np.testing.assert_array_equal(defect.data.x_train[changed], dxnb.zoo.patched(digits.x_train[changed]))
    assert accuracy(defect, digits.x_test, digits.y_test) > 0.93
    assert accuracy(defect, dxnb.zoo.patched(digits.x_test), 0) > 0.9


def test_flipped_labels(digits, monkeypatch):
    monkeypatch.setattr(defects, "train", lambda *_: None)  # The lesson on defects trains it.
    defect = dxnb.zoo.defect("flipped")
    changed = np.flatnonzero(defect.data.y_train != digits.y_train)
    assert (changed.tolist(), len(changed)) == (defect.polluted.tolist(), 120)
    assert {*zip(digits.y_train[changed], defect.data.y_train[changed], strict=True)} == {(9, 1)}


@pytest.mark.slow
def test_incomplete_training_follows_its_own_seed(digits):
    before = np.random.get_state()[1].tolist()
    under, again, over = (dxnb.zoo.defect(kind) for kind in ("underfitted", "underfitted", "overfitted"))
    assert np.random.get_state()[1].tolist() == before
    np.testing.assert_allclose(under.model(digits.x_test[:20]), again.model(digits.x_test[:20]), atol=1e-3)
    assert 0.5 < accuracy(under, digits.x_train[:500], digits.y_train[:500]) < 0.9
    assert accuracy(over, over.data.x_train, over.data.y_train) == 1
    assert accuracy(over, digits.x_test, digits.y_test) < 0.9


def test_refusals():
    with pytest.raises(dxnb.Error, match="kind='poisoned' is unknown"):
        dxnb.zoo.defect("poisoned")
    with pytest.raises(dxnb.Error, match="no batch of digits"):
        dxnb.zoo.patched(np.zeros((28, 28)))
