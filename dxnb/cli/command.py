"""Parse the command line, and turn a refusal into one line and a status."""

import argparse
import sys
from collections.abc import Sequence

import dxnb
from dxnb.cli import fetching


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="dxnb", description="Coverage and debugging for Keras models.", allow_abbrev=False
    )
    parser.add_argument("--version", action="version", version=f"dxnb {dxnb.__version__}")
    fetching.declare(parser.add_subparsers(required=True, metavar="COMMAND").add_parser)
    asked = parser.parse_args(arguments)
    try:
        asked.run(asked)
    except dxnb.Error as error:
        print(f"dxnb: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("dxnb: interrupted. The files that were finished are kept.", file=sys.stderr)
        return 130
    return 0
