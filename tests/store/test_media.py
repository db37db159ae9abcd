"""Images, audio clips and arrays, as cameras, editors and scripts save them."""

import wave

import numpy as np
import pytest
import soundfile
from PIL import ExifTags, Image

import dxnb

CODES = (np.arange(24, dtype=np.uint8) * 11).reshape(4, 6)
GREY = Image.fromarray(CODES)


def turned(path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6  # To be turned clockwise.
    Image.fromarray(np.rot90(CODES)).save(path, exif=exif)


PICTURES = {
    "grey.png": GREY.save,
    "SHOUTING.PNG": GREY.save,
    "misnamed.jpg": lambda path: GREY.save(path, "PNG"),
    "colour.bmp": GREY.convert("RGB").save,
    "alpha.png": GREY.convert("RGBA").save,
    "palette.gif": GREY.convert("P").save,
    "deep.png": Image.fromarray(CODES.astype(np.uint16) * 257).save,
    "deep.tif": Image.fromarray(CODES.astype(np.uint16) * 257).save,
    "deep.pgm": Image.fromarray(CODES.astype(np.uint16) * 257).save,
    "turned.png": turned,
    "turned.tiff": turned,
}


@pytest.mark.parametrize("shape", [(4, 6, 1), (None, None, 3), (3, 4, 6), (4, 6), (24,)], ids=str)
def test_every_kind_of_picture_gives_the_same_pixels(tmp_path, shape):
    for name, save in PICTURES.items():
        save(tmp_path / name)
    for stray in ("Thumbs.db", "._grey.png", "notes.txt"):
        (tmp_path / stray).write_text("stray")
    pictures = dxnb.read(tmp_path, shape=shape, scale=(0, 1))
    expected = np.float32(CODES / 255)
    expected = {(4, 6, 1): expected[..., None], (None, None, 3): np.dstack([expected] * 3)}.get(shape, expected)
    expected = np.resize(expected, shape) if shape in ((3, 4, 6), (24,)) else expected
    np.testing.assert_array_equal(pictures.x, np.stack([expected] * len(PICTURES)), strict=True)
    assert pictures.y is None
    assert "Left out as not images: 'Thumbs.db', 'notes.txt'." in pictures.notes
    assert "Images turned upright by their EXIF data: 2." in pictures.notes


def test_class_folders_are_numbered_as_keras_numbers_them(tmp_path):
    from dxnb.backends.tensorflow.runtime import keras

    for value, name in enumerate(
        ["dog/b.png", "Zebra/deep/a.png", "cat/a.png", "dog/a.png", ".ipynb_checkpoints/a.png"]
    ):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (3 + value, 2), 10 * value).save(tmp_path / name)
    (tmp_path / "ant").mkdir()
    ours = dxnb.read(tmp_path, shape=(2, 2, 3), scale=(0, 255))
    theirs = keras.utils.image_dataset_from_directory(tmp_path, image_size=(2, 2), shuffle=False, verbose=False)
    x, y = next(iter(theirs))
    assert (ours.class_names, ours.y.tolist()) == (theirs.class_names, y.numpy().tolist())
    np.testing.assert_array_equal(ours.x, x)
    for key in (1, -1, slice(1, 3), slice(0), [2, 0], (slice(2), 0), (1, ..., 0), (..., 0), ours.y == 3):
        np.testing.assert_array_equal(ours.x[key], x.numpy()[key], strict=True)
    assert "Images resized to 2 by 2: 4." in ours.notes


def test_what_a_folder_of_pictures_leaves_open_is_asked(tmp_path):
    def refused(message, **options):
        with pytest.raises(dxnb.Error, match=message):
            np.asarray(dxnb.read(tmp_path, **options).x)

    refused("holds no files")
    GREY.save(tmp_path / "a.png")
    refused(r"scale=None.*scale=\(0, 1\)")
    refused(r"shape=\(4, 6, 7, 1\) is not one", shape=(4, 6, 7, 1), scale=(0, 1))
    GREY.resize((5, 5)).save(tmp_path / "b.png")
    refused(r"several sizes.*b\.png' is \(5, 5\)", scale=(0, 1))
    (tmp_path / "b.png").write_bytes((tmp_path / "a.png").read_bytes()[:45])
    refused(r"b\.png' cannot be read as an image", scale=(0, 1))
    (tmp_path / "b.png").write_text("version https://git-lfs.github.com/spec/v1")
    refused("git lfs pull", scale=(0, 1))
    Image.fromarray(CODES.astype(np.float32)).save(tmp_path / "b.png", "TIFF")
    refused("32-bit", scale=(0, 1))
    (tmp_path / "cat").mkdir()
    GREY.save(tmp_path / "cat/c.png")
    refused("both in class folders", scale=(0, 1))


def tone(rate, seconds=0.1):
    return 0.5 * np.sin(2 * np.pi * 440 * np.arange(round(rate * seconds)) / rate)


def test_sounds_at_other_rates_depths_and_in_stereo(tmp_path):
    codes = np.round(tone(8000) * 2**15).astype("<i2")
    with wave.open(str(tmp_path / "a.WAV"), "wb") as clean:
        clean.setparams((1, 2, 8000, len(codes), "NONE", ""))
        clean.writeframes(codes.tobytes())
    soundfile.write(tmp_path / "b.wav", np.column_stack([1.5 * tone(44100), 0.5 * tone(44100)]), 44100, "PCM_24")
    soundfile.write(tmp_path / "c.wav", tone(16000, 0.2), 16000, "FLOAT")
    soundfile.write(tmp_path / "d.wav", tone(8000, 0.05), 8000, "PCM_U8")
    sounds = dxnb.read(tmp_path, sample_rate=8000, shape=(800,))
    x = np.asarray(sounds.x)
    np.testing.assert_array_equal(x[0], codes / 2**15)
    np.testing.assert_allclose(x[1:3, 100:700], [tone(8000)[100:700]] * 2, atol=1e-3)  # The ends ring.
    np.testing.assert_allclose(x[3], np.pad(tone(8000, 0.05), (0, 400)), atol=1 / 128)
    assert sounds.domain == dxnb.Domain(-1, 1 - 2**-15, levels=2**16, sample_rate=8000)
    assert [note.rpartition(": ")[2] for note in sounds.notes[1:]] == ["2.", "1.", "1.", "1."]
    stereo = dxnb.read(tmp_path / "b.wav", sample_rate=44100, shape=(None, 2)).x[0]
    np.testing.assert_allclose(stereo[:, 0], 3 * stereo[:, 1], atol=1e-4)
    with pytest.raises(dxnb.Error, match=r"at 8000, 16000, 44100 Hz.*sample_rate="):
        dxnb.read(tmp_path)


def test_arrays(tmp_path):
    np.save(tmp_path / "x.npy", np.asfortranarray(CODES.astype(">f4")))
    x = dxnb.read(tmp_path / "x.npy", shape=(6, 1)).x
    assert isinstance(x, np.memmap)
    np.testing.assert_array_equal(x, CODES[..., None])
    np.savez_compressed(tmp_path / "all.npz", x_train=CODES, x_test=CODES[:2], y_test=[b"b", b"a"], mask=CODES[:2] > 9)
    test = dxnb.read(tmp_path / "all.npz", select="x_test", scale=(-1, 1))
    np.testing.assert_allclose(test.x, CODES[:2] / 127.5 - 1, atol=1e-7)
    assert (test.y.tolist(), test.class_names, test.domain) == ([1, 0], ["a", "b"], dxnb.Domain(-1, 1, levels=256))
    assert "as stored: uint8" in dxnb.read(tmp_path / "all.npz", select="x_train").notes[0]
    assert list(dxnb.read(tmp_path / "all.npz", select=["x_test", "mask"]).x) == ["x_test", "mask"]


def test_arrays_that_are_refused(tmp_path):
    ragged = np.array([[1], [2, 3]], object)
    np.save(tmp_path / "ragged.npy", ragged)
    np.savez(tmp_path / "all.npz", a=CODES / 2, b=ragged, c=[1])
    np.save(tmp_path / "cut.npy", CODES)
    (tmp_path / "cut.npy").write_bytes((tmp_path / "cut.npy").read_bytes()[:-5])
    (tmp_path / "x.pkl").write_bytes(b"\x80\x04")
    for name, options, message in [
        ("ragged.npy", {}, "only pickle"),
        ("all.npz", {"select": "b"}, "only pickle"),
        ("all.npz", {}, "arrays 'a', 'b', 'c'. Choose"),
        ("all.npz", {"select": "a", "labels": "c"}, "different lengths"),
        ("all.npz", {"select": "a", "scale": (0, 1)}, "float64 values, whose black and white"),
        ("cut.npy", {}, "cannot be read as an array"),
        ("x.pkl", {}, "can run code"),
        ("absent.npy", {}, "No such file"),
    ]:
        with pytest.raises(dxnb.Error, match=message):
            dxnb.read(tmp_path / name, **options)
