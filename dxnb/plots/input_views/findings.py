"""One finding of a suite."""

from typing import Any

import numpy as np

from dxnb.core.text import number, plural
from dxnb.generate import summary
from dxnb.generate.suite import Suite
from dxnb.plots.input_views import sentences, tables
from dxnb.plots.input_views.arrows import Angles
from dxnb.plots.input_views.renderer import InputRenderer, InputView


def _angles(suite: Suite, at: int) -> tuple[Angles, Angles]:
    if suite._data.settings["method"] == "reach":  # Its labels and predictions are the neuron's values.
        return Angles(), Angles()
    return Angles((), suite.labels[at]), Angles(suite.predictions[at], suite.labels[at])


def input_view(suite: Suite, at: int) -> InputView:
    found, seed = (rows[at] for rows in suite._data.findings[:2])
    steps = plural(int(suite.steps[at]), "step")
    captions = f"#{suite.seed_index[at]:,}", change(suite, at), f"after {steps}"
    return InputRenderer(suite._data.space).pair(("Seed", "Finding"), captions, (seed, found), _angles(suite, at))


def card(suite: Suite, at: int) -> dict[str, str]:
    odd = suite.model_names.index(suite.odd_one_out[at])
    about = suite.model_names, suite.predictions[at], suite.labels[at], odd, suite._data.class_names
    return summary.card(int(suite.seed_index[at]), *about, summary.cause(suite, at))


def thumbnail(suite: Suite, at: int) -> dict[str, Any]:
    found, seed = (rows[at] for rows in suite._data.findings[:2])
    return InputRenderer(suite._data.space).thumbnail(found, _angles(suite, at)[1], seed=seed)


def change(suite: Suite, at: int) -> str:
    """What sets a finding apart from its seed, as plain text: its edits, its cells, its cause, or else its distance."""
    space, (found, seed) = suite._data.space, (rows[at] for rows in suite._data.findings[:2])
    if space.is_text:
        return sentences.marked(seed, found)
    if space.is_table:
        return tables.changes(space, seed, found)
    return summary.cause(suite, at) or f"L2 {number(np.linalg.norm(found - seed))}"
