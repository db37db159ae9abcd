"""Models and monitors as the sidebar receives them. labextension/src/plugin/protocol.ts is the other end."""

from typing import Any

import numpy as np

from dxnb.coverage import summary
from dxnb.coverage.result import Coverage
from dxnb.notebook import scene


def of_coverage(coverage: Coverage) -> dict[str, Any]:
    layout, labels = coverage._data.layout, summary.labels(coverage.criteria)
    blank = [0] * len(layout.groups)
    counts = [blank if it._counts_patterns else coverage._data.layer_counts(it) for it in coverage.criteria]
    return {
        "inputs": coverage.n_inputs,
        "criteria": [
            {**scene.described(coverage, it), "label": labels[it], "slots": it._slots} for it in coverage.criteria
        ],
        "figures": [summary.shown_whole(coverage._data, it) for it in coverage.criteria],
        "curve": coverage._data.curve.astype("<f8").tobytes(),
        "layers": [group.key for group in layout.groups],
        # A row for each layer: its neurons, and then each criterion's hits.
        "hits": np.array([layout.widths, *counts], "<f8").T.tobytes(),
        "notes": coverage.notes,
        "opening": summary.opening(coverage._data),
        "whyZero": [summary.why_zero(coverage._data, it) for it in coverage.criteria],
    }
