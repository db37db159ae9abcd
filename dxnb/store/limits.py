"""What a `.dxnb` file may ask of its reader. Each is checked before the time or the memory is spent."""

import io
import sys
import zipfile
from typing import Any, BinaryIO

from dxnb.core import memory

LARGEST_HEADER = 32 * 2**20
_MOST_VALUES, _MOST_CONTAINERS = 2**22, 2**19  # In the header. Parsed, each takes far more room than its text.
_LARGEST_DIRECTORY = 2**21  # Some 30,000 arrays.
_BEST_DEFLATION = 1100  # The format allows 1,032.


class Refusal(Exception):
    """The file may be sound, but this program cannot take it."""


def check_header(text: bytes | int) -> None:
    """By its text, or ahead of that by its length."""
    if (length := text if isinstance(text, int) else len(text)) > LARGEST_HEADER:
        raise Refusal(f"has a header of {length / 2**20:,.0f} MiB, and the limit is {LARGEST_HEADER // 2**20}")
    if isinstance(text, bytes) and (
        text.count(b",") > _MOST_VALUES or text.count(b"[") + text.count(b"{") > _MOST_CONTAINERS
    ):
        raise Refusal(f"has a header of over {_MOST_VALUES:,} values or {_MOST_CONTAINERS:,} lists, which is the limit")


def opened(file: BinaryIO) -> zipfile.ZipFile:
    guarded = _Guarded(file)
    zipped = zipfile.ZipFile(guarded)
    guarded.largest_read = sys.maxsize
    members = zipped.infolist()
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
        raise Refusal("was zipped again by a method whose output cannot be bounded. Zip it with Deflate")
    if (size := sum(member.file_size for member in members)) > _BEST_DEFLATION * file.seek(0, io.SEEK_END):
        raise ValueError("it declares more than it can hold")
    if 2 * size > (free := memory.free()):  # Reading makes a copy.
        raise Refusal(
            f"unpacks to {size / 1e9:,.1f} GB, over half of the {free / 1e9:,.1f} GB that is free. Use a larger machine"
        )
    return zipped


class _Guarded:
    """zipfile reads a zip's directory in one piece, and then makes an object of every entry."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.largest_read = _LARGEST_DIRECTORY

    def read(self, size: int = -1) -> bytes:
        if size > self.largest_read:
            raise Refusal("lists far more files than any result has. Pass a file that a result's .save() wrote")
        return self._file.read(size)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)
