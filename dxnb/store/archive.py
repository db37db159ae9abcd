"""A `.dxnb` file: a zip of one JSON header and `.npy` arrays. docs/file-format.md describes it."""

import contextlib
import copy
import json
import math
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from dxnb.core import checks, file_signatures
from dxnb.core.arguments import option
from dxnb.core.errors import Error, summarize_error
from dxnb.store import limits
from dxnb.store.atomic import replacing
from dxnb.store.limits import Refusal

FORMAT_VERSION = 1
_HEADER = "header.json"
_PASS_A_SAVED_ONE = "Pass a file that a result's .save() wrote, unpacked if you packed it"
_DTYPES: dict[str, type[np.generic]] = {np.dtype(code).name: np.dtype(code).type for code in "?bBhHiIqQefd"}
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
    *(LookupError, TypeError, ValueError, AttributeError, ArithmeticError, SyntaxError, Error),
)


def write(path: object, kind: str, header: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> None:
    assert not {"format", "version", "kind"} & set(header), "A result's header would overwrite the file's own keys."
    text = json.dumps({"format": "dxnb", "version": FORMAT_VERSION, "kind": kind, **header}, allow_nan=False)
    try:
        limits.check_header(text.encode())
    except Refusal as reason:
        raise Error(
            f"The result cannot be saved, since it {reason}. Give its domain and constraint a value for each "
            "channel rather than each pixel, and fewer names. It is still in memory."
        ) from None
    with (
        replacing(checks.path("path", path)) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as zipped,
    ):
        zipped.writestr(_HEADER, text)
        for name, array in arrays.items():
            with zipped.open(f"{name}.npy", "w", force_zip64=array.nbytes > 2**30) as member:
                np.lib.format.write_array(member, np.ascontiguousarray(array), (1, 0), allow_pickle=False)


def inside(folder: str, arrays: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    """Arrays under the names at which `Archive.within(folder)` finds them."""
    return {f"{folder}/{name}": array for name, array in arrays.items()}


def described(arrays: Mapping[str, NDArray[Any]]) -> dict[str, dict[str, Any]]:
    """For a header, where nothing else in it tells their types and shapes."""
    return {name: {"dtype": part.dtype.name, "shape": part.shape} for name, part in arrays.items()}


def names_for(names: object, *classes: NDArray[Any]) -> list[str] | None:
    """A header's names, if it has any. Each of these arrays of classes or flags must find its own there."""
    if names is None:
        return None
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise ValueError("its names are not a list of text")
    for part in classes:
        highest = part.shape[-1] - 1 if part.dtype == bool else part.max(initial=0) if part.dtype.kind in "iu" else -1
        if highest >= len(names):
            raise ValueError("it has fewer names than classes")
    return names


class Archive:
    """An open file, whose arrays are checked against the expected shape and dtype as they are read."""

    def __init__(self, zipped: zipfile.ZipFile) -> None:
        self._zipped = zipped
        headers = [name for name in zipped.namelist() if name.rpartition("/")[2] == _HEADER]
        if len(headers) != 1:
            raise Refusal(f"is a zip file, but not one of dxnb's. {_PASS_A_SAVED_ONE}")
        self._folder = headers[0].removesuffix(_HEADER)  # Unzipped and zipped again, it has gained one.
        limits.check_header(length := zipped.getinfo(headers[0]).file_size)
        with zipped.open(headers[0]) as member:
            limits.check_header(text := member.read(length + 1))
        self.header: dict[str, Any] = json.loads(text.decode("utf-8-sig"))
        if self.header["format"] != "dxnb" or self.header["version"] < 1:
            raise ValueError("its header is not dxnb's")
        if self.header["version"] > FORMAT_VERSION:
            raise Refusal(
                f"is in format {self.header['version']}, and this dxnb reads up to {FORMAT_VERSION}. "
                "Upgrade dxnb to open it"
            )

    def within(self, folder: str) -> "Archive":
        """The arrays of a result that is stored inside another."""
        inner = copy.copy(self)
        inner._folder += f"{folder}/"
        return inner

    def as_described(self, name: str, description: Mapping[str, Any]) -> NDArray[Any]:
        return self.array(name, _DTYPES[description["dtype"]], tuple(description["shape"]))

    def array(self, name: str, dtype: type[np.generic], shape: tuple[int, ...]) -> NDArray[Any]:
        """The header says what each array must be, and nothing is allocated for one that differs."""
        wanted = np.dtype(dtype)
        size = math.prod(shape) * wanted.itemsize
        entry = self._zipped.getinfo(f"{self._folder}{name}.npy")
        with self._zipped.open(entry) as member:
            np.lib.format.read_magic(member)
            found_shape, is_fortran, found = np.lib.format.read_array_header_1_0(member)
            stored = entry.file_size - member.tell()
            if (found_shape, is_fortran, found.newbyteorder("="), stored) != (shape, False, wanted, size):
                raise ValueError(f"its array {name!r} is not what its header describes")
            # Reading to the end checks the member's CRC.
            return np.frombuffer(member.read(size + 1), found).astype(wanted, copy=False).reshape(shape)


@contextlib.contextmanager
def reading(path: object) -> Iterator[Archive]:
    source = checks.path("path", path)
    try:
        file = source.open("rb")
    except OSError as error:
        raise Error(
            f"{option('path', repr(str(source)))} cannot be opened: {error.strerror}. Pass the name of a saved result."
        ) from None
    with reading_from(file, option("path", repr(str(source)))) as saved:
        yield saved


@contextlib.contextmanager
def reading_from(file: BinaryIO, named: str) -> Iterator[Archive]:
    """Whatever goes wrong in the body, the file's name and the cause reach the user as a dxnb.Error."""
    with file:
        start = file.read(file_signatures.START_LENGTH)
        try:
            if not start.startswith(b"PK"):
                raise Refusal(
                    file_signatures.diagnosis(start) or f"is not a dxnb file, which is a zip. {_PASS_A_SAVED_ONE}"
                )
            with limits.opened(file) as zipped:
                yield Archive(zipped)
        except Refusal as reason:
            raise Error(f"{named} {reason}.") from None
        except MemoryError:
            raise Error(f"{named} needs more memory than is free. Use a larger machine, if it is sound.") from None
        except _DAMAGE as error:
            raise Error(
                f"{named} is damaged or cut short ({summarize_error(error)}). Copy it again, as a binary file, "
                "or save the result again."
            ) from None
