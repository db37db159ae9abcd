"""Read `.npy` and `.npz` files. Nothing in them is ever unpickled."""

import dataclasses
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dxnb.core.arguments import either, option
from dxnb.core.domain import Domain
from dxnb.core.errors import Error
from dxnb.store.readers.damage import naming
from dxnb.store.readers.inputs import TEXT_OPTIONS, Inputs, ReadOptions, Unusable, listed, numbered, scaled
from dxnb.store.readers.lazy import FileArray

_NO_OBJECTS = (
    "holds Python objects, such as lists of different lengths, and only pickle could read those. "
    "Save one array of numbers or text."
)


def mapped(file: str | Path) -> NDArray[Any]:
    """Left on disk."""
    with naming(file, "an array"):
        try:
            array: NDArray[Any] = np.lib.format.open_memmap(file, mode="r")
        except ValueError as error:
            if "Python objects" in str(error):
                raise Error(f"{str(file)!r} {_NO_OBJECTS}") from None
            raise
    return array


def read_array(file: Path, options: ReadOptions) -> Inputs:
    options.refuse_unused("one array", "select", "labels", "sample_rate", *TEXT_OPTIONS)
    return _fitted(mapped(file), options)


def read_arrays(file: Path, options: ReadOptions) -> Inputs:
    options.refuse_unused("an .npz file", "sample_rate", *TEXT_OPTIONS)
    with naming(file, "an .npz file"), zipfile.ZipFile(file) as zipped:
        keys = [name.removesuffix(".npy") for name in zipped.namelist() if name.endswith(".npy")]
        if not keys:
            raise options.error_for(
                "is a zip file with no arrays in it. Unpack it, or if it is a workbook, name it .xlsx."
            )
        options.check_present(keys, "array")
        chosen, labels = _chosen(keys, options)
        arrays = {key: _member(zipped, key, options) for key in (*chosen, *filter(None, [labels]))}
    parts = {key: _fitted(arrays[key], options) for key in chosen}
    lengths = {key: len(np.atleast_1d(part)) for key, part in arrays.items()}
    if len(set(lengths.values())) > 1:
        raise options.error_for(f"holds arrays of different lengths, {lengths}. Choose ones with a row for each input.")
    y, names, notes = numbered(arrays[labels], options) if labels else (None, None, [])
    if len(chosen) == 1:
        return dataclasses.replace(only := parts[chosen[0]], y=y, class_names=names, notes=only.notes + notes)
    notes += [f"{key!r}: {note}" for key, part in parts.items() for note in part.notes]
    return Inputs(x={key: part.x for key, part in parts.items()}, y=y, class_names=names, notes=notes)


def read_array_files(files: list[str], options: ReadOptions) -> Inputs:
    """One input in each, as a suite exports them."""
    options.refuse_unused("a folder of arrays", "select", "scale", "sample_rate", *TEXT_OPTIONS)
    forms = [((array := mapped(file)).shape, array.dtype) for file in files]
    if odd := [(file, form[0]) for file, form in zip(files, forms, strict=True) if form[0] != forms[0][0]]:
        raise options.error_for(
            f"holds arrays of several shapes: {files[0]!r} has {forms[0][0]} and {odd[0][0]!r} {odd[0][1]}. "
            "Keep one input in each file, or name the one file that holds them all."
        )
    x = FileArray(files, mapped, forms[0][0], np.result_type(*{dtype for _, dtype in forms}))
    return Inputs(x=x, notes=["Each file is one input. Its values are as stored."])


def _chosen(keys: list[str], options: ReadOptions) -> tuple[list[str], str | None]:
    """The inputs and the labels. Beside `x` or `x_test`, those are `y` or `y_test`."""
    others = [key for key in keys if key != options.labels]
    if options.select is None and len(others) > 1 and {key.lower() for key in others} != {"x", "y"}:
        example = either(f"select={others[0]!r}", f"FILE:{others[0]}")
        raise options.error_for(f"holds the arrays {listed(keys, 8)}. Choose the inputs, as in {example}.")
    chosen = list(options.select or sorted(others or keys, key=str.lower)[:1])
    twins = [key for key in keys if chosen[0][0] in "xX" and key.lower() == "y" + chosen[0][1:].lower()]
    return chosen, options.labels or next((key for key in twins if key not in chosen), None)


def _member(zipped: zipfile.ZipFile, key: str, options: ReadOptions) -> NDArray[Any]:
    with zipped.open(f"{key}.npy") as member:
        try:
            return np.asarray(np.lib.format.read_array(member, allow_pickle=False))
        except ValueError as error:
            if "allow_pickle" in str(error):
                raise options.error_for(f"has the array {key!r}, which {_NO_OBJECTS}") from None
            raise


def _fitted(x: NDArray[Any], options: ReadOptions) -> Inputs:
    if not x.ndim or not len(x):
        raise options.error_for(f"holds an array of shape {x.shape}. Save one with a row for each input.")
    wanted = options.shape
    if wanted and None not in wanted and [n for n in wanted if n != 1] == [n for n in x.shape[1:] if n != 1]:
        x = x.reshape(len(x), *map(int, filter(None, wanted)))
    is_coded = x.dtype.kind == "u" and x.dtype.itemsize <= 2
    if options.scale is None:
        advice = (
            f", and so perhaps pixels. If the model takes 0 to 1, pass {option('scale', (0, 1))}" if is_coded else ""
        )
        return Inputs(x=x, notes=[f"The values are as stored: {x.dtype.name}{advice}."])
    if not is_coded:
        raise Unusable(
            f"{options.named} holds {x.dtype.name} values, whose black and white are not known, so "
            f"{option('scale', options.scale)} cannot be applied. It is for uint8 and uint16. "
            "Leave it out, and save the values as the model takes them.",
            "scale",
        )
    top = int(np.iinfo(x.dtype).max)
    table = scaled(np.arange(top + 1), top, options.scale)
    note = f"0 is read as {options.scale[0]:g} and {top:,} as {options.scale[1]:g}."
    return Inputs(x=table[x], domain=Domain(*options.scale, levels=top + 1), notes=[note])
