"""Picture the three widgets on a frame, a table and an audio clip, to be looked over.

python run.py exec python -m scripts.domain_screenshots FOLDER [NAME ...]
"""

import re
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from tests.browser.lab import SLOW, Notebook, find_chromium, serving, write_notebook

_EPS = {"driving": 0.03, "pdf": 2, "speakers": 0.001}


def _cells(name: str) -> list[str]:
    shared = "--domain data.domain --class-names data.class_names"
    return [
        f"import dxnb\n%load_ext dxnb\ndata, models = dxnb.zoo.data({name!r}), dxnb.zoo.models({name!r})\n"
        "model, x, y = list(models.values())[0], data.x_test[100::25][:8], data.y_test[100::25][:8]\n"
        "constraint = next(iter(data.constraints.values()))",
        f"search = %dnn_explore models x --constraint constraint --tolerance data.tolerance {shared}",
        f"ex = %dnn_excite model x y --eps {_EPS.get(name, 1)} {shared}",
        "cov = %dnn_cover model data.x_test[:200] --domain data.domain",
        "search.suite.save('suite.dxnb')\nsearch.suite",
    ]


def main(review: Path, names: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder, serving(Path(folder)) as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium())
        for name in names:
            write_notebook(Path(folder) / f"{name}.ipynb", _cells(name))
            page = browser.new_page(viewport={"width": 1100, "height": 1300})
            notebook = Notebook(page, *server, f"{name}.ipynb")
            notebook.run("import dxnb")
            stepper = notebook.run("%dnn_explore").locator(".dxnb-view")
            stepper.get_by_role("button", name="Step", exact=True).click()
            expect(stepper.locator(".dxnb-story")).to_contain_text("tep 1", timeout=SLOW)
            stepper.screenshot(path=review / f"{name}-step.png")
            stepper.get_by_role("button", name="Run all").click()
            expect(stepper).to_contain_text("All seeds are finished", timeout=SLOW)
            stepper.screenshot(path=review / f"{name}-found.png")
            for magic in ("excite", "cover"):
                view = notebook.run(f"%dnn_{magic}").locator(".dxnb-view")
                view.get_by_label("Neurons of").nth(1).click(position={"x": 4, "y": 4})
                expect(view).to_contain_text(re.compile("Excited most|for none|Nothing"), timeout=SLOW)
                view.screenshot(path=review / f"{name}-{magic}.png")
            notebook.run("suite.dxnb").locator(".jp-OutputArea").screenshot(path=review / f"{name}-figure.png")
            notebook.command("docmanager:open", path="suite.dxnb")
            page.locator(".dxnb-suite").screenshot(path=review / f"{name}-viewer.png")
            page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
            page.close()


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or list(_EPS))
