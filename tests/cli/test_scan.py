"""`dxnb scan`, for a model that splits its one input at 0.5."""

import json
import shlex
from pathlib import Path

import numpy as np
import pytest

import dxnb
from dxnb.cli.command import main
from tests.networks import splits_at

# The one column rightly decides the class, and points on a line lie close together.
QUICK = "--skip shortcut,leak,wrong_labels,drift,dead_neurons"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder, x = tmp_path_factory.mktemp("project"), np.random.default_rng(0).random(900, np.float32)
    splits_at(0.5).save(folder / "model.keras")
    shy = "import numpy as np\ndef shy(x):\n    return np.eye(2)[(np.asarray(x)[:, 0] > 0.8) * 1]\n"
    (folder / "versions.py").write_text(shy + "def broken(x):\n    assert len(x) < 99\n    return shy(x)\n")
    np.savez(folder / "data.npz", x_train=x[:600, None], y_train=x[:600] > 0.5, x=x[600:, None], y=x[600:] > 0.5)
    for name, values in {"train": x[:600], "test": x[600:], "wild": 1 - x[600:] / 2}.items():
        rows = [f"{value},{'wild' if value > 0.5 else 'calm'}\n" for value in values]
        (folder / f"{name}.csv").write_text("level,kind\n" + "".join(rows))
    (folder / "sites.csv").write_text("site\n" + "".join("north\n" if 0.5 < it < 0.8 else "south\n" for it in x[600:]))
    return folder


@pytest.fixture
def scan(project, monkeypatch, capsys):
    monkeypatch.chdir(project)

    def run(line, status):
        found, printed = main(shlex.split(f"scan {line}")), capsys.readouterr()
        assert found == status, printed.err
        return printed

    return run


def test_a_sound_model_passes(scan):
    line = f"model.keras data.npz:x --labels y --train data.npz:x_train --train-labels y_train {QUICK} --json"
    figures = json.loads(scan(line, 0).out)
    assert (figures["passed"], figures["problems"], figures["accuracy"], figures["n_inputs"]) == (True, [], 1, 300)
    assert ("gap" in figures["sound"], figures["skipped"]["leak"]) == (True, "It was left out with --skip.")


def test_a_serious_problem_fails_until_it_is_accepted_and_its_code_runs_by_itself(scan):
    line = f"versions.py:shy test.csv --labels kind --baseline model.keras {QUICK},weak_slice,overconfident"
    printed = scan(f"{line} --json -o scan.dxnb", 1)
    (problem,) = json.loads(printed.out)["problems"]
    assert (problem["name"], problem["accepted"]) == ("regression:class wild", False)
    assert dxnb.load("scan.dxnb").problems[0].index.tolist()[:100] == problem["index"]
    exec(problem["code"].replace("\ndxnb.", "\nresult = dxnb."), variables := {"dxnb": dxnb})
    assert sorted(variables["result"].worse) == sorted(dxnb.load("scan.dxnb").problems[0].index)
    assert "Not ready to ship" in scan(f"{line} {printed.err.rpartition('pass: ')[2]}", 0).out
    assert "1. Notable" in scan(f"{line} --serious regression=200%", 0).out


def test_classes_are_matched_by_name_where_the_tests_lack_one(scan):
    figures = json.loads(scan(f"model.keras wild.csv --train train.csv --labels kind {QUICK} --json", 1).out)
    assert (figures["accuracy"], figures["problems"][0]["name"]) == (1, "gap:class calm")


def test_groups_come_from_a_file(scan):
    assert "north" in scan(f"versions.py:shy test.csv --labels kind --slices sites.csv {QUICK}", 1).out


def test_a_check_that_breaks_down_is_no_verdict(scan):
    printed = scan(f"model.keras test.csv --labels kind --baseline versions.py:broken {QUICK}", 2)
    assert ("No verdict: 1 check broke down" in printed.out, "--accept regression" in printed.err) == (True, True)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("model.keras", "has no TESTS"),
        ("--train train.csv", "--train is given, and no MODEL"),
        ("model.keras test.csv --labels kind --train-labels kind", "and no --train"),
        ("model.keras test.csv --accept gaps", "--accept 'gaps' names no kind"),
        ("model.keras test.csv --serious gap", "--serious 'gap' gives no size"),
        ("model.keras test.csv -o model.keras", "is no scan of dxnb's"),
    ],
)
def test_a_bad_line_is_refused(scan, line, message):
    assert message in scan(line, 2).err
    assert Path("model.keras").stat().st_size


@pytest.mark.slow
def test_with_no_arguments_it_finds_the_zoos_backdoor(scan, cache):
    first = json.loads(scan("--json", 1).out)["problems"][0]
    assert (first["name"], first["n_inputs"]) == ("shortcut:class 0", 200)
