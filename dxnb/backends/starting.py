"""Keep the notes that TensorFlow writes as it is imported out of the user's output. This imports no framework."""

import contextlib
import os
import re
import sys
import tempfile
from collections.abc import Iterator

_LEVEL = "TF_CPP_MIN_LOG_LEVEL"
# Written before TensorFlow reads its log level.
_EARLY_NOTE = re.compile(rb"^(WARNING: All log messages before absl|I0000 ).*\n", re.MULTILINE)


@contextlib.contextmanager
def quiet_start() -> Iterator[None]:
    """A log level that is set already stands, and then holds for the early notes too."""
    if os.environ.get(_LEVEL) == "0" or "tensorflow" in sys.modules:
        yield
        return
    os.environ.setdefault(_LEVEL, "3")  # Real faults still arrive, as exceptions.
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):  # There may be no stderr, or no folder to write in.
            stack.enter_context(_stderr_filtered())
        yield


@contextlib.contextmanager
def users_imports() -> Iterator[None]:
    """Around code that may import any framework. TensorFlow then starts as it does where dxnb imports it."""
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    with quiet_start():
        yield


@contextlib.contextmanager
def _stderr_filtered() -> Iterator[None]:
    with tempfile.TemporaryFile() as caught:
        real = os.dup(2)
        os.dup2(caught.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(real, 2)
            os.close(real)
            caught.seek(0)
            os.write(2, _EARLY_NOTE.sub(b"", caught.read()))
