"""What the coverage view shows of one neuron."""

import dataclasses
import itertools
from typing import Any

import numpy as np

from dxnb import forms
from dxnb.coverage import report
from dxnb.coverage.criteria import KMNC, NBC, Criterion
from dxnb.coverage.probing import value_reader
from dxnb.coverage.result import Coverage
from dxnb.domain import Domain
from dxnb.model.batches import Batches, columns_of
from dxnb.model.network import default_batch_size, states_preserved, survey_of
from dxnb.model.runtime import Array, Model, keras
from dxnb.notebook import cells, scene
from dxnb.notebook.exhibits.curator import Curator

_STRIP = 250  # Bars in the picture of the sections.
_N_SHOWN = 6
_MOST_SEARCHED = 10_000
_MOST_BATCHES = 40  # Of the default size, so that a large model answers in seconds too.


def describe(coverage: Coverage, layer: int, index: int, chosen: Criterion) -> dict[str, Any]:
    group, neuron = coverage._layout.groups[layer], coverage._layout.starts[layer] + index
    facts, strip = [], None
    if profile := coverage._profile:
        low, high, mean, std = (profile._flat[name][neuron] for name in ("low", "high", "mean", "std"))
        spread = f"{low:.4g} to {high:.4g}, mean {mean:.3g}, σ {std:.3g}"
        facts.append(["Profiled range", f"always {low:.4g}" if low == high else spread])
    lowest, highest = coverage._seen[:, neuron]
    facts.append(["Seen here", f"{lowest:.4g} to {highest:.4g}" if lowest <= highest else "nothing yet"])
    for criterion in coverage._per_neuron:
        hits = np.unpackbits(coverage._hits[criterion][neuron], count=criterion._slots)
        label = report.labels(coverage.criteria)[criterion]
        facts.append([label, _verdict(criterion, hits) if criterion._can_reach(group) else "unreachable"])
        if profile and isinstance(criterion, KMNC) and (strip is None or criterion == chosen):
            levels = scene.as_levels(cells.pooled(hits.astype(float), -(-criterion.k // _STRIP)))
            strip = {"levels": levels, "low": f"{low:.4g}", "high": f"{high:.4g}"}
    aim = cells.colouring(coverage, chosen)
    is_open = aim is not None and aim._can_reach(group) and not coverage._per_neuron[aim][neuron]
    return {"facts": facts, "sections": strip, "canReach": is_open}


def _verdict(criterion: Criterion, hits: Array) -> str:
    if isinstance(criterion, KMNC):
        return f"{hits.sum():,} of {criterion.k:,} sections hit"
    if isinstance(criterion, NBC):
        return ["no corner hit", "lower corner hit", "upper corner hit", "both corners hit"][int(hits[0] + 2 * hits[1])]
    return "covered" if hits[0] else "not covered"


def strongest_inputs(
    coverage: Coverage, layer: int, index: int, model: Model, x: Any, source: str, domain: Domain | None
) -> dict[str, Any]:
    """Found when asked for, so that measuring pays nothing for it."""
    layout = dataclasses.replace(coverage._layout, groups=coverage._layout.groups[layer : layer + 1])
    batches = Batches(model, x, batch_size=None, max_batches=_MOST_SEARCHED)
    survey = survey_of(model, batches.sample())
    read_values = value_reader(model, survey, layout)
    best: list[tuple[float, int, Any]] = []
    n_searched, least = 0, np.inf
    with states_preserved(model):
        for batch, length in itertools.islice(batches.read(default_batch_size(survey)), _MOST_BATCHES):
            values = read_values(batch)[:, index]
            least = values[np.isfinite(values)].min(initial=least)
            first = keras.tree.flatten(batch)[0]
            rows = [row for row in np.argsort(-values, kind="stable")[:_N_SHOWN] if np.isfinite(values[row])]
            best += [(float(values[row]), n_searched + int(row), (first, int(row))) for row in rows]
            best = sorted(best, key=lambda entry: (-entry[0], entry[1]))[:_N_SHOWN]
            n_searched += length
            if n_searched >= _MOST_SEARCHED:
                break
    whole = n_searched == batches.total(default_batch_size(survey))
    searched = f"{'' if whole else 'the first '}{report.plural(n_searched, 'input')}{source}"
    exciting = [entry for entry in best if entry[0] > least or n_searched == 1]
    if best and not exciting:
        return {"caption": f"Nothing excites it: it is {least:.3g} for each of {searched}.", "inputs": []}
    return {
        "caption": f"Excited most by these, of {searched}",
        "inputs": [
            {"label": f"#{number}", "value": f"{value:.3g}", **_thumbnail(place[0], place[1], domain, columns_of(x))}
            for value, number, place in exciting
        ],
    }


def _thumbnail(batch: Any, row: int, domain: Domain | None, names: list[str] | None) -> dict[str, Any]:
    """Blank for tokens, text and whatever else has no way to be shown."""
    if batch is not None and hasattr(batch, "__array__") and (x := np.asarray(batch)).dtype.kind in "fiub":
        is_image = x.ndim in (3, 4) and forms.channels_last(x[row]).shape[2] in (1, 3, 4)
        if domain or is_image or (x.ndim == 2 and x.dtype.kind == "f"):
            curator = Curator.of(domain, (x[[row]] if is_image else x).astype(float), names)
            usual = x.mean(0) if curator.space.is_table else None
            return curator.thumbnail(x[row].astype(float), usual=usual, plays=True)
    return {"png": None, "text": "", "sound": None}
