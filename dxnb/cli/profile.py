"""`dxnb profile`: learn each neuron's range from the training set."""

import argparse

import dxnb
from dxnb.cli import inputs, models, outputs
from dxnb.cli.coverage_options import _options


def _profile(asked: argparse.Namespace) -> bool:
    path = outputs.checked(asked.output, "profile")
    model = models.one(asked.model)
    profile = dxnb.profile(model, inputs.inputs(asked.inputs, asked, model).x, **_options(asked))
    profile.save(str(path))
    outputs.show(asked, profile)
    return True
