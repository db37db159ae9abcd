"""One seeded call of each tool, and all that its saved file holds. With only public names, it runs on any release.

`python tests/seeded.py > tests/data/seeded.json` recorded the first release's results.
"""

import io
import json
import sys
import tempfile
import zipfile
from pathlib import Path

import keras
import numpy as np

import dxnb

GENERATOR = np.random.default_rng(0)
PIXELS = GENERATOR.integers(256, size=(24, 4, 4, 1)).astype(np.float32) / 255
WEIGHTS = [GENERATOR.normal(size=shape) for shape in ((3, 3, 1, 3), (3,), (12, 3), (3,))]
X = PIXELS[:4]
CRITERIA = ["nc", dxnb.KMNC(5), "nbc", "snac", dxnb.TKNC(2), dxnb.TKNP(2, ordered=False)]


def network(shift=0.0):
    """Its weights come from NumPy, so that they are the same under every Keras."""
    layers = [keras.layers.Conv2D(3, 3, activation="tanh", name="conv"), keras.layers.Flatten(name="flat")]
    model = keras.Sequential(
        [keras.Input((4, 4, 1)), *layers, keras.layers.Dense(3, "softmax", name="out")], name="net"
    )
    model.set_weights([WEIGHTS[0] / 2 + shift, 0 * WEIGHTS[1], WEIGHTS[2], 0 * WEIGHTS[3]])
    model.compile(keras.optimizers.SGD(0.05), "sparse_categorical_crossentropy", jit_compile=False)
    return model


def results():
    model = network()
    labels = np.argmax(model(PIXELS), 1)
    y, profile = labels[:4], dxnb.profile(model, PIXELS[4:])
    suite = dxnb.attack(model, X, y, eps=0.3, steps=4, seed=1)
    yield "profile", profile
    yield "cover", dxnb.cover(model, X, profile=profile, criteria=CRITERIA)
    yield "attack", suite
    yield (
        "two models",
        dxnb.explore([model, network(0.02)], X, constraint=dxnb.Occlusion(0, 0, 3, 3), objective="paper", steps=8),
    )
    for constraint in (dxnb.Lighting(0.4), dxnb.Blackout(2), dxnb.Ball(1.0, 2)):
        yield type(constraint).__name__, dxnb.explore(model, X, y, constraint=constraint, steps=6, seed=2)
    rows = dxnb.Features(free=[0, 1, 2, 3, 4, 5], increase=[6, 7])
    options = {
        "domain": dxnb.Domain(0, 1),
        "preprocess": lambda x: keras.ops.reshape(x, (-1, 4, 4, 1)),
        "tolerance": 0.2,
    }
    yield "Features", dxnb.explore(model, X.reshape(4, 16), np.asarray(model(X)), constraint=rows, steps=8, **options)
    yield "reach", dxnb.reach(model, X, ("conv", 1), criterion="snac", profile=profile, steps=8)
    yield "gauge", dxnb.gauge(model, PIXELS[:8], labels[:8], sets=["fgsm"], criteria="nc")
    yield "excite", dxnb.excite(model, X, y, eps=0.1, direction="random", method="sampled", permutations=4, seed=3)
    yield "sense", dxnb.sense(model, X, y, eps=0.3, steps=4)
    yield "swarm", dxnb.sense(model, X, y, eps=0.3, method="swarm", particles=4, steps=2, seed=4)
    yield "robustness", dxnb.robustness(model, X, y, steps=2, clever=1, clever_samples=(3, 2), seed=5)
    yield "pollution", dxnb.find_pollution(model, PIXELS[:6], np.roll(labels[:6], 1), rounds=0)
    held_out = PIXELS[16:], labels[16:]
    better, report = dxnb.retrain(model, suite, PIXELS[:16], labels[:16], holdout=held_out, batch_size=4, seed=6)
    yield "retrain", report
    yield "retrained weights", better.get_weights()[2]
    yield "prioritize", dxnb.prioritize(model, PIXELS)
    yield "minimize", dxnb.minimize(model, PIXELS, criteria="tknp")
    yield "reset_neurons", dxnb.reset_neurons(model, X, X[::-1], {"conv": [0]})


def contents(file):
    """A `.dxnb` file's header and arrays, as JSON's values."""
    with zipfile.ZipFile(file) as zipped:
        names = [name for name in zipped.namelist() if name.endswith(".npy")]
        arrays = {name: np.load(io.BytesIO(zipped.read(name))) for name in names}
        return {"header": json.loads(zipped.read("header.json")), **{name: listed(it) for name, it in arrays.items()}}


def listed(array):
    values = [float(f"{it:.6g}") if isinstance(it, float) else it for it in array.ravel().tolist()]
    return {"dtype": array.dtype.name, "shape": list(array.shape), "values": values}


def recorded():
    found = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, result in results():
            if isinstance(result, np.ndarray):
                found[name] = listed(result)
            else:
                result.save(Path(folder) / "result.dxnb")
                found[name] = contents(Path(folder) / "result.dxnb")
    return found


if __name__ == "__main__":
    lines = [f"{json.dumps(name)}: {json.dumps(result)}" for name, result in recorded().items()]
    sys.stdout.write("{\n" + ",\n".join(lines) + "\n}\n")
