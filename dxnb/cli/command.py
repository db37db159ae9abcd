"""Parse the command line, and turn an Error into one line and a status."""

import argparse
import contextlib
import io
import sys
import traceback
import warnings
from collections.abc import Sequence

import dxnb
from dxnb.cli import combine, compare, course, cover, explore, fetch, profile, replay, report, scan, wording
from dxnb.core.arguments import on_command_line

_PASSED, _FAILED, _COULD_NOT_RUN, _INTERRUPTED = 0, 1, 2, 130
_STATUS = "The status is 0 if all is well, 1 if a check fails, and 2 if the command could not run."


def parser() -> argparse.ArgumentParser:
    whole = argparse.ArgumentParser(
        prog="dxnb",
        description="Coverage and debugging for Keras and PyTorch models.",
        epilog=_STATUS,
        allow_abbrev=False,
    )
    whole.add_argument("--version", action="version", version=f"dxnb {dxnb.__version__}")
    commands = whole.add_subparsers(required=True, metavar="COMMAND")
    for module in (scan, profile, cover, combine, explore, replay, compare, report, course, fetch):
        module.declare(commands.add_parser)
    return whole


def main(arguments: Sequence[str] | None = None) -> int:
    asked = parser().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A name must not fail a run in an ASCII locale.
    asked.stdout = sys.stdout
    try:
        # Only the result goes to standard output, whatever the user's own code prints.
        with warnings.catch_warnings(), contextlib.redirect_stdout(sys.stderr), on_command_line(wording.spelled):
            warnings.simplefilter("default", dxnb.Warning)
            warnings.showwarning = lambda message, *_, **__: wording.say(f"warning: {message}")
            return _PASSED if asked.run(asked) else _FAILED
    except dxnb.Error as error:
        wording.say(str(error))
    except KeyboardInterrupt:
        wording.say("interrupted. The files that were finished are kept.")
        return _INTERRUPTED
    except SystemExit as leaving:  # Its status must not pass for a verdict.
        wording.say(f"your code called sys.exit({leaving.code!r}), so nothing was checked.")
    except BrokenPipeError:
        sys.stdout = None  # Or Python would complain of it again as it exits.
    except Exception:
        traceback.print_exc()  # Python's own status, 1, would pass for a failed check.
    return _COULD_NOT_RUN
