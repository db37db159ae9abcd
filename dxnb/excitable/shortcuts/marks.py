"""Candidates in images and audio clips: a mark, whose very values recur at one place in the inputs of one class."""

from collections.abc import Iterator

import numpy as np

from dxnb.core.types import Array
from dxnb.excitable.shortcuts.grid import Box
from dxnb.excitable.shortcuts.transplant import Candidate, Transplanter

LEAST_RISE = 0.15
_LEAST_COPIES, _PURITY, _PER_CLASS, _MOST_TRIED = 5, 0.8, 3, 100
_TILES_ACROSS_IMAGE, _TILES_ALONG_CLIP = 28, 100
SAME = 0.02  # Values this near, as a share of their range, are copies of each other.
_NEARLY_ALL, _EXCESS = 0.85, 0.6  # Of the carriers have each of a mark's values, and so many more than of other inputs.
_CLOSE, _WHOLE = 0.7, 0.98  # Shares of a mark's values that an input has.
_MOST_CLOSE = 0.5  # Inputs that come close to a mark, for each that has the whole.
_LARGEST_SHARE = 0.25  # Of an input.


def candidates(transplanter: Transplanter) -> Iterator[Candidate]:
    """From tiles that are exact copies of each other. The model has no say in that."""
    tried: list[tuple[int, Box]] = []
    for label, rows, tile in sorted(_copies(transplanter), key=lambda copies: -len(copies[1])):
        own = [box for other, box in tried if other == label]
        if len(tried) < _MOST_TRIED and len(own) < _PER_CLASS and not any(map(tile.overlaps, own)):
            found = shared_by(transplanter, label, rows, tile)
            tried.append((label, found.box if found else tile))
            if found:
                yield found


def shared_by(transplanter: Transplanter, label: int, carriers: Array, near: Box) -> Candidate | None:
    """The mark that these rows have in common, in and around a box. None if they have none."""
    from scipy import ndimage

    x, grid, others = transplanter.x, transplanter.grid, np.flatnonzero(transplanter.labels != label)
    if len(carriers) < _LEAST_COPIES or not len(others):
        return None
    some = [transplanter.generator.permutation(rows)[:100] for rows in (carriers, others)]
    usual = np.median(x[some[0]], 0)
    in_carriers, in_others = (_is_same(transplanter, x[rows], usual).mean(0) for rows in some)
    is_marked = (in_carriers >= _NEARLY_ALL) & (in_carriers - in_others > _EXCESS)
    # The dots of one mark may lie a little apart.
    regions = ndimage.label(ndimage.maximum_filter(is_marked, 1 + _tile_side(transplanter)))[0] * is_marked
    is_marked &= np.isin(regions, regions[near.slices])
    if not is_marked.any():
        return None
    ((rows, columns),) = ndimage.find_objects(is_marked.astype(int))
    box = Box(rows.start, columns.start, rows.stop - rows.start, columns.stop - columns.start)
    is_telling = np.zeros_like(is_marked)
    is_telling[box.slices] = in_carriers[box.slices] >= _NEARLY_ALL
    # A mark is there or it is not. Strokes that saturate recur too, but then many more inputs come close.
    matches = _is_same(transplanter, x[transplanter.labels == label], usual)[:, is_marked].mean(1)
    if np.sum((matches >= _CLOSE) & (matches < _WHOLE)) > _MOST_CLOSE * np.sum(matches >= _WHOLE):
        return None

    def carries(inputs: Array) -> Array:
        return np.asarray(_is_same(transplanter, inputs, usual)[:, is_telling].mean(1) >= 0.9)

    donors = carriers[carries(x[carriers])]
    if len(donors) < _LEAST_COPIES or box.height * box.width > _LARGEST_SHARE * grid.n_rows * grid.n_columns:
        return None
    return Candidate(label, box, donors, carries, LEAST_RISE, is_mark=True)


def _copies(transplanter: Transplanter) -> Iterator[tuple[int, Array, Box]]:
    """A class, its rows that have the same values in a tile where few others do, and the tile."""
    grid, labels, side = transplanter.grid, transplanter.labels, _tile_side(transplanter)
    x = grid.laid_out(transplanter.x)
    for top in range(0, max(1, grid.n_rows - side + 1), side):
        for left in range(0, grid.n_columns - side + 1, side):
            tile = Box(top, left, min(side, grid.n_rows), side)
            values = np.ascontiguousarray(x[:, *tile.slices]).reshape(len(x), -1)
            as_bytes = values.view(f"V{values[0].nbytes}")[:, 0]
            _, groups, counts = np.unique(as_bytes, return_inverse=True, return_counts=True)
            for group in np.flatnonzero(counts >= _LEAST_COPIES):
                rows = np.flatnonzero(groups == group)
                label = int(np.bincount(labels[rows]).argmax())
                if (is_own := labels[rows] == label).mean() >= _PURITY:
                    yield label, rows[is_own], tile


def _tile_side(transplanter: Transplanter) -> int:
    grid = transplanter.grid
    if grid.n_rows == 1:
        return max(2, grid.n_columns // _TILES_ALONG_CLIP)
    return max(2, min(grid.n_rows, grid.n_columns) // _TILES_ACROSS_IMAGE)


def _is_same(transplanter: Transplanter, x: Array, usual: Array) -> Array:
    """(inputs, rows, columns). An audio clip uses little of its range."""
    space = transplanter.space
    tolerance = SAME * (np.ptp(usual) if space.is_sound else space.span)
    return np.asarray(transplanter.grid.laid_out(np.abs(x - usual) <= tolerance).all(3))
