import re

from playwright.sync_api import expect

import dxnb
from tests.browser.lab import SLOW, needs_ipywidgets_8, press, write_notebook

MARKUP = "<img src=x onerror=alert(1)>"
CELLS = [
    f"""import itertools, time, keras, numpy as np, dxnb
base = keras.Sequential([keras.layers.Dense(40, "relu", name={MARKUP!r}), keras.layers.Dense(3, name="b")], name="base")
model = keras.Sequential([keras.Input((4,)), base, keras.layers.Dense(2, "softmax", name="out")], name="mine")
model.compile("sgd", "sparse_categorical_crossentropy", run_eagerly=True)  # A graph would refuse that name.
x = np.random.default_rng(0).normal(size=(1000, 4)).astype("float32")
y = (x[:, 0] > 0).astype(int)
ranges = dxnb.profile(model, x)""",
    "_ = model.predict(x, verbose=0)",
    "suite = dxnb.attack(model, x[:7], y[:7], method='fgsm', eps=1)",
    "%dnn_cover model",
    """slowly = keras.callbacks.LambdaCallback(on_train_batch_end=lambda batch, logs: time.sleep(0.1))
model.fit(x, y, batch_size=10, epochs=99, verbose=0, callbacks=[slowly])""",
    "import os, time; time.sleep(0.5); os._exit(1)",
]


def inputs_seen(sidebar):
    scope = sidebar.locator(".dxnb-monitor .dxnb-scope")
    expect(scope).to_contain_text(re.compile(r"\d inputs"), timeout=SLOW)
    return scope, scope.inner_text()


def assert_figures_rise(sidebar):
    scope, before = inputs_seen(sidebar)
    expect(scope).not_to_have_text(before)
    assert int(re.sub(r"\D", "", scope.inner_text())) > int(re.sub(r"\D", "", before))


@needs_ipywidgets_8
def test_a_working_day(open_notebook, server):
    notebook = open_notebook(CELLS)
    page, sidebar, folder = notebook.page, notebook.sidebar, server[0]
    state, status = sidebar.locator(".dxnb-status"), page.locator(".dxnb-status-item")
    page.keyboard.press("Control+Shift+Y")
    expect(state).to_have_text("Not loaded")
    press(sidebar, "Load dxnb")
    expect(sidebar).to_contain_text("No variable holds a model yet")
    expect(notebook.cell("%load_ext dxnb").locator(".jp-InputPrompt")).to_have_text("[1]:")  # Nothing ran before it.

    notebook.run("import itertools")
    sidebar.get_by_role("button", name="Attach model").focus()
    page.keyboard.press("Enter")
    expect(sidebar.get_by_role("button", name="Detach model")).to_be_focused()
    press(sidebar, "Insert as a cell")
    expect(notebook.cell("--profile").locator(".cm-content")).to_have_text("%dnn_cover model --profile ranges")

    badge = notebook.run("model.predict").locator(".dxnb-badge")
    expect(badge).to_have_text(re.compile(r"^\+\d+\.\d% KMNC, 1,000 inputs$"))
    expect(status).to_have_text(f"KMNC {badge.inner_text()[1:].replace(' KMNC', '')}")
    expect(sidebar.locator("details .dxnb-tree-name")).to_contain_text(["base", MARKUP])
    assert sidebar.locator("img").count() == 0
    top = sidebar.locator(".dxnb-tree > .dxnb-tree-row, .dxnb-tree > details > summary").locator(".dxnb-tree-figure")
    figures = [float(text.rstrip("%")) for text in top.all_inner_texts()]
    assert (len(figures), figures) == (2, sorted(figures))

    for _ in range(2):
        press(sidebar, "Save")
        press(page.get_by_role("dialog"), "Save")
    press(page.get_by_role("dialog").filter(has_text="exists already"), "Cancel")
    assert dxnb.load(folder / "model.dxnb").n_inputs == 1000
    notebook.run("suite =")
    expect(sidebar).to_contain_text(re.compile(r"Suite: \d findings? from 7 seeds"))
    press(sidebar, "Reset")
    expect(badge).to_have_count(0)

    view = notebook.run(re.compile("^%dnn_cover model$")).locator(".dxnb-view")
    fitting = notebook.start("model.fit")
    assert_figures_rise(sidebar)
    expect(state).to_have_text("Busy")
    press(sidebar, "Reset")
    expect(sidebar).to_contain_text("would wait for every queued cell")
    for number, name in enumerate(("first", "second")):  # Both wait for the cell.
        sidebar.get_by_role("button", name="Save").nth(number).click()
        page.get_by_role("dialog").get_by_role("textbox").fill(name)
        press(page.get_by_role("dialog"), "Save")
    expect(sidebar).to_contain_text("waits for the running")
    view.get_by_role("radio", name="TKNC").click()
    expect(view).to_contain_text("Top-k coverage")
    view.get_by_label("Neurons of out").click(position={"x": 4, "y": 4})
    expect(view).to_contain_text("out, neuron 0")
    notebook.command("docmanager:save")  # It does not wait for the cell, and has the image of the cell so far.
    assert re.search(r"Coverage of mine: [1-9][\d,]* inputs", (folder / "test_a_working_day.ipynb").read_text("utf-8"))

    write_notebook(
        folder / "other.ipynb",
        ["%load_ext dxnb\nimport dxnb.notebook.link.channel as link", "link.PROTOCOL = 99\n%reload_ext dxnb"],
    )
    notebook.command("docmanager:open", path="other.ipynb")
    notebook.wait_for_kernel()
    notebook.run("as link")
    expect(sidebar).to_contain_text("No variable holds a model yet")
    expect(status).to_be_hidden()
    notebook.run("PROTOCOL = 99")
    expect(state).to_have_text("Versions differ")
    notebook.command("docmanager:save")
    notebook.command("application:close")

    notebook.command("docmanager:save")
    notebook.reload()
    assert_figures_rise(sidebar)
    expect(state).to_have_text("Busy")  # JupyterLab's own status is "unknown".
    press(sidebar, "Reset")
    expect(sidebar).to_contain_text("would wait for every queued cell")
    notebook.command("notebook:interrupt-kernel")
    expect(state).to_have_text("Ready")
    expect(fitting.locator(".dxnb-badge")).to_contain_text("% NC, ")
    press(sidebar, "Detach model")
    expect(sidebar).to_contain_text(re.compile(r"dxnb_coverage\s*Coverage: [\d,]+ inputs"))
    assert [type(dxnb.load(folder / f"{name}.dxnb")) for name in ("first", "second")] == [dxnb.Coverage, dxnb.Suite]

    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")  # As the Restart command does.
    expect(state).to_have_text("Restarted")
    expect(page.locator(".dxnb-badge")).to_have_count(0)
    press(sidebar, "Load dxnb")
    expect(state).to_have_text("Ready")
    notebook.start("os._exit")  # The server starts another kernel.
    press(page.get_by_role("dialog"), "Ok")
    expect(state).to_have_text("Restarted")
    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
    expect(state).to_have_text("No kernel")
