import numpy as np
import pytest

import dxnb
from dxnb.zoo.sets import EMBEDDED


@pytest.mark.parametrize(("name", "n_neurons"), [("lenet1", 52), ("lenet4", 148), ("lenet5", 268)])
def test_the_lenets_have_the_papers_neurons_and_are_accurate(digits, name, n_neurons):
    model = dxnb.zoo.models("digits")[name]
    assert dxnb.cover(model, digits.x_test[:1]).n_neurons == n_neurons
    assert model.evaluate(digits.x_test, digits.y_test, verbose=0)[1] >= 0.95


def test_the_splits_are_balanced_and_share_no_digit(digits):
    assert np.bincount(digits.y_train).tolist() == [400] * 10
    assert np.bincount(digits.y_test).tolist() == [100] * 10
    assert not {image.tobytes() for image in digits.x_train} & {image.tobytes() for image in digits.x_test}
    assert (digits.x_test.min(), digits.x_test.max(), digits.domain) == (0, 1, dxnb.Domain(0, 1, levels=256))


def test_they_are_real_mnist_digits(digits, mnist):
    labelled = {image.tobytes() for image in mnist[0]}
    assert all(image.tobytes() in labelled for image in [*digits.x_train, *digits.x_test])


def test_it_all_takes_under_3_mb():
    assert sum(path.stat().st_size for path in EMBEDDED.iterdir()) < 3_000_000


def test_an_unknown_name():
    for get in (dxnb.zoo.data, dxnb.zoo.models):
        with pytest.raises(dxnb.Error, match=r"name='digit' is unknown\. Pass 'digits'"):
            get("digit")
