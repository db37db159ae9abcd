"""One click from the stepper or the coverage view to the inspector, and the code that does the same."""

import numpy as np
import pytest

import dxnb
from dxnb.notebook.inspector.magic import inspection_of
from dxnb.notebook.stepper.magic import search_of
from dxnb.notebook.widgets.coverage import AtHand, CoverageView
from dxnb.notebook.widgets.stepper import Stepper
from tests.notebook.driving import clicker


def opened_by_code(code, namespace):
    *plain, line = code.splitlines()
    exec("\n".join(plain), namespace)
    return inspection_of(line.removeprefix("%dnn_excite"), namespace)


def assert_same(one, other):
    np.testing.assert_array_equal(one.findings.suite.inputs, other.findings.suite.inputs)
    np.testing.assert_allclose(one.look.values, other.look.values, atol=1e-5)


@pytest.fixture(scope="module")
def names(digits):
    return {"models": dxnb.zoo.models("digits"), "x": digits.x_test[:6]}


def test_a_card_reopens_its_finding_and_opens_the_inspector(names):
    search, call = search_of("explore", "models x --constraint occlusion", names)
    view = Stepper(search, call, lambda: None)
    click = clicker(view)
    while not search.done:
        click("run")
    suite, position, last = search.suite, search.n_steps, view.scene["title"]
    card, seed = view.gallery["items"][0], int(suite.seed_index[0])
    said = {name: model(suite.inputs[:1]).numpy().argmax() for name, model in names["models"].items()}
    wrong = [name for name in said if said[name] != suite.labels[0]]
    assert (card["seed"], card["who"]) == (seed, ", ".join(wrong))

    scene = click("reopen", seed=seed)
    assert scene["isReopened"]
    assert scene["title"].startswith(f"Seed {seed} ")
    assert scene["step"] == suite.steps[0]
    assert scene["finding"]["verdict"].startswith(f"Seed {seed}: {' and '.join(wrong)} ")
    assert (search.n_steps, len(search.suite), len(view.gallery["items"])) == (position, len(suite), len(suite))

    click("inspect", model=scene["finding"]["models"][0]["model"])
    inspection = view.below.inspection
    assert inspection.excitation_run.runner.model is names["models"][wrong[0]]
    np.testing.assert_array_equal(inspection.look.played.perturbed, suite.inputs[:1])
    assert view.opened["code"].endswith(f"%dnn_excite models[{wrong[0]!r}] finding")
    assert_same(inspection, opened_by_code(view.opened["code"], dict(names)))

    assert click("reopen", seed=None)["title"] == last
    inspector = view.below
    view.obey({"command": "close"})
    assert (view.opened, inspector.comm) == (None, None)

    click("reopen", seed=seed)
    search.rewind(search.n_steps)
    click("reopen", seed=seed)
    assert "has no finding now" in view.error
    assert not view.scene["isReopened"]


def test_each_model_is_written_with_its_own_preprocess(names):
    pair = list(names["models"].values())[:2]
    given = {"x": names["x"], "a": pair[:1], "b": pair[1:], "steps": [None, lambda x: x * 1]}
    _, call = search_of("explore", "a+b x --preprocess steps", given)
    assert call.of_each_model[1].line("%dnn_excite") == "%dnn_excite (a+b)[1] --preprocess steps[1]"


@pytest.mark.parametrize("criterion", [dxnb.NC(0.75), pytest.param(dxnb.SNAC(), marks=pytest.mark.slow)])
def test_an_uncovered_neurons_new_input_opens_in_the_inspector(names, criterion):
    model, x, kept = names["models"]["lenet5"], names["x"], {}
    coverage = dxnb.cover(model, x, criteria=[criterion], profile=dxnb.profile(model, x))
    layer = list(coverage.layers).index("fc1")
    index = next(index for key, index in coverage.uncovered(criterion) if key == "fc1")
    at_hand = AtHand(model, x, keep=kept.__setitem__, name_of=lambda value: "net" if value is model else None)
    view = CoverageView(coverage, "", lambda: at_hand)
    view.selected = {"layer": layer, "index": index}
    for command in ("reach", "inspect"):
        view._handle_custom_msg({"command": command}, [])
    assert view.neuron["reached"]["status"] == ""
    assert view.below.scene["neuron"]["title"] == f"fc1, neuron {index}"

    again = opened_by_code(view.opened["code"], {"net": model, **kept})
    assert_same(view.below.inspection, again)
