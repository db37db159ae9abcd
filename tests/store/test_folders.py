"""Folders of images as they are unpacked, and images that Pillow leaves half read."""

import re
import struct
import zlib

import numpy as np
import pytest
from PIL import ExifTags, Image

import dxnb

CODES = (np.arange(24, dtype=np.uint8) * 11).reshape(4, 6)
TYPED, FROM_A_MAC = "\u00e9cureuil", "e\u0301cureuil"


def read(folder, *inner, **options):
    for name in inner:
        (folder / name).mkdir(parents=True, exist_ok=True)
        Image.fromarray(CODES).save(folder / name / "a.png")
    return dxnb.read(folder, scale=(0, 255), **options)


@pytest.mark.parametrize("lone", ["pets", "pets/pets", "images", "train"])
def test_a_lone_folder_is_read_through(tmp_path, lone):
    (pets := tmp_path / "pets" / "__MACOSX").mkdir(parents=True)
    (pets.parent / "README.txt").write_text("Pets")
    found = read(pets.parent, f"{lone}/cat", f"{lone}/dog", f"{lone}/dog/young")
    assert (found.class_names, found.y.tolist()) == (["cat", "dog"], [0, 1, 1])
    assert found.files[0] == str(pets.parent / lone / "cat/a.png")
    assert f"The inputs were read from {str(pets.parent / lone)!r}, the only folder there." in found.notes


def test_a_lone_class_stays_one(tmp_path):
    assert read(tmp_path / "a", "cat").class_names == ["cat"]
    assert read(tmp_path / "b", "cat/old", "cat/young", class_names=["dog", "cat"]).y.tolist() == [1, 1]
    assert read(tmp_path / "photos", "photos").y is None


@pytest.mark.parametrize("above", ["", "data"])
def test_train_and_test_are_no_classes(tmp_path, above):
    way = re.escape(repr(str(tmp_path / above / "test")))
    with pytest.raises(dxnb.Error, match=f"'test', 'train', which are parts of a data set.*such as {way}"):
        read(tmp_path, *(tmp_path / above / name for name in ("train/cat", "test/cat")))


@pytest.mark.parametrize(
    ("folders", "test"),
    [
        (["seg_train/cat", "seg_test/cat", "seg_pred"], "seg_test"),
        (["train/cat", "test/cat", "samples"], "test"),
        (["TrainingSet", "TestSet"], "TestSet"),
        (["train/cat", "test1"], "test1"),
    ],
)
def test_folders_that_look_like_them_are_pointed_out(tmp_path, folders, test):
    note = read(tmp_path, *folders).notes[-1]
    assert "look like parts of a data set" in note
    assert note.endswith(f"such as {str(tmp_path / test)!r}.")


def test_a_train_may_be_a_class(tmp_path):
    found = read(tmp_path, "bus", "train", "contest")
    assert found.class_names == ["bus", "contest", "train"]
    assert not any("data set" in note for note in found.notes)


@pytest.mark.parametrize("names", [[TYPED], [FROM_A_MAC], [TYPED, FROM_A_MAC]], ids=["typed", "mac", "both"])
def test_a_class_has_one_number_however_its_accent_is_stored(tmp_path, names):
    found = read(tmp_path, "chat", "lapin", *names)
    assert found.class_names == ["chat", "lapin", TYPED]
    numbers = {file.split("/")[-2]: number for file, number in zip(found.files, found.y, strict=True)}
    assert numbers == {"chat": 0, "lapin": 1} | dict.fromkeys(names, 2)
    assert any("Keras's loader gives the order" in note for note in found.notes) == (FROM_A_MAC in names)


def test_a_png_whose_exif_follows_its_pixels(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6  # To be turned clockwise.
    Image.fromarray(np.rot90(CODES)).save(path := tmp_path / "a.png")
    chunk, data = b"eXIf" + exif.tobytes().removeprefix(b"Exif\0\0"), path.read_bytes()
    path.write_bytes(
        data[:-12] + struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) + data[-12:]
    )
    found = read(path)
    np.testing.assert_array_equal(found.x[0], CODES[..., None])
    assert "Images turned upright by their EXIF data: 1." in found.notes


def tiff(path, pixels, n_bits, photometric):
    """Two pixels in a row, written without Pillow."""
    tags = {256: 2, 257: 1, 258: n_bits, 259: 1, 262: photometric, 273: 8, 277: 1, 278: 1, 279: len(pixels)}
    entries = b"".join(struct.pack("<HHII", tag, 3, 1, value) for tag, value in tags.items())
    path.write_bytes(b"II*\0" + struct.pack("<I4sH", 12, pixels, len(tags)) + entries + bytes(4))
    return path


@pytest.mark.parametrize(
    ("pixels", "n_bits", "photometric"),
    [(b"\xff\xcc", 8, 0), (b"\xff\xff\xcc\xcc", 16, 0), (b"\0\0\x33\x33", 16, 1), (b"\0\x03\x33", 12, 1)],
)
def test_black_is_black_in_every_tiff(tmp_path, pixels, n_bits, photometric):
    assert read(tiff(tmp_path / "a.tif", pixels, n_bits, photometric)).x[0].ravel().tolist() == [0, 51]


def test_strokes_on_a_transparent_ground_are_pointed_out(tmp_path):
    strokes = np.zeros((4, 6, 4), np.uint8)
    strokes[1, :, 3] = 255
    Image.fromarray(strokes).save(tmp_path / "black.png")
    Image.fromarray(strokes).convert("P").save(tmp_path / "palette.png")
    strokes[1] = 255
    Image.fromarray(strokes).save(tmp_path / "white.png")
    Image.new("RGBA", (6, 4), "black").save(tmp_path / "night.png")
    assert re.search(r"all black: 2, such as .*black\.png'. Save them on a ground", read(tmp_path).notes[-1])
    assert not any("all black" in note for note in read(tmp_path, shape=(4, 6, 4)).notes)
