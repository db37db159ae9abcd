import re

from playwright.sync_api import expect

from tests.browser.lab import drag, needs_ipywidgets_8, press

SETUP = """%load_ext dxnb
import numpy as np

def day_or_night(images):
    day = 1 / (1 + np.exp(-20 * (images.mean((1, 2)) - 0.5)))
    return np.stack([1 - day, day], 1)

def mood(sentences):
    return np.array([[0.1, 0.9] if "good" in it else [0.8, 0.2] for it in sentences])

x = np.linspace(0.305, 0.1, 8)[:, None, None] * np.ones((6, 6))"""
ON_IMAGES = "%dnn_explore day_or_night x [0]*8 --constraint Conditions(brightness=0.3, blur=1) --steps 3"
ON_TEXT = "%dnn_explore mood ['a <b>good</b> film'] [1] --constraint Conditions(typo=1)"


@needs_ipywidgets_8
def test_sliders_and_text(open_notebook):
    notebook = open_notebook([SETUP, ON_IMAGES, ON_TEXT])
    notebook.run("load_ext")
    view = notebook.run("%dnn_explore day_or_night").locator(".dxnb-view")
    story, brightness = view.locator(".dxnb-story"), view.get_by_role("slider", name="brightness")
    expect(view.locator(".dxnb-key").first).to_contain_text("98.0%")  # 1 / (1 + e^-3.9)
    expect(view.get_by_label("Step size")).to_be_hidden()

    brightness.scroll_into_view_if_needed()
    box = brightness.bounding_box()
    drag(notebook.page, *((box["x"] + share * box["width"], box["y"] + box["height"] / 2) for share in (0.5, 1)))
    expect(story).to_contain_text("Wrong answer! With your settings, the seed is brightened by 30%")
    expect(view.get_by_label("Hold brightness")).to_be_checked()
    notebook.page.keyboard.press("ArrowLeft")
    expect(story).to_contain_text("brightened by 29%")
    expect(view.locator(".dxnb-gallery img")).to_have_count(0)

    view.get_by_label("Hold brightness").click()
    expect(brightness).to_have_value("0")
    press(view, "Step")
    expect(brightness).to_have_value("20")
    expect(view.locator(".dxnb-gallery")).to_contain_text("brightened by 20%")
    press(view, "Run all")
    expect(view).to_contain_text("4 findings from 8 finished seeds")

    view = notebook.run("%dnn_explore mood").locator(".dxnb-view")
    press(view, "Play")
    expect(view.locator(".dxnb-story")).to_contain_text("It was given 1 typo")
    expect(view.locator(".dxnb-pictures")).to_contain_text(re.compile("a <b>.*</b> film"))
    expect(view.locator(".dxnb-sliders")).to_be_hidden()
