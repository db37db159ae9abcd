"""Find the inputs in a folder, and their classes."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from dxnb.core.arguments import option
from dxnb.store.readers.inputs import ReadOptions, composed, listed

_SYSTEM_FOLDERS = ("__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN")
_SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation", "dev", "eval"}


class Listing(NamedTuple):
    """A folder's input files, with the class of each."""

    kind: str
    files: list[str]
    classes: list[str]  # Of each file. Empty without class folders.
    class_folders: list[str]  # The empty ones too.
    notes: list[str]


def listing(folder: Path, kinds: Mapping[str, str], options: ReadOptions) -> Listing:
    """`kinds` says what a file of each extension is."""
    by_kind: dict[str | None, list[Path]] = {}
    for file in sorted(_walk(folder), key=lambda file: file.parts):
        by_kind.setdefault(kinds.get(file.suffix.lower()), []).append(file)
    strays = by_kind.pop(None, [])
    if not by_kind:
        held = f"only {listed([file.name for file in strays])}" if strays else "no files"
        raise options.error_for(
            f"holds {held}. Pass a folder of images, audio clips or .npy files, or name one file in it."
        )
    kind = max(by_kind, key=lambda kind: len(by_kind[kind]))
    files = by_kind.pop(kind)
    strays += [file for others in by_kind.values() for file in others]
    notes = [f"Left out as not {kind}: {listed([str(file) for file in strays])}."] if strays else []
    inner = _through_lone_folders(folder, files, options)
    notes += [f"The inputs were read from {str(folder / inner)!r}, the only folder there."] if inner.parts else []
    classes = _classes(folder / inner, [file.relative_to(inner) for file in files], str(kind), options)
    folders = _subfolders(folder / inner) if classes else []
    notes += _split_notes(folder / inner, sorted(set(classes)), options)
    notes += [] if options.class_names else _order_notes(folders)
    return Listing(str(kind), [str(folder.absolute() / file) for file in files], classes, folders, notes)


def _subfolders(folder: Path) -> list[str]:
    return sorted(path.name for path in folder.iterdir() if path.is_dir() and _is_shown(path.name))


def _through_lone_folders(folder: Path, files: list[Path], options: ReadOptions) -> Path:
    """The path within `folder` to where the classes are. Windows unpacks pets.zip as pets/pets."""
    inner = Path()
    while len(names := _subfolders(folder / inner)) == 1:
        depths = {len(file.parts) - len(inner.parts) for file in files}
        is_wrapping = max(depths) > 2 or names[0] == (folder / inner).resolve().name or names[0].lower() in _SPLITS
        if 1 in depths or not is_wrapping or composed(names[0]) in map(composed, options.class_names or ()):
            break
        inner /= names[0]
    return inner


def _classes(folder: Path, files: list[Path], kind: str, options: ReadOptions) -> list[str]:
    loose, nested = ([file for file in files if (len(file.parts) == 1) is is_loose] for is_loose in (True, False))
    if loose and nested:
        raise options.error_for(
            f"holds {kind} both in class folders, as {str(folder / nested[0])!r}, and beside them, as "
            f"{str(folder / loose[0])!r}. Move those into a class, or pass one of the folders."
        )
    return [file.parts[0] for file in nested]


def _split_notes(folder: Path, classes: list[str], options: ReadOptions) -> list[str]:
    """A data set's parts are refused if that is all they can be. But a train may be a class, beside a bus."""
    splits = [name for name in classes if _SPLITS.intersection(_words(name))]
    if not splits:
        return []
    tests = [name for name in splits if {"test", "testing"}.intersection(_words(name))]
    way = f"Pass one of them, such as {str(folder / (tests or splits)[0])!r}."
    if {name.lower() for name in classes} <= _SPLITS and {*classes} - {*(options.class_names or ())}:
        raise options.error_for(
            f"holds the folders {listed(classes)}, which are parts of a data set, not classes. {way}"
        )
    has_classes = any(_subfolders(folder / name) for name in splits)
    if options.class_names or not (len(splits) > 1 or has_classes):
        return []
    return [f"The folders {listed(splits)} were read as classes, but look like parts of a data set. {way}"]


def _words(name: str) -> list[str]:
    """Those of seg_train, TestSet or test1."""
    return [word.lower() for word in re.findall("[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def _order_notes(folders: list[str]) -> list[str]:
    if _are_misread_numbers(folders):
        return [f"The class folders are named by numbers, and yet {listed(folders)} are classes 0, 1 and so on."]
    if (stored := list(dict.fromkeys(map(composed, folders)))) != sorted(stored):
        return [
            f"Accents are stored here as macOS stores them, so Keras's loader gives the order {listed(stored)}. "
            f"If the model learnt from this very folder, pass that as {option('class_names')}."
        ]
    return []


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
