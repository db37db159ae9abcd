"""Read and write `.npz` files of named arrays."""

import zipfile
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from dxnb.core import file_signatures
from dxnb.core.errors import Error, summarize_error


def read_npz(path: Path, keys: Sequence[str] | None = None, *, fix: str) -> dict[str, NDArray[Any]]:
    """`fix` tells the user how to come by an audio clip file."""
    try:
        with path.open("rb") as file:
            if not (start := file.read(file_signatures.START_LENGTH)).startswith(b"PK"):
                raise Error(f"{str(path)!r} {file_signatures.diagnosis(start) or f'is no .npz file. {fix[:-1]}'}.")
            file.seek(0)
            with np.load(file, allow_pickle=False) as saved:
                if missing := [key for key in keys or () if key not in saved]:
                    raise Error(f"{str(path)!r} holds no array {missing[0]!r}. {fix}")
                return {key: np.asarray(saved[key]) for key in keys or saved.files}
    except (OSError, ValueError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise Error(f"{str(path)!r} cannot be read: {summarize_error(error)}. {fix}") from None


def write_npz(file: BinaryIO, arrays: Mapping[str, NDArray[Any]]) -> None:
    np.savez_compressed(file, allow_pickle=False, **arrays)
