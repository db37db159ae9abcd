import numpy as np
import pytest
from PIL import Image

import dxnb
from dxnb.backends.tensorflow.runtime import keras
from dxnb.notebook.pad.pad import SIDE
from dxnb.notebook.session import Session
from dxnb.notebook.walkthroughs import actions
from dxnb.notebook.widgets.guide import Guide
from dxnb.notebook.widgets.pad import PadView
from tests.networks import layers


def order(widget, command, **more):
    widget.obey({"command": command, "ticket": f"{widget.answered}.", **more})
    assert widget.error == ""


def draw(view, grey, is_whole=True):
    order(view, "draw", buffers=[np.uint8(grey).tobytes()], isWhole=is_whole)


def small_and_in_a_corner(digit):
    page = Image.new("L", (SIDE, SIDE))
    page.paste(Image.fromarray(np.uint8(digit[..., 0] * 255)).resize((100, 100)), (5, 120))
    return np.asarray(page)


def test_the_pad_centres_a_digit_and_shows_what_keras_says(lenets, digits):
    view = PadView(pad := dxnb.Pad(lenets, digits.x_test), lambda: None)
    assert (pad.input, pad.predictions, any(view.scene["levels"])) == (None, {}, False)
    for digit, label in zip(digits.x_test[:3], digits.y_test[:3], strict=True):
        draw(view, small_and_in_a_corner(digit))
        assert pad.predictions == {name: np.argmax(model(pad.input[None])) for name, model in lenets.items()}
        assert pad.predictions["lenet5"] == label
    draw(view, np.zeros((SIDE, SIDE)))
    assert view.scene["headline"] == "The pad is blank."


def test_the_pad_fills_a_square_over_half_way_just_where_nc_covers_it(lenet, digits):
    view = PadView(pad := dxnb.Pad(lenet), lambda: None)
    draw(view, small_and_in_a_corner(digits.x_test[0]))
    coverage, levels = dxnb.cover(lenet, pad.input[None]), np.frombuffer(view.scene["levels"], np.uint8)
    outputs = keras.Model(lenet.input, [lenet.get_layer(name).output for name in coverage.layers])(pad.input[None])
    scaled = [(output - np.min(output)) / np.ptp(output) for output in map(np.asarray, outputs)]
    means = [output.reshape(-1, output.shape[-1]).mean(0) for output in scaled]
    np.testing.assert_allclose(levels, 255 * np.concatenate(means), atol=1)
    neurons = [(name, index) for name, layer in coverage.layers.items() for index in range(layer.n_neurons)]
    assert [neuron for neuron, level in zip(neurons, levels, strict=True) if level < 128] == coverage.uncovered("nc")
    assert np.mean(levels < 128) > 0.5  # As the guide says.


def test_the_pad_takes_any_model_of_pictures(shell):
    model = keras.Sequential([keras.Input((2, 4, 3)), layers.Flatten(), layers.Dense(1)])
    view = PadView(pad := dxnb.Pad(model, domain=dxnb.Domain(-1, 1), center=False), lambda: None)
    draw(view, np.repeat([[255], [0]], SIDE // 2, 0).repeat(SIDE, 1))
    np.testing.assert_array_equal(pad.input, np.broadcast_to([[[1]], [[-1]]], (2, 4, 3)))
    assert view.scene["levels"] == bytes(1)  # A layer of one value has no range, and NC never covers it.
    with pytest.raises(dxnb.Error, match="A pad draws images"):
        dxnb.Pad(shell.user_ns["model"])


def test_a_teachers_own_steps(shell):
    shell.push({"said": np.argmax(shell.user_ns["model"](shell.user_ns["x"]), 1)})
    steps = [
        dxnb.Step("One", "Only **text**."),
        dxnb.Step("Two", "", view="%dnn_explore model x[:2] said[:2] --step-size 0.001", task="Go.", until="step"),
        dxnb.Step("Three", "", task="Go further.", until=lambda search: search.n_steps >= 3),
        dxnb.Step("Four", "", view="%dnn_cover model absent"),
    ]
    guide = Guide(dxnb.Walkthrough(steps), Session.of(shell), lambda: None)
    assert guide.box.children == (guide,)
    order(guide, "go", step=1)
    stepper, places = guide.box.children[1], []
    for _ in range(3):
        order(stepper, "step")
        places.append((guide.scene["at"], guide.scene["isDone"]))
    assert places == [(2, False), (2, False), (2, True)]  # The next step has another view, so it waits for Next.
    order(guide, "go", step=1)
    order(stepper, "step")
    assert (guide.scene["at"], guide.scene["isDone"], guide.box.children[1]) == (1, True, stepper)
    guide.obey({"command": "go", "step": 3, "ticket": "t"})
    assert (guide.scene["at"], guide.box.children) == (3, (guide,))
    assert "Cannot evaluate absent" in guide.error


def run_all(view):
    while view.scene["outcome"] != "found":
        assert not view.scene["isDone"]
        order(view, "step" if view.scene["outcome"] == "unfinished" else "next")


DOING = {
    "draw": lambda view: draw(view, small_and_in_a_corner(view.pad._examples[0])),
    "kmnc": lambda view: setattr(view, "criterion", 1),
    "nbc": lambda view: setattr(view, "criterion", 2),
    "neuron": lambda view: setattr(view, "selected", {"layer": 5, "index": 0, "at": 0}),
    "right": lambda view: order(view, "change", name="notch", value=4),
    "wrong": lambda view: order(view, "change", name="notch", value=22),
    "restored": lambda view: order(view, "change", name="resets", value=True),
    "compare": lambda view: order(view, "change", name="compares", value=True),
    "finding": run_all,
}


@pytest.mark.parametrize("name", ["deepgauge", "deepsensor"])  # A browser goes through the third.
def test_each_task_of_a_method_can_be_done_and_leads_on(name, shell):
    walkthrough = dxnb.Walkthrough(name)
    guide = Guide(walkthrough, Session.of(shell), lambda: None)
    for at, step in enumerate(walkthrough.steps[:-1]):
        assert (guide.scene["at"], guide.error) == (at, "")
        assert list(guide._signs) == list(actions.NAMES[actions.kind_of(walkthrough._views[at])])
        for action in step._actions():
            assert guide.scene["at"] == at
            DOING[action](guide.view.widget)
        if not step.until:
            order(guide, "go", step=at + 1)
    assert guide.scene["at"] == len(walkthrough.steps) - 1


def test_a_figure_that_is_chosen_already_counts(shell):
    step = dxnb.Step("A", "", view="%dnn_cover model x", task="Click NC.", until="nc")
    assert Guide(dxnb.Walkthrough([step]), Session.of(shell), lambda: None).scene["isDone"]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: dxnb.Walkthrough("deepfake"), "'deepxplore'"),
        (lambda: dxnb.Walkthrough("deepgauge", namespace={}), "brings its own"),
        (lambda: dxnb.Walkthrough(["Draw."]), "not a list of dxnb.Step"),
        (lambda: dxnb.Step("A", "b", view="model"), "is no view"),
        (lambda: dxnb.Step("A", "b", until="step"), "task=None"),
        (lambda: dxnb.Walkthrough([dxnb.Step("A", "b", task="c", until="step")]), "no view to watch"),
        (lambda: dxnb.Walkthrough([dxnb.Step("A", "b", view="%dnn_cover m x", task="c", until="step")]), "'neuron'"),
    ],
)
def test_mistakes_are_refused_before_a_student_meets_them(make, message):
    with pytest.raises(dxnb.Error, match=message):
        make()
