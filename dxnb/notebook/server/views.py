"""A saved result as the viewer receives it. labextension/src/viewer/scene.ts is the other end."""

import io
from typing import Any

import numpy as np

from dxnb.audit.result import Scan
from dxnb.core.errors import Error
from dxnb.core.text import plural
from dxnb.coverage.gaps.result import Gaps
from dxnb.coverage.result import Coverage
from dxnb.coverage.summary import opening
from dxnb.excitable import summary as excitable_report
from dxnb.excitable.result import Excitation
from dxnb.generate import summary
from dxnb.generate.suite import Suite
from dxnb.notebook import neuron_details, scene
from dxnb.notebook.gaps_scene import GapsScene
from dxnb.notebook.inspector import shares
from dxnb.notebook.scan.scene import ScanScene
from dxnb.plots import cells
from dxnb.plots.drawing import figure_of
from dxnb.plots.input_views import findings
from dxnb.plots.input_views.renderer import InputRenderer, InputView
from dxnb.registry import Result, restored
from dxnb.store import archive

_PER_PAGE, _MOST_INPUTS = 60, 1000
Places = dict[str, int]  # What the user has chosen in the view.


def opened(path: str, content: bytes) -> Result:
    return restored(archive.reading_from(io.BytesIO(content), repr(path)), repr(path))


def view_of(result: Result, places: Places) -> dict[str, Any]:
    if isinstance(result, Coverage):
        return _coverage(result, places)
    if isinstance(result, Gaps):
        return _gaps(result, places)
    if isinstance(result, Suite):
        return _suite(result, places)
    if isinstance(result, Excitation):
        return _excitation(result, places)
    if isinstance(result, Scan):
        return {"kind": "scan", **ScanScene().of(result)}
    text = repr(result)
    return {"kind": "picture", "png": figure_of(result)._png_beside(text), "text": text}


def _place(places: Places, name: str, count: int, default: int = 0) -> int:
    if not 0 <= (place := places.get(name, default)) < max(1, count):
        raise Error(f"{name}={place} is not in this file. Close this tab, and open it again.")
    return place


def _coverage(coverage: Coverage, places: Places) -> dict[str, Any]:
    layout, neuron = coverage._data.layout, None
    if "index" in places:
        layer, criterion = (
            _place(places, "layer", len(layout.groups)),
            _place(places, "criterion", len(coverage.criteria), opening(coverage._data)),
        )
        index = _place(places, "index", layout.widths[layer])
        neuron = neuron_details.describe(coverage, layer, index, coverage.criteria[criterion])
        neuron |= {"layer": layer, "index": index, "canReach": False, "reached": None}
        neuron["strongest"] = {"caption": "A saved result does not hold the inputs.", "inputs": []}
    return {
        "kind": "coverage",
        "network": scene.network(coverage),
        "progress": scene.progress(coverage, ""),
        "neuron": neuron,
    }


def _gaps(gaps: Gaps, places: Places) -> dict[str, Any]:
    parts = GapsScene(gaps)
    pointed = parts.pointed(_place(places, "point", len(gaps._map.xy))) if "point" in places else None
    return {"kind": "gaps", "gaps": parts.whole(), "pointed": pointed}


def _suite(suite: Suite, places: Places) -> dict[str, Any]:
    n_pages = -(-len(suite) // _PER_PAGE)
    first = _place(places, "page", n_pages) * _PER_PAGE
    shown, chosen = range(first, min(len(suite), first + _PER_PAGE)), _place(places, "finding", len(suite), first)
    counts = ", ".join(
        f"{count:,} {outcome.replace('_', ' ')}" for outcome, count in summary.outcome_counts(suite).items()
    )

    return {
        "kind": "suite",
        "title": summary.title(suite),
        "remarks": [
            f"Seeds: {counts}.",
            *summary.remarks(suite),
            InputRenderer(suite._data.space).key(suite.model_names, "Change"),
        ],
        "page": first // _PER_PAGE,
        "nPages": n_pages,
        "first": first,
        "items": [findings.card(suite, at) | findings.thumbnail(suite, at) for at in shown],
        "finding": chosen,
        **(findings.input_view(suite, chosen) if len(suite) else InputView([])).sent(),
        "description": findings.card(suite, chosen)["description"] if len(suite) else "",
    }


def _excitation(excitation: Excitation, places: Places) -> dict[str, Any]:
    """Input 0 stands for the mean of all."""
    layout, count = excitation._layout, min(len(excitation), _MOST_INPUTS)
    chosen = _place(places, "input", count + 1)
    part = excitation[chosen - 1] if chosen else excitation
    values, frequency = (np.concatenate(list(by_layer.values())) for by_layer in (part.mean, part.frequency))
    layer = _place(places, "layer", len(layout.groups), shares.first_layer(layout, excitation._figures))
    span, marked, none = list(layout.spans())[layer][1], frequency >= 0.5, np.zeros(layout.size, bool)
    has_errors = len(part) == 1 and part._settings["method"] == "sampled"
    errors = (values[span], part._figures.stderr[0, span]) if has_errors else None
    mean = ["A dot marks a neuron that is excitable for half of the inputs or more."] if len(part) > 1 else []
    return {
        "kind": "excitation",
        "title": excitable_report.title(excitation),
        "remarks": [*excitable_report.remarks(part), *mean],
        "layers": cells.described_layers(layout),
        "inputs": [f"The mean of {plural(len(excitation), 'input')}", *shares.input_names(excitation, count)],
        "input": chosen,
        "layer": layer,
        "map": shares.as_map(layout, values, marked, none),
        "ranking": shares.ranking("excitable", span, values, marked, none, errors),
    }
