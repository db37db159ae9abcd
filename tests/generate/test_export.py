import csv
import wave

import numpy as np
import pytest
from PIL import Image

import dxnb
from dxnb.backends.tensorflow.runtime import keras
from dxnb.store import writers
from tests.networks import layers, linear, may_run_eagerly


def brightened(shape, domain, name=None, **options):
    """A suite in which the middle of the domain has been raised a little."""
    middle, size = np.mean([domain.low, domain.high]), int(np.prod(shape))
    inner = linear(
        np.tile([0, 100 / size / np.max(domain.high)], (size, 1)), [0, -100 * middle / np.max(domain.high) - 9]
    )
    model = keras.Sequential([keras.Input(shape), layers.Flatten(), inner], name=name)
    x = np.broadcast_to(np.mean([domain.low, domain.high], 0), (2, *shape))
    suite = dxnb.explore(model, x, [0, 0], domain=domain, **options)
    assert len(suite) == 2
    return suite


@pytest.mark.parametrize(
    ("shape", "domain", "largest"),
    [
        ((6, 7, 3), dxnb.Domain([-1, -2, 0], [1, 2, 3], levels=256), 255),
        ((3, 6, 7), dxnb.Domain(0, 255, levels=256), 255),
        ((6, 7), dxnb.Domain(0, 1, levels=16), 255),
        ((6, 7, 1), dxnb.Domain(0, 1, levels=65536), 65535),
    ],
)
def test_images_read_back_as_they_were(shape, domain, largest, tmp_path):
    suite = brightened(shape, domain, constraint=dxnb.Occlusion(1, 0, 5, 6))
    pixels = np.asarray(Image.open(suite.export(tmp_path / "a/b") / "seed1.png"))
    assert pixels.shape[:2] == (6, 7)
    values = domain.low + pixels / largest * np.subtract(domain.high, domain.low)
    np.testing.assert_allclose(
        np.moveaxis(values, 2, 0) if shape[0] == 3 else values.reshape(shape), suite.inputs[1], atol=1e-6
    )
    change = np.moveaxis(suite.inputs - suite.seeds, 1, 3) if shape[0] == 3 else suite.inputs - suite.seeds
    assert not change[:, 0].any()
    assert not change[:, :, 6].any()


def test_sounds(tmp_path):
    suite = brightened((50,), dxnb.Domain(-1, 32767 / 32768, levels=65536))
    with wave.open(str(suite.export(tmp_path, sample_rate=8000) / "seed0.wav")) as sound:
        assert sound.getframerate() == 8000
        np.testing.assert_array_equal(np.frombuffer(sound.readframes(99), "<i2") / 32768, suite.inputs[0])
    with pytest.raises(dxnb.Error, match="levels=65536"):
        brightened((50,), dxnb.Domain(0, 1)).export(tmp_path / "other", sample_rate=8000)


@may_run_eagerly
def test_what_png_would_round_is_kept_whole_and_names_stay_text(tmp_path):
    suite = brightened((6, 6, 1), dxnb.Domain(0, 1), name="=cmd()", class_names=['a,"b"', "@ü"])
    with pytest.warns(dxnb.Warning, match="levels=256"):
        suite.export(tmp_path)
    with (tmp_path / "index.csv").open(encoding="utf-8", newline="") as file:
        _, row = csv.DictReader(file)
    assert [row[key] for key in ("seed", "label", "'=cmd() says", "odd one out")] == ["1", 'a,"b"', "'@ü", "'=cmd()"]
    np.testing.assert_array_equal(np.load(tmp_path / row["file"]), suite.inputs[1])


def test_no_file_is_replaced_and_none_is_left_half_written(tmp_path, monkeypatch):
    suite = brightened((6, 6, 1), dxnb.Domain(0, 1, levels=256))
    (tmp_path / "index.csv").write_text("mine")
    for folder in (tmp_path, tmp_path / "index.csv"):
        with pytest.raises(dxnb.Error, match="not an empty folder"):
            suite.export(folder)

    def full_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(writers, "write_csv", full_disk)
    with pytest.raises(dxnb.Error, match="No space left"):
        suite.export(tmp_path / "new")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("index.csv", "mine")]
