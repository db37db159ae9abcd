"""Gaps and drift in JupyterLab: in the coverage view, on a cell's badge, in the sidebar and in the viewer."""

import re

from playwright.sync_api import expect

from tests.browser.lab import needs_ipywidgets_8
from tests.browser.test_layout import FAULTS

CELLS = [
    """import dxnb
%load_ext dxnb
data, model = dxnb.zoo.data("digits"), dxnb.zoo.models("digits")["lenet1"]
x, train = data.x_test, data.x_train[:2000]""",
    "%dnn_cover model x[data.y_test != 7] --train train",
    "dxnb_gaps.save('gaps.dxnb')\ndxnb_gaps",
    "%dnn_cover model --train train",
    "usual = model(x[:200])",
    "inverted = model(1 - x[:200])",
]


def point_at_inputs(page, view):
    card, chart = view.locator(".dxnb-pointed"), view.get_by_label("Map of the training and test inputs")
    view.get_by_role("button", name="Show gap 1 on the map").click()
    expect(card).to_contain_text(re.compile(r"Training input [\d,]+, class 7"))
    expect(card.locator("img")).to_be_visible()
    for move in (lambda: page.keyboard.press("ArrowLeft"), lambda: chart.hover(position={"x": 140, "y": 125})):
        before = card.inner_text()
        move()
        expect(card).not_to_have_text(before)


@needs_ipywidgets_8
def test_gaps_and_drift(open_notebook):
    notebook = open_notebook(CELLS)
    page, sidebar = notebook.page, notebook.sidebar
    notebook.command("dxnb:show-sidebar")
    notebook.run("import dxnb")
    measured = notebook.run("!= 7").locator(".dxnb-view")
    expect(measured.locator(".dxnb-finding-title")).to_contain_text(["class 7", "no drift"])
    expect(measured.locator(".dxnb-gap").first.locator("img")).to_have_count(10)
    point_at_inputs(page, measured)
    expect(measured.get_by_role("radio", name="KMNC")).to_be_checked()
    measured.get_by_role("radio", name="NC threshold").click()
    expect(measured.locator(".dxnb-why")).to_contain_text("because of averaging")
    point_at_inputs(page, notebook.run("gaps.dxnb").locator(".dxnb-view"))

    live = notebook.run("model --train").locator(".dxnb-view")
    usual = notebook.run("usual =")
    expect(sidebar).to_contain_text("show no drift")
    expect(notebook.run("inverted =").locator(".dxnb-drift-badge")).to_contain_text("Drifted, 100% unfamiliar")
    expect(usual.locator(".dxnb-badges > *")).to_have_count(1)
    expect(sidebar).to_contain_text("have drifted")
    expect(live.locator(".dxnb-finding-title")).to_contain_text("The latest 200 inputs have drifted")
    expect(live.locator(".dxnb-call")).to_have_class(["dxnb-call", "dxnb-call dxnb-drifted"])
    expect(live.locator(".dxnb-cases img")).to_have_count(15)
    page.set_viewport_size({"width": 800, "height": 1000})
    for view in (measured, live):
        page.wait_for_function(f"view => !({FAULTS})(view).length", arg=view.element_handle(), timeout=10_000)

    notebook.command("docmanager:open", path="gaps.dxnb")
    point_at_inputs(page, page.locator(".dxnb-viewer"))
