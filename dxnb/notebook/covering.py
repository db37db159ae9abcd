"""The coverage view's button: search for an input that covers the neuron."""

import dataclasses
import itertools
from typing import Any

import numpy as np

from dxnb.coverage.criteria import Criterion
from dxnb.coverage.probing import value_reader
from dxnb.coverage.result import Coverage
from dxnb.domain import Domain
from dxnb.errors import Error
from dxnb.generate import domains
from dxnb.generate.reaching import reach
from dxnb.generate.seeds import Seeds
from dxnb.generate.suite import Suite
from dxnb.model.batches import Batches, columns_of
from dxnb.model.network import default_batch_size, states_preserved, survey_of
from dxnb.model.runtime import Model, keras
from dxnb.notebook import cells
from dxnb.notebook.exhibits import pictures
from dxnb.notebook.exhibits.curator import Curator

KEPT_AS = "dxnb_reached"
_N_SEEDS = 8
_MOST_BATCHES = 4


def search(
    coverage: Coverage, layer: int, index: int, shown: Criterion, model: Model, x: Any, domain: Domain | None
) -> Suite:
    """From those of the first inputs that excite the neuron most. Without a domain, in the one that they all span."""
    group = coverage._layout.groups[layer]
    batches = Batches(model, x, batch_size=None, max_batches=_MOST_BATCHES)
    survey = survey_of(model, batches.sample())
    read = [batch for batch, _ in itertools.islice(batches.read(default_batch_size(survey)), _MOST_BATCHES)]
    if (n_inputs := len(keras.tree.flatten(read[0]))) > 1:
        raise Error(f"The model takes {n_inputs} inputs, and a search changes one. Call dxnb.reach with a preprocess=.")
    read_values = value_reader(model, survey, dataclasses.replace(coverage._layout, groups=(group,)))
    with states_preserved(model):
        values = np.concatenate([read_values(batch)[:, index] for batch in read])
    inputs = np.concatenate([keras.tree.flatten(batch)[0] for batch in read])
    return reach(
        model,
        inputs[np.argsort(-values, kind="stable")[:_N_SEEDS]],
        (group.key, index),
        criterion=cells.colouring(coverage, shown) or shown,
        profile=coverage._profile,
        neurons=coverage.neurons,
        domain=domain
        or dataclasses.replace(domains.settle(None, Seeds(inputs, None, None))[0], names=_distinct(columns_of(x))),
    )


def _distinct(names: list[str] | None) -> list[str] | None:
    return names if names and len(set(names)) == len(names) else None


def shown(suite: Suite) -> dict[str, Any]:
    """The verdict, and the finding that lies nearest to its seed."""
    if not len(suite):
        return {"caption": suite.notes[0], "inputs": []}
    at, curator = int(suite.distance().argmin()), Curator(suite._space)
    seed, found = suite.seeds[at], suite.inputs[at]
    cards = [
        {
            "label": "found",
            "value": f"{suite.predictions[at, 0]:.3g}",
            **curator.thumbnail(found, seed=seed, plays=True),
        }
    ]
    if not curator.space.is_table:
        change = {"png": pictures.png(curator.change(found - seed), pictures.SMALL), "text": "", "sound": None}
        cards.insert(0, {"label": "seed", "value": f"{suite.labels[at]:.3g}", **curator.thumbnail(seed, plays=True)})
        cards.append({"label": "change", "value": "", **change})
    return {"caption": f"{suite.notes[0]} The suite is kept as {KEPT_AS}.", "inputs": cards}
