"""`dxnb profile`: learn each neuron's range from the training set."""

import argparse

import dxnb
from dxnb.cli import inputs, models, outputs
from dxnb.cli.coverage_options import declare_neurons, neuron_options
from dxnb.cli.parsing import Commands, command


def declare(commands: Commands) -> None:
    parser = command(commands, "profile", "Learn each neuron's range from the training set.", _run)
    parser.add_argument("model", metavar="MODEL", help=models.HELP)
    parser.add_argument("inputs", metavar="INPUTS", help=inputs.HELP)
    outputs.declare(parser, "the profile", required=True)
    declare_neurons(parser)


def _run(asked: argparse.Namespace) -> bool:
    path = outputs.checked(asked.output, "profile")
    model = models.one(asked.model)
    profile = dxnb.profile(model, inputs.inputs(asked.inputs, asked, model).x, **neuron_options(asked))
    profile.save(str(path))
    outputs.show(asked, profile)
    return True
