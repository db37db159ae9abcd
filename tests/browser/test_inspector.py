import re
from pathlib import Path

from playwright.sync_api import expect

from tests.browser.lab import press

LESSON = Path(__file__).parents[2] / "notebooks/06-shapley-values.ipynb"


def test_the_lesson_on_shapley_values(open_notebook):
    notebook = open_notebook(LESSON)
    page = notebook.page
    notebook.run("import itertools")
    cell = notebook.run("ex = %dnn_excite")
    view = cell.locator(".dxnb-view")
    story = view.locator(".dxnb-story")
    expect(story).to_contain_text(re.compile(r"turns 3 .* into 8 .* In layer fc1, 4 of 120 neurons are excitable"))
    expect(cell.locator(".dxnb-still")).to_be_hidden()

    reset = view.get_by_role("switch", name=re.compile("^Reset"))
    reset.click()
    expect(story).to_contain_text("The prediction comes back.")
    view.get_by_role("switch", name="Beside the merely active").click()
    press(view, "Reset the 4 most active")
    expect(story).to_contain_text("The prediction does not come back.")
    box = view.get_by_label("Choose neuron #100").first
    box.focus()
    page.keyboard.press("Space")
    expect(story).to_contain_text("comes back. With 5 neurons")
    expect(box).to_be_focused()
    reset.click()

    press(view, "Add error bars")
    expect(view.locator(".dxnb-whisker")).to_have_count(8)
    view.get_by_label("Threshold").fill("0.85")
    page.keyboard.press("ArrowRight")  # JupyterLab would move to another cell.
    expect(view.get_by_label("Threshold")).to_have_attribute("aria-valuetext", "0.9")
    expect(story).to_contain_text("1 of 120 neurons is excitable")
    view.get_by_label("ε", exact=True).fill("4")
    expect(story).to_contain_text("The prediction holds")
    expect(view.locator(".dxnb-whisker")).to_have_count(0)

    view.get_by_label("Neurons of conv2").first.click(position={"x": 5, "y": 5})
    neuron = view.locator(".dxnb-neuron")
    expect(neuron).to_contain_text("conv2, neuron 0")
    expect(neuron.locator(".dxnb-feature-maps img")).to_have_count(3)
    card = neuron.locator(".dxnb-inputs button").last
    number = card.locator("small").inner_text()
    card.click()
    expect(view.get_by_label("Input", exact=True)).to_have_value(re.compile(f"^{number}:"))
    expect(cell.locator(".dxnb-still")).to_have_attribute("alt", re.compile(f"input {number[1:]}, ε 0.02"))
    expect(view.get_by_role("alert")).to_have_count(0)
