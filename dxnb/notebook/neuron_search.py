"""The coverage view's button: search for an input that covers the neuron."""

import dataclasses
import itertools
from typing import TYPE_CHECKING, Any

import numpy as np

from dxnb.core.domain import Domain
from dxnb.core.errors import Error
from dxnb.core.text import number
from dxnb.core.types import Array, Model
from dxnb.coverage.criteria import Criterion
from dxnb.coverage.result import Coverage
from dxnb.data import infer_domain
from dxnb.data.seeds import Seeds
from dxnb.generate.reach import reach
from dxnb.generate.suite import Suite
from dxnb.notebook.calls import Call
from dxnb.notebook.input_sample import is_at_hand
from dxnb.notebook.inspector.inspection import Inspection
from dxnb.notebook.neuron_values import Input, distinct, highest_measured, neuron_values
from dxnb.plots import cells
from dxnb.plots.input_views import images
from dxnb.plots.input_views.renderer import InputRenderer

if TYPE_CHECKING:
    from dxnb.notebook.widgets.coverage import AtHand

KEPT_AS = "dxnb_reached"
_KEPT_PROFILE = "dxnb_profile"
_N_SEEDS = 8


def search(
    coverage: Coverage,
    layer: int,
    index: int,
    shown: Criterion,
    model: Model,
    sources: list[Any],
    domain: Domain | None,
) -> Suite:
    """From those inputs of all the sources that excite the neuron most. Without a domain, in the one that they span."""
    group = coverage._data.layout.groups[layer]
    found = [neuron_values(coverage, layer, index, model, x) for x in sources if is_at_hand(x)]
    inputs = sorted((it for values in found for it in values.inputs), key=lambda it: -it.value)
    if not inputs:
        raise Error("The neuron's value is not finite for any input at hand.")
    if (n_inputs := len(inputs[0].batch)) > 1:
        raise Error(f"The model takes {n_inputs} inputs, and a search changes one. Call dxnb.reach with a preprocess=.")
    shape = inputs[0].batch[0].shape[1:]
    inputs = [it for it in inputs if it.batch[0].shape[1:] == shape]
    rows = _rows(inputs)
    # A model may fill in NaN, but a search cannot start from it.
    is_finite = np.isfinite(rows).reshape(len(rows), -1).all(1) if rows.dtype.kind == "f" else np.ones(len(rows), bool)
    if not is_finite.any():
        raise Error("Every input at hand holds NaN, which a search cannot start from. Run the model on a whole one.")
    names = _distinct(next((values.columns for values in found if values.columns), None))
    suite = reach(
        model,
        _rows(distinct(list(itertools.compress(inputs, np.ravel(is_finite))), _N_SEEDS)),
        (group.key, index),
        criterion=cells.colouring(coverage, shown) or shown,
        profile=coverage._data.profile,
        neurons=coverage.neurons,
        domain=domain or dataclasses.replace(_spanned(coverage, rows[is_finite]), names=names),
    )
    # The search knows only its seeds, and the measurement knows every input.
    if "seems dead" in suite.notes[0] and (highest := highest_measured(coverage, layer, index)) > 0:
        suite.notes[0] = (
            f"Unreached: {group.key}[{index}] stayed at 0 from every seed. "
            f"It has reached {number(highest)} with other inputs or weights."
        )
    return suite


def _rows(inputs: list[Input]) -> Array:
    batches = {id(it.batch): it.batch[0] for it in inputs}
    on_host = {key: np.asarray(batch) for key, batch in batches.items()}
    return np.stack([on_host[id(it.batch)][it.row] for it in inputs])


def _spanned(coverage: Coverage, rows: Array) -> Domain:
    """The domain of the rows. Where they are all alike, the range of the profile's inputs."""
    seeds = Seeds(rows)
    try:
        return infer_domain.settle(None, seeds)[0]
    except Error:
        if not (ends := coverage._data.profile and coverage._data.profile._input_ranges[0]) or ends[0] == ends[1]:
            raise Error(
                "The inputs so far are too alike to tell which values are allowed. Run the model on more of them, "
                "or add --train or --domain to %dnn_cover."
            ) from None
        return Domain(min(ends[0], float(rows.min())), max(ends[1], float(rows.max())))


def _distinct(names: list[str] | None) -> list[str] | None:
    return names if names and len(set(names)) == len(names) else None


def shown(suite: Suite) -> dict[str, Any]:
    """The verdict, and the finding that lies nearest to its seed."""
    if not len(suite):
        return {"caption": suite.notes[0], "inputs": []}
    at, renderer = int(suite.distance().argmin()), InputRenderer(suite._data.space)
    seed, found = suite.seeds[at], suite.inputs[at]
    caption, value = f"{suite.notes[0]} The suite is kept as {KEPT_AS}.", number(suite.predictions[at, 0])
    if np.array_equal(seed, found):  # A training input, say.
        card = {"label": "found", "value": value, **renderer.thumbnail(found, plays=True)}
        return {"caption": f"{caption} This seed covers it unchanged.", "inputs": [card]}
    cards = [{"label": "found", "value": value, **renderer.thumbnail(found, seed=seed, plays=True)}]
    if not renderer.space.is_table:
        change = {"png": images.png(renderer.change(found - seed), images.SMALL), "text": "", "sound": None}
        cards.insert(0, {"label": "seed", "value": number(suite.labels[at]), **renderer.thumbnail(seed, plays=True)})
        cards.append({"label": "change", "value": "", **change})
    return {"caption": caption, "inputs": cards}


def code(suite: Suite, coverage: Coverage, layer: int, index: int, shown: Criterion, at_hand: "AtHand") -> str:
    """The seeds were drawn from a sample of the inputs, so the code takes them from the suite that is kept."""
    if not len(suite):
        return ""
    criterion = cells.colouring(coverage, shown) or shown
    settings = ", ".join(f"{name}={value!r}" for name, value in criterion._settings().items())
    listed = [
        at_hand.name_of(at_hand.model) or "model",
        f"{KEPT_AS}.seeds",
        repr((coverage._data.layout.groups[layer].key, index)),
        f"criterion=dxnb.{type(criterion).__name__}({settings})",
        *[f"profile={at_hand.name_of(coverage._data.profile) or _KEPT_PROFILE}"] * criterion._needs_profile,
        *[f"neurons={coverage.neurons!r}"] * (coverage.neurons != "channel"),
        f"domain={KEPT_AS}.domain",
    ]
    if criterion._needs_profile and not at_hand.name_of(coverage._data.profile):
        at_hand.keep(_KEPT_PROFILE, coverage._data.profile)
    arguments = "".join(f"    {source},\n" for source in listed)
    return f"import dxnb\n\nsuite = dxnb.reach(\n{arguments})\nfinding = suite[suite.distance().argmin()]"


def inspected(
    suite: Suite, coverage: Coverage, layer: int, index: int, at_hand: "AtHand"
) -> tuple[Inspection, str, str]:
    """The finding that is shown beside its seed, with the neuron chosen; its title; and the line that opens it."""
    layout, options = coverage._data.layout, dict[str, Any]()
    if coverage.neurons != "channel":
        options["neurons"] = coverage.neurons
    key, finding = layout.groups[layer].key, suite[int(suite.distance().argmin())]
    inspection = Inspection.of_suite(at_hand.model, finding, **options)
    if key not in (group.key for group in inspection.look.layout.groups):  # It counts only where it is asked for.
        options["layers"] = [key]
        inspection = Inspection.of_suite(at_hand.model, finding, **options)
    starts = {group.key: span.start for group, span in inspection.look.layout.spans()}
    inspection.change("neuron", starts[key] + index)
    sources = {name: repr(value) for name, value in options.items()}
    line = Call([at_hand.name_of(at_hand.model) or "model", "finding"], sources).line("%dnn_excite")
    return inspection, f"The input that covers {key}[{index}], beside its seed", line
