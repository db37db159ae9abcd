"""Where the zoo's files lie: in DXNB_DATA, which is only read, or else in the user's cache."""

import contextlib
import contextvars
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from dxnb.core import checks
from dxnb.core.errors import Error
from dxnb.store.atomic import replacing

_filled = contextvars.ContextVar[Path | None]("filled", default=None)


def _named_by(variable: str) -> Path | None:
    """`%env` hands over quotes and `$HOME` as they were typed."""
    name = os.environ.get(variable, "").strip().strip("'\"")
    return checks.path(variable, os.path.expandvars(name)) if name else None


def cache() -> Path:
    import pooch

    return _named_by("DXNB_CACHE") or Path(pooch.os_cache("dxnb"))


def _shared() -> Path | None:
    if (folder := _named_by("DXNB_DATA")) and not (os.access(folder, os.X_OK) and folder.is_dir()):
        raise Error(
            f"DXNB_DATA={str(folder)!r} is no folder that you may read. Point it at one that `dxnb fetch` has filled, "
            "or unset it."
        )
    return folder


def way_out(path: Path, verb: str) -> str:
    """For a file that is not sound."""
    if (folder := _shared()) and path.is_relative_to(folder):
        return f"Replace it, or unset DXNB_DATA to have your own {verb}."
    return f"Delete it to have it {verb} again."


@contextlib.contextmanager
def filling(folder: Path) -> Iterator[None]:
    """Meanwhile, every file that the zoo makes or uses ends up in this folder."""
    token = _filled.set(folder)
    try:
        place_for("any")
        yield
    finally:
        _filled.reset(token)


def find(name: str) -> Path | None:
    paths = [folder / name for folder in (_filled.get(), _shared(), cache()) if folder]
    return next(filter(os.path.isfile, paths), None)


def keep(name: str, path: Path) -> Path:
    """Called with each file once it has proved sound."""
    if (folder := _filled.get()) and path != folder / name:
        with path.open("rb") as source, writing(name) as target:
            shutil.copyfileobj(source, target)
    return path


def writing(name: str) -> contextlib.AbstractContextManager[BinaryIO]:
    return replacing(place_for(name), _fix("that has room"))


def _fix(kind: str) -> str:
    return f"{'Pass --to' if _filled.get() else 'Set DXNB_CACHE to'} a folder {kind}."


def place_for(name: str) -> Path:
    folder = _filled.get() or cache()
    try:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        cause = None if os.access((folder / name).parent, os.W_OK) else "Permission denied"
    except OSError as error:
        cause = error.strerror
    if cause:
        raise Error(f"The folder {str(folder)!r} cannot be written: {cause}. {_fix('of your own')}")
    return folder / name
