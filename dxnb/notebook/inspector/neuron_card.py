"""The details of one neuron: what it adds, where it looks, what moved it, and the inputs that excite it."""

from typing import Any

import numpy as np

from dxnb.core.errors import Error
from dxnb.core.text import number, plural
from dxnb.core.types import Array
from dxnb.excitable.explanation import summary
from dxnb.excitable.explanation.result import Explanation
from dxnb.notebook.inspector import images
from dxnb.notebook.inspector.inspection import FULL, Inspection
from dxnb.plots.input_views import heat_maps
from dxnb.plots.input_views.renderer import CaptionedImage

_N_STRONGEST = 6
_LEAST_FOR_MEDIAN = 3


def neuron_card(inspection: Inspection, neuron: int) -> dict[str, Any]:
    look = inspection.look
    (layer, index), (clean, perturbed) = look.layout.place_of(neuron), images.feature_maps(inspection, neuron)
    values = inspection.excitation._figures.values[: inspection.n_inputs, neuron]
    strongest = _highest(values)
    among = f"{plural(inspection.n_inputs, 'input')}" + (" under the first perturbation" if look.notch != FULL else "")
    moves = "Its activation" if clean.size == 1 else "Its mean activation"
    return {
        "neuron": neuron,
        "layer": layer,
        "index": index,
        "title": f"{look.layout.groups[layer].key}, neuron {index}",
        "facts": f"{moves} goes from {number(clean.mean())} to {number(perturbed.mean())}. It adds "
        f"{number(look.values[neuron])} to the loss, so it is {'' if look.excitable[neuron] else 'not '}excitable.",
        "isChosen": bool(look.chosen[neuron]),
        "maps": [captioned.sent() for captioned in images.of_feature_maps(clean, perturbed)],
        "caption": f"It adds most to the loss of these, of {among}"
        if strongest
        else f"It adds to the loss for none of {among}.",
        "inputs": [
            {"input": at, "value": number(values[at], 2), **images.thumbnail(inspection, at)} for at in strongest
        ],
        **_heat_maps(inspection, neuron),
        **_crops(inspection, neuron, has_places=clean.ndim == 2),
    }


def _highest(values: Array) -> list[int]:
    return [at for at in np.argsort(-values, kind="stable")[:_N_STRONGEST].tolist() if values[at] > 0]


def _heat_maps(inspection: Inspection, neuron: int) -> dict[str, Any]:
    """A model without a gradient still has the rest of its card."""
    look, maps, place = inspection.look, inspection.neuron_maps, images.shown_array(inspection)
    clean, perturbed, usual = look.played.batch.pair.x, look.played.perturbed, _usual_row(inspection)
    try:
        seen = {"Where it looks": maps.where_it_looks(neuron, look.input, clean, usual)}
        if not seen["Where it looks"]._settings["baseline"].startswith("every word"):  # An edit has no halfway.
            seen["What moved it"] = maps.what_moved_it(neuron, (look.input, look.notch), clean, perturbed)
    except Error as error:
        return {"heat": [], "heatKey": f"No heat map can be drawn. {error}"}
    drawn = [_drawn(inspection, name, explanation, place) for name, explanation in seen.items()]
    start = "the inputs' median" if usual is not None else seen["Where it looks"]._settings["baseline"]
    colours = "Orange raises it and blue lowers it. " if drawn[0].picture is not None else ""
    way = f"from {start}" + (", and from the clean input to the perturbed one" if len(drawn) > 1 else "")
    return {"heat": [it.sent() for it in drawn], "heatKey": f"{colours}Integrated gradients {way}."}


def _drawn(inspection: Inspection, name: str, seen: Explanation, place: int) -> CaptionedImage:
    """The parts are named that drive it away from the baseline, whether that is up or down."""
    sign = -1 if seen.values[0] < seen.baseline_values[0] else 1
    caption = summary.strongest(seen, 0, sign)
    if len(seen._parts) <= place or summary.labels(seen, place, 0) is not None:
        return CaptionedImage(name, caption, None)
    row = images.clean_row(inspection, inspection.look.input, place).astype(float)
    renderer = images.renderer(inspection, place, row)
    if renderer.space.shape != seen._maps[place].shape[1:]:
        return CaptionedImage(name, caption, None)
    over = heat_maps.over_audio if renderer.space.is_sound else heat_maps.over_image
    return CaptionedImage(name, "", over(renderer.picture(row), seen._maps[place][0]))


def _usual_row(inspection: Inspection) -> Array | None:
    """For a table: each column's median, as a value that it has."""
    first = inspection.batch_of(0).pair.x
    if not isinstance(first, np.ndarray) or first.dtype.kind != "f" or inspection.n_inputs < _LEAST_FOR_MEDIAN:
        return None
    if not images.renderer(inspection, 0, first[0]).space.is_table:
        return None
    rows = np.sort([images.clean_row(inspection, at, 0) for at in range(inspection.n_inputs)], 0)
    return np.asarray(np.nan_to_num(rows[[len(rows) // 2]]))


def _crops(inspection: Inspection, neuron: int, *, has_places: bool) -> dict[str, Any]:
    """The clean inputs on which it is most active. An image is cut down to where that is."""
    activations = inspection.clean_activations(neuron)
    strongest, count = _highest(activations), plural(inspection.n_inputs, "clean input")
    crops = [images.crop(inspection, at, neuron) if has_places else None for at in strongest]
    cards = [
        {"input": at, "value": number(activations[at], 2), **(crop or images.thumbnail(inspection, at))}
        for at, crop in zip(strongest, crops, strict=True)
    ]
    caption = f"It is most active on these, of {count}" + (", around its peak" if any(crops) else "")
    return {"crops": cards, "cropsCaption": caption if cards else f"It is above 0 for none of {count}."}
