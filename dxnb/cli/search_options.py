"""The options that `explore` and `replay` share."""

import argparse
from typing import Any

from dxnb.cli import models, outputs


def declare_shared(parser: argparse.ArgumentParser) -> None:
    about = "from raw inputs to a model's; once for all, or once for each, with none where there is none"
    parser.add_argument("--preprocess", action="append", metavar="MODULE:FUNCTION", help=about)
    outputs.declare_json(parser)


def parsed_preprocess(asked: argparse.Namespace) -> Any:
    found = [None if text == "none" else models.function(text, "--preprocess") for text in asked.preprocess or ()]
    return found[0] if len(found) == 1 and found[0] else found or None
