"""A view, its saved image and the sidebar say what is so. One kernel serves every case, and the last ends it."""

import re

import nbformat
from playwright.sync_api import expect

import dxnb
from dxnb.notebook import stills
from tests.browser.lab import SLOW, needs_ipywidgets_8, press

CELLS = [
    """%load_ext dxnb
import keras, numpy as np, dxnb
model = keras.Sequential(
    [keras.Input((2,)), keras.layers.Dense(2, "relu", name="gate"), keras.layers.Dense(2, "relu", name="deep"),
     keras.layers.Dense(2, "softmax", name="out")], name="mine")
model.set_weights([np.eye(2), np.array([-10, 0]), np.eye(2), np.zeros(2), np.eye(2), np.zeros(2)])
# Half of the rows switch deep[0] on, to 2 at the most. The first rows leave it off, with no gradient.
x = np.stack([np.linspace(8, 12, 80), np.linspace(20, 30, 80)], 1).astype("float32")
train = np.array([[0, 0], [40, 1], [40, 40]], "float32")""",
    "all_rows = model.predict(x, verbose=0)",
    "%dnn_cover model --train train",
    "one_row = model.predict(x[:1], verbose=0)",
    "%dnn_cover --report",
    "search = %dnn_explore model x[:3] [1,1,1] --domain dxnb.Domain(0,40) --step-size 0.01",
]
SAVE_WIDGET_STATE = "@jupyter-widgets/jupyterlab-manager:saveWidgetState"


def saved_still(notebook, path, source):
    notebook.command("docmanager:save")
    cell = next(cell for cell in nbformat.read(path, 4).cells if source in cell.source)
    (still,) = [output.data for output in cell.outputs if "image/png" in output.get("data", {})]
    return still


def click_the_idle_neuron(view):
    view.get_by_label("Neurons of deep.").click(position={"x": 4, "y": 4})
    return view.locator(".dxnb-inspector")


def save_from_the_sidebar(notebook, *, replaces=False):
    press(notebook.sidebar.locator(".dxnb-monitor"), "Save")
    (dialog := notebook.page.get_by_role("dialog")).get_by_role("textbox").fill("so-far")
    press(dialog, "Save")
    if replaces:
        press(dialog, "Replace")
    expect(notebook.sidebar).to_contain_text("Saved")
    press(notebook.sidebar, "Dismiss")


def adding_train_keeps_the_coverage_and_drops_the_badges(notebook):
    press(notebook.sidebar, "Attach model")
    expect(notebook.sidebar).to_contain_text("--train x_train, which starts again from 0")
    badge = notebook.run("all_rows").locator(".dxnb-badge")
    expect(badge).to_contain_text("80 inputs")
    expect(notebook.run("--train train")).to_contain_text("of 80 inputs, is kept as dxnb_replaced")
    expect(notebook.sidebar).to_contain_text(re.compile(r"dxnb_replaced\s*Coverage: 80 inputs"))
    expect(badge).to_have_count(0)


def earlier_calls_and_the_training_set_are_searched(notebook, view):
    notebook.run("all_rows")
    notebook.run("one_row")
    for shown in (notebook.run("--report").locator(".dxnb-view"), view):
        inspector = click_the_idle_neuron(shown)
        expect(inspector).to_contain_text(re.compile(r"Excited most by these, of 81 inputs that the monitor saw\s*#79"))
    press(inspector, "Search for an input that covers it")
    expect(inspector).to_contain_text("Reached deep[0] under NC")
    expect(inspector).to_contain_text(re.compile(r"covers it unchanged.*= 40"))  # A row of the training set.
    expect(notebook.sidebar).to_contain_text("dxnb_reached")


def the_picture_follows_a_click_just_before_the_save(notebook, view, path):
    save_from_the_sidebar(notebook)
    view.get_by_role("radio", name="KMNC").click()
    picture = saved_still(notebook, path, "--train train")["image/png"]
    assert picture == stills.still(dxnb.load(path.with_name("so-far.dxnb")).plot("kmnc"), "")["image/png"]

    stepper = notebook.run("%dnn_explore").locator(".dxnb-view")
    expect(notebook.sidebar).to_contain_text("Search: not begun, 3 seeds")
    expect(stepper.locator(".dxnb-story")).to_be_visible()
    press(stepper, "Step")
    assert "Step 1 " in saved_still(notebook, path, "%dnn_explore")["text/plain"]
    expect(notebook.sidebar).to_contain_text("Search: 0 of 3 seeds finished, 0 findings so far")


def the_picture_follows_in_a_new_page_and_a_new_tab(notebook, path):
    notebook.reload()
    notebook.run("one_row")
    assert ": 82 inputs" in saved_still(notebook, path, "--train train")["text/plain"]
    notebook.command("application:close")
    notebook.command("docmanager:open", path=path.name)
    notebook.run("one_row")
    assert ": 83 inputs" in saved_still(notebook, path, "--train train")["text/plain"]


def an_open_viewer_follows_its_file(notebook, path):
    notebook.command("docmanager:open", path="so-far.dxnb", options={"mode": "split-bottom"})
    viewer = notebook.page.locator(".dxnb-viewer")
    expect(viewer).to_contain_text("81 inputs")
    save_from_the_sidebar(notebook, replaces=True)
    expect(viewer).to_contain_text("83 inputs")
    viewer.click()
    notebook.command("application:close")
    notebook.command("docmanager:open", path=path.name)


def the_picture_follows_a_reset(notebook, view, path):
    press(notebook.sidebar, "Reset")
    expect(view.locator(".dxnb-scope")).to_contain_text(re.compile("^0 inputs"))
    assert ": 0 inputs" in saved_still(notebook, path, "--train train")["text/plain"]


def views_say_that_their_kernel_is_gone(notebook, view):
    statuses = notebook.page.locator(".jp-OutputArea .dxnb-status")
    gone = [re.compile("The kernel is gone")] * 3
    expect(view).to_contain_text("Live")
    notebook.command(SAVE_WIDGET_STATE)
    try:
        expect(statuses).to_have_count(3)
        notebook.page.wait_for_function(f"jupyterapp.commands.isToggled({SAVE_WIDGET_STATE!r})")
        notebook.command("docmanager:save")
        notebook.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
        expect(statuses).to_have_text(gone)
        notebook.reload()
        expect(statuses).to_have_text(gone, timeout=SLOW)
    finally:
        notebook.command(SAVE_WIDGET_STATE)  # The server, with its settings, is shared.


@needs_ipywidgets_8
def test_nothing_goes_stale(open_notebook, server, request):
    notebook, path = open_notebook(CELLS), server[0] / f"{request.node.name}.ipynb"
    view = notebook.cell("--train train").locator(".dxnb-view")
    notebook.command("dxnb:show-sidebar")
    notebook.run("load_ext")
    adding_train_keeps_the_coverage_and_drops_the_badges(notebook)
    earlier_calls_and_the_training_set_are_searched(notebook, view)
    the_picture_follows_a_click_just_before_the_save(notebook, view, path)
    the_picture_follows_in_a_new_page_and_a_new_tab(notebook, path)
    an_open_viewer_follows_its_file(notebook, path)
    the_picture_follows_a_reset(notebook, view, path)
    views_say_that_their_kernel_is_gone(notebook, view)
