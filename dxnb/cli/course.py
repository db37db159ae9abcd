"""`dxnb course`: copy the course's notebooks out."""

import argparse

from dxnb.cli import outputs
from dxnb.cli.parsing import Commands, command
from dxnb.core import checks
from dxnb.core.errors import Error
from dxnb.core.text import plural
from dxnb.store.atomic import replacing

_FIX = "Pass a folder that you may write to."


def declare(commands: Commands) -> None:
    parser = command(commands, "course", "Copy the course into a folder. Files that are there already stay.", _run)
    parser.add_argument("folder", metavar="DIR")
    parser.add_argument("--solutions", action="store_true", help="copy the exercises' solutions too")
    parser.add_argument("--source", help="a git+ URL or a wheel, from which the lessons install dxnb if it is missing")


def _run(asked: argparse.Namespace) -> bool:
    from dxnb.notebook import course

    folder, lessons = checks.path("DIR", asked.folder), course.for_students()
    files = [*lessons, *([course.solutions()] if asked.solutions else [])]
    source = None if asked.source is None else course.checked_source(asked.source)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        missing = [file for file in files if not (folder / file.name).exists()]
    except OSError as error:
        raise Error(f"DIR {asked.folder!r} cannot be made: {error.strerror}. {_FIX}") from None
    for file in missing:
        with replacing(folder / file.name, _FIX) as copy:
            copy.write(course.with_source(file, source) if source and file in lessons else file.read_bytes())
    kept = f", and left {len(files) - len(missing)} as they were" if len(missing) < len(files) else ""
    if source and not set(lessons) <= set(missing):
        kept += ". --source was not set in those: for that, pass a new folder"
    start = checks.quoted_for_shell(str(folder / lessons[0].name))
    outputs.show(asked, f"Copied {plural(len(missing), 'file')}{kept}. Start with: jupyter lab {start}")
    return True
