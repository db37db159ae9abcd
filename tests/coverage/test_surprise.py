"""`dxnb.surprise` and its result."""

import zipfile

import numpy as np
import pandas as pd
import pytest

import dxnb
from dxnb.backends.tensorflow.runtime import tf
from dxnb.plots.surprise import thumbnails
from tests.networks import mirror, mlp


@pytest.fixture(scope="module")
def mixed(digits):
    return np.concatenate([digits.x_test[:160], 1 - digits.x_test[160:200]])


@pytest.fixture(scope="module")
def found(lenet, lenet_profile, mixed):
    return dxnb.surprise(lenet, mixed, profile=lenet_profile)


def texts_of(figure):
    figure._repr_png_()
    return [text.get_text() for text in figure.findobj(lambda artist: hasattr(artist, "get_text"))]


def test_held_out_digits_are_flagged_at_the_rate(lenet, lenet_profile, digits):
    for rate, least, most in ((0.01, 0.002, 0.025), (0.2, 0.15, 0.25)):
        clean = dxnb.surprise(lenet, digits.x_test, profile=lenet_profile, rate=rate)
        assert least < clean.unfamiliar.mean() == clean.share < most
        assert not clean.drifted
        assert repr(clean).startswith("These 1,000 inputs show no drift: ")


def test_inverted_digits_are_found_and_shown_beside_training_digits(found, mixed, digits):
    assert found.scores[160:].min() > found.scores[:160].max()
    assert found.unfamiliar[160:].all()
    assert (found.drifted, found.layer) == (True, "conv1")
    assert found.oddest.tolist() == np.argsort(-found.scores)[:8].tolist()
    for case in found._cases:
        np.testing.assert_array_equal(case.x, mixed[case.index])
        np.testing.assert_array_equal(
            [it.x for it in case.neighbours], digits.x_train[[it.index for it in case.neighbours]]
        )
    assert f"train #{found._cases[0].neighbours[0].index}" in texts_of(found.plot())


def test_a_training_input_is_most_like_itself(lenet, lenet_profile, digits):
    places = lenet_profile._knowledge.examples.places[:5]
    cases = dxnb.surprise(lenet, digits.x_train[places], profile=lenet_profile)._cases
    assert [case.neighbours[0].index for case in cases] == [places[case.index] for case in cases]


def test_batches_and_sources_change_nothing(lenet, lenet_profile, mixed, found):
    again = dxnb.surprise(lenet, tf.data.Dataset.from_tensor_slices(mixed).batch(7), profile=lenet_profile)
    np.testing.assert_allclose(again.scores, found.scores, atol=1e-3)
    assert (again.oddest.tolist(), again.p_value) == (found.oddest.tolist(), found.p_value)
    np.testing.assert_array_equal(again._cases[0].x, found._cases[0].x)


def test_one_odd_input_is_no_drift_but_a_handful_is(lenet, lenet_profile, mixed):
    one, among, few = (dxnb.surprise(lenet, x, profile=lenet_profile) for x in (mixed[-1:], mixed[156:161], mixed[-4:]))
    assert (one.drifted, among.drifted, few.drifted) == (False, False, True)
    assert repr(one).startswith("This input is unfamiliar to the model.")


def test_it_is_saved_whole(found, tmp_path):
    found.save(tmp_path / "found.dxnb")
    opened = dxnb.load(tmp_path / "found.dxnb")
    assert repr(opened) == repr(found)
    np.testing.assert_array_equal(opened.scores, found.scores)
    assert thumbnails(opened) == thumbnails(found)


def test_a_profiles_file_holds_training_inputs_only_if_asked(
    lenet, lenet_profile, lenet_coverage, mixed, found, tmp_path
):
    def names(saved, **options):
        saved.save(tmp_path / "it.dxnb", **options)
        with zipfile.ZipFile(tmp_path / "it.dxnb") as zipped:
            return " ".join(zipped.namelist())

    assert "surprise" not in names(lenet_coverage)
    assert "examples" not in names(lenet_profile)
    assert (tmp_path / "it.dxnb").stat().st_size < 60_000
    without = dxnb.surprise(lenet, mixed, profile=dxnb.load(tmp_path / "it.dxnb"))
    np.testing.assert_array_equal(without.scores, found.scores)
    assert "examples=True" in without.notes[0]
    assert not any("train #" in text for text in texts_of(without.plot()))
    assert "examples" in names(lenet_profile, examples=True)
    assert repr(dxnb.surprise(lenet, mixed, profile=dxnb.load(tmp_path / "it.dxnb"))) == repr(found)


def test_a_profile_of_ranges_alone_serves_the_criteria_and_says_how_to_get_the_rest(
    lenet, lenet_profile, mixed, tmp_path
):
    lenet_profile._without_surprise().save(tmp_path / "old.dxnb")
    old = dxnb.load(tmp_path / "old.dxnb")
    assert "For surprise and drift, make it again" in repr(old)
    with pytest.raises(dxnb.Error, match=r"still serves the six criteria.*dxnb\.profile\(model, x_train\)"):
        dxnb.surprise(lenet, mixed, profile=old)
    with dxnb.monitor(lenet, profile=old) as mon:
        lenet(mixed)
    assert (mon.surprise, mon.history[0].surprise) == (None, None)
    assert mon.coverage["kmnc"] > 0


def test_a_tables_row_is_told_by_the_column_that_is_off():
    model = mirror(3)
    train = pd.DataFrame(np.random.default_rng(0).normal(50, 5, (400, 3)), columns=["age", "$pay$", "debt"])
    with pytest.warns(dxnb.Warning, match="The inputs run from"):
        found = dxnb.surprise(model, train[:20].assign(debt=900.0), profile=dxnb.profile(model, train))
    assert found.notes[0].startswith("The inputs run from")
    assert thumbnails(found)[0][0]["text"].startswith("debt = 900")
    assert any(text.startswith("debt = 900") for text in texts_of(found.plot()))


def test_an_interrupt_keeps_the_scores_so_far(lenet, lenet_profile, mixed, found):
    def source():
        yield mixed[:50]
        raise KeyboardInterrupt

    with pytest.raises(dxnb.Interrupted) as stopped:
        dxnb.surprise(lenet, source(), profile=lenet_profile)
    assert not stopped.value.partial.complete
    np.testing.assert_allclose(stopped.value.partial.scores, found.scores[:50], atol=1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rate": 5}, "rate=5 is not between 0 and 1"),
        ({"rate": 0}, "rate=0 is not between 0 and 1"),
        ({"rate": "1%"}, "rate='1%'"),
        ({"profile": None}, "profile=None, and surprise"),
        ({"profile": "p.dxnb"}, "is not a Profile"),
        ({"domain": (0, 1)}, "is not a Domain"),
        ({"model": mlp}, "architecture differs"),
    ],
)
def test_bad_arguments(lenet, lenet_profile, mixed, options, message):
    arguments = {"model": lambda: lenet, "profile": lenet_profile, **options}
    with pytest.raises(dxnb.Error, match=message):
        dxnb.surprise(arguments.pop("model")(), mixed, **arguments)


def test_too_few_distinct_inputs_still_make_a_profile(tmp_path):
    model, x = mirror(2), np.tile(np.eye(2, dtype=np.float32), (50, 1))
    dxnb.profile(model, x).save(tmp_path / "few.dxnb")
    with pytest.raises(dxnb.Error, match="at least 10 that the model tells apart"):
        dxnb.surprise(model, x, profile=dxnb.load(tmp_path / "few.dxnb"))
