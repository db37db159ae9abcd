"""Every notebook runs, and each check fails on the blank and passes on the solution."""

import importlib.util
import os
import re

import nbformat
import numpy as np
import pytest
from jupyter_client import AsyncKernelManager
from jupyter_core.utils import run_sync
from nbclient import NotebookClient
from nbconvert import HTMLExporter

import dxnb
from benchmarks.course import NOTEBOOKS, SOLUTIONS, solved
from dxnb.cli.command import main
from dxnb.course import checks
from tests.zoo.samples import write_small

CASES = {"09a": "driving", "09b": "drebin", "09c": "speakers"}
# One kernel serves them all, since starting TensorFlow takes as long as a lesson.
FRESH = """
if "dxnb" in get_ipython().extension_manager.loaded:
    %unload_ext dxnb
%reset -f
"""
SMALL = """
import os, dxnb.zoo.catalogue as catalogue
os.environ["DXNB_DATA"], os.environ["DXNB_CACHE"] = "", "small"
entry = catalogue.ENTRIES["driving"]
catalogue.ENTRIES["driving"] = entry._replace(recipe=entry.recipe._replace(epochs=1))
"""
USUAL = """
import os
os.environ.pop("DXNB_CACHE", None)
os.environ.update({})
"""


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    folder, manager = tmp_path_factory.mktemp("course"), AsyncKernelManager()
    environment = {name: value for name, value in os.environ.items() if name != "TF_CPP_MIN_LOG_LEVEL"}
    environment["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"  # They are widgets too.
    run_sync(manager.start_kernel)(cwd=folder, env=environment)
    yield manager, folder
    run_sync(manager.shutdown_kernel)(now=True)


def printed(notebook, tag):
    cells = [cell for cell in notebook.cells if tag in cell.metadata.get("tags", ())]
    return [re.search("[✓✗].*", "".join(output.get("text", "") for output in cell.outputs))[0] for cell in cells]


def convolutions_stay_empty_and_the_scan_finds_the_flaw(text):
    assert "Serious: Training inputs of class 9 are labelled 1" in text
    assert float(re.search(r"is right on (\S+)% of 1,000 tests", text)[1]) > 90
    assert set(re.findall(r"^  (?:conv|pool)\d +\d+ +(\S+)", text, re.M)) == {"0%"}


def the_gap_stays_and_the_same_six_are_blamed(text):
    neurons, path, sampled, errors = np.array(re.findall(r"^ +(\d+) +(\S+) +(\S+) ± (\S+)$", text, re.M), float).T
    assert path[0] - sampled[0] > 5 * errors[0]
    assert set(neurons) == set(map(float, re.search("by sampling: (.*)", text)[1].split()))


def flipped_labels_show_and_the_speck_is_found_and_cured(text):
    assert re.search(r"flipped .*\n +second choices: +\{1: ", text)
    assert re.search(r"\d\d suspects", text)
    cheat, cured = np.array(re.findall(r"With the speck: (\d+)%. Without it: (\d+)%", text), int)
    assert (cheat[0] > 95, cheat[1] < 30, min(cured) > 75) == (True, True, True)
    assert "mark at row 1, column 1 decides class 3" in text
    assert "No shortcut was found in reader" in text


def both_slips_are_found_the_gate_fails_and_a_wrong_scale_hits_corners(text):
    assert "[leak]" in text
    assert re.search(r"Serious: .*\[wrong_labels:7 as 1\]", text)
    right, wrong = map(float, re.findall(r"scale: NBC (\S+)%", text))
    assert wrong > right + 20
    assert "The exit status was 1" in text


def coverage_misses_the_hidden_digit_and_the_gap_shows_it(text):
    control, lacking = np.array(re.findall(r"NC +(\S+)% +KMNC +(\S+)%", text)[:2], float)
    assert np.abs(control - lacking).max() < 3
    assert int(re.search(r"(\d+)% of the gap's", text)[1]) > 70
    assert re.search("No gap found in 900 tests.*Too few inputs to tell.*have drifted", text, re.S)
    assert re.search("turn out to be: (.*)", text)[1].count("7") >= 24


def one_class_is_lost_at_a_like_accuracy(text):
    old, new = map(float, re.findall(r"(?:old|new): accuracy (\S+)%", text))
    assert abs(old - new) < 3
    assert "The new version is worse on class 8" in text
    losses = [float(a) - float(b) for a, b in re.findall(r"(?:all|rotate=20|shift=3) +1,000 +(\S+)% +(\S+)%", text)]
    assert losses[1] < min(losses[2:4])  # The first row is the twin's.


def two_levels_change_the_espresso(text):
    before, after = re.search("Before: (.*)\nAfter: (.*)", text).groups()
    assert before == "espresso" != after


# What a lesson's prose says of its output.
PROSE = {
    "01": convolutions_stay_empty_and_the_scan_finds_the_flaw,
    "06": the_gap_stays_and_the_same_six_are_blamed,
    "07": flipped_labels_show_and_the_speck_is_found_and_cured,
    "10": both_slips_are_found_the_gate_fails_and_a_wrong_scale_hits_corners,
    "11": coverage_misses_the_hidden_digit_and_the_gap_shows_it,
    "12": one_class_is_lost_at_a_like_accuracy,
    "13": two_levels_change_the_espresso,
}


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook(path, kernel, request):
    (manager, folder), notebook, number = kernel, solved(path), path.name.partition("-")[0]
    if number in CASES:
        write_small(CASES[number], request.getfixturevalue("real_data"), folder / "small")
    if number == "09c":  # It turns oneDNN off, which works only before TensorFlow starts.
        run_sync(manager.restart_kernel)(now=True)
    if number == "13" and not importlib.util.find_spec("timm"):
        pytest.skip("needs timm: python run.py --torch test")
    if number in ("09d", "13"):
        request.getfixturevalue("pretrained")
    usual = USUAL.format({name: value for name, value in os.environ.items() if name.startswith("DXNB_")})
    notebook.cells.insert(0, nbformat.v4.new_code_cell((SMALL if number in CASES else usual) + FRESH))
    client = NotebookClient(notebook, km=manager, timeout=300)
    try:
        client.execute()
    finally:
        client.kc.stop_channels()

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    errors = [output.text for output in outputs if output.get("name") == "stderr"]
    assert ["The inputs run from 0 to 255" in error for error in errors] == [True] * (number == "10"), errors
    views = [output for output in outputs if "application/vnd.jupyter.widget-view+json" in output.get("data", {})]
    stills = [output.data for output in outputs if "dxnb-still" in output.get("data", {}).get("text/html", "")]
    assert len(stills) == len(views) > 0
    assert not any(": 0 inputs" in still["text/plain"] for still in stills)  # A live view's image keeps up.
    if number == "01":
        assert HTMLExporter().from_notebook_node(notebook)[0].count('class="dxnb-still') == len(views)
    text = "".join(output.get("text", "") for output in outputs)
    assert "absl::" not in text  # From a command that a cell runs.
    if number in PROSE:
        PROSE[number](text + "".join(output.get("data", {}).get("text/plain", "") for output in outputs))
    if number == "10":
        assert dxnb.load(folder / "my-project/scan.dxnb").n_inputs == 400
    numbers = [it for it in SOLUTIONS if it.partition(".")[0] == number.lstrip("0")]
    assert len(numbers) in ((0,) if number == "00" else (2, 3))
    assert [line.partition(" Put your")[0] for line in printed(notebook, "exercise")] == [
        f"✗ {it}: not yet." for it in numbers
    ]
    assert printed(notebook, "solution") == [f"✓ {it} is right." for it in numbers]


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_dxnb_starts_tensorflow_so_that_a_new_kernel_stays_quiet(path):
    code = "\n".join(cell.source for cell in solved(path).cells if cell.cell_type == "code")
    assert not re.search(r"(import|from) (keras|tensorflow)", re.split(r"dxnb\.zoo\.(?:models|defect)\(", code)[0])


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_no_later_cell_rests_on_where_a_student_left_a_stepper(path):
    cells = [cell.source for cell in solved(path).cells if cell.cell_type == "code"]
    assert [source for source in cells if re.search(r"\bsearch\.", source) and source != "search.run()"] == []


def test_the_index_and_the_lessons_link_only_to_each_other():
    links = [set(re.findall(r"\]\(([^)]+)\)", path.read_text("utf-8"))) for path in NOTEBOOKS]
    assert links[0] == {path.name for path in NOTEBOOKS[1:]}
    assert set.union(*links) == {path.name for path in NOTEBOOKS}
    assert list(SOLUTIONS) == list(checks.CHECKS)


@pytest.mark.parametrize(
    ("number", "answer", "hint"),
    [
        ("1.1", "fc1", "Another layer is lower"),
        ("1.1", "fc9", "none of them"),
        ("2.1", 9, "counts once"),
        ("2.2", (5, 4), r"\(5.0, 4.0, 5.0\)"),
        ("2.2", 5, "not the kind of answer"),
        ("2.3", 6, "No ReLU"),
        ("3.1", [], "Run the cells above first: monitor"),
        ("6.1", (2, 0), "add up"),
        ("6.1", (3, 3), "after B"),
        ("9c.1", -20, "on top"),
    ],
)
def test_a_wrong_answer_gets_its_own_hint(number, answer, hint, lenet_coverage, capsys):
    names = {"check": checks.check, "cov": lenet_coverage, "clean": np.ones((1, 4)), "changed": np.full((1, 4), 1.1)}
    exec(f"check({number!r}, {answer!r})", names)
    assert re.match(f"✗ {number}: not yet.*{hint}", capsys.readouterr().out.replace("\n", " "))


def test_the_command_copies_it_out_and_leaves_a_students_work(tmp_path, capsys):
    folder = tmp_path / "our class/week 1"
    assert main(["course", str(folder)]) == 0
    assert sorted(file.name for file in folder.iterdir()) == [path.name for path in NOTEBOOKS]
    (folder / NOTEBOOKS[1].name).write_text("my work")
    assert main(["course", str(folder), "--solutions"]) == 0
    assert f"Copied 1 file, and left {len(NOTEBOOKS)} as they were" in capsys.readouterr().out
    assert ((folder / NOTEBOOKS[1].name).read_text(), (folder / "solutions.md").exists()) == ("my work", True)
    assert main(["course", str(folder / "solutions.md")]) == 2
