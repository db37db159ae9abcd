"""A step of the stepper from click to paint, in JupyterLab and Chromium, against `predict` on each of its models."""

import re
import tempfile
from pathlib import Path

import nbformat
import numpy as np
from playwright.sync_api import expect, sync_playwright

from benchmarks import authors, timing
from tests.browser.lab import SLOW, Notebook, find_chromium, serving

_CELLS = [
    f"""%load_ext dxnb
import sys; sys.path.insert(0, {str(Path(__file__).parents[1])!r})
from benchmarks import authors, timing
models, (x, _) = authors.lenets(), authors.seeds(20)""",
    "%dnn_explore models x --constraint occlusion --step-size 0.001",
    """predict = lambda: [model.predict(x[:1], verbose=0) for model in models.values()]
print("seconds:", *(timing.seconds(predict) for _ in range(16)))""",
]
# From the click until the frame after the one that shows the step, with its pictures decoded.
_TIME_A_STEP = """async ([view, step]) => {
    const frame = () => new Promise(requestAnimationFrame);
    const began = performance.now();
    [...view.querySelectorAll("button")].find((button) => button.textContent === "Step").click();
    while (!view.querySelector(".dxnb-position").textContent.startsWith(`step ${step} `)) await frame();
    await Promise.all([...view.querySelectorAll(".dxnb-frame img")].map((image) => image.decode()));
    await frame();
    return (performance.now() - began) / 1000;
}"""


def main() -> None:
    authors.mnist()
    with tempfile.TemporaryDirectory() as folder, serving(Path(folder)) as server, sync_playwright() as playwright:
        kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
        cells = [nbformat.v4.new_code_cell(cell) for cell in _CELLS]
        nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), Path(folder) / "steps.ipynb")
        page = playwright.chromium.launch(executable_path=find_chromium()).new_page()
        notebook = Notebook(page, *server, "steps.ipynb")
        notebook.run("load_ext")
        view = notebook.run("%dnn_explore").locator(".dxnb-view")
        expect(view).to_contain_text("step 0 ", timeout=SLOW)
        ours = [page.evaluate(_TIME_A_STEP, [view.element_handle(), step]) for step in range(1, 17)]
        page.wait_for_timeout(3000)  # For the still picture, which would slow the other side.
        printed = notebook.run("predict =").locator(".jp-OutputArea-output").inner_text()
    theirs = [float(number) for number in re.findall(r"\d+\.\d+", printed)]
    race = timing.Race((ours[0], theirs[0]), ours[1:], theirs[1:])
    print(f"{timing.machine()}\n\n{timing.HEADER}")
    print(race.row("A step, click to paint, against `predict` on each of three models", at_most=1))
    print(f"\nThe slowest warm step took {np.max(ours[1:]):.2f} s.")


if __name__ == "__main__":
    main()
