"""The widgets in Notebook 6, which has no sidebar and gives no cell ids. `run.py --colab test` has it."""

import contextlib
import importlib.metadata
import os
import re
import secrets
import socket
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect

from tests.browser.lab import SLOW, drag, press, write_notebook

CELLS = [
    "%load_ext dxnb\nimport dxnb\n"
    "data, models = dxnb.zoo.data('digits'), dxnb.zoo.models('digits')\n"
    "model, x, y = models['lenet5'], data.x_test[:20], data.y_test[:20]",
    "%dnn_cover model --train data.x_train[:200]",
    "model.predict(x, verbose=0);",
    "%%dnn_cover model\nmodel.predict(x[:7], verbose=0);",
    "search = %dnn_explore models x --constraint occlusion",
    "ex = %dnn_excite model x y",
    "dxnb.Pad(models)",
    "dxnb.Walkthrough('deepxplore')",
    "report = %dnn_scan model data.x_test[:120] data.y_test[:120] --conditions Conditions(rotate=60)",
]


def _has_notebook_6():
    with contextlib.suppress(importlib.metadata.PackageNotFoundError):
        return importlib.metadata.version("notebook").startswith("6.")


pytestmark = pytest.mark.skipif(not _has_notebook_6(), reason="needs Notebook 6: python run.py --colab test")


@pytest.fixture
def address(tmp_path):
    """Of a notebook with those cells."""
    write_notebook(tmp_path / "views.ipynb", CELLS)
    home, token = tmp_path / "home", secrets.token_hex(16)
    folders = "JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"
    environment = {**os.environ, **dict.fromkeys(folders, str(home)), "JUPYTER_TOKEN": token}
    with socket.create_server(("127.0.0.1", 0)) as free:  # Notebook 6 does not say which port it got for 0.
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "notebook", "--no-browser", "--ip=127.0.0.1", f"--port={port}", "--allow-root"]
    with (tmp_path / "server.log").open("w") as log:
        server = subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=log, stderr=log)
    try:
        deadline = time.monotonic() + SLOW / 1000
        while not any(home.glob("nbserver-*.json")):
            assert time.monotonic() < deadline, (tmp_path / "server.log").read_text()
            assert server.poll() is None, (tmp_path / "server.log").read_text()
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}/notebooks/views.ipynb?token={token}"
    finally:
        server.terminate()
        server.wait(60)


def stroke(page, canvas):
    canvas.scroll_into_view_if_needed()
    box = canvas.bounding_box()
    drag(page, *((box["x"] + box["width"] / 2, box["y"] + share * box["height"]) for share in (0.2, 0.8)))


def test_the_magics_and_the_widgets(browser, address, tmp_path):
    page, errors = browser.new_page(viewport={"width": 1280, "height": 1300}), []
    page.set_default_timeout(SLOW)
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.goto(address)
    page.wait_for_function("window.Jupyter?.notebook?.kernel?.widget_manager && Jupyter.notebook.kernel.is_connected()")

    def run(number):
        page.evaluate("number => Jupyter.notebook.execute_cells([number])", number)
        cell = page.locator(".code_cell").nth(number)
        expect(cell.locator(".input_prompt")).to_contain_text(re.compile(r"\d"), timeout=SLOW)
        expect(cell.locator(".output_error")).to_have_count(0)
        return cell

    run(0)
    live = run(1)
    run(2)
    expect(live.locator(".dxnb-view")).to_contain_text("20 inputs")
    live.get_by_label("Neurons of conv2").first.click(position={"x": 5, "y": 5})
    expect(live.locator(".dxnb-inspector img").first).to_be_visible(timeout=SLOW)
    expect(run(3).locator(".dxnb-view")).to_contain_text("7 inputs")

    stepper = run(4)
    press(stepper, "Play")
    expect(stepper.locator(".dxnb-story")).to_contain_text(re.compile(r"[Ss]tep \d+"))

    inspector = run(5)
    inspector.get_by_label("Threshold").fill("0.85")
    press(inspector, "Add error bars")
    expect(inspector.locator(".dxnb-whisker").first).to_be_attached(timeout=SLOW)

    pad = run(6)
    stroke(page, pad.get_by_label("Drawing pad"))
    expect(pad.locator(".dxnb-view")).to_contain_text("lenet5 says 1")

    guide = run(7)
    stroke(page, guide.get_by_label("Drawing pad"))
    expect(guide.locator(".dxnb-guide")).to_contain_text("step 2 of")

    card = run(8).locator(".dxnb-problem").first
    press(card, "Open the coverage view")
    expect(card.locator(".dxnb-view")).to_contain_text("20 inputs", timeout=SLOW)

    expect(page.locator(".dxnb-still")).to_have_count(7)
    expect(page.locator(".dxnb-still:visible, .dxnb-error:not(:empty)")).to_have_count(0)
    if folder := os.environ.get("DXNB_SCREENSHOTS"):
        cells = {"coverage": live, "stepper": stepper, "inspector": inspector, "pad": pad, "guide": guide}
        for name, cell in cells.items():
            cell.screenshot(path=Path(folder, f"notebook-6-{name}.png"))
    page.evaluate("Jupyter.notebook.save_notebook().then(() => true)")
    assert "27 inputs" in str(nbformat.read(tmp_path / "views.ipynb", 4).cells[1].outputs)
    page.close()
    assert errors == []
