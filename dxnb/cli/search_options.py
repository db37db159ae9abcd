"""The options that `explore`, `replay`, `compare` and `scan` share."""

import argparse
from typing import Any

from dxnb.cli import models, outputs
from dxnb.model import tasks


def declare_shared(parser: argparse.ArgumentParser) -> None:
    about = "from raw inputs to a model's; once for all, or once for each, with none where there is none"
    parser.add_argument("--preprocess", action="append", metavar="MODULE:FUNCTION", help=about)
    outputs.declare_json(parser)


def declare_judging(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--domain", nargs=2, type=float, metavar=("LOW", "HIGH"), help="of real inputs; by default from the inputs")
    add("--task", choices=list(tasks.BY_NAME), help="by default inferred from the models and the labels")
    add("--tolerance", type=float, metavar="GAP", help="for regression, the error that still counts as right")
    add("--head", metavar="NAME", help="the output to judge, where models have several")
    add("--seed", type=int, metavar="N", help="for all that is random")


def parsed_preprocess(asked: argparse.Namespace) -> Any:
    found = [None if text == "none" else models.function(text, "--preprocess") for text in asked.preprocess or ()]
    return found[0] if len(found) == 1 and found[0] else found or None
