"""The guide and the pad, under a real pointer."""

import re

from playwright.sync_api import expect

from tests.browser.lab import SLOW, drag, needs_ipywidgets_8, press

SETUP = "import dxnb\n%load_ext dxnb\npad = dxnb.Pad(dxnb.zoo.models()['lenet5'])"
OWN = """one = dxnb.Step("Own", "", view=pad, task="Draw a 1.", until=lambda pad: pad.predictions["lenet5"] == 1)
dxnb.Walkthrough([one, dxnb.Step("Well drawn", "")])"""


def places(element, *shares):
    element.scroll_into_view_if_needed()
    box = element.bounding_box()
    return [(box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in shares]


def parts(cell):
    return cell.locator(".dxnb-guide"), cell.locator(".dxnb-view").last


def draw_a_seven_that_begins_as_a_one(page, cell):
    guide, view = parts(cell)
    press(view, "Clear")
    expect(guide).to_contain_text("until= failed: KeyError")
    foot, head, tip = places(view.get_by_label("Drawing pad"), (0.55, 0.85), (0.7, 0.2), (0.25, 0.2))
    page.mouse.move(*foot)
    page.mouse.down()
    page.mouse.move(*head, steps=4)
    expect(view).to_contain_text("lenet5 says 1 ")
    page.mouse.move(*tip, steps=4)
    page.mouse.up()
    expect(view).to_contain_text("lenet5 says 7 ")
    expect(guide).not_to_contain_text("until= failed")
    expect(guide).to_contain_text("step 1 of 2")
    press(view, "Clear")
    drag(page, *places(view.get_by_label("Drawing pad"), (0.5, 0.2), (0.5, 0.8)))
    expect(guide).to_contain_text("Well drawn")


def drag_epsilon_to_its_end(page, cell):
    guide, view = parts(cell)
    slider = view.get_by_label("ε", exact=True)
    drag(page, *places(slider, (0.33, 0.5), (0.05, 0.5)))
    expect(view).to_contain_text("The prediction holds")
    drag(page, *places(slider, (0.05, 0.5), (1, 0.5)))
    expect(guide).to_contain_text("step 2 of 6")
    view.get_by_role("switch", name=re.compile("^Reset")).click()
    expect(view).to_contain_text("The prediction does not come back.")
    expect(guide.locator(".dxnb-guide-hint")).to_contain_text("Lower the Threshold")
    view.get_by_label("Threshold").fill("0.2")
    expect(view).to_contain_text("The prediction comes back.")
    expect(guide).to_contain_text("step 3 of 6")
    expect(guide.locator(".dxnb-guide-hint")).to_have_count(0)


@needs_ipywidgets_8
def test_a_student_who_moves_things(open_notebook):
    notebook = open_notebook([SETUP, OWN, 'dxnb.Walkthrough("deepsensor")'])
    notebook.run("import dxnb")
    draw_a_seven_that_begins_as_a_one(notebook.page, notebook.run("one = "))
    cell = notebook.run("deepsensor")
    expect(cell.locator(".dxnb-guide")).to_contain_text("step 1 of 6", timeout=SLOW)
    drag_epsilon_to_its_end(notebook.page, cell)
