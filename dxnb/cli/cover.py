"""`dxnb cover`: measure which neurons some inputs reach, what they lack, and whether they have drifted."""

import argparse

import dxnb
from dxnb.cli import inputs, models, outputs, parsing
from dxnb.cli.coverage_options import (
    declare_neurons,
    declare_verdict,
    neuron_options,
    parsed_criterion,
    parsed_gates,
    report_verdict,
)
from dxnb.cli.gaps_and_drift import GapsAndDrift
from dxnb.cli.parsing import Commands, command
from dxnb.cli.results import loaded
from dxnb.core.errors import Error
from dxnb.core.types import Model
from dxnb.coverage import criteria, gate
from dxnb.coverage.profile_result import Profile
from dxnb.coverage.surprise.scoring import reference_of
from dxnb.store.readers.inputs import Inputs


def declare(commands: Commands) -> None:
    about = "Measure which neurons some inputs reach. With no MODEL, it measures the embedded LeNet-5 on digits."
    parser = command(commands, "cover", about, _run)
    parser.add_argument("model", nargs="?", metavar="MODEL", help=models.HELP)
    parser.add_argument("inputs", nargs="?", metavar="INPUTS", help=inputs.HELP)
    ranges = parser.add_mutually_exclusive_group()
    ranges.add_argument("--profile", metavar="FILE", help="from dxnb profile; KMNC, NBC and SNAC need one")
    ranges.add_argument("--train", metavar="INPUTS", help="or make one from these, and look for gaps")
    parser.add_argument("--criteria", action="append", metavar="C,C", help="such as nc,tknc or 'NC(0.25)'")
    parser.add_argument("--fail-on", action="append", metavar="gap,drift", help="the status is then 1")
    declare_verdict(parser)
    declare_neurons(parser)


def _run(asked: argparse.Namespace) -> bool:
    if asked.model is not None and asked.inputs is None:
        raise Error(f"MODEL {asked.model!r} has no INPUTS after it. Pass {inputs.HELP}.")
    path, gates = outputs.checked(asked.output, "coverage"), parsed_gates(asked)
    profile = None if asked.profile is None else loaded(asked.profile, Profile)
    has_profile = bool(profile or asked.train is not None or asked.model is None)
    chosen = criteria.chosen(
        [parsed_criterion(word) for word in parsing.words(asked.criteria)] or None, has_profile=has_profile
    )
    for it in gates:
        criteria.chosen([it.criterion], has_profile=has_profile)
        criteria.find(it.criterion, chosen)  # Refused now, and not after the work.
    has_train = asked.train is not None or asked.model is None
    faults = gate.fail_on(parsing.words(asked.fail_on), has_train=has_train, has_profile=has_profile)
    if profile and "drift" in faults:
        reference_of(profile)
    model, test, train = _model_and_inputs(asked)
    if profile is None and train is not None:
        profile = dxnb.profile(model, train.x, **neuron_options(asked))
    coverage = dxnb.cover(model, test.x, profile=profile, criteria=chosen, **neuron_options(asked))
    is_demonstration = asked.model is None and not (faults or asked.json)
    more = None if is_demonstration else GapsAndDrift(asked, faults, model, test, train, profile)
    return report_verdict(asked, coverage, gates, path, more)


def _model_and_inputs(asked: argparse.Namespace) -> tuple[Model, Inputs, Inputs | None]:
    train: Inputs | None = None
    if asked.model is None:
        digits, model = dxnb.zoo.data("digits"), dxnb.zoo.models("digits", only="lenet5")["lenet5"]
        test, train = Inputs(x=digits.x_test), Inputs(x=digits.x_train)
    else:
        model = models.one(asked.model)
        test = inputs.inputs(asked.inputs, asked, model)
    return model, test, train if asked.train is None else inputs.training_inputs(asked.train, asked, model)
