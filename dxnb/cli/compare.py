"""`dxnb compare`: check that a new version of a model is no worse."""

import argparse
from typing import Any

import dxnb
from dxnb.cli import inputs, models, outputs, parsing
from dxnb.cli.parsing import Commands, command
from dxnb.cli.search_options import declare_judging, declare_shared, parsed_preprocess
from dxnb.conditions.conditions import Conditions
from dxnb.core.domain import Domain
from dxnb.evaluate import comparison_summary


def declare(commands: Commands) -> None:
    about = "Find what a new version of a model got worse and better. The status is 1 if it has regressed."
    parser = command(commands, "compare", about, _run)
    add = parser.add_argument
    add("old", metavar="OLD", help=models.ANY_HELP)
    add("new", metavar="NEW", help="likewise")
    add("inputs", metavar="INPUTS", help=inputs.HELP)
    add("--conditions", metavar="C", help="also compare under these: conditions, or such as 'Conditions(blur=1)'")
    declare_judging(parser)
    declare_shared(parser)
    outputs.declare(parser, "the comparison")
    inputs.declare(parser)


def _run(asked: argparse.Namespace) -> bool:
    path = outputs.checked(asked.output, "comparison")
    conditions = asked.conditions and parsing.made("--conditions", asked.conditions, {"conditions": Conditions})
    old, new = (models.one(text, functions=True) for text in (asked.old, asked.new))
    preprocess = parsed_preprocess(asked)
    shaped = None if preprocess else old if models.declared_inputs(old) else new
    read = inputs.inputs(asked.inputs, asked, shaped, is_labelled=True)
    domain = read.domain
    if asked.domain:
        domain = Domain(*asked.domain, sample_rate=domain.sample_rate if domain else None)
    result = dxnb.compare(
        old,
        new,
        read.x,
        read.y,
        conditions=conditions,
        domain=domain,
        preprocess=preprocess,
        output=int(asked.head) if asked.head and asked.head.isdecimal() else asked.head,
        class_names=read.class_names,
        **parsing.given(asked, "task", "tolerance", "seed", "batch_size"),
    )
    if path:
        result.save(path)
    figures: dict[str, Any] = {"summary": comparison_summary.title(result), "n_inputs": result.n_inputs}
    figures |= {"regressed": result.regressed, "passed": not result.regressed, "p_value": result.p_value}
    figures |= {"worse": result.worse.tolist(), "better": result.better.tolist()}
    figures |= {"disagreements": result.disagreements.tolist(), **result._figures(), "notes": result.notes}
    outputs.show(asked, result, figures)
    return not result.regressed
