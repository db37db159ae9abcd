"""From a click to the paint, in JupyterLab and Chromium, against calls of `predict` on one input."""

import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from benchmarks import authors, timing
from tests.browser.lab import SLOW, Notebook, find_chromium, serving, write_notebook

_N_TIMED = 16
_SET_UP = f"""%load_ext dxnb
import sys; sys.path.insert(0, {str(Path(__file__).parents[1])!r})
from benchmarks import authors, timing
models, (x, y) = authors.lenets(), authors.seeds(20)"""
_PREDICT = f"""predict = lambda: [model.predict(x[:1], verbose=0) for model in MODELS]
print("seconds:", *(timing.seconds(predict) for _ in range({_N_TIMED})))"""
# From the act until the frame after the one that shows its answer, with the images decoded.
_TIME = """async ([view, number]) => {
    const frame = () => new Promise(requestAnimationFrame);
    const shown = () => view.querySelector(".dxnb-story").textContent;
    const [before, began] = [shown(), performance.now()];
    ACT;
    while (shown() === before) await frame();
    await Promise.all([...view.querySelectorAll("img")].map((image) => image.decode()));
    await frame();
    return (performance.now() - began) / 1000;
}"""


def _raced(magic: str, act: str, models: str) -> timing.Race:
    authors.mnist()
    with tempfile.TemporaryDirectory() as folder, serving(Path(folder)) as server, sync_playwright() as playwright:
        write_notebook(Path(folder) / "timed.ipynb", [_SET_UP, magic, _PREDICT.replace("MODELS", models)])
        page = playwright.chromium.launch(executable_path=find_chromium()).new_page()
        notebook = Notebook(page, *server, "timed.ipynb")
        notebook.run("load_ext")
        view = notebook.run(magic).locator(".dxnb-view")
        expect(view.locator(".dxnb-story")).to_contain_text(".", timeout=SLOW)
        ours = [page.evaluate(_TIME.replace("ACT", act), [view.element_handle(), at]) for at in range(_N_TIMED)]
        page.wait_for_timeout(3000)  # For the still image, which would slow the other side.
        printed = notebook.run("predict =").locator(".jp-OutputArea-output").inner_text()
    theirs = [float(number) for number in re.findall(r"\d+\.\d+", printed)]
    return timing.Race((ours[0], theirs[0]), ours[1:], theirs[1:])


def stepper() -> Iterator[str]:
    step = """[...view.querySelectorAll("button")].find((button) => button.textContent === "Step").click()"""
    race = _raced("%dnn_explore models x --constraint occlusion --step-size 0.001", step, "models.values()")
    yield race.row("A step, click to paint, against `predict` on each of three models", at_most=1)


def inspector() -> Iterator[str]:
    move = """Object.assign(view.querySelector("[aria-label=ε]"), { value: 3 + 2 * number })
        .dispatchEvent(new Event("input"))"""
    race = _raced('%dnn_excite models["lenet5"] x y --eps 0.1', move, '[models["lenet5"]] * 10')
    yield race.row("The ε slider, move to paint, against ten `predict` calls", at_most=1)


if __name__ == "__main__":
    timing.run_parts(stepper, inspector, header=timing.HEADER)
