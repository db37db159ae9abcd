import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.lab import Notebook, find_chromium, serving, write_notebook

expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def browser():
    if not (chromium := find_chromium()):
        reason = "needs Chromium or Chrome on the PATH, or its location in DXNB_CHROMIUM"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="package")
def server(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    with serving(folder) as (address, token):
        yield folder, address, token


@pytest.fixture
def open_notebook(browser, server, request):
    """Opens a copy of a notebook, or a new one with the given cells."""
    folder, address, token = server
    page, opened = browser.new_page(viewport={"width": 1280, "height": 1000}), []

    def open_one(source):
        name = f"{request.node.name}.ipynb"
        if isinstance(source, Path):
            shutil.copy(source, folder / name)
        else:
            write_notebook(folder / name, source)
        opened.append(Notebook(page, address, token, name))
        return opened[0]

    yield open_one
    page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
    page.close()
    assert (opened[0].errors, opened[0].foreign_requests) == ([], [])
