"""A cause rebuilds its input exactly, and bad arguments get a message."""

import json
import re

import numpy as np
import pytest

import dxnb
from dxnb import Domain
from dxnb.conditions.conditions import Conditions
from dxnb.conditions.words import describe
from dxnb.data.infer_domain import settle
from dxnb.data.seeds import Seeds

PIXELS = Domain(0, 1, levels=256)
WAV = Domain(-32768, 32767, levels=2**16, sample_rate=8000)


def rain(x, strength):
    """Its random numbers and its mean would both depend on the batch."""
    x[np.random.default_rng(0).random(x.shape) < strength] = x.mean()
    return x


FOR_IMAGES = Conditions(
    **{"rotate": 15, "shift": 2, "zoom": 0.1, "shear": 7, "blur": 1.2, "motion": 3, "brightness": 0.13},
    **{"contrast": 0.3, "noise": 0.05, "fog": 0.4, "jpeg": 25, "rain": (rain, 1 / 3)},
)
FOR_AUDIO = Conditions(gain=6, noise=0.1, speed=0.1, shift=0.05, muffle=700, clip=0.5, rain=(rain, 0.01))
CASES = {
    "digits": (FOR_IMAGES, (28, 28, 1), PIXELS),
    "no channels": (FOR_IMAGES, (9, 13), Domain(-1, 1)),
    "photos": (FOR_IMAGES, (70, 67, 3), Domain(0, 255, levels=256)),
    "mono": (FOR_AUDIO, (3001,), WAV),
    "stereo": (FOR_AUDIO, (999, 2), Domain(-1, 1, sample_rate=8000)),
}


def fitted(conditions, shape, domain=PIXELS, n=3, **options):
    levels = (domain.levels or 10**6) - 1
    drawn = np.random.default_rng(0).integers(0, levels + 1, (n, *shape)) / levels
    x = (domain.low + drawn * (domain.high - domain.low)).astype(np.float32)
    x = np.round(x) if domain.high > 1 else x
    return conditions._fitted(settle(domain, Seeds(x))[1], **options), x


@pytest.mark.parametrize("case", CASES)
def test_a_saved_cause_rebuilds_its_input_alone_or_in_any_batch(case):
    conditions, shape, domain = CASES[case]
    changes, x = fitted(conditions, shape, domain, n=40)
    rng = np.random.default_rng(1)
    strengths = rng.uniform(changes.lowest, 1.1, (40, changes.size)) * (rng.random((40, changes.size)) < 0.6)
    strengths[0] = 0
    found = changes.apply(x, strengths)
    assert found[0].tobytes() == x[0].tobytes()
    assert (found != x).reshape(40, -1).any(1)[1:].all()
    assert changes.space.holds(found).all()
    assert not changes.space.is_off_grid(found).any()

    order = rng.permutation(40)[:17]
    assert np.array_equal(changes.apply(x, strengths[order], order), found[order])
    causes = json.loads(json.dumps([changes.cause(row) for row in strengths]))
    assert np.array_equal(conditions.apply(x, causes, domain), found)
    for seed, cause, expected, row in zip(x, causes, found, strengths, strict=True):
        assert np.array_equal(conditions.apply(seed, cause, domain), expected)
        assert np.array_equal(conditions.apply(seed.astype(np.float64), cause, domain), expected)
        np.testing.assert_allclose(changes.strengths(cause), changes.snapped(row), atol=1e-9)


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32", "float64"])
@pytest.mark.parametrize("cause", [{}, {"rotate": 0, "shift": (0, 0), "noise": 0.0, "jpeg": 100}])
def test_no_change_gives_the_input_back(dtype, cause):
    x = np.random.default_rng(0).uniform(0, 255, (2, 8, 8, 3)).astype(dtype)
    back = Conditions().apply(x, cause, Domain(0, 255, levels=256))
    assert (back.dtype, back.tobytes()) == (x.dtype, x.tobytes())
    assert not np.shares_memory(back, x)


def test_pixels_that_stay_on_their_level_keep_their_bits():
    x = np.arange(256, dtype=np.float32).reshape(16, 16) * np.float32(1 / 255)
    assert np.array_equal(Conditions().apply(x, {"brightness": 0.001}), x)


def test_the_random_patterns_never_change():
    """Saved causes depend on them. They are RandomState(0)'s, which NumPy keeps for good."""
    black = np.zeros((5, 5))
    noise = Conditions().apply(black, {"noise": 0.1}, Domain(0, 1))
    np.testing.assert_allclose(noise[0, :3], [0.1764052, 0.0400157, 0.0978738], atol=1e-6)
    fog = Conditions().apply(black, {"fog": 1}, Domain(0, 1))
    np.testing.assert_allclose(fog[0, :3], 0.5 + np.array([0.5488135, 0.7151894, 0.6027634]) / 2, atol=1e-6)


def test_causes_are_round_numbers_within_the_limits():
    changes, _ = fitted(Conditions(blur=1, shift=2, rotate=15, jpeg=30, rain=(rain, 1 / 3)), (28, 28))
    assert changes.names == ("rain", "rotate", "shift", "blur", "jpeg")
    cause = changes.cause(np.array([1, -0.402, 0.151, 0, 0.001, 0.5]))
    assert cause == {"rain": 1 / 3, "rotate": -6.0, "shift": (0.3, 0.0), "jpeg": 65.0}
    assert changes.cause(np.array([-1, -7, 0, 0, 2, 1])) == {"rotate": -15.0, "blur": 1.0, "jpeg": 30.0}
    assert changes.severity(np.array([[0, -0.4, 0.3, 0.4, 0, 0.1]])) == pytest.approx([1])


def test_a_sweep_goes_each_way_from_no_change_to_the_limit():
    changes, _ = fitted(Conditions(shift=2, jpeg=20), (28, 28))
    values, strengths = changes.sweep("shift", 3)
    assert values.tolist() == [0, 1, 2]
    assert [changes.cause(row)["shift"] for row in strengths[1]] == [(1, 0), (-1, 0), (0, 1), (0, -1)]
    assert changes.sweep("jpeg", 5)[0].tolist() == [100, 80, 60, 40, 20]


def test_the_defaults_suit_the_input():
    def limits(*arguments, **options):
        return fitted(Conditions(), *arguments, **options)[0].conditions._limits

    assert (limits((28, 28))["shift"], limits((224, 224, 3))["shift"]) == (2, 14)
    assert set(limits((8000,), WAV)) == {"speed", "shift", "muffle", "noise", "gain"}
    assert set(limits((8000,), Domain(-1, 1))) == {"speed", "noise", "gain"}
    in_place = {"blur", "contrast", "brightness", "noise"}
    assert set(limits((32, 32, 3), Domain(0, 1, steering=True))) == set(limits((32, 32), in_place=True)) == in_place


def test_words():
    assert describe({}) == "unchanged"
    assert describe({"rotate": -6.0, "blur": 0.5}) == "turned 6° clockwise and blurred by 0.5 px"
    assert describe({"shift": [1, -2], "rain": 0.2}) == "shifted 1 px down and 2 px left, and given rain of 0.2"
    assert describe({"shift": -0.02, "gain": 3}, is_audio=True) == "started 20 ms early and made 3 dB louder"
    assert describe({"fog": 2}, own=["fog"]) == "given fog of 2"


def test_saved_settings_come_back_without_the_users_function():
    plain = Conditions(rotate=15, jpeg=30)
    assert repr(plain) == "Conditions(rotate=15, jpeg=30)"
    assert {Conditions._from_json(json.loads(json.dumps(plain._to_json())))} == {plain}
    loaded = Conditions._from_json(FOR_IMAGES._to_json())
    assert "rain=(rain, 0.333" in repr(FOR_IMAGES)
    assert loaded.apply(np.zeros((8, 8)), {"brightness": 0.2}).max() == pytest.approx(0.2)
    with pytest.raises(dxnb.Error, match="functions are never saved"):
        loaded.apply(np.zeros((8, 8)), {"rain": 0.1})


def test_a_function_of_the_users_may_change_a_table():
    world = Conditions(inflation=(lambda x, strength: x * (1 + strength), 0.5))
    rows, domain = np.array([[10, 1], [20, 2], [90, 3]]), Domain([0, 0], [100, 10], levels=[101, 11])
    assert world.apply(rows, {"inflation": 0.3}, domain).tolist() == [[13, 1], [26, 3], [100, 4]]
    assert world.apply(rows[1], {"inflation": 0.3}, domain).tolist() == [26, 3]


IMAGE = np.full((8, 8), 0.2)


def with_own(function):
    return Conditions(mine=(function, 1)).apply(IMAGE, {"mine": 1})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Conditions(rotat=3), "rotat=3 is no condition. Did you mean 'rotate'?"),
        (lambda: Conditions(rain=rain), "pass rain=(function, limit)"),
        (lambda: Conditions(rain=(rain, 0)), "The limit of rain=0 is too small"),
        (lambda: Conditions(rotate=(-5, 5)), "rotate=(-5, 5) is not a finite number"),
        (lambda: Conditions(blur=-1), "blur=-1 is too small"),
        (lambda: Conditions(zoom=1.2), "zoom=1.2 is too large. Pass up to 0.9"),
        (lambda: Conditions(brightness=30), "as share of the range"),
        (lambda: Conditions(jpeg=0.5), "jpeg=0.5 is not a count"),
        (lambda: Conditions(rotate=5, gain=3), "not all for one kind of input"),
        (lambda: fitted(Conditions(rotate=0), (8, 8)), "allows no change"),
        (lambda: fitted(Conditions(gain=3), (8, 8)), "gain= is a condition for audio. Inputs of shape (8, 8) are ima"),
        (lambda: fitted(Conditions(), (20,)), "search with dxnb.Features"),
        (lambda: fitted(Conditions(shift=100), (8000,), WAV), "Pass fewer seconds"),
        (lambda: fitted(Conditions(muffle=5000), (8000,), WAV), "Pass up to 4000"),
        (lambda: fitted(Conditions(muffle=500), (8000,), Domain(-1, 1)), "needs the clips' sample rate"),
        (lambda: fitted(Conditions(zoom=0.1), (8, 8), in_place=True), "zoom= moves"),
        (lambda: Conditions().apply(IMAGE, None), "cause=None is no cause"),
        (lambda: Conditions().apply(IMAGE, {"blurr": 1}), "Did you mean 'blur'?"),
        (lambda: Conditions().apply(IMAGE, {"shift": 1}), "Pass (down, right)"),
        (lambda: Conditions().apply(IMAGE, {"blur": -1}), "cause['blur']=-1 is out of range"),
        (lambda: Conditions().apply(IMAGE, {"blur": np.nan}), "not a finite number"),
        (lambda: Conditions().apply(IMAGE[None], [{}, {}]), "2 causes for 1 input"),
        (lambda: Conditions().apply(None, {}), "x=None is no input"),
        (lambda: Conditions().apply(255 * IMAGE, {"blur": 1}, PIXELS), "outside domain="),
        (lambda: Conditions().apply(np.where(np.eye(8), np.nan, IMAGE), {"blur": 1}), "hold NaN"),
        (lambda: with_own(lambda x: x), "The function of mine= failed: TypeError"),
        (lambda: with_own(lambda x, s: None), "gave None for a batch of shape (1, 8, 8)"),
        (lambda: with_own(lambda x, s: x * np.nan), "gave NaN"),
        (lambda: with_own(lambda x, s: np.random.default_rng().random(x.shape)), "Seed its random numbers"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(dxnb.Error, match=re.escape(message)):
        call()
