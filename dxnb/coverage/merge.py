"""Union and difference, refused wherever they would mean nothing."""

import dataclasses
from typing import TYPE_CHECKING

import numpy as np

from dxnb.core import checks
from dxnb.core.errors import Error
from dxnb.coverage.criteria import TKNP

if TYPE_CHECKING:
    from dxnb.coverage.result import Coverage


def union(left: "Coverage", right: "Coverage") -> "Coverage":
    _check_alike(left, right)
    hits = {
        c: np.union1d(bits, right._hits[c]) if isinstance(c, TKNP) else bits | right._hits[c]
        for c, bits in left._hits.items()
    }
    ours, theirs = left._provenance, right._provenance
    provenance = dataclasses.replace(
        ours,
        n_inputs=ours.n_inputs + theirs.n_inputs,
        n_training=ours.n_training + theirs.n_training,
        n_unsound=ours.n_unsound + theirs.n_unsound,
        n_patterns_lost=ours.n_patterns_lost + theirs.n_patterns_lost,
        complete=ours.complete and theirs.complete,
        is_difference=ours.is_difference or theirs.is_difference,
        warnings=tuple(dict.fromkeys(ours.warnings + theirs.warnings)),
    )
    seen = np.stack([np.minimum(left._seen[0], right._seen[0]), np.maximum(left._seen[1], right._seen[1])])
    return type(left)(left._layout, hits, provenance, left._profile, seen)


def followed(whole: "Coverage | None", part: "Coverage") -> "Coverage":
    """A union whose curve goes on by one point."""
    joined = part if whole is None else union(whole, part)
    curve = np.vstack([np.zeros_like(joined._curve) if whole is None else whole._curve, joined._curve])
    return type(part)(joined._layout, joined._hits, joined._provenance, joined._profile, joined._seen, curve)


def unfinished(whole: "Coverage") -> "Coverage":
    provenance = dataclasses.replace(whole._provenance, complete=False)
    return type(whole)(whole._layout, whole._hits, provenance, whole._profile, whole._seen, whole._curve)


def difference(left: "Coverage", right: "Coverage") -> "Coverage":
    _check_alike(left, right)
    hits = {
        c: np.setdiff1d(bits, right._hits[c]) if isinstance(c, TKNP) else bits & ~right._hits[c]
        for c, bits in left._hits.items()
    }
    provenance = dataclasses.replace(left._provenance, complete=left.complete and right.complete, is_difference=True)
    return type(left)(left._layout, hits, provenance, left._profile, left._seen)


def _check_alike(left: "Coverage", right: object) -> None:
    if not isinstance(right, type(left)):
        raise Error(
            f"A Coverage merges only with another, not with a {type(right).__name__}. "
            "Pass mon.coverage, or a result of dxnb.cover."
        )
    if differing := _first_difference(left, right):
        raise Error(f"These results cannot be merged: they differ in {differing}. Measure both in the same way.")


def _first_difference(left: "Coverage", right: "Coverage") -> str | None:
    ours, theirs = left._layout, right._layout
    if ours.architecture != theirs.architecture:
        return f"architecture (models {ours.model_name!r} and {theirs.model_name!r})"
    if left._provenance.weights != right._provenance.weights:
        return "weights"
    if ours.neurons != theirs.neurons:
        return f"neurons ({ours.neurons!r} and {theirs.neurons!r})"
    if ours.identities != theirs.identities:
        return f"layers ({checks.brief(list(left.layers))} and {checks.brief(list(right.layers))})"
    if unshared := set(left.criteria) ^ set(right.criteria):
        return f"criteria (only one has {', '.join(sorted(map(str, unshared)))})"
    profiles = {result._profile and result._profile._fingerprint for result in (left, right)}
    if len(profiles) > 1 and any(criterion._needs_profile for criterion in left.criteria):
        return "profile"
    return None
