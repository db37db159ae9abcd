"""`dxnb replay`: check saved findings again."""

import argparse

import numpy as np

from dxnb.cli import models, outputs
from dxnb.cli.results import loaded
from dxnb.cli.search_options import _preprocess
from dxnb.core.errors import Error
from dxnb.core.text import plural, some
from dxnb.generate.suite import Suite


def _replay(asked: argparse.Namespace) -> bool:
    suite = loaded(asked.suite, Suite)
    if suite._settings["method"] == "reach":
        raise Error(f"{asked.suite!r} holds inputs that cover a neuron, which are no failures. Pass another suite.")
    oracle = None if asked.oracle is None else models.function(asked.oracle, "--oracle")
    fails = suite.replay(
        models.several(asked.models), preprocess=_preprocess(asked), oracle=oracle, batch_size=asked.batch_size
    )
    failing = suite.seed_index[np.flatnonzero(fails)].tolist()
    which = f", from the seeds {some(list(map(str, failing)))}" if failing else ""
    figures = {"n_findings": len(suite), "n_failing": len(failing), "seed_index": failing, "passed": not failing}
    outputs.show(asked, f"Still failing: {len(failing):,} of {plural(len(suite), 'finding')}{which}.", figures)
    return not failing
