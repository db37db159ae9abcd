"""`dxnb report`: saved results as one HTML file."""

import argparse

from dxnb.cli import outputs
from dxnb.cli.parsing import Commands, command
from dxnb.registry import load
from dxnb.store.atomic import replacing


def declare(commands: Commands) -> None:
    parser = command(commands, "report", "Write saved results as one HTML file that needs nothing else.", _run)
    parser.add_argument("files", nargs="+", metavar="FILE", help=".dxnb files of any kind")
    parser.add_argument("-o", "--output", default="dxnb-report.html", metavar="FILE", help="by default %(default)s")


def _run(asked: argparse.Namespace) -> bool:
    from dxnb.plots.report.page import head_and_body

    path = outputs.checked(asked.output, "report")
    assert path is not None
    page = outputs.REPORT_START + head_and_body({file: load(file) for file in asked.files})
    with replacing(path, "Pass a file name in a folder that has room.") as file:
        file.write(page.encode(errors="backslashreplace"))
    outputs.show(asked, f"Wrote {path}")
    return True
