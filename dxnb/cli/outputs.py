"""Where a command's results go. It is checked before the work, which would otherwise be lost."""

import argparse
import json
import os
from pathlib import Path
from typing import Any

from dxnb.core import checks
from dxnb.core.errors import Error
from dxnb.store import archive

REPORT_START = '<!doctype html>\n<html lang="en" data-made-by="dxnb">'


def declare(parser: argparse.ArgumentParser, what: str, *, required: bool = False) -> None:
    parser.add_argument("-o", "--output", required=required, metavar="FILE", help=f"save {what} here")


def declare_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def checked(text: str | None, kind: str) -> Path | None:
    """Only an earlier result of the same kind is replaced."""
    if text is None:
        return None
    path = checks.path("--output", text)
    if not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise Error(
            f"--output {text!r} cannot be written. Name a file in a folder that exists and that you may write to."
        )
    if path.exists() and not _holds(path, kind):
        raise Error(f"--output {text!r} exists, and is no {kind} of dxnb's. Pass another name, or delete it.")
    return path


def _holds(path: Path, kind: str) -> bool:
    try:
        if path.is_file() and not path.stat().st_size:  # As mktemp leaves it.
            return True
        if kind == "report":
            with path.open("rb") as file:
                return path.is_file() and file.read(len(REPORT_START)) == REPORT_START.encode()
        with archive.reading(path) as saved:
            return bool(saved.header["kind"] == kind)
    except (Error, OSError):
        return False


def show(asked: argparse.Namespace, text: object, figures: dict[str, Any] | None = None) -> None:
    print(json.dumps(figures, indent=2) if getattr(asked, "json", False) else text, file=asked.stdout, flush=True)
