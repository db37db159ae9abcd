"""`dxnb profile`, `dxnb cover` and `dxnb combine`."""

import argparse
import functools
import os
from typing import Any

import dxnb
from dxnb.cli import inputs, models, outputs, parsing, wording
from dxnb.cli.parsing import Commands, command
from dxnb.cli.results import loaded
from dxnb.core.errors import Error
from dxnb.coverage import criteria, gate, summary
from dxnb.coverage.criteria import TKNP
from dxnb.coverage.profile_result import Profile
from dxnb.coverage.result import Coverage
from dxnb.model.layout import CONVENTIONS


def declare(commands: Commands) -> None:
    parser = command(commands, "profile", "Learn each neuron's range from the training set.", _profile)
    parser.add_argument("model", metavar="MODEL", help=models.HELP)
    parser.add_argument("inputs", metavar="INPUTS", help=inputs.HELP)
    outputs.declare(parser, "the profile", required=True)
    _declare_neurons(parser)

    about = "Measure which neurons some inputs reach. With no MODEL, it measures the embedded LeNet-5 on digits."
    parser = command(commands, "cover", about, _cover)
    parser.add_argument("model", nargs="?", metavar="MODEL", help=models.HELP)
    parser.add_argument("inputs", nargs="?", metavar="INPUTS", help=inputs.HELP)
    ranges = parser.add_mutually_exclusive_group()
    ranges.add_argument("--profile", metavar="FILE", help="from dxnb profile; KMNC, NBC and SNAC need one")
    ranges.add_argument("--train", metavar="INPUTS", help="or make one from these")
    parser.add_argument("--criteria", action="append", metavar="C,C", help="such as nc,tknc or 'NC(0.25)'")
    _declare_verdict(parser)
    _declare_neurons(parser)

    parser = command(commands, "combine", "Merge saved coverage results into their union.", _combine)
    parser.add_argument("files", nargs="+", metavar="FILE", help="from dxnb cover -o; they are left as they are")
    _declare_verdict(parser)


def _declare_neurons(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--neurons", choices=list(CONVENTIONS), help="by default channel, or the profile's")
    parser.add_argument(
        "--layers", action="append", metavar="L,L", help="names, patterns such as 'conv*', or activations"
    )
    inputs.declare(parser)


def _declare_verdict(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--fail-under", action="append", metavar="C=PERCENT", help="such as nc=60%%; the status is then 1"
    )
    outputs.declare(parser, "the coverage")
    outputs.declare_json(parser)


def _options(asked: argparse.Namespace) -> dict[str, Any]:
    layers = parsing.words(asked.layers)
    chosen = "activations" if layers == ["activations"] else layers or None
    return {"layers": chosen, **parsing.given(asked, "neurons", "batch_size")}


def _profile(asked: argparse.Namespace) -> bool:
    path = outputs.checked(asked.output, "profile")
    model = models.one(asked.model)
    profile = dxnb.profile(model, inputs.inputs(asked.inputs, asked, model).x, **_options(asked))
    profile.save(str(path))
    outputs.show(asked, profile)
    return True


def _cover(asked: argparse.Namespace) -> bool:
    if asked.model is not None and asked.inputs is None:
        raise Error(f"MODEL {asked.model!r} has no INPUTS after it. Pass {inputs.HELP}.")
    path, gates = outputs.checked(asked.output, "coverage"), _gates(asked)
    profile = None if asked.profile is None else loaded(asked.profile, Profile)
    has_profile = bool(profile or asked.train is not None or asked.model is None)
    chosen = criteria.chosen(
        [_criterion(word) for word in parsing.words(asked.criteria)] or None, has_profile=has_profile
    )
    for it in gates:
        criteria.chosen([it.criterion], has_profile=has_profile)
        criteria.find(it.criterion, chosen)  # Refused now, and not after the work.
    if asked.model is None:
        digits, model = dxnb.zoo.data("digits"), dxnb.zoo.models("digits", only="lenet5")["lenet5"]
        x, train = digits.x_test, digits.x_train
    else:
        model = models.one(asked.model)
        x, train = inputs.inputs(asked.inputs, asked, model).x, None
    train = train if asked.train is None else inputs.training_inputs(asked.train, asked, model).x
    if profile is None and train is not None:
        profile = dxnb.profile(model, train, **_options(asked))
    return _verdict(asked, dxnb.cover(model, x, profile=profile, criteria=chosen, **_options(asked)), gates, path)


def _combine(asked: argparse.Namespace) -> bool:
    path, gates = outputs.checked(asked.output, "coverage"), _gates(asked)
    files = {os.path.realpath(file): file for file in asked.files}
    if path and os.path.realpath(path) in files:
        raise Error(f"--output {asked.output!r} is among the files to merge, and would be lost. Pass another name.")

    def merged(whole: Coverage, file: str) -> Coverage:
        part = loaded(file, Coverage)
        try:
            return whole | part
        except Error as error:
            raise Error(f"{file!r} does not go with {first!r}. {error}") from None

    first, *rest = files.values()
    return _verdict(asked, functools.reduce(merged, rest, loaded(first, Coverage)), gates, path)


def _criterion(text: str, option: str = "--criteria") -> Any:
    return parsing.made(option, text, criteria.BY_NAME)


def _gates(asked: argparse.Namespace) -> list[gate.Gate]:
    pairs = map(gate.split_gate, parsing.words(asked.fail_under))
    return [gate.gate(_criterion(name, "--fail-under"), amount) for name, amount in pairs]


def _verdict(asked: argparse.Namespace, coverage: Coverage, gates: list[gate.Gate], path: Any) -> bool:
    shortfalls = [text for it in gates if (text := it.shortfall(coverage))]
    if path:
        coverage.save(path)
    outputs.show(asked, coverage, {**_figures(coverage), "shortfalls": shortfalls, "passed": not shortfalls})
    for text in shortfalls:
        wording.say(f"{text}.")
    return not shortfalls


def _figures(coverage: Coverage) -> dict[str, Any]:
    keys = {
        criterion: label.lower() if label.isalpha() else label
        for criterion, label in summary.labels(coverage.criteria).items()
    }
    return {
        "model": coverage._layout.model_name,
        "neurons": coverage.neurons,
        "n_neurons": coverage.n_neurons,
        "n_inputs": coverage.n_inputs,
        "criteria": {
            key: {
                **criteria.to_json(it),
                "value": coverage[it],
                "count": coverage._count(it),
                "total": None if isinstance(it, TKNP) else coverage.n_neurons * it._slots,
            }
            for it, key in keys.items()
        },
        "layers": {
            name: {"n_neurons": layer.n_neurons, **{keys[it]: layer[it] for it in coverage._per_neuron}}
            for name, layer in coverage.layers.items()
        },
        "notes": coverage.notes,
    }
