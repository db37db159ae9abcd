"""Find the inputs in a folder, and their classes."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from dxnb.store.readers.inputs import Wishes, listed

_SYSTEM_FOLDERS = ("__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN")
_SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation"}


class Listing(NamedTuple):
    kind: str
    files: list[str]
    classes: list[str]  # Of each file. Empty without class folders.
    class_folders: list[str]  # The empty ones too.
    notes: list[str]


def listing(folder: Path, kinds: Mapping[str, str], wishes: Wishes) -> Listing:
    """`kinds` says what a file of each extension is."""
    by_kind: dict[str | None, list[Path]] = {}
    for file in sorted(_walk(folder), key=lambda file: file.parts):
        by_kind.setdefault(kinds.get(file.suffix.lower()), []).append(file)
    strays = by_kind.pop(None, [])
    if not by_kind:
        held = f"only {listed([file.name for file in strays])}" if strays else "no files"
        raise wishes.refusal(f"holds {held}. Pass a folder of pictures, sounds or .npy files, or name one file in it.")
    kind = max(by_kind, key=lambda kind: len(by_kind[kind]))
    files = by_kind.pop(kind)
    strays += [file for others in by_kind.values() for file in others]
    notes = [f"Left out as not {kind}: {listed([str(file) for file in strays])}."] * bool(strays)
    paths = [str(folder.absolute() / file) for file in files]
    loose, nested = ([file for file in files if (len(file.parts) == 1) is is_loose] for is_loose in (True, False))
    if loose and nested:
        raise wishes.refusal(
            f"holds {kind} both in class folders, as {str(nested[0])!r}, and beside them, as {str(loose[0])!r}. "
            "Move those into a class, or pass one of the folders."
        )
    classes = [file.parts[0] for file in nested]
    if classes and {name.lower() for name in classes} <= _SPLITS:
        raise wishes.refusal(f"holds the folders {listed(sorted(set(classes)))}, which are no classes. Pass one.")
    folders = sorted(path.name for path in folder.iterdir() if classes and path.is_dir() and _is_shown(path.name))
    if wishes.class_names is None and _are_misread_numbers(folders):
        notes.append(f"The class folders are named by numbers, and yet {listed(folders)} are classes 0, 1 and so on.")
    return Listing(str(kind), paths, classes, folders, notes)


def _are_misread_numbers(names: list[str]) -> bool:
    return all(re.fullmatch("[0-9]+", name) for name in names) and list(map(int, names)) != list(range(len(names)))


def _is_shown(name: str) -> bool:
    return not name.startswith(".") and name not in _SYSTEM_FOLDERS


def _walk(folder: Path) -> Iterator[Path]:
    """Paths within the folder. Links are followed, but not in circles."""

    def files_in(inner: Path, above: tuple[str, ...]) -> Iterator[Path]:
        if (real := os.path.realpath(folder / inner)) not in above:
            with os.scandir(folder / inner) as found:
                entries = [(entry.name, entry.is_dir()) for entry in found if _is_shown(entry.name)]
            for name, is_folder in entries:
                yield from files_in(inner / name, (*above, real)) if is_folder else [inner / name]

    return files_in(Path(), ())
