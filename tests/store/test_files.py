import errno
import json
import os
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dxnb
from tests.networks import Subclassed, TwoMirrors, assert_same_hits, assert_same_suite, mirror, rows, splits_at


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    model, path = mirror(3), tmp_path_factory.mktemp("saved") / "small.dxnb"
    cov = dxnb.cover(model, rows([1, 2, 3], [3, 1, 5]), profile=dxnb.profile(model, rows([0, 0, 0], [4, 4, 4])))
    cov.save(path)
    return cov, path


def rewritten(source, target, header=None, members=None):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        contents = {name: old.read(name) for name in old.namelist()}
        contents["header.json"] = json.dumps(json.loads(contents["header.json"]) | (header or {}))
        for name, data in (contents | (members or {})).items():
            new.writestr(name, data)
    return target


def test_a_saved_coverage_is_whole(lenet_coverage, tmp_path):
    lenet_coverage.save(tmp_path / "läuft 1.dxnb")
    loaded = dxnb.load(str(tmp_path / "läuft 1.dxnb"))
    assert_same_hits(loaded | lenet_coverage, lenet_coverage)
    assert (repr(loaded), loaded._data.layout, loaded._data.provenance) == (
        repr(lenet_coverage),
        lenet_coverage._data.layout,
        lenet_coverage._data.provenance,
    )
    np.testing.assert_array_equal(loaded._data.curve, lenet_coverage._data.curve)
    np.testing.assert_array_equal(loaded._data.seen, lenet_coverage._data.seen)


def test_a_saved_profile_measures_the_same(lenet, digits, lenet_profile, lenet_coverage, tmp_path):
    lenet_profile.save(tmp_path / "profile.dxnb")
    cov = dxnb.cover(lenet, digits.x_test, profile=dxnb.load(tmp_path / "profile.dxnb"))
    assert_same_hits(cov | lenet_coverage, cov)


def test_a_file_in_format_1_opens_and_merges_with_a_new_result(small):
    """The file is `small`, and is never written again: users' files are like it."""
    old = dxnb.load(Path(__file__).parents[1] / "data/format1.dxnb")
    assert (old.n_inputs, old["nc"], old["kmnc"], old["nbc"], old["tknp"]) == (2, 1 / 3, 5 / 3000, 1 / 6, 1)
    assert_same_hits(old | small[0], small[0])


@pytest.fixture(scope="module")
def small_suite():
    models = {"low": splits_at(0.4), "high": splits_at(0.6)}
    return models, dxnb.explore(models, rows([0.38], [0.5]), domain=dxnb.Domain(0, 1, levels=101), step_size=0.01)


def test_a_suite_in_format_1_opens_and_replays(small_suite):
    models, suite = small_suite
    old = dxnb.load(Path(__file__).parents[1] / "data/format1-suite.dxnb")
    assert_same_suite(old, suite)
    assert repr(old).isascii()  # So that it prints into any pipe.
    assert old.replay(models).tolist() == [True]


@pytest.mark.parametrize(
    "header",
    [{"n_seeds": 3}, {"models": []}, {"arrays": {}}, {"settings": {}}, {"domain": {"low": 1, "high": 0}}],
    ids=str,
)
def test_a_suite_with_an_inconsistent_header(small_suite, tmp_path, header):
    small_suite[1].save(tmp_path / "suite.dxnb")
    with pytest.raises(dxnb.Error, match="damaged"):
        dxnb.load(rewritten(tmp_path / "suite.dxnb", tmp_path / "other.dxnb", header))


def test_a_file_that_was_unzipped_and_zipped_again_opens(small, tmp_path):
    shutil.unpack_archive(small[1], tmp_path / "run", "zip")
    assert_same_hits(dxnb.load(shutil.make_archive(tmp_path / "again", "zip", tmp_path, "run")), small[0])


def test_a_result_with_no_inputs_or_neurons_yet_saves(tmp_path):
    for model in (mirror(2), Subclassed()):
        empty = dxnb.monitor(model).coverage
        empty.save(tmp_path / "empty.dxnb")
        assert repr(dxnb.load(tmp_path / "empty.dxnb")) == repr(empty)


def test_the_pattern_hash_is_the_documented_one():
    def splitmix(seed, index):
        z = (seed + (index + 1) * 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        return z ^ z >> 31

    assert splitmix(0, 0) == 0xE220A8397B1DCDAF  # SplitMix64's well-known first output.
    cov = dxnb.cover(TwoMirrors(3), rows([0, 1, 2, 5, 4]), criteria=dxnb.TKNP(2))
    expected = splitmix(0, 2) + splitmix(0, 3) + (splitmix(0, 1) + splitmix(0, 4)) * (splitmix(1, 0) | 1)
    assert cov._data.hits[dxnb.TKNP(2)].array.view(np.uint64).tolist() == [expected % 2**64]


def test_a_failed_save_leaves_the_old_file_and_no_litter(small, tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "run.dxnb").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(dxnb.Error, match=r"No space left.*still in memory"):
        small[0].save(tmp_path / "run.dxnb")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"run.dxnb": "old"}


def test_bad_paths(small, tmp_path):
    for path, message in [(tmp_path / "no/run.dxnb", "No such file"), (tmp_path, "directory"), (None, "path=None")]:
        for use in (small[0].save, dxnb.load):
            with pytest.raises(dxnb.Error, match=message):
                use(path)


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ({"version": 2}, "format 2.*Upgrade dxnb"),
        ({"kind": "hologram"}, "'hologram'.*Upgrade dxnb"),
        ({"curve_length": 10**15}, "damaged.*'curve'"),
        ({"n_inputs": "many"}, "damaged"),
        ({"layout": None}, "damaged"),
        ({"criteria": []}, "damaged"),
        (
            {"criteria": [{"name": "xyz", "settings": {}, "count": 0}]},
            "criterion .xyz., which this dxnb does not know. Upgrade",
        ),
    ],
)
def test_a_newer_or_inconsistent_header(small, tmp_path, header, message):
    with pytest.raises(dxnb.Error, match=message):
        dxnb.load(rewritten(small[1], tmp_path / "bad.dxnb", header))


def test_hits_that_disagree_with_the_header(small, tmp_path):
    np.save(tmp_path / "none.npy", np.zeros((3, 1), np.uint8))
    members = {"hits/0.npy": (tmp_path / "none.npy").read_bytes()}
    with pytest.raises(dxnb.Error, match="do not add up"):
        dxnb.load(rewritten(small[1], tmp_path / "bad.dxnb", members=members))


def test_a_pickled_array_is_never_read(small, tmp_path):
    np.save(tmp_path / "objects.npy", np.full((2, 3), None))
    with pytest.raises(dxnb.Error, match="'seen' is not what its header describes"):
        dxnb.load(
            rewritten(small[1], tmp_path / "bad.dxnb", members={"seen.npy": (tmp_path / "objects.npy").read_bytes()})
        )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        (b"{}", "not a dxnb file"),
        (b"\n<!DOCTYPE html>", "web page"),
        (b"\x1f\x8b\x08", "gzip"),
        (b"PK\5\6" + bytes(18), "not one of dxnb's"),
    ],
)
def test_other_files(tmp_path, content, message):
    (tmp_path / "other").write_bytes(content)
    with pytest.raises(dxnb.Error, match=message):
        dxnb.load(tmp_path / "other")


@given(st.randoms(use_true_random=False))
def test_damage_is_refused_or_harmless(small, random):
    cov, path = small
    whole, damaged = path.read_bytes(), path.with_name("damaged.dxnb")
    damaged.write_bytes(whole[: random.randrange(len(whole))])
    with pytest.raises(dxnb.Error):
        dxnb.load(damaged)
    for _ in range(20):
        data = bytearray(whole)
        data[random.randrange(len(data))] ^= random.randrange(1, 256)
        damaged.write_bytes(data)
        try:
            loaded = dxnb.load(damaged)
        except dxnb.Error:
            continue
        assert_same_hits(loaded, cov)
