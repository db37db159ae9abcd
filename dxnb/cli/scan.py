"""`dxnb scan`: say what is wrong with a model, and fail if any of it is serious."""

import argparse
from typing import Any

import numpy as np

import dxnb
from dxnb.audit import accepting
from dxnb.audit.result import Scan
from dxnb.audit.scan import scanner
from dxnb.cli import inputs, models, outputs, parsing, wording
from dxnb.cli.parsing import Commands, command
from dxnb.cli.scan_subject import Subject, demonstration, from_files
from dxnb.cli.search_options import declare_judging
from dxnb.core.errors import Error

_MOST_PLACES = 100


def declare(commands: Commands) -> None:
    about = (
        "List what is wrong with a model. The status is 1 if a problem is serious. With no MODEL, it scans a LeNet-5 "
        "that was trained with a backdoor."
    )
    parser = command(commands, "scan", about, _run)
    add = parser.add_argument
    add("model", nargs="?", metavar="MODEL", help=models.ANY_HELP)
    add("inputs", nargs="?", metavar="TESTS", help=inputs.HELP)
    add("--train", metavar="INPUTS", help="what it was trained on")
    add("--train-labels", metavar="NAME", help="their labels, where --labels does not name them too")
    add("--baseline", metavar="MODEL", help="an earlier version, to compare it with")
    add("--slices", metavar="FILE[:COLUMN]", help="the group of each test, such as its site or device")
    add("--conditions", metavar="C", help="the changes that inputs may undergo, such as 'Conditions(blur=1)'")
    add("--accept", action="append", metavar="NAME", help="let a known problem pass, such as leak or 'gap:class 3'")
    add("--serious", action="append", metavar="KIND=SIZE", help="from which a problem is serious, such as fragile=0.2")
    add("--skip", action="append", metavar="KIND,KIND", help="checks to leave out")
    add("--preprocess", metavar="MODULE:FUNCTION", help="from raw inputs to the model's")
    declare_judging(parser)
    outputs.declare_json(parser)
    outputs.declare(parser, "the scan")
    inputs.declare(parser)


def _run(asked: argparse.Namespace) -> bool:
    if asked.model is not None and asked.inputs is None:
        raise Error(f"MODEL {asked.model!r} has no TESTS after it. Pass {inputs.HELP}.")
    path, accepted = outputs.checked(asked.output, "scan"), accepting.accepted_names(asked.accept or ())
    options: dict[str, Any] = {"serious": _sizes(asked.serious), "skip": parsing.words(asked.skip)}
    options |= parsing.given(asked, "task", "tolerance", "seed", "batch_size")
    options["output"] = int(asked.head) if asked.head and asked.head.isdecimal() else asked.head
    if asked.conditions:
        options["conditions"] = parsing.made("--conditions", asked.conditions, {"conditions": dxnb.Conditions})
    if asked.slices:
        options["slices"] = np.ravel(inputs.column(asked.slices, asked))
    subject: Subject = demonstration(asked) if asked.model is None else from_files(asked)
    result = scanner(**subject.arguments, **options, names=subject.names, setup=subject.setup).run()
    if path:
        result.save(path)
    objections = accepting.objections(result, accepted)
    outputs.show(asked, result, _figures(result, accepted, passed=not objections))
    for line in objections:
        wording.say(line)
    if objections and not accepting.serious(result, accepted):
        raise Error("the scan gave no verdict.")
    return not objections


def _sizes(texts: list[str] | None) -> dict[str, float]:
    sizes = {}
    for text in parsing.words(texts):
        kind, _, size = text.partition("=")
        try:
            sizes[kind.strip()] = float(size[:-1]) / 100 if size.endswith("%") else float(size)
        except ValueError:
            raise Error(f"--serious {text!r} gives no size. Write such as fragile=0.2, or fragile=20%.") from None
    return sizes


def _figures(result: Scan, accepted: list[str], *, passed: bool) -> dict[str, Any]:
    problems = [
        {"name": it.name, **it._to_json(), "accepted": accepting.is_accepted(it, accepted)}
        | {"n_inputs": len(it.index), "index": it.index[:_MOST_PLACES].tolist()}
        for it in result.problems
    ]
    figures = {"verdict": result.verdict, "passed": passed, "n_inputs": result.n_inputs, "accuracy": result.accuracy}
    outcomes = {"checked": result.checked, "sound": result.sound, "skipped": result.skipped, "failed": result._failed}
    return {**figures, "problems": problems, **outcomes, "notes": result.notes}
