"""Candidates in images: a patch of high saliency that draws other inputs to its class."""

import functools
from collections.abc import Iterator

import numpy as np

from dxnb.core.types import Array
from dxnb.excitable.shortcuts import marks
from dxnb.excitable.shortcuts.grid import Box
from dxnb.excitable.shortcuts.saliency import Patch, strongest_patches
from dxnb.excitable.shortcuts.transplant import Candidate, Transplanter

# Strokes and textures that truly belong to a class flip hosts too, so a patch needs far more proof than a mark.
LEAST_RISE = 0.55
_FEW_HOSTS, _MORE_HOSTS, _N_FINALISTS, _PER_CLASS, _CARRIER_HOSTS = 8, 48, 6, 2, 3
_KEPT_GAIN = 0.9


def candidates(transplanter: Transplanter) -> Iterator[Candidate]:
    patches = strongest_patches(transplanter)
    for label in np.unique(transplanter.labels[[patch.row for patch in patches]]).tolist():
        own = np.flatnonzero(transplanter.labels == label)
        for patch in _finalists(transplanter, label, [patch for patch in patches if patch.row in own]):
            carriers = own[_acts_alike(transplanter, label, patch, transplanter.x[own])]
            yield marks.shared_by(transplanter, label, carriers, patch.box) or _unrepeated(transplanter, label, patch)


def _finalists(transplanter: Transplanter, label: int, patches: list[Patch]) -> list[Patch]:
    """The best few that lie apart, and flip enough hosts to be worth a closer look."""

    def tried(some: list[Patch]) -> tuple[list[Box], Array]:
        return [patch.box for patch in some], transplanter.x[[patch.row for patch in some]]

    gains = transplanter.gains(label, *tried(patches), _FEW_HOSTS)
    patches = [patches[at] for at in np.argsort(-gains, kind="stable")[:_N_FINALISTS]]
    margins = transplanter.margins(label, *tried(patches), transplanter.hosts(label, _MORE_HOSTS))
    kept: list[Patch] = []
    for at in np.argsort(-margins.sum(1), kind="stable"):
        is_promising = (margins[at] > 0).sum() > marks.LEAST_RISE * margins.shape[1]
        if is_promising and not any(patches[at].box.overlaps(other.box) for other in kept):
            kept.append(patches[at])
    return kept[:_PER_CLASS]


def _unrepeated(transplanter: Transplanter, label: int, patch: Patch) -> Candidate:
    patch = _trimmed(transplanter, label, patch)
    carries = functools.partial(_acts_alike, transplanter, label, patch)
    return Candidate(label, patch.box, np.array([patch.row]), carries, LEAST_RISE, is_mark=False)


def _acts_alike(transplanter: Transplanter, label: int, patch: Patch, inputs: Array) -> Array:
    """For each input: does what it has in this box do at least half of what the patch does?"""
    donors = np.concatenate([transplanter.x[[patch.row]], inputs])
    gains = transplanter.gains(label, [patch.box], donors, _CARRIER_HOSTS)
    return np.asarray(gains[1:] >= gains[0] / 2)


def _trimmed(transplanter: Transplanter, label: int, patch: Patch) -> Patch:
    """Cut edges off the box for as long as it keeps most of its effect."""
    donor, box = transplanter.x[[patch.row]], patch.box
    least = _KEPT_GAIN * transplanter.gains(label, [box], donor, _FEW_HOSTS)[0]
    down, across = -(-box.height // 8), -(-box.width // 8)
    cuts = np.array([(down, 0, -down, 0), (0, 0, -down, 0), (0, across, 0, -across), (0, 0, 0, -across)])
    while smaller := [it for it in map(Box._make, (cuts + box).tolist()) if transplanter.grid.holds(it)]:
        gains = transplanter.gains(label, smaller, donor.repeat(len(smaller), 0), _FEW_HOSTS)
        if gains.max() < least:
            break
        box = smaller[gains.argmax()]
    return Patch(patch.row, box)
