"""Name the file that a library cannot read, and the cause."""

import contextlib
import errno
from collections.abc import Iterator
from pathlib import Path

from dxnb.core import file_signatures
from dxnb.core.errors import Error, summarize_error

NO_MEMORY = "does not fit in the memory that is free. Close other notebooks, or read a part of it"


@contextlib.contextmanager
def naming(file: str | Path, kind: str) -> Iterator[None]:
    try:
        yield
    except Error:
        raise
    except Exception as error:  # Decoders raise all sorts.
        cause = NO_MEMORY if _is_out_of_memory(error) else _diagnosis(Path(file))
        cause = cause or f"cannot be read as {kind} ({summarize_error(error)}). Save it again, or move it away"
        raise Error(f"{str(file)!r} {cause}.") from None


def _is_out_of_memory(error: Exception) -> bool:
    is_pandas = "C error: out of memory" in str(error)  # Its parser has one error for everything.
    return isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM or is_pandas


def _diagnosis(file: Path) -> str | None:
    if file.is_dir():
        return None
    try:
        with file.open("rb") as opened:
            return file_signatures.diagnosis(opened.read(file_signatures.START_LENGTH))
    except OSError as unopened:
        return f"cannot be opened: {unopened.strerror}. Check its name and permissions"
