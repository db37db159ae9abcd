"""One finding of a suite."""

from typing import Any

import numpy as np

from dxnb.core.text import number, plural
from dxnb.generate import summary
from dxnb.generate.suite import Suite
from dxnb.plots.input_views.arrows import Angles
from dxnb.plots.input_views.renderer import InputRenderer, InputView


def _angles(suite: Suite, at: int) -> tuple[Angles, Angles]:
    if suite._data.settings["method"] == "reach":  # Its labels and predictions are the neuron's values.
        return Angles(), Angles()
    return Angles((), suite.labels[at]), Angles(suite.predictions[at], suite.labels[at])


def input_view(suite: Suite, at: int) -> InputView:
    seed, found = suite.seeds[at], suite.inputs[at]
    steps = plural(int(suite.steps[at]), "step")
    captions = f"#{suite.seed_index[at]:,}", f"L2 {number(np.linalg.norm(found - seed))}", f"after {steps}"
    return InputRenderer(suite._data.space).pair(("Seed", "Finding"), captions, (seed, found), _angles(suite, at))


def card(suite: Suite, at: int) -> dict[str, str]:
    odd = suite.model_names.index(suite.odd_one_out[at])
    about = suite.model_names, suite.predictions[at], suite.labels[at], odd, suite._data.class_names
    return summary.card(int(suite.seed_index[at]), *about)


def thumbnail(suite: Suite, at: int) -> dict[str, Any]:
    return InputRenderer(suite._data.space).thumbnail(suite.inputs[at], _angles(suite, at)[1], seed=suite.seeds[at])
