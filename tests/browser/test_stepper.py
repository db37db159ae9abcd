import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.lab import SLOW, drag, needs_ipywidgets_8, press

LESSON = Path(__file__).parents[2] / "notebooks/04-differential-testing.ipynb"


def take_the_tour(page, cell):
    guide, view = cell.locator(".dxnb-guide"), cell.locator(".dxnb-view").last
    canvas = view.get_by_label("Drawing pad")

    def stroke(on, start, end):
        on.scroll_into_view_if_needed()
        box = on.bounding_box()
        drag(page, *((box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in (start, end)))

    expect(guide).to_contain_text("step 1 of 6")
    expect(cell.locator(".dxnb-still")).to_be_hidden()
    stroke(canvas, (0.5, 0.2), (0.5, 0.8))
    expect(view).to_contain_text(re.compile(r"They agree. lenet1 says 1 .* lenet5 says 1 "))
    expect(guide).to_contain_text("Make them quarrel")
    press(view, "Example")
    expect(view).to_contain_text("They agree.")
    press(guide, "Back")
    expect(guide.locator(".dxnb-done")).to_contain_text("Draw a digit")
    for number in (2, 3, 4):
        press(guide, "Next")
        expect(guide).to_contain_text(f"step {number} of 6", timeout=SLOW)
    stroke(view.locator(".dxnb-overlay"), (0.1, 0.1), (0.45, 0.55))
    expect(view.locator(".dxnb-findings > .dxnb-code")).to_contain_text("Occlusion(top=13, left=10")
    expect(guide).to_contain_text("step 4 of 6")
    press(view, "Play")
    expect(guide).to_contain_text("One model gave way")


@needs_ipywidgets_8
def test_the_lesson_on_differential_testing(open_notebook):
    notebook = open_notebook(LESSON)
    page = notebook.page
    notebook.run("import dxnb")
    take_the_tour(page, notebook.run("dxnb.Walkthrough"))
    cell = notebook.run("search = %dnn_explore")
    view = cell.locator(".dxnb-view")
    story, current = view.locator(".dxnb-story"), view.get_by_alt_text(re.compile("^(Current input|Finding)"))
    expect(story).to_contain_text("All 3 models say 1")
    at_first = current.get_attribute("src")
    assert at_first == view.get_by_alt_text(re.compile("^Seed:")).get_attribute("src")

    press(view, "Step")
    press(view, "Step")
    expect(story).to_contain_text(re.compile(r"Step 2 changed \d+ pixels"))
    at_two = current.get_attribute("src")
    assert at_two != at_first
    press(view, "Play")
    expect(story).to_contain_text(re.compile(r"Disagreement at step \d+!"))
    expect(view.locator("[data-role='odd one out']")).to_have_count(1)
    expect(view.locator(".dxnb-gallery img")).to_have_count(1)
    press(view, "Back")
    expect(view.locator(".dxnb-gallery img")).to_have_count(0)
    view.get_by_label("Timeline").fill("2")
    expect(current).to_have_attribute("src", at_two)

    press(view, "Next seed")
    expect(view).to_contain_text("Seed 1 (2 of 20)")
    view.get_by_label("Step size").fill("-3")
    press(view, "Play")
    expect(story).to_contain_text("Step 2 ")
    press(view, "Pause")
    expect(view.locator(".dxnb-status")).to_be_empty()
    paused = story.inner_text()
    page.wait_for_timeout(1200)
    assert story.inner_text() == paused

    press(view, "Run all")
    press(view, "Pause")
    expect(view.locator(".dxnb-status")).to_be_empty()
    view.get_by_label("Step size").fill("-0.7")
    expect(view.locator(".dxnb-settings")).to_contain_text("0.2")
    notebook.run("search.run()")
    expect(view).to_contain_text("from 20 finished seeds")

    coverage = notebook.run("cov = %dnn_cover").locator(".dxnb-view")
    coverage.get_by_role("radio", name="NC threshold").click()
    coverage.get_by_label("Neurons of fc1.").click(position={"x": 4, "y": 4})
    expect(coverage).to_contain_text("Excited most")
    expect(coverage.locator(".dxnb-reach")).to_have_count(0)
    for key in ("ArrowRight", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    press(coverage, "Search for an input that covers it")
    expect(coverage).to_contain_text("Reached fc1[2]")
    expect(coverage.get_by_alt_text("Input found")).to_be_visible()
    expect(page.locator("[data-mime-type='application/vnd.jupyter.stderr']")).to_have_count(0)

    notebook.command("docmanager:save")
    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
    page.reload()
    expect(cell.locator(".dxnb-still")).to_have_attribute("alt", re.compile("from 20 finished seeds"))
    expect(cell.locator(".dxnb-still")).to_be_visible()


@pytest.mark.slow
def test_dragging_changing_an_error_and_copy_as_code(open_notebook):
    name = "<img src=x onerror=alert(1)>"
    setup = f"""%load_ext dxnb
import dxnb, numpy as np
x, zoo = dxnb.zoo.data().x_test[:3], dxnb.zoo.models()
models = {{{name!r}: zoo["lenet1"], "b": zoo["lenet4"]}}"""
    check = "print('same:', np.array_equal(suite.inputs, search.suite.inputs), len(suite))"
    notebook = open_notebook([setup, "search = %dnn_explore models x --constraint occlusion --step-size 0.02", "pass"])
    page = notebook.page
    notebook.run("load_ext")
    cell = notebook.run("%dnn_explore")
    view = cell.locator(".dxnb-view")
    expect(view.locator(".dxnb-who").first).to_contain_text(name)
    press(view, "Step")
    expect(view).to_contain_text("Step 1 ")

    image, rectangle = view.locator(".dxnb-overlay").bounding_box(), view.locator(".dxnb-rectangle")

    def at(row, column):
        return image["x"] + image["width"] * column / 28, image["y"] + image["height"] * row / 28

    drag(page, at(12, 12), at(8, 14))
    expect(rectangle).to_have_attribute("title", re.compile("10 × 10 at row 5, column 11"))
    drag(page, at(15, 21), at(21, 22))
    expect(rectangle).to_have_attribute("title", re.compile("16 × 11 at row 5, column 11"))
    drag(page, at(24.5, 3.5), at(4.5, 20.5))
    page.keyboard.press("ArrowRight")
    expect(view.locator(".dxnb-findings > .dxnb-code")).to_contain_text("Occlusion(top=4, left=4, height=21, width=18)")

    press(view, "Next seed")
    expect(view).to_contain_text("Seed 1 ")
    view.get_by_label("Constraint").select_option("ball")
    expect(rectangle).to_be_hidden()
    for typed, error in (("0", "eps=0 is too small. Pass a number above 0."), ("0.4", "")):
        view.get_by_role("spinbutton", name="eps").fill(typed)
        page.keyboard.press("Enter")
        expect(view.locator(".dxnb-error")).to_have_text(error)
    view.get_by_label("λ2").fill("0.5")
    press(view, "Run all")
    expect(view).to_contain_text("All seeds are finished")
    # The still image follows by itself, with no cell run.
    expect(cell.locator(".dxnb-still")).to_have_attribute("alt", re.compile("from 3 finished seeds"))

    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    press(view, "Copy as code")
    expect(view).to_contain_text("Copied")
    code = page.evaluate("navigator.clipboard.readText()")
    assert "search.change(constraint=dxnb.Ball(eps=0.4, norm='inf'), lambda2=0.5)" in code
    notebook.cells.last.locator(".cm-content").fill(
        f"{code}\n{check}".replace("search = ", "again = ")
        .replace("\nsearch.", "\nagain.")
        .replace("= search.", "= again.")
    )
    expect(notebook.run("same:")).to_contain_text("same: True 3")

    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    expect(view).to_contain_text("The kernel is gone")
