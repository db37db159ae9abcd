"""The kernel's side of the inspector, and of the stepper under `sense`."""

import numpy as np
import pytest
from IPython.core.error import UsageError

from dxnb.backends.tensorflow.runtime import keras
from dxnb.notebook import stills
from tests.excitable.games import adder
from tests.networks import assert_same_suite, layers, rows
from tests.notebook.driving import copied, open_inspector, open_stepper


def judge():
    """Says dog by a logit of 4 a + b - 3. Neuron c is the most active, and counts for nothing."""
    model = keras.Sequential(
        [keras.Input((3,)), layers.Rescaling(1.0, name="a"), layers.Dense(2, "softmax", name="out")]
    )
    model.set_weights([rows([0, 4], [0, 1], [0, 0]), rows(0, -3)])
    return model


def test_what_it_says_and_what_a_reset_undoes():
    names = {"m": judge(), "x": rows([-5, 0, 9], [0, 0, 9]), "moved": rows([-4, 1, 8], [1, 1, 8])}
    view, change = open_inspector("m x [0,0] --perturbed moved --class-names 'cat','dog'", **names)
    assert view.network["inputs"] == ["#0: cat", "#1: cat → dog"]
    # The logit goes from -3 to 2.
    assert view.scene["story"]["sentence"] == (
        "The perturbation turns cat (95.3%) into dog (88.1%). The loss rises from 0.0486 to 2.13. "
        "In layer a, 1 of 3 neurons is excitable, and carries 80.0% of the blame."
    )
    assert list(view.scene["maps"][0]["cells"][:3]) == [31 + 64 + 128, 8, 0]
    story = change("resets", True)["story"]
    assert (story["outcome"], "the model says cat (88.1%) again" in story["sentence"]) == ("back", True)
    verdicts = [ranking["trial"]["verdict"] for ranking in change("compares", True)["lists"]]
    assert verdicts == ["Then the model says cat (88.1%) again.", "Then the model still says dog (88.1%)."]
    assert change("choose", "active")["story"]["outcome"] == "lost"
    assert (
        "With 2 neurons reset to their clean activations, the model still says dog (73.1%)"
        in change("toggle", 1)["story"]["sentence"]
    )

    assert change("layer", 1)["nChosen"] == 2  # Ticks outlast a change of layer.
    change("layer", 0)
    change("choose", "excitable")
    assert change("threshold", 0.2)["nChosen"] == 2
    neuron = change("cell", {"layer": 0, "index": 1})["neuron"]
    assert neuron["facts"].startswith("Its activation goes from 0 to 1.")
    assert [card["input"] for card in neuron["inputs"]] == [1, 0]
    assert change("sample", True)["lists"][0]["rows"][0]["whisker"] is not None
    change("resets", False)
    scene = change("notch", 10)
    assert (scene["amount"], scene["errorBars"]) == ("50.0%", "")
    assert scene["story"]["sentence"].startswith("The prediction holds: cat (95.3%), and then cat (62.2%).")
    assert change("notch", 0)["story"]["sentence"] == "The perturbation changes no neuron, so none is to blame."
    assert view.error == ""
    assert len(str(stills.still_of_view(*view.still(), "id"))) < 100_000

    names["m"].set_weights([weight + 1 for weight in names["m"].get_weights()])
    assert change("input", 0)["input"] == 1
    assert "have changed. Run this cell again" in view.error


def test_a_regressor_under_a_made_perturbation():
    view, change = open_inspector("m x [-1] --eps 0.5 --domain Domain(-9, 9)", m=adder([3, 1]), x=rows([0, 0]))
    assert change("notch", 40)["amount"] == "1"
    assert "the output is 1, 75.0% of the way back" in change("resets", True)["story"]["sentence"]
    assert view.error == ""


def test_text_is_shown_as_text():
    words = layers.TextVectorization(vocabulary=["good", "bad"], output_sequence_length=2)
    parts = [words, layers.Embedding(4, 2), layers.Flatten(), layers.Dense(2, "softmax")]
    model = keras.Sequential([keras.Input((), dtype="string"), *parts])
    view, change = open_inspector("m x [0] --perturbed z", m=model, x=np.array(["so good"]), z=np.array(["so bad"]))
    assert [picture["caption"] for picture in change("neuron", 0)["pictures"]] == ["so good (label: 0)", "so bad"]
    assert (view.network["notches"], view.error) == ((20, 20), "")
    assert view.still()[0]._repr_png_().startswith(b"\x89PNG")


def test_the_magic_returns_the_values_of_all_the_inputs(shell):
    ex = shell.run_line_magic("dnn_excite", "model x[:5] y[:5] --eps 0.1 --layers hid*,out --method exact")
    assert (ex.values["hidden"].shape, ex.settings["method"]) == ((5, 8), "exact")
    for line, message in [
        ("model", "Write %dnn_excite MODEL INPUTS LABELS"),
        ("model x y --eps 0", "eps=0 is too small"),
    ]:
        with pytest.raises(UsageError, match=message):
            shell.run_line_magic("dnn_excite", line)


@pytest.mark.parametrize("options", ["--steps 4", "--method swarm --particles 3 --steps 4"])
def test_the_stepper_takes_sense(shell, options):
    line = f"m x [0,0] --eps 0.2 --domain Domain(-9, 9) {options}"
    search, view, click = open_stepper(shell, line, "sense", m=judge(), x=rows([0, 0, 9], [0.6, 0, 0]))
    # Neuron 0 of layer a, and the logit of dog.
    assert "2 neurons are excitable, up from 0." in click("step")["sentence"]
    assert (view.scene["controls"]["kinds"], view.scene["controls"]["lambda2"]) == (["ball"], None)
    assert "dxnb.sense(" in view.scene["code"]
    assert copied(shell, view).outcomes.tolist() == ["exhausted", "found"]
    click("change", name="amount", value=0.7)
    assert view.scene["sentence"].startswith("The new settings apply from step 2. The bars")
    while not search.done:
        click("run")
    assert (len(search.suite), view.error) == (2, "")
    assert_same_suite(copied(shell, view), search.suite)
    assert view.still()[0]._repr_png_().startswith(b"\x89PNG")
