"""A result as the coverage view receives it. labextension/src/coverage/scene.ts is the other end."""

from typing import Any

import numpy as np

from dxnb.core.types import Array
from dxnb.coverage import layout_text, summary
from dxnb.coverage.criteria import NBC, Criterion
from dxnb.coverage.result import Coverage
from dxnb.model.layout import CONVENTIONS
from dxnb.plots import cells


def network(coverage: Coverage) -> dict[str, Any]:
    """All that stays the same while inputs arrive."""
    layout = coverage._data.layout
    return {
        "title": layout.model_name,
        "convention": CONVENTIONS[layout.neurons],
        "leftOut": layout_text.left_out(layout),
        "layers": cells.described_layers(layout),
        "criteria": [described(coverage, criterion) for criterion in coverage.criteria],
        "opening": summary.opening(coverage._data),
    }


def described(coverage: Coverage, criterion: Criterion) -> dict[str, Any]:
    colouring = cells.colouring(coverage, criterion)
    stand_in = f" A pattern spans all layers, so the picture shows {colouring}." if colouring else ""
    return {
        "name": criterion.name.upper(),
        "settings": ", ".join(f"{name} {value}" for name, value in criterion._shown_settings().items()),
        "meaning": criterion._meaning() + (stand_in if colouring != criterion else ""),
        "unit": criterion._unit,
        "total": criterion._total(coverage.n_neurons),
        "colouredBy": None if colouring is None else coverage.criteria.index(colouring),
        "unreachable": [group.key for group in coverage._data.layout.groups if not criterion._can_reach(group)],
    }


def progress(coverage: Coverage, status: str) -> dict[str, Any]:
    return {
        "status": status,
        "scope": layout_text.scope(coverage._data.layout, coverage.n_inputs),
        "notes": coverage.notes,
        "curve": coverage._data.curve.astype("<f8").tobytes(),
        "figures": [_figure(coverage, criterion) for criterion in coverage.criteria],
    }


def _figure(coverage: Coverage, criterion: Criterion) -> dict[str, Any]:
    count, size = coverage._data.hits[criterion].count, coverage.n_neurons
    figure: dict[str, Any] = {
        "text": summary.shown(criterion, count, size),
        "detail": summary.in_units(criterion, count, size),
        "whyZero": summary.why_zero(coverage._data, criterion),
        "cells": None,
    }
    if not criterion._counts_patterns:
        figure["layers"] = summary.shown_by_layer(coverage._data, criterion)
        figure["cells"] = _packed_cells(coverage, criterion)
    return figure


def _packed_cells(coverage: Coverage, criterion: Criterion) -> dict[str, Any]:
    """One bit for a flag, two for the corners, and otherwise a byte for the share."""
    layout = coverage._data.layout
    if all(cells.per_cell(group) == 1 for group in layout.groups) and (
        criterion._slots == 1 or isinstance(criterion, NBC)
    ):
        flags = coverage._data.bit_hits[criterion].flags()
        return {"bits": criterion._slots, "data": np.packbits(flags).tobytes()}
    shares = cells.shares(coverage, criterion)
    parts = [cells.pooled(shares[span], cells.per_cell(group)) for group, span in layout.spans()]
    return {"bits": 8, "data": b"".join(map(as_levels, parts))}


def as_levels(shares: Array) -> bytes:
    """Shares as bytes, in which 0 and 255 occur only when they are exact."""
    levels = np.clip(np.round(shares * 255), shares > 0, 254 + (shares == 1))
    return bytes(levels.astype(np.uint8).tobytes())
