"""Each is refused before any step is taken."""

import numpy as np
import pytest

import dxnb
from dxnb.backends.tensorflow.runtime import keras, tf
from dxnb.generate.loop import Loop
from tests.networks import layers, linear, may_run_eagerly, mlp

TABLE = np.random.default_rng(0).uniform(size=(5, 4)).astype(np.float32)
IMAGES = np.zeros((2, 28, 28, 1))


def ending_in(*last, shape=(4,), **options):
    return keras.Sequential([keras.Input(shape, **options), *last])


@pytest.fixture(scope="module")
def pair():
    return {"a": mlp(0), "b": mlp(1)}


@pytest.fixture(autouse=True)
def _no_steps(monkeypatch):
    monkeypatch.setattr(Loop, "advanced", lambda *_: pytest.fail("A step was taken."))


class Misshapen:
    def direction(self, gradient, x, seeds):
        return gradient

    def project(self, x, seeds):
        return x[:, :2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"domain": dxnb.Domain(0, 0.5)}, r"x holds 0\.63\d+ in seed 0, outside domain=Domain\(0, 0.5\)"),
        ({"domain": (0, 1)}, r"domain=\(0, 1\) is not a Domain"),
        ({"domain": dxnb.Domain(0, [1, 1])}, "do not fit seeds of shape"),
        ({"constraint": "lighting"}, "is for images.*rows of a table"),
        ({"constraint": dxnb.Occlusion()}, "is for images"),
        ({"constraint": dxnb.Blackout()}, "is for images"),
        ({"constraint": "dark"}, "constraint='dark' is no constraint"),
        ({"constraint": dxnb.Features(free=[4])}, "free= holds 4"),
        ({"constraint": dxnb.Features(free=["age"])}, "as a DataFrame"),
        ({"constraint": dxnb.Features(free=[0, 1, 1, 0])}, "astype"),
        ({"constraint": dxnb.Features(free=[])}, "no column that can change"),
        ({"constraint": dxnb.Features(whole=True)}, "fractions"),
        ({"constraint": dxnb.Ball(0.001), "domain": dxnb.Domain(0, 1, levels=256)}, "nothing could change"),
        ({"constraint": Misshapen()}, "constraint.project returned shape"),
        (
            {"x": np.eye(4), "constraint": dxnb.Features(whole=True), "domain": dxnb.Domain(0, 15, levels=11)},
            "do not fall",
        ),
        ({"y": TABLE[:, :3]}, "neither one-hot"),
        ({"output": "box"}, "output='box' is no output"),
        ({"preprocess": lambda x: None}, "returned None"),
        ({"preprocess": lambda x: x - tf.reduce_mean(x, 0)}, "depends on the others"),
        ({"y": [0, 1]}, "does not match the 5 inputs"),
        ({"y": [0, 1, 2, 3, 0]}, "y holds 3 for input 3"),
        ({"y": list("abcde")}, "does not hold finite numbers"),
        ({"x": TABLE[:0]}, "holds no inputs"),
        ({"x": TABLE[0]}, "no batch axis"),
        ({"x": TABLE[:1]}, "too alike"),
        ({"x": TABLE * np.nan}, "x holds nan in input 0"),
        ({"x": TABLE[:, :3]}, r"shape \(3,\)"),
        ({"x": [TABLE, TABLE]}, "holds 2 arrays"),
        ({"target": "c"}, "target='c' is none of the models"),
        ({"objective": "best"}, "objective='best'"),
        ({"objective": lambda outputs, labels: tf.argmax(outputs[0], 1)}, "objective= has no gradient"),
        ({"objective": lambda outputs, labels: outputs[0]}, "one value for each input"),
        ({"oracle": lambda outputs, labels: outputs[0][:, 0]}, "Return True"),
        ({"oracle": lambda outputs: outputs}, "oracle= failed: TypeError"),
        ({"preprocess": [None]}, "does not match the models"),
        ({"preprocess": {"c": abs}}, "preprocess= names 'c'"),
        ({"preprocess": lambda x: np.sqrt(x)}, "no gradient.*NumPy"),
        ({"task": "classify", "tolerance": 1}, "tolerance=1 is for regression"),
        ({"class_names": ["x"]}, "1 name for 3 outputs"),
        ({"criterion": "kmnc"}, "criterion=KMNC.* cannot steer"),
        *[({name: -1}, f"{name}=-1") for name in ("steps", "step_size", "lambda1", "lambda2", "seed", "margin")],
    ],
)
@may_run_eagerly
def test_arguments(pair, options, message):
    with pytest.raises(dxnb.Error, match=message):
        dxnb.explore(**{"models": pair, "x": TABLE, **options})


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: [], "is empty"),
        (lambda: mlp(), "y=None"),
        (lambda: [mlp(), ending_in(layers.Dense(2, "softmax"))], "outputs of different sizes: 'mlp' 3, .* 2"),
        (lambda: [mlp(), ending_in(layers.Dense(3, "sigmoid"))], "do not seem to share a task"),
        (lambda: [linear(np.ones((4, 1)), [0])] * 2, "tolerance=None"),
        (lambda: [mlp(), ending_in(layers.Lambda(tf.stop_gradient), mlp())], "no gradient through model"),
        (lambda: [mlp(), ending_in(layers.Embedding(5, 1), layers.Flatten(), mlp())], "no gradient through model"),
        (lambda: [mlp(), ending_in(layers.Embedding(5, 1), dtype="int32")], "takes int32"),
        (
            lambda: [mlp(), ending_in(layers.Lambda(lambda x: x + tf.random.normal([4])), mlp())],
            "differently each time",
        ),
        (lambda: [keras.Model(x := keras.Input((4,)), [mlp()(x), x * 2])] * 2, "output=None"),
    ],
)
def test_models(build, message):
    with pytest.raises(dxnb.Error, match=message):
        dxnb.explore(build(), TABLE)


@pytest.mark.parametrize(
    ("constraint", "message"),
    [
        (dxnb.Occlusion(20, 0, 9, 5), "rows 20 to 28 .* outside an image of 28 × 28"),
        (dxnb.Blackout(29), "larger than an image"),
        (dxnb.Features(), "is for tables"),
    ],
)
def test_constraints_on_images(lenets, constraint, message):
    with pytest.raises(dxnb.Error, match=message):
        dxnb.explore(lenets, IMAGES, constraint=constraint)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "deepfool"}, "method='deepfool'"),
        ({"y": None}, "y=None"),
        ({"method": "cw", "eps": 0.1}, "eps=0.1 does not go with 'cw'"),
        ({"method": "fgsm", "steps": 3}, "steps=3 does not go"),
        ({"eps": 0}, "eps=0"),
        ({"norm": 1}, "norm=1"),
        ({"target": 0}, "which is its label"),
        ({"target": 7}, "target holds 7"),
    ],
)
def test_attacks(pair, options, message):
    with pytest.raises(dxnb.Error, match=message):
        dxnb.attack(pair["a"], TABLE, **{"y": np.zeros(5), **options})


@pytest.mark.parametrize(
    "make",
    [
        lambda: dxnb.Domain(1, 0),
        lambda: dxnb.Domain([0, 0], [1, 1, 1]),
        lambda: dxnb.Domain(0, np.inf),
        lambda: dxnb.Domain(0, 1e300),
        lambda: dxnb.Domain(0, 1, levels=1),
        lambda: dxnb.Domain(0, 1, levels=[2, 2.5]),
        lambda: dxnb.Occlusion(top=-1),
        lambda: dxnb.Occlusion(height=0),
        lambda: dxnb.Lighting(0),
        lambda: dxnb.Features(free=[0.5]),
    ],
)
def test_values(make):
    with pytest.raises(dxnb.Error):
        make()
