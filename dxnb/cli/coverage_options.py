"""The options and the output that `profile`, `cover` and `combine` share."""

import argparse
from typing import Any

from dxnb.cli import inputs, outputs, parsing, wording
from dxnb.cli.gaps_and_drift import GapsAndDrift
from dxnb.coverage import criteria, gate, summary
from dxnb.coverage.result import Coverage
from dxnb.model.layout import CONVENTIONS


def declare_neurons(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--neurons", choices=list(CONVENTIONS), help="by default channel, or the profile's")
    parser.add_argument(
        "--layers", action="append", metavar="L,L", help="names, patterns such as 'conv*', or activations"
    )
    inputs.declare(parser)


def declare_verdict(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--fail-under", action="append", metavar="C=PERCENT", help="such as nc=60%%; the status is then 1"
    )
    outputs.declare(parser, "the coverage")
    outputs.declare_json(parser)


def neuron_options(asked: argparse.Namespace) -> dict[str, Any]:
    layers = parsing.words(asked.layers)
    chosen = "activations" if layers == ["activations"] else layers or None
    return {"layers": chosen, **parsing.given(asked, "neurons", "batch_size")}


def parsed_criterion(text: str, option: str = "--criteria") -> Any:
    return parsing.made(option, text, criteria.BY_NAME)


def parsed_gates(asked: argparse.Namespace) -> list[gate.Gate]:
    pairs = map(gate.split_gate, parsing.words(asked.fail_under))
    return [gate.gate(parsed_criterion(name, "--fail-under"), amount) for name, amount in pairs]


def report_verdict(
    asked: argparse.Namespace, coverage: Coverage, gates: list[gate.Gate], path: Any, more: GapsAndDrift | None = None
) -> bool:
    shortfalls = [text for it in gates if (text := it.shortfall(coverage))] + (more.failures() if more else [])
    if path:
        coverage.save(path)
    figures = _figures(coverage) | (more.figures() if more else {})
    text = "\n".join([str(coverage), *(more.lines() if more else [])])
    outputs.show(asked, text, {**figures, "shortfalls": shortfalls, "passed": not shortfalls})
    for shortfall in shortfalls:
        wording.say(f"{shortfall}.")
    return not shortfalls


def _figures(coverage: Coverage) -> dict[str, Any]:
    keys = {
        criterion: label.lower() if label.isalpha() else label
        for criterion, label in summary.labels(coverage.criteria).items()
    }
    return {
        "model": coverage._data.layout.model_name,
        "neurons": coverage.neurons,
        "n_neurons": coverage.n_neurons,
        "n_inputs": coverage.n_inputs,
        "criteria": {
            key: {
                **criteria.to_json(it),
                "value": coverage[it],
                "count": coverage._data.hits[it].count,
                "total": it._total(coverage.n_neurons),
            }
            for it, key in keys.items()
        },
        "layers": {
            name: {"n_neurons": layer.n_neurons, **{keys[it]: layer[it] for it in coverage._data.bit_hits}}
            for name, layer in coverage.layers.items()
        },
        "notes": coverage.notes,
    }
