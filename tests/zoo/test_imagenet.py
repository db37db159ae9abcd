import json
from pathlib import Path

import numpy as np

import dxnb
from benchmarks import audit
from dxnb.backends.tensorflow.runtime import keras
from dxnb.zoo import imagenet
from tests.data.make_timm import pattern


def test_the_resnets_give_timms_own_logits(pretrained):
    expected = json.loads((Path(__file__).parents[1] / "data/timm.json").read_text())
    for key, model in pretrained[1].items():
        logits = keras.Model(model.input, model.get_layer("logits").output)(pattern())
        np.testing.assert_allclose(logits[0, ::50], expected.pop(key), atol=1e-3)
    assert not expected


def test_a_finding_on_a_real_photo(pretrained):
    data, model = pretrained[0], pretrained[1]["timm_resnet18"]
    x, y, ball = data.x_test[1:2], data.y_test[1:2], data.constraints["ball"]
    suite = dxnb.explore(model, x, y, constraint=ball, domain=data.domain, shrink=False)
    assert (data.class_names[y[0]], suite.outcomes.tolist()) == ("espresso", ["found"])
    assert audit.obey(ball, found := audit.exported(suite), x, data.domain).all()
    assert np.argmax(model(found)) != y[0]


def test_an_application_has_its_own_preprocessing_inside():
    """With random weights."""
    model = imagenet.application("resnet50", None)
    prepared = keras.Model(model.input, model.get_layer("conv1_pad").input)(pattern())
    np.testing.assert_allclose(prepared, keras.applications.resnet50.preprocess_input(pattern() * 255), atol=1e-4)
