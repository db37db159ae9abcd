"""From a click to the paint, in JupyterLab and Chromium, against the model's own work on one input."""

import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from benchmarks import authors, timing
from tests.browser.lab import SLOW, Notebook, find_chromium, serving, write_notebook

_N_TIMED = 16
_N_SWEEPS = 4  # Each takes seconds.
_SET_UP = f"""%load_ext dxnb
import sys; sys.path.insert(0, {str(Path(__file__).parents[1])!r})
from benchmarks import authors, timing
"""
_LENETS = "models, (x, y) = authors.lenets(), authors.seeds(20)"
_PREDICT = "other = lambda: [model.predict(x[:1], verbose=0) for model in {}]"
_RESNET = """import dxnb
data, models = dxnb.zoo.data("imagenet"), dxnb.zoo.models("imagenet", only="timm_resnet50")
model, x, y = models["timm_resnet50"], data.x_test[:1], data.y_test[:1]"""
# The view's own sweep of its latest pair of inputs, without the attack, the two forward passes or any drawing.
_SWEEP = """from dxnb.notebook.session import Session
inspection = Session.of(get_ipython())._panels[-1][1]._view.inspection
run = inspection.excitation_run
other = lambda: run.sweep.shares(inspection.look.played.activation_pair, run.steps, run._rows_of_a_sweep)"""
_MOVE = """Object.assign(view.querySelector("[aria-label=ε]"), { value: NOTCH })
    .dispatchEvent(new Event("input"))"""
# From the act until the frame after the one that shows its answer, with the images decoded.
_TIME = """async ([view, number]) => {
    const frame = () => new Promise(requestAnimationFrame);
    const shown = () => view.querySelector(".dxnb-story").textContent;
    const [before, began] = [shown(), performance.now()];
    ACT;
    while (shown() === before) {
        if (performance.now() - began > 120_000) throw new Error(`The view did not answer: ${before}`);
        await frame();
    }
    await Promise.all([...view.querySelectorAll("img")].map((image) => image.decode()));
    await frame();
    return (performance.now() - began) / 1000;
}"""


def _raced(loading: str, magic: str, act: str, other: str, rounds: int = _N_TIMED) -> timing.Race:
    """`other` is code that sets the function of that name."""
    timed = f'{other}\nprint("seconds:", *(timing.seconds(other) for _ in range({rounds})))'
    with tempfile.TemporaryDirectory() as folder, serving(Path(folder)) as server, sync_playwright() as playwright:
        write_notebook(Path(folder) / "timed.ipynb", [_SET_UP + loading, magic, timed])
        page = playwright.chromium.launch(executable_path=find_chromium()).new_page()
        notebook = Notebook(page, *server, "timed.ipynb")
        notebook.run("load_ext")
        view = notebook.run(magic).locator(".dxnb-view")
        expect(view.locator(".dxnb-story")).to_contain_text(".", timeout=SLOW)
        ours = [page.evaluate(_TIME.replace("ACT", act), [view.element_handle(), at]) for at in range(rounds)]
        page.wait_for_timeout(3000)  # For the still image, which would slow the other side.
        printed = notebook.run("other =").locator(".jp-OutputArea-output").inner_text()
    if not printed.startswith("seconds:"):
        raise RuntimeError(f"The other side was not timed: {printed}")
    theirs = [float(number) for number in re.findall(r"\d+\.\d+", printed)]
    return timing.Race((ours[0], theirs[0]), ours[1:], theirs[1:])


def stepper() -> Iterator[str]:
    step = """[...view.querySelectorAll("button")].find((button) => button.textContent === "Step").click()"""
    authors.mnist()
    magic = "%dnn_explore models x --constraint occlusion --step-size 0.001"
    race = _raced(_LENETS, magic, step, _PREDICT.format("models.values()"))
    yield race.row("A step, click to paint, against `predict` on each of three models", at_most=1)


def inspector() -> Iterator[str]:
    authors.mnist()
    magic = '%dnn_excite models["lenet5"] x y --eps 0.1'
    race = _raced(_LENETS, magic, _MOVE.replace("NOTCH", "3 + 2 * number"), _PREDICT.format('[models["lenet5"]] * 10'))
    yield race.row("The ε slider, move to paint, against ten `predict` calls", at_most=1)


def resnet() -> Iterator[str]:
    magic = "%dnn_excite model x y --eps 2/255 --domain data.domain --class-names data.class_names"
    move = _MOVE.replace("NOTCH", "30 + 10 * number")  # 3 to 6 levels of 255, since the slider stops at one level.
    race = _raced(_RESNET, magic, move, _SWEEP, _N_SWEEPS)
    yield race.row("The ε slider on ResNet50, move to paint, against its sweep alone", at_most=1.3)


if __name__ == "__main__":
    timing.run_parts(stepper, inspector, resnet, header=timing.HEADER)
