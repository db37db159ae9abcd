"""`dxnb replay`: check saved findings again."""

import argparse

import numpy as np

from dxnb.cli import models, outputs
from dxnb.cli.parsing import Commands, command
from dxnb.cli.results import loaded
from dxnb.cli.search_options import declare_shared, parsed_preprocess
from dxnb.core.errors import Error
from dxnb.core.text import plural, some
from dxnb.generate.suite import Suite


def declare(commands: Commands) -> None:
    parser = command(commands, "replay", "Check saved findings again. The status is 1 while any still fails.", _run)
    parser.add_argument("suite", metavar="SUITE", help="from dxnb explore -o, or a suite's save()")
    parser.add_argument("models", nargs="+", metavar="MODEL", help=models.ANY_HELP)
    parser.add_argument("--oracle", metavar="MODULE:FUNCTION", help="if the search had one of yours")
    parser.add_argument("--batch-size", type=int, metavar="N")
    declare_shared(parser)


def _run(asked: argparse.Namespace) -> bool:
    suite = loaded(asked.suite, Suite)
    if suite._data.settings["method"] == "reach":
        raise Error(f"{asked.suite!r} holds inputs that cover a neuron, which are no failures. Pass another suite.")
    oracle = None if asked.oracle is None else models.function(asked.oracle, "--oracle")
    fails = suite.replay(
        models.several(asked.models, functions=True),
        preprocess=parsed_preprocess(asked),
        oracle=oracle,
        batch_size=asked.batch_size,
    )
    failing = suite.seed_index[np.flatnonzero(fails)].tolist()
    which = f", from the seeds {some(list(map(str, failing)))}" if failing else ""
    figures = {"n_findings": len(suite), "n_failing": len(failing), "seed_index": failing, "passed": not failing}
    outputs.show(asked, f"Still failing: {len(failing):,} of {plural(len(suite), 'finding')}{which}.", figures)
    return not failing
