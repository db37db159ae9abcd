"""What a release has offered stays: its names, its files' keys, its seeded results and the zoo's cached weights."""

import json
import re
import types
from pathlib import Path

import numpy as np
import pytest

import dxnb
from dxnb.zoo import cache, catalogue
from tests import seeded
from tests.saved import FIXTURES
from tests.test_surface import surface

DATA = Path(__file__).parent / "data"
# Wording may improve, and a profile's fingerprint follows the last bits of its ranges.
FREE = ("notes", "fingerprint")
# Keys that later releases write too.
ADDED = re.compile(r"warnings|confidence(\.npy)?|already_failing(\.npy)?|encoding|surprise(/.*)?")


def offered(lines):
    """For each line's subject: its parameters with their defaults, and then its members or options, likewise."""
    found = {}
    for line in lines:
        subject, rest = re.fullmatch(r"(dxnb\.[\w.]+|dxnb \w+|[^:]+)(.*)", line).groups()
        found[subject] = re.findall(r"[^\s:()]*\((?:[^()]|\([^()]*\))*\)|[^\s:]+", rest)
    return found


def is_still_offered(old, words):
    """A call keeps its positional parameters, and may gain keyword ones that have defaults."""
    name, is_call, _ = old.partition("(")
    if not is_call:
        return old in words
    new = next((word for word in words if word.startswith(f"{name}(")), "(")
    before, now = (
        re.findall(r"(?:[^,()]|\([^()]*\))+", it.partition("(")[2][:-1].replace(" ", "")) for it in (old, new)
    )
    positional = before[: before.index("*")] if "*" in before else before
    added = set(now) - set(before) - {"*"}
    return now[: len(positional)] == positional and set(before) <= set(now) and all("=" in it for it in added)


def missing(released, today):
    today = offered(today)
    return [
        f"{subject} {word}"
        for subject, words in offered(released).items()
        for word in words or [""]
        if subject not in today or (word and not is_still_offered(word, today[subject]))
    ]


def test_all_that_the_first_release_offered_is_still_offered():
    assert missing((DATA / "public-first-release.txt").read_text("utf-8").splitlines(), surface()) == []


@pytest.mark.parametrize(
    ("today", "is_kept"),
    [
        ("dxnb.f(a, b=1, *, new=None, c=(2, 3)): more save(path)", True),
        ("dxnb.f(a, b=2, *, c=(2, 3)): save(path)", False),
        ("dxnb.f(a, new=0, b=1, *, c=(2, 3)): save(path)", False),
        ("dxnb.f(a, b=1, *, c=(2, 3), new): save(path)", False),
        ("dxnb.f(a, b=1, *, c=(2, 3)): save(file)", False),
        ("dxnb.g(a, b=1, *, c=(2, 3)): save(path)", False),
    ],
)
def test_that_check_tells_an_addition_from_a_break(today, is_kept):
    assert (not missing(["dxnb.f(a, b=1, *, c=(2, 3)): save(path)"], [today])) == is_kept


def differences(old, new, place=""):
    if isinstance(old, dict) and isinstance(new, dict):
        yield from (f"{place}/{key} is in only one" for key in old.keys() - new.keys())
        yield from (f"{place}/{key} is in only one" for key in new.keys() - old.keys() if not ADDED.fullmatch(key))
        for key in old.keys() & new.keys() - set(FREE):
            yield from differences(old[key], new[key], f"{place}/{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for at, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, f"{place}/{at}")
    elif new != (pytest.approx(old, rel=2e-3, abs=1e-4, nan_ok=True) if isinstance(old, float) else old):
        yield f"{place} was {old!r}, and is {new!r}"


@pytest.mark.parametrize("file", FIXTURES, ids=lambda file: file.stem)
def test_a_released_file_is_saved_again_whole(file, tmp_path):
    dxnb.load(file).save(tmp_path / "again.dxnb")
    old, new = seeded.contents(file), seeded.contents(tmp_path / "again.dxnb")
    # A few optional keys are younger than some of these files.
    optional = re.compile(r"/(columns|names|sample_rate|steering) is in only one")
    assert [found for found in differences(old, new) if not optional.search(found)] == []
    assert new["header"].get("notes") == old["header"].get("notes")


def test_each_tools_seeded_result_and_keys_are_the_first_releases():
    assert list(differences(json.loads((DATA / "seeded.json").read_text("utf-8")), seeded.recorded()))[:10] == []


@pytest.mark.parametrize(("name", "expected"), json.loads((DATA / "zoo-cache-names.json").read_text("utf-8")).items())
def test_the_zoo_finds_the_weights_that_the_first_release_cached(name, expected, monkeypatch):
    """On stand-in data, since the name holds a digest of the recipe, the architecture and the data."""

    def find(file):
        raise FileNotFoundError(file)

    monkeypatch.setattr(cache, "find", find)
    entry = catalogue.ENTRIES[name]
    data = types.SimpleNamespace(x_train=np.arange(270.0).reshape(2, 135), y_train=np.arange(2))
    with pytest.raises(FileNotFoundError, match=re.escape(expected)):
        entry.recipe.model(next(iter(entry.keys)), data, 0)
