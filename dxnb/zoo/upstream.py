"""Each data set as one `.npz` file of raw arrays, made from its upstream files where none is at hand."""

import csv
import io
import tarfile
import wave
import zipfile
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from PIL import Image

from dxnb.core.errors import Error
from dxnb.core.types import Array
from dxnb.store.arrays import read_npz, write_npz
from dxnb.zoo import cache, sources

Arrays: TypeAlias = dict[str, Array]
SAMPLE_RATE = 8000
_CIFAR_TRAINING, _CIFAR_TEST = 15_000, 3000


def _mnist() -> Arrays:
    return read_npz(sources.MNIST.path(), fix="Delete it.")


def _cifar10() -> Arrays:
    with tarfile.open(sources.CIFAR10.path()) as packed:

        def records(name: str) -> Array:
            file = packed.extractfile(f"cifar-10-batches-bin/{name}.bin")
            assert file is not None
            return np.frombuffer(file.read(), np.uint8).reshape(-1, 1 + 3 * 32 * 32)

        training = np.concatenate([records("data_batch_1"), records("data_batch_2")])
        parts = {"train": training[:_CIFAR_TRAINING], "test": records("test_batch")[:_CIFAR_TEST]}
    images = {f"x_{name}": rows[:, 1:].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1) for name, rows in parts.items()}
    return images | {f"y_{name}": rows[:, 0] for name, rows in parts.items()}


def _fsdd() -> Arrays:
    clips = {}
    for name, content in sources.RECORDINGS.files(sources.RECORDINGS.path()):
        digit, speaker, index = name.removesuffix(".wav").split("_")
        with wave.open(io.BytesIO(content)) as sound:
            samples = np.frombuffer(sound.readframes(SAMPLE_RATE), "<i2")
        clips[int(digit), speaker, int(index)] = np.pad(samples, (0, SAMPLE_RATE - len(samples)))
    _, speakers, indices = zip(*sorted(clips), strict=True)
    names, classes = np.unique(speakers, return_inverse=True)
    x = np.stack([clips[key] for key in sorted(clips)])
    return {"x": x, "speaker": classes, "index": np.array(indices), "speaker_names": names}


def _driving() -> Arrays:
    angles = {row[0]: row[1] for row in _rows(sources.ANGLES.path().read_bytes())}
    frames = list(sources.FRAMES.files(sources.FRAMES.path()))[::3]
    images = [Image.open(io.BytesIO(jpeg)).resize((100, 100), Image.Resampling.LANCZOS) for _, jpeg in frames]
    angle = np.array([float(angles[name.removesuffix(".jpg")]) for name, _ in frames], np.float32)
    return {"x": np.stack([np.asarray(image) for image in images]), "angle": angle}


def _pdf() -> Arrays:
    tables = [_rows(source.path().read_bytes()) for source in sources.PDF_TABLES.values()]
    flags = {"TRUE": "1", "FALSE": "0"}
    # The first two columns are the class and the file's name.
    cells = [[flags.get(cell, cell) for cell in (row[0], *row[2:])] for table in tables for row in table[1:]]
    values = np.array(cells, np.float64)
    return {"x": values[:, 1:], "y": values[:, 0].astype(np.uint8), "feature_names": np.array(tables[0][0][2:])}


def _drebin() -> Arrays:
    with zipfile.ZipFile(sources.DREBIN.path()) as zipped:
        kinds, (header, *rows) = (_rows(zipped.read(name)) for name in sorted(zipped.namelist()) if ".csv" in name)
    cells, names = np.array([row for row in rows if "?" not in row]), header[:-1]
    in_manifest = {name: kind in ("Manifest Permission", "Intent") for name, kind in kinds}
    return {
        "x": cells[:, :-1].astype(np.uint8),
        "y": (cells[:, -1] == "S").astype(np.uint8),
        "feature_names": np.array(names),
        "is_manifest": np.array([in_manifest[name] for name in names]),
    }


def _rows(content: bytes) -> list[list[str]]:
    return list(csv.reader(io.StringIO(content.decode(errors="replace"), newline="")))


class Field(NamedTuple):
    """An array that is used. A letter in its shape stands for a length that others share."""

    shape: tuple[int | str, ...]
    dtype: str
    largest: float | None = None  # By default the type's own.

    def read(self, array: Array) -> Array | None:
        """In its own type, whichever it was saved in. None if that would change a value."""
        if self.dtype == "str":
            return array.astype(str) if array.dtype.kind in "SU" else None
        if array.dtype.kind not in "biuf" or not array.size or not np.isfinite(array).all():
            return None
        with np.errstate(invalid="ignore"):
            cast = array.astype(self.dtype, copy=False)
        is_scaled = cast.ndim > 2 and cast.max() <= 1 and cast.any()
        is_same = cast.dtype.kind == "f" or np.array_equal(cast, array)
        return cast if is_same and not is_scaled and np.abs(cast).max() <= (self.largest or np.inf) else None


def _images(*shape: int) -> dict[str, Field]:
    sides = {"train": "n", "test": "m"}
    images = {f"x_{side}": Field((count, *shape), "uint8") for side, count in sides.items()}
    return images | {f"y_{side}": Field((count,), "uint8", 9) for side, count in sides.items()}


def _table(width: int, x: Field) -> dict[str, Field]:
    return {"x": x, "y": Field(("n",), "uint8", 1), "feature_names": Field((width,), "str")}


_SOUNDS = {"x": Field(("n", SAMPLE_RATE), "int16"), "speaker": Field(("n",), "uint8", 5)}
FILES: dict[str, tuple[Callable[[], Arrays], dict[str, Field]]] = {
    "mnist.npz": (_mnist, _images(28, 28)),
    "cifar10.npz": (_cifar10, _images(32, 32, 3)),
    "fsdd.npz": (_fsdd, _SOUNDS | {"index": Field(("n",), "uint8"), "speaker_names": Field((6,), "str")}),
    "driving.npz": (_driving, {"x": Field(("n", 100, 100, 3), "uint8"), "angle": Field(("n",), "float32", np.pi)}),
    "pdf_mimicus.npz": (_pdf, _table(135, Field(("n", 135), "float64"))),
    "drebin215.npz": (_drebin, _table(215, Field(("n", 215), "uint8", 1)) | {"is_manifest": Field((215,), "bool")}),
}


def arrays(file: str) -> Arrays:
    make, fields = FILES[file]
    if (path := cache.find(file)) is None:
        try:
            made = make()
        except Error as error:
            raise Error(f"{error} Or put {file}, which is in neither, in DXNB_DATA or the cache.") from None
        with cache.writing(file) as target:
            write_npz(target, made)
        path = cache.place_for(file)
    fix = cache.way_out(path, "made")
    found, lengths = read_npz(path, list(fields), fix=fix), dict[int | str, int]()
    for key, field in fields.items():
        array, count = found[key], (*found[key].shape, 0)[0]
        shape = tuple(lengths.setdefault(it, count) if isinstance(it, str) else it for it in field.shape)
        if array.shape != shape or (read := field.read(array)) is None:
            up_to = f", up to {field.largest:.3g}" if field.largest else ""
            raise Error(
                f"{str(path)!r} holds {key} as {array.dtype} of shape {array.shape}, where the raw data has "
                f"unscaled {field.dtype} values of shape {shape}{up_to}. {fix}"
            )
        found[key] = read
    cache.keep(file, path)
    return found
