"""`dxnb combine`: merge saved coverage results."""

import argparse
import functools
import os

from dxnb.cli import outputs
from dxnb.cli.coverage_options import declare_verdict, parsed_gates, report_verdict
from dxnb.cli.parsing import Commands, command
from dxnb.cli.results import loaded
from dxnb.core.errors import Error
from dxnb.coverage.result import Coverage


def declare(commands: Commands) -> None:
    parser = command(commands, "combine", "Merge saved coverage results into their union.", _run)
    parser.add_argument("files", nargs="+", metavar="FILE", help="from dxnb cover -o; they are left as they are")
    declare_verdict(parser)


def _run(asked: argparse.Namespace) -> bool:
    path, gates = outputs.checked(asked.output, "coverage"), parsed_gates(asked)
    files = {os.path.realpath(file): file for file in asked.files}
    if path and os.path.realpath(path) in files:
        raise Error(f"--output {asked.output!r} is among the files to merge, and would be lost. Pass another name.")

    def merged(whole: Coverage, file: str) -> Coverage:
        part = loaded(file, Coverage)
        try:
            return whole | part
        except Error as error:
            raise Error(f"{file!r} does not go with {first!r}. {error}") from None

    first, *rest = files.values()
    return report_verdict(asked, functools.reduce(merged, rest, loaded(first, Coverage)), gates, path)
