"""Models and monitors as the sidebar receives them. labextension/src/plugin/protocol.ts is the other end."""

from typing import Any

import numpy as np

from dxnb.coverage import summary
from dxnb.coverage.criteria import TKNP
from dxnb.coverage.result import Coverage
from dxnb.notebook import scene


def of_coverage(coverage: Coverage) -> dict[str, Any]:
    layout, labels = coverage._layout, summary.labels(coverage.criteria)
    layers = list(coverage.layers.values())
    counts = [[0 if isinstance(it, TKNP) else layer._count(it) for it in coverage.criteria] for layer in layers]
    return {
        "inputs": coverage.n_inputs,
        "criteria": [
            {**scene.described(coverage, it), "label": labels[it], "slots": it._slots} for it in coverage.criteria
        ],
        "figures": [summary.shown(it, coverage._count(it), coverage.n_neurons) for it in coverage.criteria],
        "curve": coverage._curve.astype("<f8").tobytes(),
        "layers": [group.key for group in layout.groups],
        # A row for each layer: its neurons, and then each criterion's hits.
        "hits": np.array([[width, *row] for width, row in zip(layout.widths, counts, strict=True)], "<f8").tobytes(),
        "notes": coverage.notes,
    }
