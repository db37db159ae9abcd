"""Where the zoo's files lie: in DXNB_DATA, which is only read, or else in the user's cache."""

import contextlib
import contextvars
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from dxnb.errors import Error
from dxnb.store.atomic import replacing

_filled = contextvars.ContextVar[Path | None]("filled", default=None)


def cache() -> Path:
    import pooch

    return Path(os.path.expanduser(os.environ.get("DXNB_CACHE") or pooch.os_cache("dxnb")))  # noqa: PTH111


def _shared() -> Path | None:
    if not (name := os.environ.get("DXNB_DATA")):
        return None
    if not os.path.isdir(folder := os.path.expanduser(name)):  # noqa: PTH111, PTH112 (these never raise)
        raise Error(f"DXNB_DATA={name!r} is no folder. Point it at one that `dxnb fetch` has filled, or unset it.")
    return Path(folder)


@contextlib.contextmanager
def filling(folder: Path) -> Iterator[None]:
    """Meanwhile, every file that the zoo makes or uses ends up in this folder."""
    token = _filled.set(folder)
    try:
        yield
    finally:
        _filled.reset(token)


def find(name: str) -> Path | None:
    paths = [folder / name for folder in (_filled.get(), _shared(), cache()) if folder]
    return next(filter(os.path.isfile, paths), None)


def keep(name: str, path: Path) -> Path:
    """Called with each file once it has proved sound."""
    if (folder := _filled.get()) and path != folder / name:
        with path.open("rb") as source, replacing(place_for(name)) as target:
            shutil.copyfileobj(source, target)
    return path


def place_for(name: str) -> Path:
    folder = _filled.get() or cache()
    try:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        cause = None if os.access((folder / name).parent, os.W_OK) else "Permission denied"
    except OSError as error:
        cause = error.strerror
    if cause:
        fix = "Pass --to a folder of your own" if _filled.get() else "Set DXNB_CACHE to a folder of your own"
        raise Error(f"The folder {str(folder)!r} cannot be written: {cause}. {fix}.")
    return folder / name
