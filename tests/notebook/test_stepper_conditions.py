"""The kernel's side of the stepper, in searches that try causes, and its Run all."""

import numpy as np
import pandas as pd
import pytest

import dxnb
from dxnb.notebook.stepper.figure import stepper_figure
from dxnb.notebook.stepper.run_all import RunAll
from tests.networks import assert_same_suite, rows, splits_at
from tests.notebook.driving import copied, open_stepper


def day_or_night(images):
    """The logit of day is 20 × (mean − 0.5)."""
    day = 1 / (1 + np.exp(-20 * (images.mean((1, 2, 3)) - 0.5)))
    return np.stack([1 - day, day], 1)


def greys(*levels):
    return np.array(levels, np.float32)[:, None, None, None] * np.ones((6, 6, 1), np.float32)


def open_on_greys(shell, conditions, *levels, **names):
    line = f"f x y --constraint {conditions} --domain Domain(0, 1) --class-names 'night', 'day' --steps 4"
    return open_stepper(shell, line, f=day_or_night, x=greys(*levels), y=[0] * len(levels), **names)


def slider(scene, name):
    return next(it for it in scene["sliders"]["items"] if it["name"] == name)


def test_the_search_moves_the_sliders_and_names_the_cause(shell):
    search, view, click = open_on_greys(shell, "Conditions(brightness=0.3, shift=1)", 0.305, 0.1)
    scene = view.scene
    assert [it["name"] for it in scene["sliders"]["items"]] == ["shift down", "shift right", "brightness"]
    assert (scene["controls"]["kinds"], scene["controls"]["hasStepSize"]) == (["conditions"], False)
    assert (scene["neurons"], len(scene["pictures"])) == ([], 3)
    offsets, brightness = np.linspace(-0.3, 0.3, 13), slider(scene, "brightness")
    np.testing.assert_allclose(np.frombuffer(brightness["curves"]), 1 / (1 + np.exp(20 * (offsets - 0.195))), atol=1e-4)
    assert brightness["fails"] == (offsets > 0.195).tolist()

    scene = click("step")
    assert (scene["headline"], view.error) == ("Wrong answer at step 1!", "")
    assert "It was brightened by 20%" in scene["sentence"]
    assert [slider(scene, "brightness")[key] for key in ("text", "position", "range")] == ["0.2", 20, [-30, 30]]
    assert scene["sliders"]["models"][0]["text"] == "47.5%"  # 1 / (1 + e^0.1)
    assert [(it["label"], it["cause"]) for it in view.gallery["items"]] == [("night → day", "brightened by 20%")]
    assert stepper_figure(view.moment)._repr_png_()

    click("next")
    assert "came nearest to failing with the seed brightened by 30%" in click("step")["sentence"]
    assert click("run")["isDone"]
    assert "constraint=dxnb.Conditions(shift=1, brightness=0.3)" in view.scene["code"]
    assert copied(shell, view).causes == search.suite.causes


def test_the_user_takes_a_slider_over(shell):
    def lamp(x, strength):
        return x + strength

    search, view, click = open_on_greys(shell, "Conditions(lamp=(lamp, 0.5), brightness=0.3)", 0.115, 0.205, lamp=lamp)
    scene = click("slide", column=0, position=45)
    assert (scene["headline"], scene["failsByHand"], scene["outcome"]) == ("Wrong answer!", True, "unfinished")
    assert scene["sentence"].startswith("With your settings, the seed is given lamp of 0.45.")
    assert (len(search.suite), slider(scene, "lamp")["isHeld"]) == (0, True)
    assert click("release", condition="lamp")["failsByHand"] is None

    assert click("slide", column=0, position=25)["failsByHand"] is False
    scene = click("step")
    assert search.suite.causes[0] == {"lamp": 0.25, "brightness": 0.14}
    assert click("slide", column=1, position=0)["failsByHand"] is False
    assert "the suite stays as it is" in view.scene["sentence"]

    scene = click("next")
    assert [it["isHeld"] for it in scene["sliders"]["items"]] == [True, False]
    assert scene["sentence"].endswith("You hold lamp, so it starts from the seed given lamp of 0.25.")
    assert "given lamp of 0.25 and darkened by 10%" in click("slide", column=1, position=-10)["sentence"]
    click("release", condition="brightness")
    click("release", condition="lamp")
    click("hold", condition="brightness")
    assert click("run")["isDone"]
    assert (search.suite.causes[1], view.error) == ({"lamp": 0.3}, "")
    assert "search.change(hold={'lamp': 0.25})" in view.scene["code"]
    assert_same_suite(copied(shell, view), search.suite)

    click("slide", column=7, position=1)
    assert view.error.startswith("column=7 is no slider")


def test_conditions_are_among_the_constraints(shell, lenets, digits):
    search, view, click = open_stepper(shell, "m x[:2] --steps 3 --step-size 0.01", m=lenets, x=digits.x_test)
    assert (view.scene["sliders"], view.scene["controls"]["kinds"][-1]) == (None, "conditions")
    click("step")
    assert len(click("change", name="kind", value="conditions")["sliders"]["models"]) == 3
    click("slide", column=0, position=-20)
    click("step")
    assert click("change", name="kind", value="ball")["sliders"] is None
    click("next")
    assert slider(click("change", name="kind", value="conditions"), "rotate")["isHeld"]
    while not click("run")["isDone"]:
        assert view.error == ""
    assert_same_suite(copied(shell, view), search.suite)


def test_a_guided_search_says_why_it_goes_on(shell, lenets, digits):
    search, view, click = open_stepper(shell, "m x[:2] --guided --steps 30", m=lenets, x=digits.x_test)
    assert "aiming at" in view.scene["neurons"][0]["text"]
    told = []
    while not view.scene["isDone"]:
        told.append(click("step" if view.scene["outcome"] == "unfinished" else "next")["sentence"])
        assert view.error == ""
    assert any("the search is guided, and goes on" in sentence for sentence in told)
    assert "guided=True" in view.scene["code"]
    assert_same_suite(copied(shell, view), search.suite)


@pytest.mark.parametrize("memory", [0, 2**28])
def test_run_all_ends_where_single_seeds_do_and_can_be_rewound(memory, monkeypatch):
    monkeypatch.setattr(dxnb.Search, "_memory", memory)
    x = rows(*([value] for value in (0.1, 0.45, 0.9, 0.3, 0.0, 0.49, 0.35, 0.2, 0.4)))
    options = {"constraint": dxnb.Ball(0.25), "domain": dxnb.Domain(0, 1, levels=101), "steps": 9, "batch_size": 1}
    model = splits_at(0.5)
    single, batched = (dxnb.Search(model, x, [0] * 9, **options) for _ in range(2))
    single.run()
    assert set(single.suite.outcomes) == {"found", "already_fails", "exhausted"}
    batched.step(2)
    run_all, n_commands = RunAll(batched), 0
    while not batched.done:
        run_all.run_until(0)
        n_commands += 1
    assert n_commands < 0.6 * single.n_steps
    while single.n_steps > 3:
        assert batched.n_steps == single.n_steps
        assert_same_suite(batched.suite, single.suite)
        np.testing.assert_array_equal(batched.inputs, single.inputs)
        for search in (single, batched):
            search.rewind(3)
    for search in (single, batched):
        search.change(constraint=dxnb.Ball(0.12))
    assert_same_suite(batched.run(), single.run())


def test_a_table_with_categories(shell):
    def approves(table):
        is_rich = (table["city"] == "Oslo").to_numpy()
        return np.stack([~is_rich, is_rich], 1) * 0.8 + 0.1

    frame = pd.DataFrame({"age": [30, 50, 41], "city": ["Lima", "Oslo", "Pune"]})
    line = "f x y --constraint Features(categorical=['city'], max_changed=1)"
    search, view, click = open_stepper(shell, line, f=approves, x=frame, y=[0, 1, 0])
    scene = click("step")
    assert (scene["outcome"], scene["sliders"], view.error) == ("found", None, "")
    assert "city from Lima to Oslo" in scene["sentence"].replace("'", "")
    assert stepper_figure(view.moment)._repr_png_()
    assert click("run")["isDone"]
    assert copied(shell, view).to_frame().equals(search.suite.to_frame())


def test_text(shell):
    def is_happy(sentences):
        return np.array([[0.1, 0.9] if "good" in it else [0.8, 0.2] for it in sentences])

    sentences = ["a good film", "dull"]
    search, view, click = open_stepper(
        shell, "f x y --constraint Conditions(typo=1)", f=is_happy, x=sentences, y=[1, 0]
    )
    while view.scene["outcome"] == "unfinished":
        click("step")
        assert view.error == ""
    assert "It was given 1 typo" in view.scene["sentence"]
    assert view.gallery["items"][0]["cause"] == "1 typo"
    assert stepper_figure(view.moment)._repr_png_()
    while not click("run")["isDone"]:
        assert view.error == ""
    assert copied(shell, view).causes == search.suite.causes
