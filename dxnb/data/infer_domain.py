"""Infer a domain from the seeds, or hold the seeds against the one that was given."""

import dataclasses
from collections.abc import Mapping

import numpy as np

from dxnb.core import checks, shapes
from dxnb.core.arguments import either, option
from dxnb.core.domain import Domain
from dxnb.core.errors import Error
from dxnb.core.types import Array
from dxnb.data import normalised
from dxnb.data.encoding import Encoding
from dxnb.data.fields import NUMBER
from dxnb.data.seeds import Seeds
from dxnb.data.space import Space, spread

_PIXELS = (Domain(0, 1, levels=256), Domain(0, 255, levels=256), Domain(-1, 1, levels=256))
_MOST_FLOAT32_LEVELS = 2**16
TEXT = Domain(0, 0x10FFFF, levels=0x110000)  # Unicode's code points.
INFERRED = "No domain was given"


def settle(domain: object, seeds: Seeds, first: int = 0) -> tuple[Domain, Space, list[str]]:
    """The domain, laid over the seeds, and what a reader should know of it. Messages count the seeds from `first`."""
    notes: list[str] = []
    encoding = seeds.encoding
    if encoding and encoding.is_text:
        if domain not in (None, TEXT):
            raise Error(f"{option('domain', checks.brief(domain))} is for numbers, and x holds text. Leave it out.")
        return TEXT, Space.of(TEXT, seeds.shape, np.dtype(np.float32), None, encoding), notes
    if encoding and (not encoding.is_plain or isinstance(domain, Mapping) or any(it.values for it in encoding.fields)):
        if domain is None and not encoding.is_coded.all():
            notes.append(f"{INFERRED}, so each number keeps to the range that the seeds have.")
        domain = _for_fields(domain, seeds, encoding)
    elif domain is None:
        domain = inferred(seeds)
        notes.append(f"{INFERRED}, so {domain} was inferred from the seeds.")
    space = Space.of(domain, seeds.shape, np.dtype(np.float32), seeds.feature_names, encoding)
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


def _for_fields(domain: object, seeds: Seeds, encoding: Encoding) -> Domain:
    """`domain` may have a Domain for each of several inputs, or for some columns by name. The rest are inferred."""
    names = [field.name for field in encoding.fields]
    if isinstance(domain, list | tuple) and len(domain) == len(names):
        domain = dict(zip(names, domain, strict=True))
    if isinstance(domain, Mapping) or domain is None:
        given = domain or {}
        if unknown := [name for name in given if name not in names]:
            fix = checks.suggest(str(unknown[0]), map(str, names))
            raise Error(f"{option('domain')} names {unknown[0]!r}, which x does not have. {fix}")
        parts = [
            _ends(given.get(field.name), seeds, span, field.shape, field.values if field.kind == NUMBER else ())
            for field, span in zip(encoding.fields, encoding.spans, strict=True)
        ]
        low, high, levels = np.concatenate(parts, 1)
    else:
        low, high, levels = _spread(domain, seeds.shape)
    return with_codes(low, high, levels, encoding)


def with_codes(low: Array, high: Array, levels: Array, encoding: Encoding) -> Domain:
    """A domain in which a column of categories runs over their codes, whatever these ends say of it."""
    counts = np.array([len(field.values) for field in encoding.by_column])
    low, high = np.where(encoding.is_coded, 0, low), np.where(encoding.is_coded, np.maximum(counts - 1, 1), high)
    levels = np.where(encoding.is_coded, high + 1, levels).astype(np.int64)
    if (low == high).all():
        raise _too_alike()
    return Domain(low, high, levels=levels if levels.any() else None)


def _ends(domain: object, seeds: Seeds, span: slice, shape: tuple[int, ...], numbers: tuple[float, ...]) -> Array:
    """(3, size): the low ends, high ends and levels of one field. `numbers` are the categories of its dtype."""
    low, high = seeds.lowest[span], seeds.highest[span]
    if domain is None and shapes.row_axis(shape) is not None and low.min() < high.max():
        domain = inferred(Seeds(seeds.source[:, span].reshape(-1, *shape)))
    if domain is not None:
        return _spread(domain, shape or (1,))
    if numbers:
        low, high = np.minimum(low, min(numbers)), np.maximum(high, max(numbers))
    return np.array([low, high, _whole_levels(low, high, seeds.whole[span] & all(it % 1 == 0 for it in numbers))])


def _spread(domain: object, shape: tuple[int, ...]) -> Array:
    Space.of(domain, shape, np.dtype(float))  # It refuses what is no Domain for this shape.
    assert isinstance(domain, Domain)
    ends = (spread("domain", part or 0, shape) for part in (domain.low, domain.high, domain.levels))
    return np.array([np.broadcast_to(end, shape).ravel() for end in ends])


def _whole_levels(low: Array, high: Array, is_whole: Array) -> Array:
    return np.where(is_whole & (high > low) & (high - low < 2**53), high - low + 1, 0).astype(np.int64)


def _too_alike() -> Error:
    fix = either("domain=dxnb.Domain(low, high)", "--domain LOW HIGH")
    return Error(f"{option('domain', None)}, and the seeds are too alike to infer one from. Pass {fix}.")


def _is_too_fine(space: Space) -> bool:
    """For float32. A table's large values are held to whole numbers, since a constraint may ask for those."""
    gap = np.where(space.gap > 0, space.gap, 1 if shapes.is_table(space.shape) else np.inf)
    return bool((np.maximum(np.abs(space.low), np.abs(space.high)) > _MOST_FLOAT32_LEVELS * gap).any())


def _lie_on_grid(seeds: Seeds, domain: Domain) -> bool:
    space = Space.of(domain, seeds.shape, np.dtype(np.float32))
    if space.is_outside(np.stack([seeds.lowest, seeds.highest])).any():
        return False
    return not any(space.is_off_grid(chunk).any() for _, chunk in seeds.chunks())


def inferred(seeds: Seeds) -> Domain:
    lowest, highest = float(seeds.lowest.min()), float(seeds.highest.max())
    if shapes.row_axis(seeds.shape) is not None:
        for domain in _PIXELS:
            if domain.low <= lowest and highest <= domain.high and _lie_on_grid(seeds, domain):
                return domain
        if (found := normalised.domain_of(next(seeds.chunks())[1])) and _lie_on_grid(seeds, found):
            return found
        if 0 <= lowest <= highest <= 1:
            return Domain(0, 1)
    if seeds.whole.all() and 0 <= lowest <= highest <= 1:
        return Domain(0, 1, levels=2)
    by_column = shapes.is_table(seeds.shape) and seeds.shape[0] <= shapes.WIDEST_TABLE
    low, high = (seeds.lowest, seeds.highest) if by_column else (np.array(lowest), np.array(highest))
    if (low == high).all():
        raise _too_alike()
    levels = _whole_levels(low, high, np.asarray(seeds.whole if by_column else seeds.whole.all()))
    return Domain(low, high, levels=levels if levels.any() else None)
