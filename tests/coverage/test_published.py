"""Agreement with DeepGauge's table and with dnn-tip."""

import numpy as np
import pytest

import dxnb
from benchmarks import deepgauge, peer

# Where the paper's figures do not reproduce, those of an independent NumPy implementation. See docs/reproductions.md.
EXCEPTIONS = {
    "lenet1": {
        dxnb.KMNC(1000): 65.8,
        dxnb.KMNC(10_000): 38.0,
        **{kind(sigma): value for kind in (dxnb.NBC, dxnb.SNAC) for sigma, value in [(0, 5.8), (0.5, 0), (1, 0)]},
    },
    "lenet4": {},
    "lenet5": {dxnb.KMNC(1000): 67.7, dxnb.KMNC(10_000): 36.4},
}


@pytest.mark.parametrize("column", [*(pytest.param(it, marks=pytest.mark.slow) for it in (0, 2)), 1])
def test_deepgauge_mnist_table(mnist, column):
    name = list(deepgauge.MODELS)[column]
    expected = {criterion: row[column] for criterion, row in deepgauge.PUBLISHED.items()} | EXCEPTIONS[name]
    expected[deepgauge.AS_SETS] = (450, 4521, 5002)[column]
    assert deepgauge.measured(name, *mnist) == expected


@pytest.mark.parametrize("neurons", ["channel", "element"])
def test_dnn_tip_where_the_conventions_coincide(lenet, digits, neurons):
    # A ReLU's zeros sit exactly on the end of its range, and tie in the ranking: there the conventions part.
    layers = ["conv2", "fc1", "logits"]
    profile = dxnb.profile(lenet, digits.x_train[:30], neurons=neurons, layers=layers)
    criteria, x = peer.shared_criteria(k=10), digits.x_test[:200]
    cov = dxnb.cover(lenet, x, profile=profile, criteria=criteria, batch_size=50)
    varies = np.concatenate([profile.high[key] > profile.low[key] for key in layers])
    for criterion, theirs in zip(criteria, peer.DnnTip(lenet, profile, k=10).hits(x, 50), strict=True):
        ours = np.concatenate([layer.hits(criterion) for layer in cov.layers.values()])[varies]
        assert 0 < ours.sum() < ours.size
        # dnn-tip leaves a value equal to the profile's highest out of the last section.
        alike = slice(-1) if criterion.name == "kmnc" else slice(None)
        np.testing.assert_array_equal(ours[:, alike], theirs.reshape(len(varies), -1)[varies, alike], str(criterion))
