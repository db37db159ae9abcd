"""What the coverage view shows of one neuron."""

import math
from typing import Any

import numpy as np

from dxnb.core import shapes
from dxnb.core.domain import Domain
from dxnb.core.text import number
from dxnb.core.types import Array, Model
from dxnb.coverage import summary
from dxnb.coverage.criteria import KMNC, NBC, Criterion
from dxnb.coverage.result import Coverage
from dxnb.generate.goals.neuron import REACHABLE
from dxnb.notebook import scene
from dxnb.notebook.input_sample import InputSample, is_at_hand
from dxnb.notebook.neuron_values import Input, distinct, highest_measured, neuron_values
from dxnb.plots import cells
from dxnb.plots.input_views.renderer import InputRenderer

_STRIP = 250  # Bars in the image of the sections.
_N_SHOWN = 6


def describe(coverage: Coverage, layer: int, index: int, chosen: Criterion) -> dict[str, Any]:
    group, neuron = coverage._data.layout.groups[layer], coverage._data.layout.starts[layer] + index
    facts, strip = [], None
    if profile := coverage._data.profile:
        low, high, mean, std = (profile._flat[name][neuron] for name in ("low", "high", "mean", "std"))
        spread = f"{number(low, 4)} to {number(high, 4)}, mean {number(mean)}, σ {number(std)}"
        facts.append(["Profiled range", f"always {number(low, 4)}" if low == high else spread])
    lowest, highest = coverage._data.seen[:, neuron]
    facts.append(["Seen here", f"{number(lowest, 4)} to {number(highest, 4)}" if lowest <= highest else "nothing yet"])
    for criterion, own in coverage._data.bit_hits.items():
        hits = own.flags(neuron)
        label = summary.labels(coverage.criteria)[criterion]
        facts.append([label, _verdict(criterion, hits) if criterion._can_reach(group) else "unreachable"])
        if profile and isinstance(criterion, KMNC) and (strip is None or criterion == chosen):
            levels = scene.as_levels(cells.pooled(hits.astype(float), -(-criterion.k // _STRIP)))
            strip = {"levels": levels, "low": number(low, 4), "high": number(high, 4)}
    aim = cells.colouring(coverage, chosen)
    is_open = (
        isinstance(aim, REACHABLE) and aim._can_reach(group) and not coverage._data.bit_hits[aim].by_neuron[neuron]
    )
    return {"facts": facts, "sections": strip, "canReach": is_open}


def _verdict(criterion: Criterion, hits: Array) -> str:
    if isinstance(criterion, NBC):
        return ["no corner hit", "lower corner hit", "upper corner hit", "both corners hit"][int(hits[0] + 2 * hits[1])]
    if criterion._unit != "neurons":
        return f"{hits.sum():,} of {len(hits):,} {criterion._unit} hit"
    return "covered" if hits[0] else "not covered"


def strongest_inputs(
    coverage: Coverage,
    layer: int,
    index: int,
    model: Model,
    x: Any,
    source: str,
    domain: Domain | None,
    train: InputSample | None = None,
) -> dict[str, Any]:
    """Found when asked for, so that measuring pays nothing for it. `train` is searched if `x` has none to show."""
    caption, least = "", math.nan
    for inputs, whose in ((x, source), (train, " in the training set")):
        if not is_at_hand(inputs):
            continue
        found = neuron_values(coverage, layer, index, model, inputs)
        searched, least = found.scope + whose, found.inputs[-1].value if found.inputs else math.nan
        if exciting := [it for it in found.inputs if it.value > least or (len(found.inputs) == 1 and least > 0)]:
            cards = [_card(it, domain, found.columns) for it in distinct(exciting, _N_SHOWN)]
            return {"caption": f"{caption}Excited most by these, of {searched}", "inputs": cards}
        value = number(least) if found.inputs else "not finite"
        caption += f"It is {value} for each of {searched}. "
    highest = highest_measured(coverage, layer, index)
    if highest > least and not math.isclose(highest, least, rel_tol=1e-3, abs_tol=1e-6):
        return {"caption": f"{caption}It has reached {number(highest)} with other inputs or weights.", "inputs": []}
    return {"caption": f"Nothing excites it: i{caption[1:].rstrip()}", "inputs": []}


def _card(found: Input, domain: Domain | None, names: list[str] | None) -> dict[str, Any]:
    label = "input" if found.number is None else f"#{found.number}"
    return {"label": label, "value": number(found.value), **_thumbnail(found.batch[0], found.row, domain, names)}


def _thumbnail(batch: Any, row: int, domain: Domain | None, names: list[str] | None) -> dict[str, Any]:
    """Zeros for tokens, text and whatever else has no way to be shown."""
    if batch is not None and hasattr(batch, "__array__") and (x := np.asarray(batch)).dtype.kind in "fiub":
        is_image = x.ndim in (3, 4) and shapes.channels_last(x[row]).shape[2] in (1, 3, 4)
        if domain or is_image or (x.ndim == 2 and x.dtype.kind == "f"):
            renderer = InputRenderer.of(domain, (x[[row]] if is_image else x).astype(float), names)
            usual = x.mean(0) if renderer.space.is_table else None
            return renderer.thumbnail(x[row].astype(float), usual=usual, plays=True)
    return {"png": None, "text": "", "sound": None}
