"""The kernel's side of the stepper."""

import numpy as np
import pytest
from IPython.core.error import UsageError

import dxnb
from dxnb.notebook import stills
from dxnb.notebook.stepper.figure import stepper_figure
from dxnb.plots.input_views import images
from tests.networks import assert_same_suite, linear, rows, splits_at
from tests.notebook.driving import copied, open_stepper


def test_what_it_says_at_each_step(shell):
    line = "{'a': a, 'b': b} x --domain Domain(0, 1, levels=101) --step-size 0.08 --class-names 'cat', 'dog'"
    search, view, click = open_stepper(shell, line, a=splits_at(0.4), b=splits_at(0.6), x=rows([0.3], [0.5], [0.7]))
    assert view.scene["sentence"].startswith("Both models say cat. a is the nearest to giving way")
    # 1 / (1 + e^-1) and 1 / (1 + e^-0.2).
    assert click("step")["sentence"] == (
        "Step 1 changed column 0 from 0.3 to 0.38. The confidence of a in cat fell from 73.1% to 55.0%. "
        "Both models say cat."
    )
    scene = click("step")
    assert (scene["headline"], scene["outcome"]) == ("Disagreement at step 2!", "found")
    assert scene["sentence"].startswith("a says dog, but b says cat.")
    assert [model["role"] for model in scene["outputs"]["models"]] == ["odd one out", ""]
    np.testing.assert_allclose(np.frombuffer(scene["terms"]["values"]).reshape(3, 3)[:, 1], [-1, -0.2, 0.6], atol=1e-5)
    assert [list(model["cells"]) for model in scene["neurons"]] == [[0, 2], [2, 0]]
    assert [item["label"] for item in view.gallery["items"]] == ["cat → dog"]

    assert "On the seed, the answer was cat. It took changing column 0 from 0.3 to 0.41." in scene["sentence"]
    assert click("step")["outcome"] == "found"

    assert (click("back")["furthest"], view.gallery["items"], len(search.suite)) == (2, [], 0)
    assert click("scrub", step=0)["canGoBack"] is False
    assert click("next")["outcome"] == "already_fails"
    assert [list(model["cells"]) for model in click("next")["neurons"]] == [[0, 1], [1, 2]]
    assert click("run")["isDone"]
    assert_same_suite(copied(shell, view), search.suite)


def test_copy_as_code_reproduces_changes_made_on_the_way(shell, lenets, digits):
    search, view, click = open_stepper(shell, "m x[:3] --constraint occlusion --steps 8", m=lenets, x=digits.x_test)
    click("change", name="stepShare", value=0.03)
    click("step")
    rectangle = {"top": 4, "left": 5, "height": 18, "width": 17}
    scene = click("change", name="rectangle", value=rectangle)
    assert (scene["controls"]["rectangle"], scene["sentence"][:35]) == (
        rectangle,
        "The new settings apply from step 2.",
    )
    click("step")
    assert "aiming at" in click("change", name="lambda2", value=0.7)["neurons"][0]["text"]
    click("next")
    click("change", name="kind", value="ball")
    click("change", name="amount", value=0.3)
    click("next")
    assert click("change", name="kind", value="occlusion")["controls"]["rectangle"] == rectangle
    while not click("run")["isDone"]:
        assert view.error == ""
    assert len(search.suite) > 0
    assert_same_suite(copied(shell, view), search.suite)
    assert len(str(stills.still_of_view(stepper_figure(view.moment), "", "id"))) < 100_000


def test_errors_show_in_the_widget_and_it_goes_on(shell):
    _, view, click = open_stepper(
        shell, "m x y --constraint Ball(0.3)", m=splits_at(0.5), x=rows([0.1], [0.9]), y=[0, 1]
    )
    click("change", name="amount", value=-1)
    assert view.error.startswith("eps=-1 is too small")
    assert (click("step")["step"], view.error) == (1, "")


def test_a_change_after_a_seed_has_ended(shell):
    line = "m x y --constraint Ball(0.1) --steps 6 --domain Domain(0, 1)"
    search, view, click = open_stepper(shell, line, m=splits_at(0.5), x=rows([0.9], [0.45], [0.1]), y=[1, 0, 0])
    click("step")
    assert "undone all the changes" in click("change", name="kind", value="none")["sentence"]
    assert "lies ahead" in click("back")["sentence"]
    click("change", name="amount", value=0.2)
    click("next")
    assert "λ1 at 0" in click("change", name="lambda1", value=0)["sentence"]
    assert click("change", name="lambda1", value=1)["outcome"] == "unfinished"
    click("step")
    assert click("step")["outcome"] == "found"
    assert (click("change", name="amount", value=-1)["outcome"], bool(view.error)) == ("found", True)
    assert click("change", name="amount", value=0.3)["title"] == "Seed 2 (3 of 3)"
    assert click("run")["outcome"] == "exhausted"
    assert click("change", name="amount", value=0.5)["step"] == 0
    assert not click("run")["canChange"]
    assert search.suite.outcomes.tolist() == ["exhausted", "found", "found"]
    assert_same_suite(copied(shell, view), search.suite)


@pytest.mark.parametrize(
    ("models", "options", "says"),
    [
        (lambda: [linear([[1]], [0]), linear([[2]], [0])], "--tolerance 0.3", "0.2"),
        (lambda: [linear([[10, 9]], [9, -4], "sigmoid"), linear([[10, 9]], [9, -6], "sigmoid")], "", "0"),
        (lambda: [linear(np.ones((1, 40)), np.arange(40)), linear([-np.arange(40)], np.arange(40))], "", "39 (63.2%)"),
    ],
    ids=["regress", "multilabel", "many classes"],
)
def test_other_tasks_can_be_drawn(shell, models, options, says):
    _, view, click = open_stepper(shell, f"m x --domain Domain(0, 2) {options}", m=models(), x=rows([0.2]))
    assert view.scene["outputs"]["models"][0]["says"] == says
    assert len(view.scene["outputs"]["columns"]) <= 10
    assert (click("step")["step"], view.error) == (1, "")
    assert (click("next")["outcome"], view.error) == ("found", "")
    assert stepper_figure(view.moment)._repr_png_()
    assert view.moment.search.suite.plot()._repr_png_()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("model", "MODELS SEEDS"),
        ("model x", "y=None"),
        ("model x y --constraint oclusion", "'oclusion' is no constraint"),
        ("model x y --step 3", "Did you mean '--steps'"),
        ("model x y --batch-size 3", "one seed at a time"),
        ("model, x", "not commas"),
        ("model x constraint=ball", "Write --constraint"),
        ("model nothing", "NameError"),
    ],
)
def test_mistakes(shell, line, message):
    with pytest.raises(UsageError, match=message):
        shell.run_line_magic("dnn_explore", line)


def test_pictures():
    change = np.zeros((5, 5, 1))
    change[0, 0], change[0, 1] = 0.2, -0.2
    assert images.of_change(change)[0, :3].tolist() == [[213, 94, 0], [0, 114, 178], [255, 255, 255]]
    assert images.of_input(np.full((3, 5, 6), 0.5), -1, 1).tolist() == [[[191] * 3] * 6] * 5
    bars = images.of_input(rows(1, 3), 0, 4)
    assert (bars[:, [10, 80], 0] != 255).mean(0).tolist() == pytest.approx([0.25, 0.75], abs=0.01)


def test_a_suite_is_drawn_with_its_own_images(lenets, digits):
    suite = dxnb.explore(lenets, digits.x_test[:3])
    seed, _, finding = (axes.images[0].get_array()[..., 0] for axes in suite.plot().axes[3:6])
    np.testing.assert_array_equal([seed, finding], np.round(255 * np.stack([suite.seeds[1], suite.inputs[1]])[..., 0]))
