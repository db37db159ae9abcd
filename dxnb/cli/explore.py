"""`dxnb explore`: search for inputs on which models fail."""

import argparse
from typing import Any

import dxnb
from dxnb.cli import inputs, models, outputs, parsing, wording
from dxnb.cli.parsing import Commands, command
from dxnb.cli.search_options import declare_shared, parsed_preprocess
from dxnb.conditions.conditions import Conditions
from dxnb.core import checks, nests
from dxnb.core.domain import Domain
from dxnb.core.errors import Error
from dxnb.generate import constraints, objectives, summary
from dxnb.generate.edits.choice import as_conditions
from dxnb.model import tasks
from dxnb.store import atomic

_CONSTRAINTS = "conditions, features, lighting, occlusion, blackout, ball, or such as 'Conditions(typo=2)'"
_PASSED_ON = ("steps", "step_size", "objective", "lambda2", "target", "task", "tolerance", "margin", "seed")


def declare(commands: Commands) -> None:
    about = "Search for inputs on which models disagree, or on which one model is wrong."
    parser = command(commands, "explore", about, _run)
    add = parser.add_argument
    add("models", nargs="+", metavar="MODEL", help=models.ANY_HELP)
    add("seeds", metavar="SEEDS", help=inputs.HELP)
    add("--constraint", metavar="C", help=_CONSTRAINTS)
    add("--domain", nargs=2, type=float, metavar=("LOW", "HIGH"), help="of real inputs; by default from the seeds")
    add("--levels", type=int, metavar="N", help="in that domain, such as 256")
    add("--first", type=int, metavar="N", help="search from only so many seeds")
    add("--steps", type=int, metavar="N", help="the most for each seed; by default 50")
    add("--step-size", type=float, metavar="S", help="in raw units")
    add("--objective", choices=objectives.NAMES)
    add("--lambda2", type=float, metavar="W", help="the weight of raising uncovered neurons")
    add("--guided", action="store_true", help="go on until an uncovered neuron of each model is covered as well")
    add("--target", metavar="NAME", help="the model that must be the odd one out")
    add("--task", choices=list(tasks.NAMES), help="by default inferred from the models")
    add(
        "--tolerance",
        type=float,
        metavar="GAP",
        help="for regression, the gap that is a failure; for segment, the share",
    )
    add("--margin", type=float, metavar="M", help="how clearly a finding must fail")
    add("--head", metavar="NAME", help="the output to judge, where models have several")
    add("--seed", type=int, metavar="N", help="for all that is random")
    add("--checkpoint", metavar="FILE", help="keep the suite so far here, and go on from it")
    add("--export", metavar="FOLDER", help="write the findings as PNG, WAV or CSV files")
    declare_shared(parser)
    outputs.declare(parser, "the suite")
    inputs.declare(parser)


def _run(asked: argparse.Namespace) -> bool:
    path, first = outputs.checked(asked.output, "suite"), checks.optional_count("--first", asked.first)
    folder = None if asked.export is None else checks.path("--export", asked.export)
    if folder:
        atomic.check_new_folder(folder)
    if asked.levels is not None and asked.domain is None:
        raise Error(f"--levels {asked.levels} needs the ends of its grid. Pass --domain LOW HIGH too.")
    known = {**constraints.BY_NAME, "conditions": Conditions}
    constraint = None if asked.constraint is None else parsing.made("--constraint", asked.constraint, known)
    runners, preprocess = models.several(asked.models, functions=True), parsed_preprocess(asked)
    seeds = inputs.inputs(
        asked.seeds, asked, None if preprocess else next(iter(runners.values()), None), is_labelled=True
    )
    domain = seeds.domain
    if asked.domain:
        domain = Domain(*asked.domain, levels=asked.levels, sample_rate=domain.sample_rate if domain else None)
    suite = dxnb.explore(
        runners,
        _first(seeds.x, first, constraint),
        None if seeds.y is None else seeds.y[:first],
        constraint=constraint,
        domain=domain,
        guided=asked.guided,
        preprocess=preprocess,
        output=int(asked.head) if asked.head and asked.head.isdecimal() else asked.head,
        class_names=seeds.class_names,
        **parsing.given(asked, *_PASSED_ON, "batch_size", "checkpoint"),
    )
    try:
        if folder:  # First, since the suite may be saved into it.
            suite.export(folder)
    finally:
        if path:
            suite.save(path)
    if len(suite) and not (path or folder or asked.checkpoint):
        wording.say("The findings are not kept. Pass --output or --export for that.")
    figures = {"n_seeds": len(suite.outcomes), "n_findings": len(suite), "outcomes": summary.outcome_counts(suite)}
    outputs.show(asked, suite, {**figures, "seed_index": suite.seed_index.tolist(), "notes": suite.notes})
    return True


def _first(x: Any, count: int | None, constraint: object) -> Any:
    """A file's one column of sentences is handed on as sentences, and not as a table."""
    if hasattr(x, "columns") and x.shape[1] == 1 and as_conditions(constraint):
        x = x.iloc[:, 0].to_numpy(object)
    return x if count is None else nests.map_structure(lambda part: part[:count], x)
