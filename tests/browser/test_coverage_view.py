import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

FIRST = Path(__file__).parents[2] / "notebooks/01-coverage-in-five-minutes.ipynb"
COUNT_BLUE = """canvas => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return data.filter((value, at) => at % 4 === 2 && value - data[at - 2] > 100).length;
}"""


def grid(view, layer):
    return view.get_by_label(f"Neurons of {layer}.")


@pytest.mark.slow  # The lesson on differential testing shows this view too.
def test_the_first_notebook(open_notebook):
    notebook = open_notebook(FIRST)
    page = notebook.page
    notebook.run("import dxnb")
    attach = notebook.run("--train data.x_train")
    view = attach.locator(".dxnb-view")
    expect(view).to_contain_text("0 inputs, 268 channel neurons in 8 layers")
    expect(view.get_by_role("radio")).to_have_count(6)
    expect(attach.locator(".dxnb-still")).to_be_hidden()
    assert grid(view, "fc1").evaluate(COUNT_BLUE) == 0

    # The image fills in before the cell has ended.
    page.set_viewport_size({"width": 1366, "height": 768})  # A laptop's.
    (predict := notebook.cell("model.predict")).locator(".cm-content").click()
    page.keyboard.press("Shift+Enter")
    expect(view.locator(".dxnb-scope")).to_have_text(re.compile(r"^[1-9]\d{0,2} input"))
    assert grid(view, "fc1").evaluate(COUNT_BLUE) > 0
    notebook.finish(predict)
    expect(view).to_contain_text("1,000 inputs")
    expect(view.locator(".dxnb-header")).to_be_in_viewport()
    expect(view.locator(".dxnb-tiles")).to_be_in_viewport(ratio=1)

    view.get_by_role("radio", name="KMNC").click()
    expect(view.locator(".dxnb-meaning")).to_contain_text("cut into 1,000 equal sections")
    expect(view.locator(".dxnb-footer")).to_contain_text("one channel of a layer's output")
    grid(view, "logits").hover(position={"x": 4, "y": 4})
    expect(view.get_by_role("status")).to_have_text(re.compile(r"logits, neuron 0: about \d+% of sections hit"))
    grid(view, "logits").click(position={"x": 4, "y": 4})
    inspector = view.locator(".dxnb-inspector")
    expect(inspector).to_contain_text(re.compile(r"Profiled range.*of 1,000 sections hit"))
    expect(inspector.locator("img")).to_have_count(6)
    expect(inspector).to_contain_text("that the monitor saw")
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    expect(inspector).to_contain_text("logits, neuron 1")

    shown = view.get_by_role("radio", name="KMNC").locator(".dxnb-value").inner_text()
    notebook.run("--report")
    expect(notebook.run("KMNC of the whole")).to_contain_text(f"KMNC of the whole model: {shown}")
    expect(notebook.run("normal =").locator(".jp-RenderedImage img")).to_be_visible()
    expect(notebook.run("--fail-under").locator(".dxnb-view")).to_have_count(1)
    notebook.run("--detach")
    expect(view).to_contain_text("Detached")
    expect(page.locator("[data-mime-type='application/vnd.jupyter.stderr']")).to_have_count(0)

    # Reopened without its kernel, it still has its images.
    notebook.command("docmanager:save")
    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
    page.reload()
    expect(attach.locator(".dxnb-still")).to_be_visible()
    expect(attach.locator(".dxnb-still")).to_have_attribute("alt", re.compile("1,000 inputs"))
    expect(view).to_have_count(0)


@pytest.mark.slow
def test_odd_names_a_late_built_model_and_an_interrupt(open_notebook):
    name = "<img src=x onerror=alert(1)>"
    setup = f"""%load_ext dxnb
import itertools, keras, numpy as np
model = keras.Sequential([keras.layers.Dense(4, name={name!r}), keras.layers.Dense(1, name="one")], name={name!r})
x = np.eye(3, dtype="float32")"""
    notebook = open_notebook([setup, "%%dnn_cover model\np = model(x)", "%dnn_cover model itertools.repeat(x)"])
    notebook.run("load_ext")
    view = notebook.run("%%dnn_cover").locator(".dxnb-view")
    expect(view.locator(".dxnb-layer-name").first).to_contain_text(name)
    expect(view.locator(".dxnb-legend")).to_contain_text("unreachable")
    expect(view.locator("img")).to_have_count(0)
    grid(view, "one").click(position={"x": 4, "y": 4})
    before = notebook.cell("%%dnn_cover").locator(".jp-InputPrompt").inner_text()
    notebook.page.keyboard.press("Control+Enter")  # Runs the view's own cell again.
    expect(notebook.cell("%%dnn_cover").locator(".jp-InputPrompt")).not_to_have_text(before)
    notebook.finish(notebook.cell("%%dnn_cover"))

    endless = notebook.start("itertools.repeat")
    expect(endless.locator(".dxnb-view")).to_contain_text("Measuring")
    grid(endless, "one").click(position={"x": 4, "y": 4})
    notebook.command("notebook:interrupt-kernel")
    notebook.finish(endless)
    expect(endless).to_contain_text("kept as dxnb_partial")
    expect(endless.locator(".dxnb-view")).to_contain_text("Incomplete")
    notebook.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    expect(view).to_contain_text("The kernel is gone")
