"""Small files in each upstream's own format."""

import io
import tarfile
import wave
import zipfile

import numpy as np
import pytest
from PIL import Image

import dxnb
from dxnb.zoo import sources, upstream
from dxnb.zoo.downloads import Source


@pytest.fixture
def put(cache, monkeypatch):
    monkeypatch.setattr(Source, "path", lambda source: cache / source.name)
    (cache / "downloads").mkdir(parents=True)

    def put_one(source, content):
        if isinstance(content, dict):
            with zipfile.ZipFile(source.path(), "w") as zipped:
                for name, member in content.items():
                    zipped.writestr(f"repo/{name}", member)
        else:
            source.path().write_text(content)

    return put_one


def test_cifar_is_stored_plane_by_plane(put):
    with tarfile.open(sources.CIFAR10.path(), "w:gz") as packed:
        for label, name in enumerate(["data_batch_1", "data_batch_2", "test_batch"]):
            record = bytes([label, 9, 8, *[0] * 1022, *[51] * 1024, *[255] * 1024])
            member = tarfile.TarInfo(f"cifar-10-batches-bin/{name}.bin")
            member.size = len(record)
            packed.addfile(member, io.BytesIO(record))
    data = dxnb.zoo.data("cifar10")
    assert (data.y_train.tolist(), data.y_test.tolist()) == ([0, 1], [2])
    np.testing.assert_allclose(data.x_test[0, 0, :2] * 255, [[9, 51, 255], [8, 51, 255]])
    sources.CIFAR10.path().unlink()
    assert dxnb.zoo.data("cifar10").y_test.tolist() == [2]  # From the cache.


def test_recordings_are_cut_or_padded_to_a_second(put):
    def recording(level, length):
        with wave.open(file := io.BytesIO(), "wb") as sound:
            sound.setparams((1, 2, 8000, 0, "NONE", ""))
            sound.writeframes(np.full(length, level, "<i2").tobytes())
        return file.getvalue()

    takes = {f"recordings/0_{name}_4.wav": recording(1, 1) for name in "abcdef"}
    put(
        sources.RECORDINGS,
        takes | {"recordings/0_f_10.wav": recording(-8, 9000), "recordings/0_f_5.wav": recording(4, 2)},
    )
    data = dxnb.zoo.data("speakers")
    assert (data.y_train.tolist(), data.y_test.tolist()) == ([5, 5], [0, 1, 2, 3, 4, 5])
    assert (data.x_train.sum(1) * 2**15).tolist() == [8, -64000]


def test_every_third_frame_gets_its_own_angle(put):
    Image.new("RGB", (640, 480), "white").save(jpeg := io.BytesIO(), "JPEG")
    put(sources.FRAMES, {f"Driving/testing/center/{at}.jpg": jpeg.getvalue() for at in range(1, 5)})
    put(sources.ANGLES, "frame_id,steering_angle,public\n4,-0.5,0\n3,3,0\n2,2,0\n1,0.25,1\n")
    raw = upstream.arrays("driving.npz")
    assert (raw["angle"].tolist(), raw["x"].min()) == ([0.25, -0.5], 255)


def test_tables(put):
    names = ",".join(f"f{at}" for at in range(135))
    for name, source in sources.PDF_TABLES.items():
        put(source, f"class,filename,{names}\n{str('mal' in name).upper()},a.pdf,TRUE,-1.5e9{',0' * 133}\n")
    raw = upstream.arrays("pdf_mimicus.npz")
    assert (raw["y"].tolist(), raw["x"][0, :3].tolist()) == ([0, 1, 0, 1], [1, -1.5e9, 0])

    names = [f"f{at}" for at in range(215)]
    kinds = zip(names, ["Intent", "API call signature", *["Manifest Permission"] * 213], strict=True)
    rows = [",".join([*names, "class"]), "1," * 215 + "S", "?," * 215 + "S", "0," * 215 + "B"]
    put(sources.DREBIN, {"dataset.csv": "\r\n".join(map(",".join, kinds)), "drebin.csv": "\r\n".join(rows)})
    raw = upstream.arrays("drebin215.npz")
    assert (raw["y"].tolist(), raw["is_manifest"][:3].tolist()) == ([1, 0], [True, False, True])


def test_the_same_values_in_other_types_read_the_same(cache):
    cache.mkdir()
    names = np.array([f"f{at}".encode() for at in range(215)])
    np.savez(
        cache / "drebin215.npz",
        x=np.eye(215),
        y=np.arange(215) % 2,
        feature_names=names,
        is_manifest=np.eye(215, dtype=int)[7],
    )
    assert dxnb.zoo.data("drebin").constraints["features"] == dxnb.Features(increase=["f7"])


def test_a_file_that_is_not_the_raw_data_is_named(cache):
    cache.mkdir()
    x, path = np.full((3, 100, 100, 3), 200, np.uint8), cache / "driving.npz"
    for arrays, cause in [
        ({"x": x}, "holds no array 'angle'"),
        ({"x": x / 255, "angle": np.zeros(3)}, "x as float64"),
        ({"x": x.astype(np.int8), "angle": np.zeros(3)}, "x as int8"),
        ({"x": x > 0, "angle": np.zeros(3)}, "x as bool"),
        ({"x": x, "angle": np.full(3, 20.0)}, "up to 3.14"),
        ({"x": x, "angle": np.zeros(2)}, r"angle as float64 of shape \(2,\)"),
        ({"x": x, "angle": np.array([None] * 3)}, "cannot be read"),
    ]:
        np.savez(path, **arrays)
        with pytest.raises(dxnb.Error, match=f"driving.npz.*{cause}"):
            dxnb.zoo.data("driving")
    path.write_bytes(path.read_bytes()[:1000])
    with pytest.raises(dxnb.Error, match="cannot be read"):
        dxnb.zoo.data("driving")
