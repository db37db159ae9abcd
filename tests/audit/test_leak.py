import numpy as np
import pandas as pd
import pytest

import dxnb
from dxnb.zoo import upstream
from tests.audit.one_check import only, saying

GENERATOR = np.random.default_rng(0)
ROWS = GENERATOR.normal(size=(700, 12))


def in_batches(*arrays):
    return (tuple(part[at : at + 64] for part in arrays) for at in range(0, len(arrays[0]), 64))


def test_exact_repeats_whatever_the_dtype_or_the_order_of_columns():
    train = pd.DataFrame({"age": [30, 41, 30, 0], "city": ["Oslo", "Rome", "Oslo", None], "pay": [1, np.nan, 1, 2]})
    test = pd.DataFrame({"pay": [np.nan, 1, 1, 2], "city": ["Rome", "Rome", "Oslo", None], "age": [41, 30, 30, -0.0]})
    assert dxnb.find_repeats(test, train).tolist() == [1, -1, 0, 3]


def test_changed_copies_of_digits_and_few_look_alikes(digits):
    copies = 0.8 * digits.x_train[:50] + GENERATOR.normal(0.1, 0.03, (50, 28, 28, 1))
    x = np.concatenate([copies, digits.x_test[:200]])
    twins = dxnb.find_repeats(x, digits.x_train)
    assert (twins[:50].tolist(), (twins[50:] >= 0).mean() <= 0.01) == (list(range(50)), True)
    assert (dxnb.find_repeats(x, digits.x_train, near=False) == -1).all()
    first = [np.moveaxis(it, 3, 1) for it in (x[:60], digits.x_train[:2000])]
    assert dxnb.find_repeats(*map(in_batches, first)).tolist() == [*range(50), *[-1] * 10]


def test_sounds_sentences_rows_and_several_inputs():
    clips = GENERATOR.normal(size=(60, 4000))
    assert dxnb.find_repeats(np.stack([np.roll(clips[7], 90) / 3, clips[59]]), clips[:50]).tolist() == [7, -1]
    words = ["".join(GENERATOR.choice(list("abcdefghijklmnop"), 5)) for _ in range(300)]
    texts = [" ".join(GENERATOR.choice(words, 12)) for _ in range(100)]
    assert dxnb.find_repeats([f"{texts[3].upper()}!", texts[4], texts[99]], texts[:90]).tolist() == [3, 4, -1]
    test = np.vstack([ROWS[:3].round(2), ROWS[600:]])
    assert dxnb.find_repeats(test, ROWS[:600]).tolist() == [0, 1, 2, *[-1] * 100]
    named = [{"a": it[:, :5], "b": it[:, 5]} for it in (test, ROWS[:600])]
    assert dxnb.find_repeats(*named).tolist() == [0, 1, 2, *[-1] * 100]


def test_inputs_of_another_form_are_refused():
    with pytest.raises(dxnb.Error, match=r"x_train holds tables of shape \(5,\), and the first tests .*\(12,\)"):
        dxnb.find_repeats(ROWS, ROWS[:, :5])


def by_sign(x):
    return saying(x[:, 0] > 0, 2)


def test_the_accuracy_without_them():
    """50 repeats, all right, and 100 other tests, of which 30 are wrong."""
    x = np.vstack([ROWS[100:150], ROWS[600:]])
    y = (x[:, 0] > 0) ^ (np.arange(150) >= 120)
    (found,) = only("leak", by_sign, x, y, train=ROWS[:600]).problems
    assert (found.severity, found.index.tolist()) == ("serious", list(range(50)))
    assert found.summary == (
        "50 of 150 tests (33.3%) repeat a training input exactly; without them the accuracy is 70.0%, not 80.0%."
    )
    assert [it.place for it in found._shown] == [0, 9, 19, 29, 39, 49, 100, 109, 119, 129, 139, 149]
    assert (eval(found.code, {"dxnb": dxnb, "x_test": x, "x_train": ROWS[:600]})[:50] == np.arange(100, 150)).all()
    (streamed,) = only("leak", by_sign, in_batches(x, y), train=in_batches(ROWS[:600])).problems
    assert streamed.summary == found.summary
    assert only("leak", by_sign, x, ~y, train=ROWS[:600]).problems[0].severity == "notable"
    barely = (x[:, 0] > 0) ^ (np.arange(150) % 5 == 0) ^ (np.arange(150) == 51)  # 20% wrong, and 21% without them.
    assert only("leak", by_sign, x, barely, train=ROWS[:600]).problems[0].severity == "notable"
    assert "none is left" in only("leak", by_sign, x, train=x).problems[0].summary


def test_a_regressors_error_without_them():
    x = np.vstack([ROWS[:100], ROWS[600:]])
    (found,) = only("leak", lambda x: x[:, :1], x, x[:, 0] + (np.arange(200) >= 100), train=ROWS[:600]).problems
    assert found.summary.endswith("without them the mean error is 1, not 0.5.")


@pytest.mark.parametrize("rows", [ROWS, (ROWS[:, :4] > 0) * 1.0, ROWS[:, :2], ROWS[:, :1]])
def test_rows_that_match_by_chance_are_no_leak(rows):
    assert not only("leak", by_sign, rows[500:], ROWS[500:, 5] > 0, train=rows[:500]).problems


@pytest.mark.slow
def test_the_real_repeats_of_drebin_and_of_the_driving_frames(real_data):
    apps = np.random.default_rng(0).permutation(upstream.arrays("drebin215.npz")["x"])
    known = set(map(bytes, apps[1000:]))
    assert (dxnb.find_repeats(apps[:1000], apps[1000:]) >= 0).tolist() == [bytes(it) in known for it in apps[:1000]]
    frames = upstream.arrays("driving.npz")["x"]
    twins = dxnb.find_repeats(frames[::10], np.delete(frames, np.s_[::10], 0))
    places = np.delete(np.arange(len(frames)), np.s_[::10])[twins]
    assert (twins >= 0).mean() > 0.4
    assert np.abs(places - np.arange(0, len(frames), 10))[twins >= 0].max() <= 3
    assert (dxnb.find_repeats(frames[:150], frames[170:]) == -1).all()
