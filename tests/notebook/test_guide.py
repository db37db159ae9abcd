"""The guide, with a student who does not do just what it expects."""

import itertools

import numpy as np
import pytest

import dxnb
from dxnb.notebook.pad.pad import SIDE
from dxnb.notebook.session import Session
from dxnb.notebook.widgets.guide import Guide
from tests.notebook.test_walkthrough import draw, order

STROKE = np.pad(np.full((SIDE - 80, 20), 255), ((40, 40), (102, 102)))


def opened(shell, steps, at=0):
    guide = Guide(dxnb.Walkthrough(steps), Session.of(shell), lambda: None)
    order(guide, "go", step=at)
    return guide, guide.view.widget


def change(view, name, value):
    order(view, "change", name=name, value=value)


def play(view):
    while view.scene["outcome"] == "unfinished":
        order(view, "step")
    return view.scene["outcome"]


def move(view, *rectangle):
    change(view, "rectangle", dict(zip(("top", "left", "height", "width"), rectangle, strict=True)))


def test_a_function_is_judged_when_the_stroke_ends_and_its_error_does_not_stay(shell, lenet):
    step = dxnb.Step("A", "", view=dxnb.Pad(lenet), task="Draw.", until=lambda pad: pad.predictions["lenet5"] == 1)
    guide, view = opened(shell, [step])
    draw(view, 0 * STROKE)
    assert "until= failed: KeyError" in guide.error
    draw(view, STROKE, is_whole=False)
    assert (view.pad.predictions, guide.scene["isDone"], guide.error) == ({"lenet5": 1}, False, "")
    draw(view, STROKE)
    assert (guide.scene["isDone"], guide.error) == (True, "")


def test_models_that_disagree_on_the_first_drawing_need_no_second(shell, lenets):
    pad = dxnb.Pad(lenets, center=False)
    guide, view = opened(shell, [dxnb.Step("A", "", view=pad, task="Draw.", until=it) for it in ("draw", "disagree")])
    draw(view, np.full((SIDE, SIDE), 255) - STROKE)
    assert len(set(pad.predictions.values())) > 1
    assert (guide.scene["at"], guide.scene["isDone"]) == (1, True)


@pytest.mark.parametrize(
    "places",
    [[(13, 13), (15, 11)], pytest.param(itertools.product((11, 13, 15, 17), range(7, 16, 2)), marks=pytest.mark.slow)],
)
def test_a_rectangle_anywhere_on_the_loop_of_the_six_finds_a_disagreement(places, shell):
    _, view = opened(shell, "deepxplore", 3)
    for top, left in places:
        order(view, "scrub", step=0)
        move(view, top, left, 10, 10)
        assert (play(view), view.scene["title"]) == ("found", "Seed 0 (1 of 20)"), (top, left)


def test_the_guide_leads_out_of_each_dead_end_of_a_search(shell, lenets, digits):
    shell.push({"models": lenets, "sixes": digits.x_test[digits.y_test == 6][18:20]})
    line = "%dnn_explore models sixes --constraint Occlusion(27, 27, 1, 1) --steps 20"
    steps = [
        dxnb.Step("A", "", view=line, task="Find one.", until=["rectangle", "finding"]),
        dxnb.Step("B", "", task="And another.", until=["next_seed", "finding"]),
        dxnb.Step("C", "", task="And a third.", until="finding"),
    ]
    guide, view = opened(shell, steps)
    assert guide.scene["hint"] == ""
    play(view)
    assert "has not moved yet" in guide.scene["hint"]
    move(view, 0, 27, 1, 1)
    assert guide.scene["hint"] == ""
    play(view)
    assert "make it larger, and press **Play** again. Or try the **Next seed**" in guide.scene["hint"]
    move(view, 5, 5, 20, 20)
    assert (play(view), guide.scene["at"], guide.scene["hint"]) == ("found", 1, "")
    order(view, "next")
    assert (play(view), guide.scene["at"]) == ("found", 2)
    assert "No seed is left" in guide.scene["hint"]


@pytest.mark.parametrize(("notch", "needs_more"), [(19, False), (50, True)])
def test_the_reset_can_be_made_to_work_wherever_the_student_left_epsilon(notch, needs_more, shell):
    guide, view = opened(shell, "deepsensor")
    change(view, "notch", 4)
    change(view, "notch", notch)
    assert (guide.scene["at"], guide.scene["hint"]) == (1, "")
    change(view, "resets", True)
    assert (guide.scene["at"] == 1) == needs_more
    thresholds = iter((0.4, 0.3, 0.2))
    while guide.scene["at"] == 1:
        assert "Lower the **Threshold**" in guide.scene["hint"]
        change(view, "threshold", next(thresholds))
    assert view.scene["story"]["headline"] == "The prediction comes back."


def test_a_reset_that_has_nothing_to_mend_does_not_count(shell):
    guide, view = opened(shell, "deepsensor", 1)
    change(view, "notch", 4)
    change(view, "resets", True)
    assert (guide.scene["at"], guide.scene["isDone"]) == (1, False)
    assert guide.scene["hint"].endswith("nothing to bring back. Raise **ε**.")
    change(view, "notch", 20)
    assert guide.scene["at"] == 2


def test_the_saved_picture_follows_the_step_and_its_view(shell):
    steps = [dxnb.Step("Look", "", view="%dnn_cover model x --train x"), dxnb.Step("Look again", "")]
    guide, view = opened(shell, steps, 1)
    before = guide.still_state()
    view.criterion = 1
    assert guide.still_state() != before
    figure, _ = guide.still()
    assert figure.get_suptitle().startswith("Walkthrough, step 2 of 2: Look again\n")
    assert "KMNC" in figure.get_suptitle() + figure.axes[0].get_title("left")


def test_a_guide_opens_on_nc_so_that_a_click_on_kmnc_is_left_to_do(shell):
    guide, view = opened(shell, "deepgauge", 3)
    assert (view.shown_criterion.name, guide.scene["isDone"]) == ("nc", False)
