"""Each domain at a small size, through the three methods and the kernel's side of the three widgets."""

import io
import wave

import numpy as np
import pytest

import dxnb
from benchmarks import audit
from dxnb.notebook import neuron_details
from dxnb.notebook.server import views
from dxnb.zoo.catalogue import ENTRIES
from tests.notebook.conftest import shell  # noqa: F401
from tests.notebook.driving import open_inspector, open_stepper
from tests.zoo.samples import SMALL, write_small

# Batch normalisation needs some dozens of batches before its statistics are of use.
SHORTER = {"mnist": {"epochs": 1}, "driving": {"epochs": 1}, "cifar10": {"epochs": 5, "batch_size": 16}}


# The course's case studies run images and audio clips too.
@pytest.mark.parametrize(
    "name", [name if name in ("drebin", "pdf") else pytest.param(name, marks=pytest.mark.slow) for name in SMALL]
)
def test_a_domain(name, real_data, cache, shell, monkeypatch):  # noqa: F811
    write_small(name, real_data, cache)
    entry, kind = ENTRIES[name], SMALL[name][2]
    monkeypatch.setitem(ENTRIES, name, entry._replace(recipe=entry.recipe._replace(**SHORTER.get(name, {}))))
    data, models = dxnb.zoo.data(name), dxnb.zoo.models(name, only=list(entry.keys)[::2])
    model, constraint, tolerance = list(models.values())[-1], data.constraints[kind], data.tolerance
    inputs, domain = np.concatenate([data.x_test, data.x_train])[:200], data.domain
    x = inputs[~audit.disagree(models.values(), inputs, tolerance)][:8]
    said = np.asarray(model(x))
    y = said[:, 0] if tolerance else said.argmax(1)

    suite = dxnb.explore(models, x, constraint=constraint, domain=domain, tolerance=tolerance, shrink=False)
    assert 2 * len(suite) >= len(x)
    assert audit.obey(constraint, found := audit.exported(suite), x[suite.seed_index], domain).all()
    assert audit.disagree(models.values(), found, tolerance).all()
    suite.save(cache / "suite.dxnb")
    loaded = dxnb.load(cache / "suite.dxnb")
    assert loaded.domain == domain
    assert_shown_in_its_own_way(name, views.view_of(loaded, {}), suite.inputs[0], data)

    names = {"models": models, "model": model, "x": x, "y": y, "data": data, "suite": suite}
    options = "--domain data.domain --tolerance data.tolerance"
    _, stepper, click = open_stepper(
        shell, f"models suite.seeds[:1] --constraint data.constraints[{kind!r}] {options}", **names
    )
    for _ in range(50):  # Each command has only a slice of time.
        if click("run")["isDone"]:
            break
    assert_shown_in_its_own_way(name, stepper.scene, None, data)
    assert (stepper.scene["outcome"], stepper.error) == ("found", "")

    coverage = dxnb.cover(model, x)
    eps = {"pdf": 50, "drebin": 1, "speakers": 0.01}.get(name, 0.1)
    sensed = dxnb.sense(model, x, y, eps=eps, domain=domain, tolerance=tolerance and 0.02, steps=5)
    assert len(sensed)
    assert sensed.replay(model).all()
    line = "model s.seeds[:1] s.labels[:1] --perturbed s.inputs[:1] --domain data.domain --layers last"
    inspector, _ = open_inspector(line, s=sensed, last=list(coverage.layers)[-3], **names)
    assert_shown_in_its_own_way(name, inspector.scene, sensed.inputs[0], data)

    cards = neuron_details.strongest_inputs(coverage, len(coverage.layers) - 1, 0, model, x, "", domain)["inputs"]
    assert [bool(cards[0][part]) for part in ("text", "sound")] == [bool(domain.names), name == "speakers"]


def assert_shown_in_its_own_way(name, scene, finding, data):
    if data.domain.names:
        assert scene["pictures"] == []
        feature, before, after, change = scene["table"]["rows"][0][:4]
        assert float(after) - float(before) == pytest.approx(float(change.replace("−", "-")), rel=1e-3)
        assert finding is None or float(after) == pytest.approx(finding[data.domain.names.index(feature)], rel=1e-3)
        return
    sounds = [picture["sound"] for picture in scene["pictures"] if picture["sound"]]
    assert (scene["table"], len(sounds)) == (None, 2 * (name == "speakers"))
    if sounds and finding is not None:
        with wave.open(io.BytesIO(sounds[1])) as sound:
            assert sound.getparams()[:3] == (1, 2, 8000)
            np.testing.assert_array_equal(np.frombuffer(sound.readframes(8000), "<i2"), finding * 2**15)
