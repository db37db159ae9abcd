import numpy as np
import pandas as pd
import pytest

import dxnb
from dxnb.plots.input_views import audio, tables
from dxnb.plots.input_views.arrows import Angles
from dxnb.plots.input_views.renderer import InputRenderer
from tests.networks import rows, splits_at


def test_a_table_lists_changes_by_their_share_of_the_range_and_then_the_pushes():
    space = InputRenderer.of(dxnb.Domain(0, [2e9, 10, 1, 1], names=["time", "pages", "a", "b"]), np.zeros((1, 4))).space
    before, after = np.array([1267813356, 4, 0.5, 0]), np.array([1267813366, 3, 0.5, 0])
    assert tables.comparison(space, ("Seed", "Now"), before, after, rows(1, 0, 0, -4)) == (
        ["Feature", "Seed", "Now", "Change", "Next push"],
        [
            ["pages", "4", "3", "−1", ""],
            ["time", "1,267,813,356", "1,267,813,366", "+10", "▲ 0.25"],
            ["b", "0", "0", "", "▼ 1.00"],
        ],
        "2 of 4 features changed.",
    )


def test_a_positive_angle_points_left():
    renderer = InputRenderer.of(dxnb.Domain(0, 1, steering=True), frames := np.zeros((1, 50, 50, 3)))
    for angle, side in ((0.5, -1), (-0.5, 1)):
        at_rows, at_columns = np.nonzero(renderer.picture(frames[0], Angles([angle])).any(2))
        assert np.arctan2(at_columns.mean() - 128, 254 - at_rows.mean()) == pytest.approx(side * 0.5, abs=0.03)


def test_a_narrow_domain_does_not_make_a_sound_louder():
    space = InputRenderer.of(dxnb.Domain(-0.25, 0.5, sample_rate=8000), x := rows([0, 0.25])).space
    assert np.frombuffer(audio.wav(x[0], space)[-4:], "<i2").tolist() == [0, 8192]


def test_a_sound_in_stereo_is_no_image():
    spaces = [
        InputRenderer.of(dxnb.Domain(-1, 1, sample_rate=rate), np.zeros((1, 40, 2))).space for rate in (None, 8000)
    ]
    assert [(space.image_size, space.is_sound) for space in spaces] == [((40, 2), False), (None, True)]
    with pytest.raises(dxnb.Error, match=r"is for images.*audio clips or long series. Pass dxnb.Ball.$"):
        dxnb.Occlusion()._fitted(spaces[1])


def test_a_tone_is_a_line_at_its_pitch():
    picture = audio.picture(np.sin(2 * np.pi * 1000 * np.arange(8000) / 8000))
    assert picture[:63:-1, 96].sum(1).argmax() == 32  # Of 128 rows up to 4,000 Hz.


@pytest.mark.parametrize(
    ("options", "x", "message"),
    [
        ({"names": ["a", "b"]}, rows([0.3]), "names 2 columns"),
        ({"names": ["a"]}, pd.DataFrame({"b": [0.3]}), "column 'a' where x has 'b'"),
        ({"names": "ab"}, None, "not a list"),
        ({"steering": True}, rows([0.3]), "are no images"),
        ({"sample_rate": 8000, "steering": True}, None, "Pass one of them"),
    ],
)
def test_a_domain_that_does_not_fit(options, x, message):
    with pytest.raises(dxnb.Error, match=message):
        dxnb.explore([splits_at(0.4), splits_at(0.6)], x, domain=dxnb.Domain(0, 1, **options))
