"""Summing up, saving, and what is refused."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

import dxnb
from dxnb.backends.tensorflow.runtime import tf
from dxnb.excitable.run import ExcitationRun
from tests.excitable.games import adder, assert_same_excitation
from tests.networks import rows


def summed(y=(0, 0, 0)):
    """Each value is the neuron's change times the sum of the changes: (1, 0), (4, 0) and (3, 6)."""
    return dxnb.excite(
        adder([1, 1]), np.zeros((3, 2)), y, perturbed=rows([1, 0], [2, 0], [1, 2]), method="exact", threshold=0.6
    )


def test_summing_up():
    ex = summed()
    np.testing.assert_allclose([ex.mean["a"], ex.frequency["a"]], [[8 / 3, 2], [2 / 3, 1 / 3]])
    assert [ranked[:2] for ranked in ex.top(3)] == [("out", 0), ("a", 0), ("a", 1)]
    assert ex[1:].top(1, layer="a") == [("a", 0, 3.5, 0.5)]
    assert ex[-1].values["a"].tolist() == ex[ex.loss_change > 5].values["a"].tolist() == [[3, 6]]
    assert "a            2      50.0%   4.67" in repr(ex)
    with pytest.raises(ValueError, match="read-only"):
        ex.values["a"][0] = 1
    for asking, message in [
        (ex.by_class, "for classifiers"),
        (lambda: ex["a"], r"\.values\['a'\]"),
        (lambda: ex[3], "none of the 3"),
    ]:
        with pytest.raises(dxnb.Error, match=message):
            asking()


def test_by_class_and_saving(model, x, y, tmp_path):
    ex = dxnb.excite(model, x, y, eps=0.1, method="sampled", permutations=4, class_names=["a", "<b>", "c"])
    by_class = ex.by_class()
    assert {label: len(part) for label, part in by_class.items()} == dict(enumerate(np.bincount(y)))
    np.testing.assert_allclose(by_class[2].mean["hidden"], ex.values["hidden"][y == 2].mean(0))
    ex.save(tmp_path / "ex.dxnb")
    loaded = dxnb.load(tmp_path / "ex.dxnb")
    assert_same_excitation(ex, loaded)
    assert (repr(loaded), loaded.settings, loaded.perturbed.tolist()) == (repr(ex), ex.settings, ex.perturbed.tolist())
    assert loaded.plot()._repr_png_().startswith(b"\x89PNG")


def test_format_1_opens_whole():
    loaded = dxnb.load(Path(__file__).parents[1] / "data/format1-excitation.dxnb")
    assert loaded.values["a"].tolist() == [[1, 0], [4, 0], [3, 6]]
    assert_same_excitation(loaded, summed())


@pytest.mark.parametrize(
    "damage",
    [
        lambda header: header["layout"]["groups"].pop(),
        lambda header: header["arrays"]["values"].update(dtype="object"),
        lambda header: header["settings"].update(method="other"),
        lambda header: header.update(threshold=2),
        lambda header: header.update(perturbed="nowhere"),
    ],
)
def test_a_damaged_header_is_named(tmp_path, damage):
    with zipfile.ZipFile(Path(__file__).parents[1] / "data/format1-excitation.dxnb") as sound:
        runners = {name: sound.read(name) for name in sound.namelist()}
    damage(header := json.loads(runners["header.json"]))
    with zipfile.ZipFile(tmp_path / "ex.dxnb", "w") as damaged:
        for name, content in (runners | {"header.json": json.dumps(header)}).items():
            damaged.writestr(name, content)
    with pytest.raises(dxnb.Error, match="is damaged"):
        dxnb.load(tmp_path / "ex.dxnb")


def test_an_interrupt_keeps_the_batches_that_are_done(model, x, y, monkeypatch):
    whole, activation_pair = dxnb.excite(model, x, y, eps=0.1), ExcitationRun.activation_pair

    def interrupted(excitation_run, batch, perturbed):
        if batch.pair.first == 20:
            raise KeyboardInterrupt
        return activation_pair(excitation_run, batch, perturbed)

    monkeypatch.setattr(ExcitationRun, "activation_pair", interrupted)
    with pytest.raises(dxnb.Interrupted, match="after 20 inputs") as caught:
        dxnb.excite(model, x, y, eps=0.1, batch_size=10)
    assert_same_excitation(caught.value.partial, whole[:20], 1e-5)
    assert (caught.value.partial.complete, len(caught.value.partial.perturbed)) == (False, 20)


X, Y = np.linspace(-1, 1, 24, dtype=np.float32).reshape(6, 4), np.arange(6) % 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": Y[:5]}, r"y=<array of shape \(5,\)> does not match the 6"),
        ({"y": Y + 1}, "y holds 3 .* the classes are 0 to 2"),
        ({"y": np.eye(4)[Y]}, "y has 4 values"),
        ({"y": None}, "y=None"),
        ({"perturbed": X[:5]}, r"perturbed= has shape \(5, 4\), and x \(6, 4\)"),
        ({"perturbed": X[:, :3]}, r"perturbed= has shape \(6, 3\)"),
        ({"perturbed": X * np.nan}, "perturbed holds nan in input 0"),
        ({"perturbed": iter([X[:4]])}, "perturbed= ends after 4 inputs"),
        ({"x": iter([X[:4]])}, "y has 6 labels, and x 4 inputs"),
        ({"x": X[:0]}, "holds no inputs"),
        ({"perturbed": X, "eps": 0.1}, "eps=0.1 is for making a perturbation"),
        ({"eps": 0}, "eps=0 is too small"),
        ({"eps": -0.1}, "eps=-0.1 is too small"),
        ({"eps": 0.01, "domain": dxnb.Domain(-1, 1, levels=24)}, "eps=0.01 is less than the 0.08696"),
        ({"direction": "up"}, "direction='up' is unknown"),
        ({"method": "shap"}, "method='shap' is unknown"),
        ({"threshold": 1}, "threshold=1 is a share"),
        ({"permutations": 7}, "permutations=7 will not do"),
        ({"x": [X, Y]}, "x holds 2 arrays"),
        ({"loss": "mse"}, "loss= failed.*classes for a sparse loss"),
        ({"x": iter([(X, Y)]), "y": None, "perturbed": iter([(X, Y[::-1])])}, "out of step"),
        ({"x": iter([(X[0], Y[0])])}, r"Batch it with .batch\(n\)"),
        ({"x": iter([X[:4], X[4:]]), "domain": dxnb.Domain(-1, 0.5)}, "in seed 4, outside"),
        ({"loss": "nonsense"}, "loss='nonsense' is no loss"),
        ({"loss": lambda y, out: tf.reduce_mean(out)}, "a loss for each input"),
        ({"loss": lambda y, out: np.nonsense}, "loss= failed"),
        ({"layers": "hiden"}, "Did you mean 'hidden'"),
        ({"output": "other"}, "output='other' is no output"),
    ],
)
def test_refusals(model, options, message):
    with pytest.raises(dxnb.Error, match=message):
        dxnb.excite(model, **{"x": X, "y": Y, **options})


def test_exact_says_what_it_would_cost(lenet, digits, model):
    x, y = digits.x_test[:1], digits.y_test[:1]
    with pytest.raises(dxnb.Error, match=r"2\^120 times \(about 10\^36\).*'fc1' has 120 neurons.*method='sampled'"):
        dxnb.excite(lenet, x, y, method="exact")
    with pytest.raises(dxnb.Error, match="'softmax', which only turns the logits into probabilities"):
        dxnb.excite(lenet, x, y, layers="softmax")
    with pytest.raises(dxnb.Error, match="'path' has no standard errors"):
        dxnb.excite(model, X, Y).stderr["hidden"]
