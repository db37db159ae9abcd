"""Write a file whole or not at all."""

import contextlib
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from dxnb.core.arguments import option
from dxnb.core.errors import Error

_PASS_ANOTHER = (
    "Pass a file name in a folder that exists and has room. Nothing was changed, and the result is still in memory."
)


@contextlib.contextmanager
def replacing(path: Path, fix: str | None = None) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is safely on disk."""
    target = Path(os.path.realpath(path))  # Write through a link, and keep the link.
    draft = target.parent / f".dxnb-{secrets.token_hex(6)}.tmp"
    try:
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.is_file():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        named = repr(str(path)) if fix else option("path", repr(str(path)))
        raise Error(f"{named} cannot be written: {error.strerror or error}. {fix or _PASS_ANOTHER}") from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def check_new_folder(path: Path) -> None:
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise Error(
            f"{option('folder', repr(str(path)))} exists, and is not an empty folder. Pass a new name, or empty it."
        )


@contextlib.contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """A folder whose files appear at `path` once all are written. None of the user's is ever replaced."""
    target = Path(os.path.realpath(path))
    draft = target.parent / f".dxnb-{secrets.token_hex(6)}.tmp"
    try:
        if target.exists():
            check_new_folder(path)
            draft = target / draft.name  # It may be a mount point, or the working directory.
        draft.mkdir(parents=True)
        yield draft
        if draft.parent == target:
            for file in list(draft.iterdir()):
                file.rename(target / file.name)
        else:
            draft.rename(target)
    except OSError as error:
        raise Error(
            f"{option('folder', repr(str(path)))} cannot be written: {error.strerror or error}. Pass one that you may "
            "write to and that has room. The result is still in memory."
        ) from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)
