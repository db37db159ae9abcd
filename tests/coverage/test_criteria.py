"""Each criterion on a tiny network, worked by hand."""

import dataclasses

import numpy as np
import pytest

import dxnb
from dxnb.backends.tensorflow.runtime import keras
from tests.networks import TwoMirrors, layers, mirror, rows

pytestmark = pytest.mark.filterwarnings("ignore:The inputs run from")


def hits(model, x, criterion, train=None, **options):
    profile = None if train is None else dxnb.profile(model, train, **options)
    return dxnb.cover(model, x, profile=profile, criteria=criterion, **options).layers["a"].hits(criterion).tolist()


def test_all_six_on_a_network_with_weights():
    # hidden = relu(a + b, a - b), and out = (hidden 0 - 2 × hidden 1, 1).
    model = keras.Sequential([keras.Input((2,)), layers.Dense(2, "relu", name="hidden"), layers.Dense(2, name="out")])
    model.set_weights([rows([1, 1], [1, -1]), rows(0, 0), rows([1, 0], [-2, 0]), rows(0, 1)])
    # Training: hidden (0, 0), (4, 0), (2, 2); out (0, 1), (4, 1), (-2, 1).
    profile = dxnb.profile(model, rows([0, 0], [2, 2], [2, 0]))
    assert profile.low["out"].tolist() == [-2, 1]
    assert profile.high["hidden"].tolist() == [4, 2]
    assert profile.mean["hidden"] == pytest.approx([2, 2 / 3])
    assert profile.std["hidden"] == pytest.approx([(8 / 3) ** 0.5, (8 / 9) ** 0.5])
    # Test: hidden (2, 0), (5, 5); out (2, 1), (-5, 1).
    criteria = [dxnb.NC(0.5), dxnb.KMNC(2), dxnb.NBC(), dxnb.SNAC(), dxnb.TKNC(), dxnb.TKNP()]
    cov = dxnb.cover(model, rows([1, 1], [5, 0]), profile=profile, criteria=criteria)
    assert [cov[c] for c in criteria] == [3 / 4, 4 / 8, 3 / 8, 2 / 4, 3 / 4, 2]
    assert cov.uncovered("nc") == cov.uncovered("tknc") == [("hidden", 1)]
    assert cov.layers["out"]["nbc"] == 1 / 4


def test_nc_scales_each_input_by_its_own_extremes_and_is_strict():
    assert hits(mirror(4), rows([10, 12, 13, 14]), dxnb.NC(0.5)) == [[False], [False], [True], [True]]


def test_nc_scales_before_the_channel_mean():
    # Channel 0 is (0, 8) and channel 1 is (1, 2): scaled means 0.5 and 0.19. Scaling the means would give 1 and 0.
    x = rows([[0, 1], [8, 2]])
    assert hits(mirror(2, 2), x, dxnb.NC(0.1)) == [[True], [True]]
    assert hits(mirror(2, 2), x, dxnb.NC(0.6)) == [[False], [False]]


def test_nc_unscaled_compares_raw_values():
    assert hits(mirror(3), rows([-1, 2, 2.5]), dxnb.NC(2, scaling="none")) == [[False], [False], [True]]


@pytest.mark.parametrize("level", [0, 0.1, 0.7, -3.3, 1e6 / 3])
def test_a_constant_output_or_a_channel_at_the_floor_scales_to_zero(level):
    x = np.full((1, 27, 27, 2), level, np.float32)
    assert hits(mirror(27, 27, 2), x, dxnb.NC(0)) == [[False], [False]]
    x[..., 1] += abs(level) + 1
    assert hits(mirror(27, 27, 2), x, dxnb.NC(0)) == [[False], [True]]


def test_a_one_unit_layer_is_unreachable_not_dead():
    cov = dxnb.cover(TwoMirrors(2), rows([0, 1, 9]), criteria=[dxnb.NC(), dxnb.NC(0.5, scaling="none")])
    assert cov.uncovered(dxnb.NC()) == [("a", 0), ("b", 0)]
    assert cov.unreachable(dxnb.NC()) == [("b", 0)]
    assert cov.unreachable(dxnb.NC(0.5, scaling="none")) == []
    assert "Unreachable under NC(threshold=0.5), not dead: b" in repr(cov)


@pytest.mark.parametrize(("value", "section"), [(0, 0), (1.9, 0), (2, 1), (6, 3), (8, 3), (-0.01, None), (8.01, None)])
def test_kmnc_sections_are_closed_below_and_the_last_is_closed_above(value, section):
    assert hits(mirror(1), rows([value]), dxnb.KMNC(4), rows([0], [8])) == [[i == section for i in range(4)]]


def test_a_constant_neuron_has_one_reachable_section():
    assert hits(mirror(1), rows([3], [3], [4]), dxnb.KMNC(3), rows([3], [3])) == [[True, False, False]]


def test_a_value_inside_the_guard_counts_in_the_end_section_and_hits_no_corner():
    x = rows([np.nextafter(np.float32(1), 0)], [np.nextafter(np.float32(8), 9)])
    assert hits(mirror(1), x, dxnb.KMNC(3), rows([1], [8])) == [[True, False, True]]
    assert hits(mirror(1), x, dxnb.NBC(), rows([1], [8])) == [[False, False]]


@pytest.mark.parametrize(
    ("sigma", "expected"),
    [
        (0, [[True, False], [False, True]]),
        (0.5, [[False, False], [False, True]]),
        (1, [[False, False], [False, False]]),
    ],
)
def test_corners_lie_strictly_beyond_sigma_deviations(sigma, expected):
    train, x = rows([0, 0], [4, 4]), rows([-1, 6], [4, 0])  # Both deviations are 2.
    assert hits(mirror(2), x, dxnb.NBC(sigma), train) == expected
    assert hits(mirror(2), x, dxnb.SNAC(sigma), train) == [[upper] for _, upper in expected]


def test_tknc_gives_ties_to_the_lower_index_and_caps_k():
    x = rows([1, 5, 5, 5])
    assert hits(mirror(4), x, dxnb.TKNC(1)) == [[False], [True], [False], [False]]
    assert hits(mirror(4), x, dxnb.TKNC(2)) == [[False], [True], [True], [False]]
    assert hits(mirror(4), x, dxnb.TKNC(99)) == [[True]] * 4


def test_tknp_spans_layers_and_may_ignore_order():
    x = rows([3, 2, 1, 1, 0], [9, 8, 0, 5, 4], [2, 3, 1, 1, 0], [3, 2, 1, 0, 1], [3, 1, 2, 1, 0])
    criteria = [dxnb.TKNP(1), dxnb.TKNP(2), dxnb.TKNP(2, ordered=False)]
    cov = dxnb.cover(TwoMirrors(3), x, criteria=criteria)
    assert [cov[c] for c in criteria] == [3, 4, 2]


def test_element_neurons_are_the_scalars_in_row_major_order():
    assert hits(mirror(2, 2), rows([[0, 1], [8, 2]]), dxnb.TKNC(1), neurons="element") == [
        [False],
        [False],
        [True],
        [False],
    ]


def test_overflow_hits_nothing_and_is_reported():
    model = keras.Sequential([keras.Input((3,)), layers.Rescaling([1e38, 1, 1], name="a")])
    profile = dxnb.profile(model, rows([0, 0, 0], [0, 4, 4]))
    with pytest.warns(dxnb.Warning, match="1 of the inputs made some neuron NaN or infinite"):
        cov = dxnb.cover(model, rows([7, 1, 2]), profile=profile)
    layer = cov.layers["a"]
    assert (cov["nc"], cov["nbc"], cov["tknp"]) == (0, 0, 0)
    assert layer.hits("kmnc").sum(1).tolist() == [0, 1, 1]
    assert layer.hits("tknc")[:, 0].tolist() == [False, False, True]
    assert "1 input gave NaN or infinite values" in repr(cov)
    with pytest.warns(dxnb.Warning, match="leaves those values out"):
        assert dxnb.profile(model, rows([7, 1, 2], [0, 1, 2])).high["a"].tolist() == [0, 1, 2]


def test_criteria_are_frozen_values():
    assert {dxnb.NBC(1), dxnb.NBC(1.0), dxnb.SNAC(1), dxnb.KMNC(np.int64(5))} == {
        dxnb.NBC(1),
        dxnb.SNAC(1),
        dxnb.KMNC(5),
    }
    with pytest.raises(dataclasses.FrozenInstanceError):
        dxnb.NC().threshold = 0.1


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: dxnb.NC(50), "threshold=50 lies outside.*scaling='none'"),
        (lambda: dxnb.NC(float("nan")), "threshold=nan"),
        (lambda: dxnb.NC(0.5, scaling="max"), "scaling='max'.*'layer' or 'none'"),
        (lambda: dxnb.KMNC(0), "k=0"),
        (lambda: dxnb.TKNC(1.5), "k=1.5"),
        (lambda: dxnb.NBC(-1), "sigma=-1"),
        (lambda: dxnb.TKNP(1, ordered="no"), "ordered='no'"),
    ],
)
def test_bad_settings(make, message):
    with pytest.raises(dxnb.Error, match=message):
        make()
