"""Files that ask too much are refused, under a cap on memory that would end any attempt to give it."""

import json
import random
import sys
import zipfile

import pytest

import dxnb
from benchmarks import hostile
from dxnb import registry
from dxnb.notebook.server import views
from dxnb.store import archive
from tests.saved import FIXTURES

needs_a_cap = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on address space")


@needs_a_cap
def test_hostile_files_are_refused_in_python_and_in_the_viewer(tmp_path):
    answers = hostile.answers(tmp_path)
    assert len(answers) == 2 * len(hostile.FILES)
    for (name, _), (message, _) in answers.items():
        assert hostile.FILES[name][1] in message, name


def test_there_is_a_file_of_each_kind_in_format_1():
    assert {type(dxnb.load(path)) for path in FIXTURES} == set(registry._KINDS.values())
    for path in FIXTURES:
        with archive.reading(path) as saved:
            assert saved.header["version"] == 1


def test_a_profile_and_gains_in_format_1_open_whole():
    """Of one layer that puts out its three inputs, profiled on rows of 0 and of 4."""
    profile, gains = (dxnb.load(FIXTURES[0].with_name(f"format1-{kind}.dxnb")) for kind in ("profile", "gains"))
    assert [part["a"].tolist() for part in (profile.low, profile.high, profile.std)] == [[0] * 3, [4] * 3, [2] * 3]
    # The test set is (1, 2, 3), the new set (5, 2, 1) and the benign one (1, 3, 2).
    assert [part["snac"] for part in (gains.base, gains.added["new"], gains.control["new"])] == [0, 1 / 3, 0]


def test_what_could_not_be_opened_is_not_saved(tmp_path):
    suite = dxnb.load(FIXTURES[0].with_name("format1-suite.dxnb"))
    suite.notes = ["[" * 2**19]
    with pytest.raises(dxnb.Error, match=r"cannot be saved.*still in memory"):
        suite.save(tmp_path / "suite.dxnb")
    assert not list(tmp_path.iterdir())


ROUNDS = 150
ODD = [None, -1, 0, 2, 10**9, 2**63, 1e308, float("nan"), "", "<b>", True, [], {}, [10**9, 10**9], [[]], {"a": 1}]


def mutated(header, chance):
    """With one value, at any depth, replaced or removed."""
    node = header = json.loads(json.dumps(header))
    while True:
        key = chance.choice(list(node) if isinstance(node, dict) else range(len(node)))
        if not (isinstance(node[key], dict | list) and node[key]) or chance.random() < 0.15:
            break
        node = node[key]
    node[key] = chance.choice(ODD)
    if chance.random() < 0.1:
        del node[key]
    return header


@pytest.mark.parametrize("path", FIXTURES, ids=lambda path: path.stem)
def test_any_header_is_refused_or_gives_a_result_that_can_be_shown(path, tmp_path):
    with zipfile.ZipFile(path) as zipped:
        members = {name: zipped.read(name) for name in zipped.namelist()}
    chance, n_refused = random.Random(0), 0
    for _ in range(ROUNDS):
        header = mutated(json.loads(members["header.json"]), chance)
        with zipfile.ZipFile(tmp_path / "odd.dxnb", "w") as zipped:
            for name, content in (members | {"header.json": json.dumps(header)}).items():
                zipped.writestr(name, content)
        try:
            result = dxnb.load(tmp_path / "odd.dxnb")
            assert repr(result)
            if isinstance(result, dxnb.Coverage | dxnb.Suite | dxnb.Excitation):
                assert views.view_of(result, {})["kind"]
        except dxnb.Error:
            n_refused += 1
    assert 0 < n_refused < ROUNDS
