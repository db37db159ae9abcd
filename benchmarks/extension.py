"""ResNet50 under all six criteria, with its view and the sidebar open, in JupyterLab and Chromium."""

import tempfile
from pathlib import Path

import numpy as np
from playwright.sync_api import expect, sync_playwright

from benchmarks import timing
from tests.browser.lab import SLOW, Notebook, find_chromium, serving, write_notebook

_N_UPDATES, _IDLE_SECONDS, _FRAME = 10, 10, 1000 / 60
_CELLS = [
    """%load_ext dxnb
import dxnb, keras, numpy as np
model = keras.applications.ResNet50(weights=None)
x = np.random.default_rng(0).random((48, 224, 224, 3), "float32")
profile = dxnb.profile(model, x[:8])
dxnb.notebook.pacing.Pace.is_due = lambda *_, **__: True  # An update for each batch, with no wait between.""",
    "%dnn_cover model --profile profile",
]
_KERNEL = "jupyterapp.shell.currentWidget.sessionContext.session.kernel"
# For the view and the sidebar: from their message's arrival to the first frame after the one that shows it.
_UPDATE = """async (number) => {
    const kernel = KERNEL;
    const frame = () => new Promise(requestAnimationFrame);
    const shown = (where) => document.querySelector(`${where} .dxnb-scope`).textContent;
    const painted = (where, isOwn) => new Promise((resolve) => {
        const before = shown(where);
        const hear = async (_, { msg }) => {
            if (msg.header.msg_type !== "comm_msg" || !isOwn(msg.content.comm_id.startsWith("dxnb-link"))) return;
            kernel.anyMessage.disconnect(hear);
            const began = performance.now();
            while (shown(where) === before) await frame();
            await frame();
            resolve(performance.now() - began);
        };
        kernel.anyMessage.connect(hear);
    });
    const times = [painted(".jp-Cell", (isLink) => !isLink), painted(".dxnb-sidebar", (isLink) => isLink)];
    await kernel.requestExecute({ code: `model.predict_on_batch(x[${8 + 4 * number}:][:4]);`, silent: true }).done;
    return Promise.all(times);
}"""


def main() -> None:
    with tempfile.TemporaryDirectory() as name, serving(Path(name)) as server, sync_playwright() as playwright:
        write_notebook(path := Path(name) / "resnet.ipynb", _CELLS)
        page = playwright.chromium.launch(executable_path=find_chromium()).new_page()
        frames: list[bytes] = []

        def keep(frame: bytes | str) -> None:
            frames.append(frame if isinstance(frame, bytes) else frame.encode())

        page.on("websocket", lambda socket: socket.on("framereceived", keep))
        notebook = Notebook(page, *server, path.name)

        def saved_size() -> int:
            notebook.command("docmanager:save")
            return path.stat().st_size

        notebook.command("dxnb:show-sidebar")
        notebook.run("load_ext")
        size_before = saved_size()
        scope = notebook.run("%dnn_cover").locator(".dxnb-scope")
        expect(scope).to_contain_text("neurons", timeout=SLOW)
        times, sizes, profiler = [], [], page.context.new_cdp_session(page)
        profiler.send("Performance.enable")

        def spent() -> dict[str, float]:
            return {it["name"]: it["value"] for it in profiler.send("Performance.getMetrics")["metrics"]}

        page.wait_for_timeout(3000)
        at_first = spent()
        for number in range(_N_UPDATES):
            page.wait_for_timeout(1000)
            frames.clear()
            times.append(page.evaluate(_UPDATE.replace("KERNEL", _KERNEL), number))
            updates = [frame for frame in frames if b'"comm_msg"' in frame]
            sizes.append(
                [max(len(it) for it in updates if (b"dxnb-link" in it) == is_link) for is_link in (False, True)]
            )
        at_last = spent()
        page.wait_for_timeout(2000)
        frames.clear()
        page.wait_for_timeout(1000 * _IDLE_SECONDS)
        n_idle = sum(b'"comm_msg"' in frame for frame in frames)
        page.evaluate(
            f"{_KERNEL}.requestExecute({{ code: 'pass' }}).done.then(() => 0)"
        )  # A cell's end draws the still.
        page.wait_for_timeout(2000)
        growth = saved_size() - size_before
        print(f"{timing.machine()}\n{scope.inner_text()}\n\n| | View | Sidebar | Target |\n|---|--:|--:|--:|")
    in_frames = [f"{np.median(part):.1f} ({part.max():.1f})" for part in np.transpose(times) / _FRAME]
    print(f"| Frames of 1/60 s from message to paint, median (most) | {' | '.join(in_frames)} | 3 |")
    print(f"| The largest update | {' | '.join(f'{size / 1000:.0f} kB' for size in np.max(sizes, 0))} | 200 kB |")
    print(f"\nMessages in {_IDLE_SECONDS} idle seconds: {n_idle}.")
    for part in ("Script", "RecalcStyle", "Layout"):
        each = 1000 * (at_last[f"{part}Duration"] - at_first[f"{part}Duration"]) / _N_UPDATES
        print(f"{part}, for both together: {each:.0f} ms an update.")
    print(f"The view adds {growth / 1000:.0f} kB to the saved notebook.")


if __name__ == "__main__":
    main()
