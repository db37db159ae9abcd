"""`dxnb cover --fail-on`, for a model that splits its one input at 0.5."""

import json
import shlex
from pathlib import Path

import numpy as np
import pytest

from dxnb.cli.command import main
from tests.networks import splits_at


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("project"), np.random.default_rng(0)
    splits_at(0.5, None).save(folder / "model.keras")
    x = random.random((1300, 1), np.float32)
    np.savez(folder / "data.npz", train=x[:1000], same=x[1000:], low=x[1000:] / 2, far=x[1000:] * 1.9, two=x[:2])
    for name, values in {"train": x[:1000, 0], "wild": 1 - x[1000:, 0] / 2}.items():
        rows = [f"{value},{'wild' if value > 0.5 else 'calm'}\n" for value in values]
        (folder / f"{name}.csv").write_text("level,kind\n" + "".join(rows))
    return folder


@pytest.fixture
def cover(project, monkeypatch, capsys):
    monkeypatch.chdir(project)

    def run(line, status=0):
        found, printed = main(shlex.split(f"cover model.keras {line}")), capsys.readouterr()
        assert found == status, printed.err
        return printed

    return run


def test_sound_tests_pass_and_the_json_carries_both(cover):
    figures = json.loads(cover("data.npz:same --train data.npz:train --fail-on gap,drift --json").out)
    assert (figures["passed"], figures["gaps"]["regions"], figures["drift"]["drifted"]) == (True, [], False)
    figures = json.loads(cover("data.npz:same --json").out)
    assert (figures["gaps"], figures["drift"]) == (None, None)


def test_a_gap_fails_only_where_that_was_asked_for(cover):
    assert "class 1 is missing" in cover("data.npz:low --train data.npz:train").out
    printed = cover("wild.csv --train train.csv --labels kind --fail-on gap --json -o kept.dxnb", status=1)
    (region,) = json.loads(printed.out)["gaps"]["regions"]
    assert (region["whole_class"], region["n_test"], Path("kept.dxnb").exists()) == ("calm", 0, True)
    assert "class calm is missing" in printed.err
    assert "Too few inputs" in cover("data.npz:two --train data.npz:train --fail-on gap", status=1).err


def test_drift_needs_only_a_profile(cover):
    assert main(["profile", "model.keras", "data.npz:train", "-o", "profile.dxnb"]) == 0
    assert "have drifted" in cover("data.npz:far --profile profile.dxnb --fail-on drift", status=1).err
    assert "have drifted" in cover("data.npz:far --profile profile.dxnb").out
    assert "--train in place of --profile" in cover("data.npz:far --profile profile.dxnb --fail-on gap", status=2).err


def test_refusals(cover):
    assert "Did you mean 'gap'" in cover("data.npz:same --fail-on gaps", status=2).err
    assert "Pass --train or --profile" in cover("data.npz:same --fail-on drift", status=2).err
    old = Path(__file__).parents[1] / "data" / "format1-profile.dxnb"
    assert "make it again" in cover(f"data.npz:same --profile {shlex.quote(str(old))} --fail-on drift", status=2).err
