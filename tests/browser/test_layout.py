"""Every view between the file browser and the sidebar, in a wide and a narrow window, and through a switch of theme."""

import contextlib
from pathlib import Path

from playwright.sync_api import TimeoutError as PlaywrightTimeout
from playwright.sync_api import expect

from tests import houses
from tests.browser.lab import needs_ipywidgets_8, press

CELLS = {
    "setup": f"""import sys; sys.path.append({str(Path(__file__).parents[2])!r})
import dxnb
%load_ext dxnb
from tests import houses
x, graders = houses.table(), houses.graders()
model = graders["lenet1"]""",
    "coverage": "cov = %dnn_cover model x --train x",
    "stepper": "search = %dnn_explore graders x[2:6] --class-names houses.KINDS",
    "inspector": """suite = search.run(); suite.save("suite.dxnb"); cov.save("coverage.dxnb")
ex = %dnn_excite model suite.seeds suite.labels --perturbed suite.inputs""",
    "digits": "digits = %dnn_explore dxnb.zoo.models() dxnb.zoo.data().x_test[:1]",
    "guide": "dxnb.Walkthrough([dxnb.Step('Draw', 'Any digit.', view=dxnb.Pad())])",
}

# Text that is cut, turned or wider than its box, and anything that sticks out of the view.
FAULTS = """view => {
  const frame = view.getBoundingClientRect();
  return [...view.querySelectorAll("*")].filter(part => {
    const box = part.getBoundingClientRect(), style = getComputedStyle(part);
    if (!box.width || part.closest("svg, select, .dxnb-layer-name, .dxnb-frame")) return false;
    const isOverrun = style.display !== "inline" && part.scrollWidth > part.clientWidth + 1;
    return isOverrun || box.right > frame.right || style.writingMode !== "horizontal-tb";
  }).map(part => `${part.tagName}.${part.className}: ${part.textContent.slice(0, 30)}`);
}"""

# Does each legend show the colour that the theme gives it now? Does each chart still fill its place?
IS_REPAINTED = """() => {
  const shown = (selector) => [...document.querySelectorAll(selector)].filter(it => it.checkVisibility());
  const pixels = (it) => new Uint32Array(it.getContext("2d").getImageData(0, 0, it.width, it.height).data.buffer);
  const swatch = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
  const maps = shown(".dxnb-map"), charts = shown(".dxnb-chart svg[role=img]");
  return maps.length > 0 && maps.every(map => {
    swatch.fillStyle = getComputedStyle(map).getPropertyValue("--dxnb-on");
    swatch.fillRect(0, 0, 1, 1);
    return [...map.querySelectorAll(".dxnb-legend canvas")].some(it => pixels(it).includes(pixels(swatch.canvas)[0]));
  }) && charts.every(chart => chart.clientWidth > 0.9 * chart.closest(".dxnb-chart").clientWidth);
}"""

# JupyterLab hides the page for one frame at a switch. Whether a view draws in that frame is a race, which this loses.
SWITCH_WHILE_HIDDEN = """async (isLight) => {
  document.body.dataset.jpThemeLight = isLight;
  await null;
  jupyterapp.shell.hide();
  await new Promise(requestAnimationFrame);
  jupyterapp.shell.show();
}"""


@needs_ipywidgets_8
def test_nothing_is_cut_and_the_colours_follow_the_theme(open_notebook):
    notebook = open_notebook(list(CELLS.values()))
    page = notebook.page
    notebook.command("application:toggle-left-area")
    notebook.command("dxnb:show-sidebar")
    cells = {name: notebook.run(source.splitlines()[-1][:24]) for name, source in CELLS.items()}
    inspector = cells["inspector"]
    inspector.get_by_role("switch", name="Reset").click()
    inspector.get_by_role("switch", name="Beside").click()
    inspector.get_by_role("button", name="#0").first.click()
    expect(inspector).to_contain_text("hidden, neuron 0")
    press(cells["digits"], "Run all")
    expect(cells["digits"]).to_contain_text("odd one out")
    for name in houses.COLUMNS[:2] + houses.KINDS:
        expect(inspector).to_contain_text(name)

    def assert_whole(views, count):
        expect(views).to_have_count(count)
        for width in (900, 1400):
            page.set_viewport_size({"width": width, "height": 1000})
            for view in views.all():
                with contextlib.suppress(PlaywrightTimeout):  # Canvases follow a frame later.
                    page.wait_for_function(f"view => !({FAULTS})(view).length", arg=view.element_handle(), timeout=5000)
                assert view.evaluate(FAULTS) == [], width

    def switch_to(theme):
        notebook.command("apputils:change-theme", theme=f"JupyterLab {theme}")
        expect(page.locator("body")).to_have_attribute("data-jp-theme-name", f"JupyterLab {theme}")
        page.wait_for_function(IS_REPAINTED, timeout=5000)

    assert_whole(page.locator(".jp-Notebook .dxnb-view"), 6)
    for is_light in ("false", "true"):
        page.evaluate(SWITCH_WHILE_HIDDEN, is_light)
        page.wait_for_function(IS_REPAINTED, timeout=5000)
    switch_to("Dark")
    for file in ("suite.dxnb", "coverage.dxnb"):
        notebook.command("docmanager:open", path=file)
        assert_whole(page.locator(".dxnb-viewer:visible .dxnb-view"), 1)
    switch_to("Light")
