"""`dxnb.read`: inputs from wherever people keep them."""

import codecs
import dataclasses
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from dxnb.core import checks, file_signatures
from dxnb.core.arguments import option
from dxnb.core.errors import Error
from dxnb.store.readers import arrays, audio, folders, frames, images, tables, workbooks
from dxnb.store.readers.damage import NO_MEMORY
from dxnb.store.readers.inputs import Inputs, ReadOptions, Shape, listed, numbered

_KINDS = (
    dict.fromkeys(images.EXTENSIONS, "images") | dict.fromkeys(audio.EXTENSIONS, "audio clips") | {".npy": "arrays"}
)
_READERS: dict[str, Callable[[list[str], ReadOptions], Inputs]] = {
    "images": images.read_images,
    "audio clips": audio.read_audio,
    "arrays": arrays.read_array_files,
}
_WAYS_OVER = {
    **dict.fromkeys([".xls", ".ods"], "Save it as .xlsx or CSV, or pass the DataFrame from pandas.read_excel."),
    **dict.fromkeys([".feather", ".json", ".jsonl"], "Read it with pandas, and pass the DataFrame."),
    **dict.fromkeys([".pkl", ".pickle", ".pt", ".joblib"], "A pickle can run code. Save its arrays with numpy.save."),
    **dict.fromkeys([".keras", ".h5"], "If it is the model, it goes before the inputs."),
}
_READS = "It reads .npy, .npz, CSV, TSV, .xlsx and Parquet files, images, audio clips, and folders of those last two."


def read(
    source: Any,
    *,
    select: str | Sequence[str] | None = None,
    labels: str | None = None,
    class_names: Sequence[str] | None = None,
    shape: Sequence[int | None] | None = None,
    scale: tuple[float, float] | None = None,
    sample_rate: int | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
) -> Inputs:
    """Read inputs from a file, a folder or a DataFrame. What it changes on the way is in the result's `notes`.

    Args:
        source: A `.npy`, `.npz`, CSV, TSV, `.xlsx` or Parquet file; an image or a WAV file; a folder of images, WAV
            files or `.npy` files, with or without a subfolder for each class; or a DataFrame.
        select: The columns of a table or the arrays of an `.npz` file that are the inputs. By default all the columns
            but the labels', or the only array.
        labels: The column or array that holds the labels.
        class_names: The classes in the model's order. By default they are sorted, as Keras sorts them.
        shape: One input's, such as `model.input_shape[1:]`. Images are resized to it, and audio clips cut or filled up.
        scale: What black and white are to the model, such as `(0, 1)`. Images need it, and arrays of uint8 or
            uint16 take it. For audio clips it is the full scale, by default `(-1, 1)`.
        sample_rate: The model's, in hertz. Audio clips need it.
        decimal: "." or ",", for a table whose numbers could be read either way.
        header: Whether a table's first full row names its columns. By default that is judged by its cells.
        encoding: That of a CSV or TSV file, such as "cp1250". By default Unicode, or else "cp1252", with a note.

    Raises:
        dxnb.Error: If it cannot be read, or could be read in more than one way.
    """
    is_frame = hasattr(source, "columns") and hasattr(source, "iloc")
    if not is_frame and not isinstance(source, str | os.PathLike):
        raise Error(f"source={checks.brief(source)} is not a file, a folder or a DataFrame. An array needs no reading.")
    options = ReadOptions(
        named="The DataFrame" if is_frame else repr(str(source)),
        select=None if select is None else _names("select", [select] if isinstance(select, str) else select),
        labels=None if labels is None else _name(labels),
        class_names=None if class_names is None else _names("class_names", class_names),
        shape=None if shape is None else _shape(shape),
        scale=None if scale is None else _scale(scale),
        sample_rate=checks.optional_count("sample_rate", sample_rate),
        decimal=None if decimal is None else checks.choice("decimal", decimal, (".", ",")),
        header=None if header is None else checks.flag("header", header),
        encoding=None if encoding is None else _encoding(encoding),
    )
    inputs = frames.read_frame(source, options) if is_frame else _path(checks.path("source", source), options)
    return dataclasses.replace(inputs, class_names=list(options.class_names)) if options.class_names else inputs


def _path(path: Path, options: ReadOptions) -> Inputs:
    try:
        if not path.is_dir():
            return _file(path, options)
        return (
            frames.read_parquet(path, options) if path.suffix.lower() in frames.EXTENSIONS else _folder(path, options)
        )
    except MemoryError:
        raise options.error_for(f"{NO_MEMORY}.") from None
    except OSError as error:
        named = options.named if error.filename in (None, str(path)) else repr(str(error.filename))
        raise Error(f"{named} cannot be opened: {error.strerror}. Check its name and permissions.") from None


def _file(path: Path, options: ReadOptions) -> Inputs:
    with path.open("rb") as file:
        start, extension = file.read(file_signatures.START_LENGTH), path.suffix.lower()
    if cause := file_signatures.diagnosis(start):
        raise options.error_for(f"{cause}.")
    if extension in _WAYS_OVER:
        raise options.error_for(f"is a kind of file that dxnb takes no inputs from. {_WAYS_OVER[extension]}")
    if start.startswith(b"\x93NUMPY"):
        return arrays.read_array(path, options)
    if extension in workbooks.EXTENSIONS:
        return tables.read_workbook(path, options)
    if extension in frames.EXTENSIONS:
        return frames.read_parquet(path, options)
    if start.startswith(b"PK\3\4"):
        return arrays.read_arrays(path, options)
    if extension in tables.EXTENSIONS:
        return tables.read_table(path, options)
    if extension in (".npy", ".npz"):
        raise options.error_for(
            "was not written by numpy.save or numpy.savez, or is damaged. Save it again with those."
        )
    if extension not in _KINDS:
        raise options.error_for(f"is a kind of file that dxnb does not know. {_READS}")
    options.refuse_unused("one input", "labels")
    files = [str(path.absolute())]
    return dataclasses.replace(_READERS[_KINDS[extension]](files, options), files=files)


def _folder(path: Path, options: ReadOptions) -> Inputs:
    options.refuse_unused("a folder, whose subfolders are its classes", "labels")
    found = folders.listing(path, _KINDS, options)
    inputs = _READERS[found.kind](found.files, options)
    y, names, order = None, None, list[str]()
    if found.classes:
        empty = [] if options.class_names else found.class_folders  # One without files is a class too, as in Keras.
        numbers, names, order = numbered(np.array([*found.classes, *empty], object), options)
        y = numbers[: len(found.classes)]
    notes = [*inputs.notes, *order, *found.notes]
    return dataclasses.replace(inputs, y=y, class_names=names, files=found.files, notes=notes)


def _name(labels: object) -> str:
    if isinstance(labels, bool) or not isinstance(labels, str | int) or labels == "":
        raise Error(
            f"{option('labels', checks.brief(labels))} is no name. Pass that of the column or array that holds them."
        )
    return str(labels)


def _names(option: str, given: Any) -> tuple[str, ...]:
    names = checks.names(option, given, "one")
    if not names or len(set(names)) < len(names):
        raise Error(f"{option}=[{listed(names)}] is empty, or names something twice. Name each once.")
    return names


def _encoding(encoding: Any) -> str:
    try:
        "".encode(encoding)  # It refuses a codec that is not for text, such as zip.
        return codecs.lookup(encoding).name
    except (LookupError, TypeError, ValueError):
        raise Error(
            f"{option('encoding', checks.brief(encoding))} is unknown. Pass one such as 'utf-8' or 'cp1250'."
        ) from None


def _shape(shape: Any) -> Shape:
    if not isinstance(shape, Sequence) or isinstance(shape, str) or not shape:
        raise Error(
            f"{option('shape', checks.brief(shape))} is not one input's shape. Pass model.input_shape[1:], say."
        )
    return tuple(checks.optional_count("shape", size) for size in shape)


def _scale(scale: Any) -> tuple[float, float]:
    ends = checks.amounts("scale", scale)
    if ends.shape != (2,) or ends[0] >= ends[1]:
        raise Error(
            f"{option('scale', checks.brief(scale))} is not a low and a high value. Pass {option('scale', (0, 1))}, "
            "say."
        )
    return float(ends[0]), float(ends[1])
