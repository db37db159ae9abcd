"""What the widget is sent, and the figures."""

import io

import numpy as np
import pytest
from PIL import Image

import dxnb
from dxnb.backends.tensorflow.runtime import keras
from dxnb.notebook import scene, stills
from dxnb.notebook.widgets.coverage import AtHand, CoverageView
from tests.networks import Subclassed, layers, may_run_eagerly, mirror, rows


def still_of(coverage, criterion="nc"):
    return stills.still_of_view(coverage.plot(criterion), repr(coverage), "id")


def test_cells_are_packed_as_the_view_expects():
    model = mirror(3)
    criteria = ["tknc", "nbc", dxnb.KMNC(2)]
    cov = dxnb.cover(
        model, rows([-1, 5, 1], [-1, 1, 3]), profile=dxnb.profile(model, rows([0, 0, 0], [4, 4, 4])), criteria=criteria
    )
    assert [figure["cells"] for figure in scene.progress(cov, "")["figures"]] == [
        {"bits": 1, "data": bytes([0b011_00000])},
        {"bits": 2, "data": bytes([0b10_01_00_00])},
        {"bits": 8, "data": bytes([0, 128, 255])},
    ]
    assert list(scene.as_levels(np.array([1e-6, 1 - 1e-6]))) == [1, 254]


def test_a_huge_layer_is_pooled():
    cov = dxnb.cover(mirror(20_000), np.eye(1, 20_000, 19_999), criteria="nc")
    assert scene.network(cov)["layers"][0]["perCell"] == 3
    assert scene.progress(cov, "")["figures"][0]["cells"]["data"] == bytes(6666) + bytes([128])


def test_clicking_a_neuron_shows_its_range_sections_and_strongest_inputs(lenet, digits, lenet_profile, lenet_coverage):
    view = CoverageView(lenet_coverage, "", lambda: AtHand(lenet, digits.x_test))
    view.selected = {"layer": 6, "index": 7}
    logits = keras.Model(lenet.input, lenet.get_layer("logits").output).predict(digits.x_test, verbose=0)[:, 7]
    best, shown, facts = np.argsort(-logits)[:6], view.neuron["strongest"], dict(view.neuron["facts"])
    assert [entry["label"] for entry in shown["inputs"]] == [f"#{row}" for row in best]
    assert shown["caption"].endswith("of 1,000 inputs")
    thumbnail = np.asarray(Image.open(io.BytesIO(shown["inputs"][0]["png"])))[..., :1]
    np.testing.assert_allclose(thumbnail / 255, digits.x_test[best[0]], atol=0.01)
    assert facts["Profiled range"].startswith(f"{lenet_profile.low['logits'][7]:.4g} to ")
    assert facts["KMNC"] == f"{lenet_coverage.layers['logits'].hits('kmnc')[7].sum()} of 1,000 sections hit"


def test_inputs_that_leave_a_neuron_at_rest_are_not_said_to_excite_it():
    model, x = mirror(2), rows([0, 0], [0, 3], [0, 0])
    view = CoverageView(dxnb.cover(model, x), "", lambda: AtHand(model, x, source=" in the latest call"))
    view.selected = {"layer": 0, "index": 0}
    caption = "Nothing excites it: it is 0 for each of 3 inputs in the latest call."
    assert view.neuron["strongest"] == {"caption": caption, "inputs": []}
    view.selected = {"layer": 0, "index": 1}
    assert [entry["label"] for entry in view.neuron["strongest"]["inputs"]] == ["#1"]
    view.show(dxnb.cover(model, x[:1]), "live")
    assert view.neuron["strongest"]["inputs"] == []


def test_a_difference_is_titled_as_one_and_has_no_curve(lenet_coverage):
    figure = (lenet_coverage - lenet_coverage).plot()
    assert (figure.get_suptitle().split(":")[0], len(figure.axes)) == ("Difference in coverage of lenet5", 2)


def test_what_cannot_be_shown_is_said_in_the_widget(lenet, digits, lenet_coverage):
    for at_hand, message in [
        ((None, None, False), "not at hand"),
        ((lenet, digits.x_test, True), "when the cell has finished"),
        ((lenet, digits.y_test, False), "Could not find the inputs that excite it most: x holds inputs of shape"),
    ]:
        view = CoverageView(lenet_coverage, "", lambda at_hand=at_hand: AtHand(*at_hand))
        view.selected = {"layer": 0, "index": 0}
        assert message in view.neuron["strongest"]["caption"]


@pytest.mark.parametrize("criterion", [None, "kmnc", "tknp"])
def test_plot(lenet_coverage, criterion):
    figure = lenet_coverage.plot(criterion)
    neurons, _, curve = figure.axes
    drawn = np.concatenate([mesh.get_array().ravel() for mesh in neurons.collections])
    assert drawn.mean() == pytest.approx(lenet_coverage[{None: "nc", "tknp": "tknc"}.get(criterion, criterion)])
    assert curve.lines[0].get_xydata()[-1].tolist() == [1000, lenet_coverage[criterion or "nc"]]


@may_run_eagerly
def test_stills_are_small_and_keep_names_as_text(lenet_coverage, lenet_profile):
    assert len(str(still_of(lenet_coverage, "kmnc"))) < 100_000
    assert len(str(stills.still(lenet_profile.plot(), ""))) < 100_000
    name = '"><img src=x onerror=alert(1)> $\\nope$ 层'
    model = keras.Sequential([keras.Input((2,)), layers.Rescaling(1.0, name=name)], name=name)
    assert still_of(dxnb.cover(model, rows([0, 1])))["text/html"].count("<img") == 1
    assert stills.still(dxnb.profile(model, rows([0, 1])).plot(), "")["image/png"]


def test_a_monitor_that_knows_no_neurons_yet_can_be_drawn():
    empty = dxnb.monitor(Subclassed()).coverage
    assert "0 inputs" in still_of(empty)["text/plain"]
    assert [figure["text"] for figure in scene.progress(empty, "live")["figures"]] == ["0%", "0%", "0"]


def test_the_button_searches_for_an_input_that_covers_the_neuron():
    model, x, kept = mirror(3), rows([1, 0.9, 0.1], [0.1, 0.2, 1]), {}
    cov = dxnb.cover(model, x, criteria=[dxnb.NC(0.5, scaling="none"), "tknc"])
    view = CoverageView(cov, "", lambda: AtHand(model, x, keep=kept.__setitem__))
    view.selected = {"layer": 0, "index": 1}
    assert not view.neuron["canReach"]
    view.criterion = 1
    assert view.neuron["canReach"]
    view._handle_custom_msg({"command": "reach"}, [])
    assert view.neuron["reached"]["caption"].startswith("Reached a[1] under TKNC(k=1) from 2 of 2 seeds")
    assert kept["dxnb_reached"].inputs.argmax(1).tolist() == [1, 1]

    view = CoverageView(cov, "", lambda: AtHand(model, x, is_busy=True))
    view.selected = {"layer": 0, "index": 1}
    view._handle_custom_msg({"command": "reach"}, [])
    assert view.neuron["reached"]["caption"].startswith("Click again when the cell has finished")
