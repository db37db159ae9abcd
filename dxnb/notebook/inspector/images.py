"""Images of the inspected input, and of one neuron's feature map."""

from typing import Any

import numpy as np

from dxnb.backends.base import xp
from dxnb.core import nests
from dxnb.core.text import number
from dxnb.core.types import Array, Nest
from dxnb.model.tasks import Regress
from dxnb.notebook.inspector import narration
from dxnb.notebook.inspector.inspection import FULL, Inspection
from dxnb.plots.input_views import images
from dxnb.plots.input_views.arrows import Angles
from dxnb.plots.input_views.renderer import CaptionedImage, InputRenderer, InputView

_MOST_CHARACTERS = 160
_CROP_SHARE, _CROP_CELLS = 0.3, 4  # A crop's side: at least this share of the image's, and so many cells of the map.


def _first_row(part: Any) -> Array:
    if hasattr(part, "dense_shape"):
        return np.asarray(xp.to_numpy(part)[0])
    return np.atleast_1d(np.asarray(part[0]))


def _rows(x: Nest) -> list[Array]:
    return [_first_row(part) for part in nests.flatten(x) if part is not None]


def shown_array(inspection: Inspection) -> int:
    """Of a model's several inputs, the first that the perturbation changes."""
    played = inspection.look.played
    return int(
        np.argmax(
            [
                not np.array_equal(*both)
                for both in zip(*map(_rows, (played.batch.pair.x, played.perturbed)), strict=True)
            ]
        )
    )


def renderer(inspection: Inspection, place: int, *rows: Array) -> InputRenderer:
    if inspection.findings:
        return InputRenderer(inspection.findings.space)
    excitation_run = inspection.excitation_run
    domain = excitation_run.perturber.domains.get(place) if excitation_run.perturber else excitation_run.domain
    return InputRenderer.of(domain, np.stack(rows), excitation_run.columns)


def of_inputs(inspection: Inspection, label: str) -> InputView:
    played, place = inspection.look.played, shown_array(inspection)
    clean, perturbed = _rows(played.batch.pair.x)[place], _rows(played.perturbed)[place]
    if clean.dtype.kind in "OSU":
        return InputView(
            [
                CaptionedImage("Clean", f"{_text(clean)} (label: {label})", None),
                CaptionedImage("Perturbed", _text(perturbed), None),
            ]
        )
    both = clean.astype(float), perturbed.astype(float)
    change = both[1] - both[0]
    cause = inspection.findings and inspection.findings.cause(inspection.look.input, inspection.look.notch / FULL)
    captions = (
        f"label: {label}",
        cause or f"L∞ {number(np.abs(change).max())}",
        f"L2 {number(np.linalg.norm(change))} away",
    )
    steers = isinstance(inspection.excitation_run.task, Regress)
    before, after = (
        Angles(it[None], played.batch.labels[0]) if steers else Angles() for it in narration.outputs(inspection)
    )
    return renderer(inspection, place, *both).pair(("Clean", "Perturbed"), captions, both, (before, after))


def clean_row(inspection: Inspection, at: int, place: int) -> Array:
    """One array of one of the inputs."""
    return _rows(inspection.batch_of(at).pair.x)[place]


def crop(inspection: Inspection, at: int, neuron: int) -> dict[str, Any] | None:
    """A thumbnail of the part of an image that lies under the peak of a neuron's map. None for other inputs."""
    place = shown_array(inspection)
    if (row := clean_row(inspection, at, place)).dtype.kind in "OSU":
        return None
    if (drawer := renderer(inspection, place, row.astype(float))).space.image_size is None:
        return None
    picture, own = drawer.picture(row.astype(float)), inspection.clean_map(at, neuron)
    window = []
    for side, n_cells, peak in zip(picture.shape, own.shape, np.unravel_index(own.argmax(), own.shape), strict=False):
        size = min(side, max(round(_CROP_SHARE * side), _CROP_CELLS * side // n_cells))
        start = int(np.clip((peak + 0.5) * side / n_cells - size / 2, 0, side - size))
        window.append(slice(start, start + size))
    return {"png": images.png(picture[*window], images.SMALL), "text": "", "sound": None}


def thumbnail(inspection: Inspection, at: int) -> dict[str, Any]:
    place = shown_array(inspection)
    row = clean_row(inspection, at, place)
    if row.dtype.kind in "OSU":
        return {"png": None, "text": _text(row), "sound": None}
    return renderer(inspection, place, row.astype(float)).thumbnail(row.astype(float))


def _text(row: Array) -> str:
    return " ".join(word.decode(errors="replace") if isinstance(word, bytes) else str(word) for word in row.flat)[
        :_MOST_CHARACTERS
    ]


def feature_maps(inspection: Inspection, neuron: int) -> tuple[Array, Array]:
    """Clean and perturbed, with at most two axes. For a shared layer, at the call that changes most."""
    look, activation_pair = inspection.look, inspection.look.played.activation_pair
    layer = look.layout.place_of(neuron)[0]
    both = zip(activation_pair.clean.activations[layer], activation_pair.perturbed.activations[layer], strict=True)
    calls = [(look.map_in(clean, neuron), look.map_in(perturbed, neuron)) for clean, perturbed in both]
    return max(calls, key=lambda maps: float(np.abs(maps[1] - maps[0]).sum()))


def of_feature_maps(clean: Array, perturbed: Array) -> list[CaptionedImage]:
    """None for a neuron that is one number."""
    if clean.size == 1:
        return []
    low, high = min(0, clean.min(), perturbed.min()), max(clean.max(), perturbed.max())
    return [
        CaptionedImage("Before", f"up to {number(clean.max())}", images.of_input(clean, low, high)),
        CaptionedImage(
            "Change", f"by up to {number(np.abs(perturbed - clean).max())}", images.of_change(perturbed - clean)
        ),
        CaptionedImage("After", f"up to {number(perturbed.max())}", images.of_input(perturbed, low, high)),
    ]
