"""The command as a CI job uses it, on models whose answers are worked out by hand."""

import json
import re
import shlex
import sys
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import dxnb
from dxnb.backends.tensorflow.runtime import keras
from dxnb.cli import parsing
from dxnb.cli.command import main
from dxnb.coverage import criteria
from tests.networks import assert_same_hits, layers, mirror, rows, splits_at

FACTORY = """
import keras

class Twice(keras.layers.Layer):
    def call(self, x):
        return 2 * x

def make():
    print("noise on standard output")
    return keras.Sequential([keras.Input((3,)), Twice(name="<b>twice</b>".replace("/", ""))])

def quits():
    raise SystemExit(0)

def halved(x):
    return x / 2
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    mirror(3).save(folder / "mirror.keras")
    splits_at(0.4).save(folder / "low.keras")
    splits_at(0.6).save(folder / "high.keras")
    np.savez(folder / "data.npz", x_train=rows([0, 0, 0], [4, 4, 4]), x_test=rows([1, 2, 3], [3, 1, 5]))
    (folder / "test.csv").write_text("a;b;c;kind\n1,0;2;3;x\n")
    (folder / "seeds.csv").write_text("=level,kind\n0.38,calm\n0.5,calm\n0.7,wild\n")
    (folder / "our_models.py").write_text(FACTORY)
    return folder


@pytest.fixture
def run(project, monkeypatch, capsys):
    monkeypatch.chdir(project)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run_line(line, status=0):
        found, printed = main(shlex.split(line)), capsys.readouterr()
        assert found == status, printed.err
        return printed

    return run_line


def test_with_no_arguments_it_measures_the_embedded_digits(run, lenet_coverage):
    assert run("cover").out == f"{lenet_coverage}\n"


def test_profile_cover_gate_and_combine(run):
    run("profile mirror.keras data.npz:x_train -o profile.dxnb")
    line = "cover mirror.keras data.npz:x_test --profile profile.dxnb --json -o a.dxnb --fail-under"
    figures = json.loads(run(f"{line} nc=33.3%").out)
    # The third neuron is the highest both times, and leaves its range once.
    values = {name: about["value"] for name, about in figures["criteria"].items()}
    assert values == {"nc": 1 / 3, "kmnc": 5 / 3000, "nbc": 1 / 6, "snac": 1 / 3, "tknc": 1 / 3, "tknp": 1}
    assert (figures["passed"], figures["n_inputs"], figures["layers"]["a"]["nbc"]) == (True, 2, 1 / 6)
    failed = run(f"{line} nc=33.4%,tknp=1", status=1)
    assert json.loads(failed.out)["shortfalls"] == ["NC(threshold=0.5) is 33.3% (1 of 3 neurons), under 33.4%"]
    assert failed.err.endswith("under 33.4%.\n")

    assert "decimal commas" in run("cover mirror.keras test.csv --labels kind --profile profile.dxnb -o b.dxnb").err
    before = Path("a.dxnb").read_bytes()
    run("combine a.dxnb b.dxnb ./a.dxnb -o both.dxnb --fail-under nc=50%", status=1)
    assert_same_hits(both := dxnb.load("both.dxnb"), dxnb.load("a.dxnb"))
    assert (both.n_inputs, Path("a.dxnb").read_bytes()) == (3, before)


def test_a_custom_layer_comes_from_a_function_and_its_name_stays_text_in_the_report(run):
    line = "data.npz:x_test --criteria \"NC(7, scaling='none'),NC(3, scaling='none')\" --json -o own.dxnb"
    for model in ("our_models:make", "our_models.py:make"):
        assert [it["count"] for it in json.loads(run(f"cover {model} {line}").out)["criteria"].values()] == [1, 3]
    sys.modules.pop("our_models").make().save("own.keras")
    assert "module:function" in run("cover own.keras data.npz:x_test", status=2).err

    kinds = sorted((Path(__file__).parents[1] / "data").glob("*.dxnb"))
    run(f"report own.dxnb {shlex.join(map(str, kinds))}")
    tags, texts, reader = [], [], HTMLParser()
    reader.handle_starttag, reader.handle_data = lambda *tag: tags.append(tag), texts.append
    reader.feed(Path("dxnb-report.html").read_text("utf-8"))
    assert "<b>twice<b>" in texts
    assert not {"b", "script", "link"} & {name for name, _ in tags}
    addresses = [value[:5] for _, pairs in tags for name, value in pairs if name in ("src", "href") and value[0] != "#"]
    assert (set(addresses), len(addresses) > len(kinds)) == ({"data:"}, True)


def test_the_training_table_may_lack_the_labels_and_its_order_is_checked(run):
    Path("train.csv").write_text("c,b,a\n0,0,0\n4,4,4\n")
    said = run("cover mirror.keras test.csv --labels kind --train train.csv").err
    assert re.search(r"read without --labels(.|\n)*warning: x has the columns \['a', 'b', 'c'\]", said)


def test_a_folder_of_pictures_needs_its_scale_said(run):
    keras.Sequential([keras.Input((1, 2, 1)), layers.Flatten(), layers.Rescaling(1.0)]).save("pixels.keras")
    Path("photos").mkdir()
    Image.fromarray(np.uint8([[0, 255]])).convert("RGB").save("photos/a.PNG")
    assert re.search("no --scale is given.*--scale 0 1, --scale 0 255", run("cover pixels.keras photos", status=2).err)
    assert "Black is -1 and white 1" in run("cover pixels.keras photos --scale -1 1 -o photos.dxnb").err
    assert dxnb.load("photos.dxnb")._data.seen[0].tolist() == [-1, 1]


def test_explore_then_replay_until_it_is_mended(run):
    search = "seeds.csv --labels kind --domain 0 1 --levels 101 --step-size 0.01 --json"
    found = json.loads(run(f"explore low.keras high.keras {search} -o suite.dxnb --export found").out)
    assert (found["outcomes"], found["seed_index"]) == ({"found": 2, "already_fails": 1}, [0, 2])
    name, *values = Path("found/findings.csv").read_text().split()
    assert (name, list(map(float, values))) == ("'=level", pytest.approx([0.41, 0.59]))
    assert run("replay suite.dxnb low.keras high.keras", status=1).out.startswith("Still failing: 2 of 2 findings")
    assert json.loads(run("replay suite.dxnb high.keras --json", status=1).out)["seed_index"] == [2]
    splits_at(0.25).save("mended.keras")
    run("replay suite.dxnb mended.keras --preprocess our_models.py:halved")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("cover mirror.keras", "no INPUTS"),
        ("cover mirror.keras data.npz", "as in FILE:x_train"),
        ("cover mirror.keras data.npz:x_tset", "Did you mean 'x_test'"),
        ("cover data.npz mirror.keras", "not a Keras model"),
        ("cover mirror.keras test.csv", "'x' in column 'kind'"),
        ("cover mirror.keras seeds.csv:=level", r"shape \(1,\).*takes \(3,\)"),
        ("cover our_models.py:quits data.npz", r"sys.exit\(0\), so nothing was checked"),
        ("explore low.keras seeds.csv:=level --labels data.npz:x_test --first 1", "2 labels for 3 inputs"),
        ("cover absent:make data.npz", "No module named 'absent'"),
        ("cover dxnb.zoo:data data.npz", "not a Keras model"),
        ("cover mirror.keras data.npz:x_test --criteria kmnc", "Pass --train or --profile"),
        ("cover --criteria 'NC(open(1))'", "other than plain values"),
        ("cover --criteria nc --fail-under tknc=5%", "not measured"),
        ("cover --fail-under nc=0.6", "ambiguous"),
        ("cover -o mirror.keras", "exists, and is no coverage"),
        ("cover -o no/where.dxnb", "cannot be written"),
        ("report data.npz -o test.csv", "exists, and is no report"),
        ("explore low.keras seeds.csv:=level", "no labels.*Pass --labels"),
        ("explore low.keras seeds.csv --export .", "not an empty folder"),
        ("replay mirror.keras low.keras", "not one of dxnb's"),
    ],
)
def test_a_refusal_is_one_line_with_status_2(run, line, message):
    printed = run(line, status=2)
    assert printed.out == ""
    assert re.match(f"dxnb: .*{message}", printed.err.splitlines()[-1])


@given(
    st.lists(st.lists(st.sampled_from([*"()[],=*'1.- ", "nc", "k", "kmnc(", "1e999", "\0"]), max_size=8), min_size=20)
)
def test_any_criterion_is_made_or_refused(lines):
    for word in parsing.words(["".join(pieces) for pieces in lines]):
        try:
            made = parsing.made("--criteria", word, criteria.BY_NAME)
        except dxnb.Error:
            continue
        assert criteria.chosen([made], has_profile=True)


def test_arguments_are_spelled_as_options_and_the_users_text_is_not(run):
    Path("scale=None, dxnb.keras").write_text("")
    assert "'scale=None, dxnb.keras'" in run("cover 'scale=None, dxnb.keras' data.npz:x_test", status=2).err
    assert "--batch-size 0 is not a count" in run("cover mirror.keras data.npz:x_test --batch-size 0", status=2).err
    with pytest.raises(dxnb.Error, match=r"^batch_size=0 is not a count"):
        dxnb.cover("mirror.keras", np.zeros((1, 3)), batch_size=0)
