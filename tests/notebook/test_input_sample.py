"""The inputs that a coverage view searches: a bounded sample of all that its monitor saw, and the training set."""

import itertools

import numpy as np
import pandas as pd
import pytest

import dxnb
from dxnb.backends.tensorflow.runtime import keras, tf
from dxnb.notebook.input_sample import InputSample, MonitorInputs, sample_of
from dxnb.notebook.widgets.coverage import AtHand, CoverageView
from tests.networks import mirror, rows


def numbered(start, stop):
    return np.arange(start, stop, dtype="float32")[:, None]


def gate():
    """Its first neuron is on only where the first feature is over 10, and far below that it has no gradient."""
    model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(2, "relu"), keras.layers.Dense(2, "relu")])
    model.set_weights([np.eye(2), np.array([-10, 0]), np.eye(2), np.zeros(2)])
    return model


def clicked(coverage, at_hand, *, searches=False):
    view = CoverageView(coverage, "", lambda: at_hand)
    view.selected = {"layer": len(coverage.layers) - 1, "index": 0}
    if searches:
        view._handle_custom_msg({"command": "reach"}, [])
    return view.neuron["reached" if searches else "strongest"]


@pytest.mark.parametrize("lengths", [[9000, 1000], [1000, 9000], [50] * 200])
def test_each_row_has_the_same_chance_whichever_call_brought_it(lengths):
    model, sample, ends = mirror(1), InputSample(most_rows=500), np.cumsum([0, *lengths])
    for start, stop in itertools.pairwise(ends):
        sample.add(model, numbered(start, stop))
    (part,) = sample.parts()
    assert (len(part.x), sample.n_rows) == (500, 10_000)
    np.testing.assert_array_equal(part.x[:, 0], part.numbers)
    # 50 are expected in each tenth, with a standard deviation under 7.
    assert np.abs(np.bincount(part.numbers // 1000) - 50).max() < 25


def test_it_is_bounded_in_bytes_and_holds_copies():
    model, sample, x = mirror(100), InputSample(most_bytes=8000), np.ones((50, 100))
    for _ in range(3):
        sample.add(model, x)
    x[:] = 7
    (part,) = sample.parts()
    assert (part.x.nbytes, part.x.max()) == (8000, 1)


def test_a_monitor_samples_every_kind_of_call_until_a_reset():
    model = mirror(1)
    model.compile("sgd", "mse")
    with dxnb.monitor(model) as monitor:
        inputs = MonitorInputs(monitor._watch)
        model.predict(pd.DataFrame({"age": [0.0, 1.0]}), verbose=0)
        model(numbered(2, 3))
        model.evaluate(numbered(3, 5), numbered(3, 5), verbose=0)
        with pytest.raises(ValueError, match="Data cardinality"):
            model.evaluate(numbered(50, 52), numbered(0, 1), verbose=0)
        before = inputs.seen.snapshot()
        model.predict(dataset := tf.data.Dataset.from_tensor_slices(numbered(5, 9)).batch(2), verbose=0)
        arrays, stream = inputs.seen.parts()
        assert (arrays.x.ravel().tolist(), stream.x, inputs.seen.columns) == ([0, 1, 2, 3, 4], dataset, ["age"])
        assert len(before.parts()) == 1
        assert clicked(monitor.coverage, AtHand(model, inputs.seen))["inputs"][0]["value"] == "8"
        monitor.reset()
        assert not inputs.seen


def test_a_long_array_is_sampled_from_end_to_end():
    model, x = mirror(1), np.maximum(numbered(0, 30_000) - 20_000, 0)
    found = clicked(dxnb.cover(model, x), AtHand(model, x))
    assert found["caption"] == "Excited most by these, of a sample of 10,000 of 30,000 inputs"
    assert int(found["inputs"][0]["label"][1:]) > 29_900


def test_the_training_set_gives_seeds_and_a_domain():
    model, seen, train = gate(), rows([0.5, 2]), rows([0, 0], [12, 3], [12, 3])
    coverage = dxnb.cover(model, seen, criteria=dxnb.NC(0.5, scaling="none"))
    at_hand = AtHand(model, seen, train=sample_of(model, train))
    strongest = clicked(coverage, at_hand)
    assert strongest["caption"].endswith("1 input. Excited most by these, of 3 inputs in the training set")
    assert [(card["label"], card["value"]) for card in strongest["inputs"]] == [("#1", "2")]  # Its twin is left out.
    assert clicked(coverage, at_hand, searches=True)["caption"].startswith("Reached")
    assert "add --train or --domain" in clicked(coverage, AtHand(model, seen), searches=True)["caption"]


def test_one_input_is_searched_within_the_range_of_the_profile():
    model, seen = mirror(2), rows([0, 0])
    profile = dxnb.profile(model, rows([0, 0], [4, 4]))
    coverage = dxnb.cover(model, seen, profile=profile, criteria=dxnb.NC(0.5, scaling="none"))
    assert clicked(coverage, AtHand(model, seen), searches=True)["caption"].startswith("Reached")


def test_a_neuron_that_was_on_for_inputs_not_at_hand_is_not_called_dead():
    model, at_rest = gate(), rows([0, 1], [1, 0])
    coverage = dxnb.cover(model, rows([13, 0]), criteria=dxnb.NC(5, scaling="none"))
    for searches in (False, True):
        caption = clicked(coverage, AtHand(model, at_rest), searches=searches)["caption"]
        assert caption.endswith("It has reached 3 with other inputs or weights.")


def test_a_row_with_nan_does_not_hide_the_others():
    model, x = gate(), rows([13, 0], [np.nan, 1], [0, 1])
    found = clicked(dxnb.cover(model, x[::2]), AtHand(model, sample_of(model, x)))
    assert found["caption"] == "Excited most by these, of a sample of 2 of 3 inputs"
    assert [card["label"] for card in found["inputs"]] == ["#0"]
