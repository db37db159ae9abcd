"""Union and difference, refused wherever they would mean nothing."""

import dataclasses

import numpy as np

from dxnb.core import checks
from dxnb.core.errors import Error
from dxnb.coverage.data import CoverageData


def union(left: CoverageData, right: CoverageData) -> CoverageData:
    _check_alike(left, right)
    hits = {criterion: own.union(right.hits[criterion]) for criterion, own in left.hits.items()}
    ours, theirs = left.provenance, right.provenance
    provenance = dataclasses.replace(
        ours,
        n_inputs=ours.n_inputs + theirs.n_inputs,
        n_training=ours.n_training + theirs.n_training,
        n_not_finite=ours.n_not_finite + theirs.n_not_finite,
        n_patterns_lost=ours.n_patterns_lost + theirs.n_patterns_lost,
        complete=ours.complete and theirs.complete,
        is_difference=ours.is_difference or theirs.is_difference,
        warnings=tuple(dict.fromkeys(ours.warnings + theirs.warnings)),
    )
    seen = np.stack([np.minimum(left.seen[0], right.seen[0]), np.maximum(left.seen[1], right.seen[1])])
    return CoverageData(left.layout, hits, provenance, left.profile, seen)


def followed(whole: CoverageData | None, part: CoverageData) -> CoverageData:
    """A union whose curve goes on by one point."""
    joined = part if whole is None else union(whole, part)
    curve = np.vstack([np.zeros_like(joined.curve) if whole is None else whole.curve, joined.curve])
    return CoverageData(joined.layout, joined.hits, joined.provenance, joined.profile, joined.seen, curve)


def difference(left: CoverageData, right: CoverageData) -> CoverageData:
    _check_alike(left, right)
    hits = {criterion: own.difference(right.hits[criterion]) for criterion, own in left.hits.items()}
    provenance = dataclasses.replace(
        left.provenance, complete=left.provenance.complete and right.provenance.complete, is_difference=True
    )
    return CoverageData(left.layout, hits, provenance, left.profile, left.seen)


def _check_alike(left: CoverageData, right: CoverageData) -> None:
    if differing := _first_difference(left, right):
        raise Error(f"These results cannot be merged: they differ in {differing}. Measure both in the same way.")


def _first_difference(left: CoverageData, right: CoverageData) -> str | None:
    ours, theirs = left.layout, right.layout
    if ours.architecture != theirs.architecture:
        return f"architecture (models {ours.model_name!r} and {theirs.model_name!r})"
    if left.provenance.weights != right.provenance.weights:
        return "weights"
    if ours.neurons != theirs.neurons:
        return f"neurons ({ours.neurons!r} and {theirs.neurons!r})"
    if ours.identities != theirs.identities:
        keys = [checks.brief([group.key for group in layout.groups]) for layout in (ours, theirs)]
        return f"layers ({keys[0]} and {keys[1]})"
    if unshared := set(left.hits) ^ set(right.hits):
        return f"criteria (only one has {', '.join(sorted(map(str, unshared)))})"
    profiles = {result.profile and result.profile._fingerprint for result in (left, right)}
    if len(profiles) > 1 and any(criterion._needs_profile for criterion in left.hits):
        return "profile"
    return None
