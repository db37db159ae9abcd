"""From the sidebar to a scan, from a card to the stepper, from a finding to the inspector, and the saved scan."""

from playwright.sync_api import expect

from tests.browser.lab import SLOW, needs_ipywidgets_8, press
from tests.browser.test_layout import FAULTS

CELLS = [
    """import dxnb
%load_ext dxnb
model = dxnb.zoo.models("digits")["lenet1"]
x_test, y_test = (part[:120] for part in (dxnb.zoo.data().x_test, dxnb.zoo.data().y_test))""",
    """turned = %dnn_scan model x_test y_test --conditions Conditions(rotate=60)
turned.save("scan.dxnb")""",
]


@needs_ipywidgets_8
def test_from_a_scan_to_a_neuron(open_notebook):
    notebook = open_notebook(CELLS)
    page = notebook.page
    notebook.command("dxnb:show-sidebar")
    notebook.run("import dxnb")
    press(notebook.sidebar, "Scan model")
    expect(page.get_by_label("Test labels", exact=True)).to_have_value("y_test")
    press(page.get_by_role("dialog"), "Scan")
    started = notebook.cell("report = %dnn_scan model x_test y_test")
    expect(started.locator(".dxnb-scan")).to_contain_text("checks ran", timeout=SLOW)

    cell = notebook.run("turned =")
    card = cell.get_by_role("region", name="A small change to the input misleads the model")
    expect(card.locator("img")).to_have_count(12)
    expect(cell.locator(".dxnb-still")).to_be_hidden()
    press(card, "Open the stepper")
    press(card, "Run all")
    expect(card).to_contain_text("All seeds are finished", timeout=SLOW)
    card.get_by_role("button", name="Reopen: ").first.click()
    expect(card).to_contain_text("This is an earlier finding")
    press(card, "Open lenet1 in the inspector")
    expect(card.locator(".dxnb-excite .dxnb-story")).to_contain_text("The input is turned", timeout=SLOW)
    bars = card.locator(".dxnb-opened-bar:visible")
    press(bars.last, "Copy as code")
    expect(bars.last.locator(".dxnb-code")).to_contain_text("%dnn_excite model finding")
    press(bars.first, "Close")
    expect(card.locator(".dxnb-view")).to_have_count(0)

    page.set_viewport_size({"width": 800, "height": 1000})
    cell.locator("summary", has_text="Not checked").click()
    view = cell.locator(".dxnb-scan").element_handle()
    page.wait_for_function(f"view => !({FAULTS})(view).length", arg=view, timeout=10_000)
    notebook.command("docmanager:open", path="scan.dxnb")
    saved = page.locator(".dxnb-viewer")
    expect(saved).to_contain_text("Not ready to ship")
    expect(saved.locator(".dxnb-problem").first.get_by_role("button")).to_have_text(["Copy as code"])
