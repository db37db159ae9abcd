"""Real JupyterLab on loopback, driven through Chromium."""

import contextlib
import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from importlib.metadata import version
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect

SLOW = 120_000  # Milliseconds. TensorFlow starts slowly on a busy machine.
BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
needs_ipywidgets_8 = pytest.mark.skipif(
    version("ipywidgets").startswith("7."),
    reason="JupyterLab 4's widget manager neither draws nor restores the models of ipywidgets 7",
)


def find_chromium():
    return os.environ.get("DXNB_CHROMIUM") or next(filter(None, map(shutil.which, BROWSERS)), None)


@contextlib.contextmanager
def serving(folder: Path):
    """Yields the address and token of a server whose files and settings all lie under `folder`."""
    home, token = folder / ".jupyter", secrets.token_hex(16)
    overrides = home / "settings/@jupyterlab"
    for name, settings in {
        "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
        "notebook-extension/tracker": {"windowingMode": "none"},
    }.items():
        path = overrides / f"{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(settings))
    folders = {
        "JUPYTER_CONFIG_DIR": "config",
        "JUPYTER_DATA_DIR": "data",
        "JUPYTER_RUNTIME_DIR": "runtime",
        "JUPYTERLAB_SETTINGS_DIR": "settings",
        "JUPYTERLAB_WORKSPACES_DIR": "workspaces",
        "IPYTHONDIR": "ipython",
    }
    environment = {**os.environ, **{name: str(home / part) for name, part in folders.items()}, "JUPYTER_TOKEN": token}
    environment.pop("TF_CPP_MIN_LOG_LEVEL", None)  # As on a new user's machine.
    options = ["--no-browser", "--ip=127.0.0.1", "--port=0", "--allow-root", "--expose-app-in-browser"]
    options += ["--LabApp.extension_manager=readonly", f"--ServerApp.root_dir={folder}"]
    with (home / "server.log").open("w") as log:
        server = subprocess.Popen(
            [sys.executable, "-m", "jupyterlab", *options], env=environment, stdout=log, stderr=log
        )
    try:
        yield _address(home, server), token
    finally:
        server.terminate()
        server.wait(60)


def _address(home, server):
    deadline = time.monotonic() + SLOW / 1000
    while time.monotonic() < deadline and server.poll() is None:
        for found in (home / "runtime").glob("jpserver-*.json"):
            with contextlib.suppress(ValueError):  # Still being written.
                return f"http://127.0.0.1:{json.loads(found.read_text())['port']}"
        time.sleep(0.2)
    raise RuntimeError((home / "server.log").read_text())


def write_notebook(path, cells):
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)), metadata=kernel), path)


class Lab:
    def __init__(self, page, address, token, path=""):
        self.page = page
        self.errors, self.foreign_requests = [], []
        page.set_default_timeout(SLOW)
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("console", self._hear_console)
        page.on(
            "request", lambda r: r.url.startswith((address, "data:", "blob:")) or self.foreign_requests.append(r.url)
        )
        page.goto(f"{address}/lab/workspaces/{secrets.token_hex(4)}{path}?token={token}")
        self.sidebar = page.locator(".dxnb-sidebar")
        self.wait_for_layout()

    def _hear_console(self, message):
        if message.type == "error" and "dxnb" in message.text + message.location["url"]:
            self.errors.append(message.text)

    def wait_for_layout(self):
        self.page.wait_for_function("window.jupyterapp?.restored.then(() => true)")
        expect(self.page.locator("#jupyterlab-splash")).to_have_count(0, timeout=SLOW)

    def reload(self):
        self.page.wait_for_timeout(1500)  # JupyterLab saves its layout after a pause.
        self.page.once("dialog", lambda dialog: dialog.accept())
        self.page.reload()
        self.wait_for_layout()

    def command(self, name, **arguments):
        """One that waits on a dialog fails, where `evaluate` alone would wait for ever."""
        run = f"""([name, args]) => Promise.race([
            jupyterapp.commands.execute(name, args).then(() => true), new Promise((end) => setTimeout(end, {SLOW}))
        ])"""
        assert self.page.evaluate(run, [name, arguments]), f"{name} did not finish"


class Notebook(Lab):
    def __init__(self, page, address, token, name):
        super().__init__(page, address, token, f"/tree/{name}")
        self.cells = page.locator(".jp-CodeCell")
        self.wait_for_kernel()
        self.command("application:toggle-left-area")

    def wait_for_kernel(self):
        self.page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"
        )

    def cell(self, text):
        return self.cells.filter(has=self.page.locator(".cm-content", has_text=text)).first

    def start(self, text):
        """Runs the first cell that contains `text`, as a user does."""
        cell = self.cell(text)
        before = cell.locator(".jp-InputPrompt").inner_text()
        cell.locator(".cm-content").click()
        self.page.keyboard.press("Control+Enter")
        expect(cell.locator(".jp-InputPrompt")).not_to_have_text(before, timeout=SLOW)
        return cell

    def finish(self, cell):
        expect(cell.locator(".jp-InputPrompt")).not_to_contain_text("*", timeout=SLOW)
        return cell

    def run(self, text):
        return self.finish(self.start(text))


def press(view, name):
    view.get_by_role("button", name=name, exact=True).click()


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=4)
    page.mouse.up()
