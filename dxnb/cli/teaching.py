"""`dxnb course`: copy the course's notebooks out."""

import argparse
import shlex

from dxnb import checks
from dxnb.cli import outputs
from dxnb.cli.parsing import Commands, command
from dxnb.coverage.report import plural
from dxnb.errors import Error
from dxnb.store.atomic import replacing

_FIX = "Pass a folder that you may write to."


def declare(commands: Commands) -> None:
    parser = command(commands, "course", "Copy the course into a folder. Files that are there already stay.", _run)
    parser.add_argument("folder", metavar="DIR")
    parser.add_argument("--solutions", action="store_true", help="copy the exercises' solutions too")


def _run(asked: argparse.Namespace) -> bool:
    from dxnb.notebook import course

    folder, sources = (
        checks.path("DIR", asked.folder),
        [*course.for_students(), *[course.solutions()] * asked.solutions],
    )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        missing = [source for source in sources if not (folder / source.name).exists()]
    except OSError as error:
        raise Error(f"DIR {asked.folder!r} cannot be made: {error.strerror}. {_FIX}") from None
    for source in missing:
        with replacing(folder / source.name, _FIX) as file:
            file.write(source.read_bytes())
    kept = f", and left {len(sources) - len(missing)} as they were" * (len(missing) < len(sources))
    start = shlex.quote(str(folder / sources[0].name))
    outputs.show(asked, f"Copied {plural(len(missing), 'file')}{kept}. Start with: jupyter lab {start}")
    return True
