import numpy as np
import pytest

import dxnb

pytestmark = pytest.mark.usefixtures("real_data")


# Of 19,999 PDFs 2,781 are repeats. Of 7,256 distinct apps, three have both labels.
@pytest.mark.parametrize(("name", "count"), [("pdf", 19_999 - 2781), ("drebin", 7256 - 3)])
def test_no_row_comes_twice(name, count):
    data = dxnb.zoo.data(name)
    assert len(np.unique(np.concatenate([data.x_train, data.x_test]), axis=0)) == count
    assert (len(data.x_train), len(data.x_test)) == (count - count // 5, count // 5)


def test_what_may_change_is_what_the_paper_allows():
    editing, adding = (dxnb.zoo.data(name).constraints["features"] for name in ("pdf", "drebin"))
    assert (len(editing.free), len(editing.increase), adding.free, len(adding.increase)) == (35, 33, None, 136)


def test_no_training_frame_lies_within_two_seconds_of_a_held_out_one(real_data):
    data = dxnb.zoo.data("driving")
    with np.load(real_data / "driving.npz") as raw:
        seconds = {frame.tobytes(): time / 1e9 for frame, time in zip(raw["x"], raw["frame_id"], strict=True)}
    train, test = ([seconds[np.uint8(np.round(it * 255)).tobytes()] for it in x] for x in (data.x_train, data.x_test))
    assert np.abs(np.subtract.outer(train, test)).min() > 2
    assert np.count_nonzero(np.diff(test) > 1) == 3


def test_the_authors_pdf_models_score_as_their_loading_check_says(real_data):
    with np.load(real_data / "pdf_mimicus.npz") as raw:
        x, y = raw["x"], raw["y"]
    models = dxnb.zoo.models("pdf", weights="deepxplore").values()
    assert [round(100 * np.mean(np.argmax(model(x), 1) == y), 1) for model in models] == [96.6, 97.0, 96.3]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": "cifar"}, "name='cifar' is unknown"),
        ({"name": "pdf", "only": ["pdf4"]}, "only='pdf4' is unknown"),
        ({"name": "drebin", "weights": "deepxplore"}, "not for 'drebin'"),
        ({"seed": 1}, "come trained"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(dxnb.Error, match=message):
        dxnb.zoo.models(**options)
