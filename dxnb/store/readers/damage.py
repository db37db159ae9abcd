"""Name the file that a library cannot read, and the cause."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from dxnb import lookalikes
from dxnb.errors import Error, gist


@contextlib.contextmanager
def naming(file: str | Path, kind: str) -> Iterator[None]:
    try:
        yield
    except Error:
        raise
    except Exception as error:  # Decoders raise all sorts.
        try:
            with Path(file).open("rb") as opened:
                cause = lookalikes.diagnosis(opened.read(lookalikes.START_LENGTH))
        except OSError as unopened:
            cause = f"cannot be opened: {unopened.strerror}. Check its name and permissions"
        cause = cause or f"cannot be read as {kind} ({gist(error)}). Save it again, or move it away"
        raise Error(f"{str(file)!r} {cause}.") from None
