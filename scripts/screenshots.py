"""Take the manual's screenshots in real JupyterLab and Chromium.

    python run.py exec python -m scripts.screenshots [FOLDER]

With a folder, it writes there instead: every view in both themes and at three widths, to be looked over.
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from playwright.sync_api import expect, sync_playwright

from tests.browser.lab import SLOW, Notebook, find_chromium, serving, write_notebook

_IN_MANUAL = {"coverage": (1280, 1040), "stepper": (1280, 1300), "inspector": (1280, 1700), "walkthrough": (1500, 1300)}
_FINDINGS = {"live-drift": ".dxnb-drift", "gaps-view": ".dxnb-gaps"}  # Parts of a coverage view.
_WIDTHS = 1280, 1920, 900
_CELLS = [
    """import dxnb, numpy as np
%load_ext dxnb
data, models = dxnb.zoo.data("digits"), dxnb.zoo.models("digits")
model, x, y = models["lenet5"], data.x_test, data.y_test""",
    "%dnn_cover model --train data.x_train",
    "predictions = model.predict(x, verbose=0)",
    "for n in (0, 0, 0, 0, 0, 10, 25, 60): model(np.concatenate([1 - x[:n], x[n:200]]))",
    "%dnn_cover model x[(y != 2) & (y != 7)] --train data.x_train",
    "search = %dnn_explore models x[:20] --constraint occlusion",
    "ex = %dnn_excite model x[:20] y[:20] --eps 0.1",
    'dxnb.Walkthrough("deepgauge")',
    """defect = dxnb.zoo.defect("patch")
marked, train = defect.model, (defect.data.x_train, defect.data.y_train)
report = %dnn_scan marked x y --train train""",
]


def _scenes(notebook: Any) -> Iterator[tuple[str, Any]]:
    """Each view's name, and its cell."""
    notebook.command("dxnb:show-sidebar")
    notebook.run("import dxnb")
    attach = notebook.run("%dnn_cover")
    expect(notebook.run("model.predict").locator(".dxnb-badge")).to_be_visible()
    attach.get_by_label("Neurons of").nth(2).click(position={"x": 4, "y": 4})
    expect(attach).to_contain_text("Excited most", timeout=SLOW)
    yield "coverage", attach
    expect(notebook.run("1 - x").locator(".dxnb-drift-badge")).to_be_visible()
    yield "live-drift", attach
    measured = notebook.run("y != 7")
    measured.get_by_role("button", name="Show gap 1").click()
    expect(measured.locator(".dxnb-pointed img")).to_be_visible()
    yield "gaps-view", measured
    stepper = notebook.run("%dnn_explore")
    stepper.get_by_role("button", name="Play").click()
    expect(stepper).to_contain_text("Disagreement at", timeout=SLOW)
    yield "stepper", stepper
    inspector = notebook.run("%dnn_excite")
    inspector.get_by_role("switch", name="Reset").click()
    inspector.get_by_role("switch", name="Beside").click()
    inspector.get_by_role("button", name="#100").first.click()
    expect(inspector).to_contain_text("neuron 100")
    yield "inspector", inspector
    walkthrough = notebook.run("dxnb.Walkthrough")
    walkthrough.get_by_role("button", name="Example").click()
    notebook.page.wait_for_timeout(3000)
    yield "walkthrough", walkthrough
    scan = notebook.run("%dnn_scan")
    expect(scan.locator(".dxnb-scan")).to_contain_text("Not ready to ship")
    yield "scan", scan


def _frame(notebook: Any, cell: Any, width: int, height: int) -> None:
    notebook.page.set_viewport_size({"width": width, "height": height})
    notebook.page.mouse.move(0, 0)
    notebook.page.wait_for_timeout(500)
    cell.evaluate("cell => cell.scrollIntoView({ block: 'start' })")
    notebook.page.wait_for_timeout(500)


def _down_to_the_first_card(cell: Any) -> Any:
    view, card = (cell.locator(part).first.bounding_box() for part in (".dxnb-scan", ".dxnb-problem"))
    return {**view, "height": card["y"] + card["height"] + 8 - view["y"]}


def main(review: Path | None) -> None:
    with tempfile.TemporaryDirectory() as folder, serving(Path(folder)) as server, sync_playwright() as playwright:
        write_notebook(Path(folder) / "digits.ipynb", _CELLS)
        page = playwright.chromium.launch(executable_path=find_chromium()).new_page()
        notebook, cells = Notebook(page, *server, "digits.ipynb"), {}
        for name, cell in _scenes(notebook):
            cells[name] = cell
            path = Path(__file__).parents[1] / f"docs/images/{name}.png"
            if review is None and name in _FINDINGS:
                _frame(notebook, cell, 1280, 1300)
                cell.locator(_FINDINGS[name]).screenshot(path=path)
            elif review is None and name == "scan":
                _frame(notebook, cell, 1280, 1300)
                page.screenshot(path=path, clip=_down_to_the_first_card(cell))
            elif review is None and name in _IN_MANUAL:
                _frame(notebook, cell, *_IN_MANUAL[name])
                (page if name == "coverage" else cell.locator(".jp-OutputArea-output").first).screenshot(path=path)
        for theme in ("Light", "Dark") if review else ():
            notebook.command("apputils:change-theme", theme=f"JupyterLab {theme}")
            page.wait_for_timeout(3000)
            for name, width in ((name, width) for name in cells for width in _WIDTHS):
                _frame(notebook, cells[name], width, 1080)
                page.screenshot(path=f"{review}/{name}-{theme.lower()}-{width}.png")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else None)
