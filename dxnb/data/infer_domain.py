"""Infer a domain from the seeds, or hold the seeds against the one that was given."""

import dataclasses

import numpy as np

from dxnb.core import shapes
from dxnb.core.arguments import either, option
from dxnb.core.domain import Domain
from dxnb.core.errors import Error
from dxnb.data.seeds import Seeds
from dxnb.data.space import Space

_PIXELS = (Domain(0, 1, levels=256), Domain(0, 255, levels=256), Domain(-1, 1, levels=256))
_MOST_FLOAT32_LEVELS = 2**16
INFERRED = "No domain was given"


def settle(domain: object, seeds: Seeds, first: int = 0) -> tuple[Domain, Space, list[str]]:
    """The domain, laid over the seeds, and what a reader should know of it. Messages count the seeds from `first`."""
    notes = []
    if domain is None:
        domain = inferred(seeds)
        notes.append(f"{INFERRED}, so {domain} was inferred from the seeds.")
    space = Space.of(domain, seeds.shape, np.dtype(np.float32), seeds.feature_names)
    if not seeds.fit_float32 or _is_too_fine(space):
        space = dataclasses.replace(space, dtype=np.dtype(np.float64))
    space = dataclasses.replace(space, has_missing=seeds.has_missing)
    if not seeds.fit_float64:
        notes.append("The seeds hold whole numbers above 2**53, which lose their last digits as floats.")
    assert isinstance(domain, Domain)
    n_off_grid = 0
    for start, chunk in seeds.chunks():
        if len(outside := np.argwhere(space.is_outside(chunk))):
            place = first + start + outside[0][0]
            raise Error(
                f"x holds {chunk[tuple(outside[0])]:.6g} in seed {place:,}, outside "
                f"{either('domain=', '--domain, which is ')}{domain}. The seeds run from {seeds.lowest.min():.6g} to "
                f"{seeds.highest.max():.6g}: scale them, or widen the domain. It is in raw units, before any "
                "preprocess."
            )
        n_off_grid += int(space.is_off_grid(chunk).reshape(len(chunk), -1).any(1).sum())
    if n_off_grid:
        notes.append(f"{n_off_grid:,} of the seeds lay between the domain's levels, and were rounded to them first.")
    return domain, space, notes


def _is_too_fine(space: Space) -> bool:
    """For float32. A table's large values are held to whole numbers, since a constraint may ask for those."""
    gap = np.where(space.gap > 0, space.gap, 1 if shapes.is_table(space.shape) else np.inf)
    return bool((np.maximum(np.abs(space.low), np.abs(space.high)) > _MOST_FLOAT32_LEVELS * gap).any())


def inferred(seeds: Seeds) -> Domain:
    lowest, highest = float(seeds.lowest.min()), float(seeds.highest.max())
    if shapes.row_axis(seeds.shape) is not None:
        for domain in _PIXELS:
            space = Space.of(domain, seeds.shape, np.dtype(np.float32))
            is_inside = domain.low <= lowest and highest <= domain.high
            if is_inside and not any(space.is_off_grid(chunk).any() for _, chunk in seeds.chunks()):
                return domain
        if 0 <= lowest <= highest <= 1:
            return Domain(0, 1)
    if seeds.whole.all() and 0 <= lowest <= highest <= 1:
        return Domain(0, 1, levels=2)
    by_column = shapes.is_table(seeds.shape) and seeds.shape[0] <= shapes.WIDEST_TABLE
    low, high = (seeds.lowest, seeds.highest) if by_column else (np.array(lowest), np.array(highest))
    if (low == high).all():
        fix = either("domain=dxnb.Domain(low, high)", "--domain LOW HIGH")
        raise Error(f"{option('domain', None)}, and the seeds are too alike to infer one from. Pass {fix}.")
    is_whole = (seeds.whole if by_column else seeds.whole.all()) & (high > low) & (high - low < 2**53)
    return Domain(low, high, levels=np.where(is_whole, high - low + 1, 0).astype(np.int64) if is_whole.any() else None)
