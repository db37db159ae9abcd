import numpy as np
import pytest

import dxnb
from tests.networks import assert_same_hits, linear, mirror, rows, splits_at


def test_by_hand(tmp_path):
    model = mirror(1)
    profile, criteria = dxnb.profile(model, rows([0], [10])), [dxnb.KMNC(10), "nbc"]
    sets = {"odd": rows([11], [1.5], [2.5]), "one": rows([0.7])}
    benign = rows([5.5], [6.5], [7.5], [8.5])
    gains = dxnb.gauge(model, rows([0.5], [1.5]), profile=profile, criteria=criteria, sets=sets, benign=benign)
    assert [gains.base["kmnc"], gains.added["odd"]["kmnc"], gains.added["odd"]["nbc"]] == [0.2, 0.1, 0.5]
    assert [gains.control["odd"]["kmnc"], gains.control["odd"]["nbc"], gains.control["one"]["kmnc"]] == [0.3, 0, 0.1]
    assert [bar.get_width() for bar in gains.plot().axes[0].patches] == [0.1, 0, 0.3, 0.1]
    gains.save(tmp_path / "gains.dxnb")
    assert repr(dxnb.load(tmp_path / "gains.dxnb")) == repr(gains)
    with pytest.raises(dxnb.Error, match="only 1 benign"):
        dxnb.gauge(model, rows([0.5], [1.5]), sets=sets)


def test_an_attack_is_measured_beside_as_many_benign_inputs(lenet, lenet_profile, digits):
    x, y = digits.x_test[:20], digits.y_test[:20]
    gains = dxnb.gauge(lenet, x, y, profile=lenet_profile, sets=["fgsm"], benign=digits.x_test[20:60], eps=0.2)
    suite = dxnb.attack(lenet, x, y, method="fgsm", eps=0.2)
    assert_same_hits(gains.added["fgsm"], dxnb.cover(lenet, suite.inputs, profile=lenet_profile) - gains.base)
    assert gains.control["fgsm"].n_inputs == len(suite) < 20


def test_without_benign_inputs_half_are_set_aside_and_an_attack_may_find_nothing():
    x = np.linspace(0, 0.1, 10, dtype=np.float32)[:, None]
    gains = dxnb.gauge(splits_at(0.9), x, np.zeros(10), sets="fgsm", domain=dxnb.Domain(0, 1))
    assert (gains.base.n_inputs, gains.added["fgsm"].n_inputs, gains.added["fgsm"]["nc"]) == (5, 0, 0)
    assert "fgsm found nothing." in gains.notes


def test_a_regressor_of_16_bit_samples():
    x = np.array([[-30_000], [30_000], [0], [5]], np.int16)
    gains = dxnb.gauge(linear([[1]], [0]), x, x + 1, sets="fgsm", tolerance=10, benign=x)
    assert "eps=18,000 " in gains.notes[-1]
    assert gains.added["fgsm"].n_inputs == 3  # The fourth is at the bound.
