"""What a reader of `dxnb report`'s page sees before unfolding anything."""

import re
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

import dxnb
from dxnb.audit.problem import QUESTIONS, ShownInput
from dxnb.plots import shown_inputs
from dxnb.plots.report import allowed_changes
from dxnb.plots.report.page import head_and_body

DATA = Path(__file__).parents[1] / "data"
LEVELS = np.array([0.1, 0.45, 0.55, 0.9, 0.9], np.float32)
PICTURES = np.ones((5, 4, 4, 1), np.float32) * LEVELS[:, None, None, None]
LABELS, NAMES = [0, 0, 1, 1, 0], ["<i>dark", "light"]


def by_brightness(bar):
    def model(x):
        light = 1 / (1 + np.exp(40 * (bar - x.mean((1, 2, 3)))))
        return np.stack([1 - light, light], 1)

    return model


def seen(result):
    """The text outside the folds, and the number of pictures there."""
    page = re.sub(r"<(details|style)>.*?</\1>", "", head_and_body({"result.dxnb": result}), flags=re.S)
    texts, tags, reader = [], [], HTMLParser()
    reader.handle_data, reader.handle_starttag = texts.append, lambda name, _: tags.append(name)
    reader.feed(page)
    assert "i" not in tags
    return " ".join(" ".join(texts).split()), tags.count("img")


def searched(limit, rows=slice(None)):
    how = {"constraint": dxnb.Conditions(brightness=limit), "domain": dxnb.Domain(0, 1), "class_names": NAMES}
    return dxnb.explore(by_brightness(0.5), PICTURES[rows], LABELS[rows], **how)


def test_a_suite_has_a_verdict_no_jargon_and_the_input_that_already_failed(tmp_path):
    searched(0.1).save(tmp_path / "suite.dxnb")
    suite = dxnb.load(tmp_path / "suite.dxnb")
    text, n_pictures = seen(suite)
    assert "Yes: a change led to another answer on 2 of 4 inputs that had passed Of all 5 inputs, 1 failed" in text
    assert re.search("brightened by 10%.*model says: light.*What failed with no change at all Input 4", text)
    assert not re.search("seed|exhausted|objective|L2", text, re.I)
    assert n_pictures == 2 * 2 + 1
    np.testing.assert_array_equal(suite[:1]._data.already_failing, PICTURES[4:])


def test_a_search_that_found_nothing_claims_no_proof():
    text, n_pictures = seen(searched(0.01, slice(4)))
    assert "✓ No change that was tried led to another answer, on 4 inputs That is no proof" in text
    assert n_pictures == 0


def test_a_comparison_says_which_is_worse_and_shows_it():
    x, y = np.repeat(PICTURES[:4], 10, 0), np.repeat(LABELS[:4], 10)
    text, n_pictures = seen(dxnb.compare(by_brightness(0.5), by_brightness(0.7), x, y, class_names=NAMES))
    assert re.search("✗ The new version is worse.*10 got worse and 0 better.*old: light ✗ new: <i>dark", text)
    assert (n_pictures, "McNemar" in text) == (6, False)
    assert "? The versions disagree on 10 of 40" in seen(dxnb.compare(by_brightness(0.5), by_brightness(0.7), x))[0]


def test_a_scan_lists_every_problem_and_every_question():
    scan = dxnb.load(DATA / "format1-scan.dxnb")
    text, _ = seen(scan)
    assert all(it.summary in text and it.advice in text and it.code not in text for it in scan.problems)
    assert text.count("Not checked") == len(QUESTIONS) - len(scan.checked)
    assert len(scan.plot().subfigs) > len(scan.problems) > 0


def test_an_outline_lies_around_its_box():
    shown = ShownInput("", "train", 0, "", "", False, np.zeros((4, 4, 1), np.float32), (1, 2, 1, 1))
    (image,) = shown_inputs.captioned([shown], dxnb.Domain(0, 1))
    rows, columns = np.nonzero(image.picture.any(2))
    assert (rows.min(), rows.max(), columns.min(), columns.max()) == (28 - 2, 56 + 1, 56 - 2, 84 + 1)


@pytest.mark.parametrize(
    ("constraint", "words"),
    [
        (dxnb.Ball(0.1), "by up to 0.1. Such changes are made on purpose"),
        (dxnb.Features(max_changed=2), "At most 2 columns"),
        (dxnb.Conditions(typo=2), "given 2 typos"),
        (dxnb.Conditions(shift=2, rain=(np.add, 0.5)), "changed by rain, at a strength of 0.5, shifted by 2 px"),
    ],
)
def test_what_could_change_is_told_in_plain_words(constraint, words):
    assert words in allowed_changes.sentence(constraint._to_json(), are_sounds=False)
