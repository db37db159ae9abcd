"""What the extension does with no kernel."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

import dxnb
from tests.browser.lab import Lab
from tests.networks import linear

DATA = Path(__file__).parents[1] / "data"


@pytest.fixture
def lab(browser, server):
    lab = Lab(browser.new_page(viewport={"width": 1280, "height": 900}), *server[1:])
    yield lab
    lab.page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
    lab.page.close()
    assert (lab.errors, lab.foreign_requests) == ([], [])


def test_a_sound_plays_and_a_table_shows_its_names_as_text(lab, server):
    name, page = "<img src=x>", lab.page
    meanings = {"sound": (4000, {"sample_rate": 8000}), "table": (1, {"names": [name]})}
    for file, (width, meaning) in meanings.items():
        model, domain = linear(np.ones((width, 1)), [0]), dxnb.Domain(-1, 1, **meaning)
        suite = dxnb.attack(model, np.zeros((1, width)), [0], method="fgsm", eps=0.5, tolerance=0.1, domain=domain)
        suite.save(server[0] / f"{file}.dxnb")
    lab.command("docmanager:open", path="sound.dxnb")
    player = page.get_by_role("button", name="Listen to Finding")
    player.evaluate(
        "it => new MutationObserver(() => (window.heard ??= it.dataset.playing)).observe(it, {attributes: true})"
    )
    player.click()
    assert page.wait_for_function("window.heard").json_value() == "0.5"  # Seconds.
    lab.command("docmanager:open", path="table.dxnb")
    expect(page.locator(".dxnb-table td")).to_have_text([name, "0", "0.5", "+0.5"])


def test_an_edit_shows_inside_its_sentence_which_stays_text(lab, server):
    def judge(sentences):
        return np.eye(2)[[int("good" in sentence) for sentence in sentences]]

    sentences = ["<img src=x> a good film", "très good, 很好看"]
    dxnb.explore(judge, sentences, [1, 1], constraint=dxnb.Conditions(typo=1)).save(server[0] / "text.dxnb")
    lab.command("docmanager:open", path="text.dxnb")
    expect(lab.page.locator(".dxnb-passage")).to_have_text("<img src=x> a goodgiod film")
    expect(lab.page.locator(".dxnb-passage ins")).to_have_text("giod")


def test_saved_results_open_by_a_double_click(lab, server):
    page, folder = lab.page, server[0]
    view = page.locator(".dxnb-viewer:visible")
    for source in DATA.glob("*.dxnb"):
        shutil.copy(source, folder)
    (folder / "cut & short.dxnb").write_bytes((DATA / "format1.dxnb").read_bytes()[:900])
    lab.command("filebrowser:refresh")
    asked = []
    page.on("request", lambda request: asked.append(request.url))

    def open_file(name):
        page.locator(".jp-DirListing-item").get_by_text(name, exact=True).dblclick()

    open_file("format1.dxnb")
    view.get_by_role("radio", name="KMNC").click()
    view.locator("canvas").first.click(position={"x": 4, "y": 4})
    expect(view).to_contain_text(re.compile(r"neuron 0.*Profiled range"))
    assert {"content=1" in url for url in asked if "/api/contents/format1.dxnb?" in url} == {False}  # Not downloaded.
    open_file("cut & short.dxnb")
    expect(view.get_by_role("alert")).to_contain_text("'cut & short.dxnb' is damaged or cut short")
    open_file("format1-suite.dxnb")
    card = view.locator(".dxnb-gallery button").last
    card.click()
    expect(card).to_have_attribute("aria-pressed", "true")
    expect(view.get_by_role("status")).to_have_text(card.locator("div").get_attribute("title"))
    shutil.copy(DATA / "format1-excitation.dxnb", folder / "format1-suite.dxnb")
    card.click()
    expect(view).to_contain_text("Excitable neurons of")
    open_file("format1-excitation.dxnb")
    lab.command("docmanager:save-all")
    view.get_by_label("Input").select_option(index=3)
    expect(view.locator(".dxnb-rank")).to_have_text(["#1 •6", "#03"])

    lab.command("dxnb:show-sidebar")
    lab.reload()
    expect(view).to_contain_text("The mean of 3 inputs")
    expect(lab.sidebar.locator(".dxnb-status")).to_have_text("No notebook")
    expect(lab.sidebar).to_be_visible()
    assert page.evaluate("[...jupyterapp.serviceManager.sessions.running()].length") == 0
    assert (folder / "format1-suite.dxnb").read_bytes() == (DATA / "format1-excitation.dxnb").read_bytes()
    assert (folder / "format1.dxnb").read_bytes() == (DATA / "format1.dxnb").read_bytes()
    strangers = page.context.browser.new_context().request
    assert strangers.get(f"{server[1]}/dxnb/file?path=format1.dxnb").status == 403
    assert page.request.get(f"{server[1]}/dxnb/file?path=../format1.dxnb&token={server[2]}").status == 404


def test_the_course_leaves_the_users_work_alone_and_settings_are_listed(lab, server):
    page, course = lab.page, server[0] / "dxnb-course"
    course.mkdir()
    mine = course / "04-differential-testing.ipynb"
    mine.write_text("my work")
    # A tab that is still opening takes the focus, and so closes the palette.
    item = page.locator(".lm-CommandPalette-itemLabel", has_text="Open the dxnb Course")
    for _ in range(10):
        lab.command("apputils:activate-command-palette")
        page.keyboard.type("dxnb course")
        page.wait_for_timeout(500)
        if item.is_visible():
            break
        page.keyboard.press("Escape")
    expect(item).to_be_visible()
    page.keyboard.press("Escape")

    page.locator(".jp-LauncherCard", has_text="dxnb Course").click()
    expect(page.locator(".jp-Notebook h1")).to_contain_text("Testing neural networks")
    assert mine.read_text() == "my work"
    assert json.loads((course / "07-hunting-defects.ipynb").read_text("utf-8"))["cells"]
    assert not (course / "solutions.md").exists()

    lab.command("settingeditor:open", query="dxnb")
    expect(page.get_by_label("Show badges on cells")).to_be_checked()
