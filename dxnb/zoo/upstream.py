"""Each data set as one `.npz` file of raw arrays, made from its upstream files where none is at hand."""

import csv
import io
import tarfile
import wave
import zipfile
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from PIL import Image

from dxnb.errors import Error
from dxnb.model.runtime import Array
from dxnb.store.arrays import read_npz, write_npz
from dxnb.zoo import shelves, sources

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


def _images(*shape: int) -> dict[str, tuple[int | str, ...]]:
    return {"x_train": ("n", *shape), "y_train": ("n",), "x_test": ("m", *shape), "y_test": ("m",)}


# How each is made, and the shapes of the arrays that are used. A letter stands for one length.
FILES: dict[str, tuple[Callable[[], Arrays], dict[str, tuple[int | str, ...]]]] = {
    "mnist.npz": (_mnist, _images(28, 28)),
    "cifar10.npz": (_cifar10, _images(32, 32, 3)),
    "fsdd.npz": (_fsdd, {"x": ("n", SAMPLE_RATE), "speaker": ("n",), "index": ("n",), "speaker_names": (6,)}),
    "driving.npz": (_driving, {"x": ("n", 100, 100, 3), "angle": ("n",)}),
    "pdf_mimicus.npz": (_pdf, {"x": ("n", 135), "y": ("n",), "feature_names": (135,)}),
    "drebin215.npz": (_drebin, {"x": ("n", 215), "y": ("n",), "feature_names": (215,), "is_manifest": (215,)}),
}
_WHOLE = ("x_train", "x_test", "y_train", "y_test", "y", "speaker", "index")


def arrays(file: str) -> Arrays:
    make, shapes = FILES[file]
    if (path := shelves.find(file)) is None:
        made = make()
        write_npz(path := shelves.place_for(file), made)
    fix = "Delete it to have it made again from upstream."
    found, lengths = read_npz(path, list(shapes), fix=fix), dict[int | str, int]()
    for key, shape in shapes.items():
        array = found[key]
        wanted = tuple(
            lengths.setdefault(it, array.size and len(np.atleast_1d(array))) if isinstance(it, str) else it
            for it in shape
        )
        is_scaled = array.dtype.kind == "f" and (key in _WHOLE or (key == "x" and file != "pdf_mimicus.npz"))
        if array.shape != wanted or is_scaled:
            raise Error(
                f"{str(path)!r} holds {key} as {array.dtype} of shape {array.shape}, unlike the raw data. {fix}"
            )
    shelves.keep(file, path)
    return found
