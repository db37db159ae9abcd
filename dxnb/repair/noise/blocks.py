"""Many inputs of one class that were given one other class's label.

A model learns such a block as a doubt about the whole class, so its probabilities explain the labels, and no fit finds
fault. But its own confusions thin out from the border between two classes on, whereas a block is a second heap of the
label, in the very middle of the other class.
"""

import math
from typing import NamedTuple

import numpy as np

from dxnb.core.types import Array

_FEWEST, _LEAST_SHARE, _MOST_WINDOWS = 10, 0.04, 8
_LEAST_PURITY, _SUREST = 2 / 3, 0.95


class Block(NamedTuple):
    true: int
    given: int
    rows: Array  # The examples with the given label that the model would otherwise take for the true class.
    log_odds: Array  # For each of those.
    window: tuple[float, float]  # The margins of `true` over `given` in half of the true class.
    test: str  # The counts and the test's name, in words.
    p_value: float  # Corrected for the pairs of classes and the windows.


class _Heap(NamedTuple):
    """Counts of one label by the margin of another class over it."""

    window: tuple[float, float]
    n_inside: int
    n_own: int  # Inside too, with the other class's label.
    valley: float  # The upper end of the emptiest window on the way.
    n_between: int
    p_value: float


def found(logits: Array, labels: Array, rate: float) -> list[Block]:
    """Those whose p-value is within `rate`, largest first."""
    width = logits.shape[1]
    rivals = _best_but(logits, labels)
    pairs, counts = np.unique(rivals * width + labels, return_counts=True)
    tried = [divmod(int(pair), width) for pair in pairs[counts >= _FEWEST]]
    best = [_likeliest(logits, labels, rivals, true, given, len(tried)) for true, given in tried]
    return sorted((it for it in best if it and it.p_value <= rate), key=lambda it: -(it.log_odds > 0).sum())


def inside(logits: Array, true: int, given: int, window: tuple[float, float]) -> Array:
    """Which inputs lie in that half of the true class, as the model sees them."""
    margins = logits[:, true] - logits[:, given]
    is_inside = np.asarray((margins >= window[0]) & (margins <= window[1]))
    is_inside[is_inside] = _best_but(logits[is_inside], given) == true
    return is_inside


def _best_but(logits: Array, left_out: Array | int) -> Array:
    """The last steps of training can tip a whole class over to its wrong label, so that one has no say."""
    return np.asarray(np.where(np.reshape(left_out, (-1, 1)) == np.arange(logits.shape[1]), -np.inf, logits).argmax(1))


def _likeliest(logits: Array, labels: Array, rivals: Array, true: int, given: int, n_pairs: int) -> Block | None:
    own, others = logits[labels == true], logits[labels == given]
    own = own[_best_but(own, given) == true]
    if len(own) < 2 * _FEWEST:
        return None
    margins = np.sort(others[:, true] - others[:, given])
    edge, low, middle, high = np.quantile(own[:, true] - own[:, given], [0.05, 0.25, 0.5, 0.75]).tolist()
    edge = min(edge, 0)
    # The label must be a class of its own too. Otherwise the model has simply not learnt it.
    if (margins < edge).mean() < 0.25:
        return None
    home = float(np.median(margins[margins < edge]))
    slack = max(0, (low - home) / 50 - (high - low), 1e-6) / 2
    heaps = []
    # A model that has begun to learn the block by heart moves it from the middle of the class to its near side.
    for window in (low - slack, high + slack), (edge - slack, middle + slack):
        if inside(others, true, given, window).sum() < _FEWEST:  # Most pairs end here, before all inputs are read.
            continue
        inner = labels[inside(logits, true, given, window)]
        n_inside, n_own = int((inner == given).sum()), int((inner == true).sum())
        # Inputs of which a model can make nothing heap up too, but those are of every class.
        is_pure = n_inside + n_own >= _LEAST_PURITY * len(inner)
        if is_pure and _LEAST_SHARE <= n_inside / (n_inside + n_own) < 0.5:
            heaps.append(_heap(margins, home, window, n_inside, n_own))
    if not heaps:
        return None
    heap, rows = min(heaps, key=lambda it: it.p_value), np.flatnonzero((labels == given) & (rivals == true))
    rows = rows[np.argsort(logits[rows, true] - logits[rows, given])]
    log_odds = _log_odds(heap, margins, logits[rows, true] - logits[rows, given], middle)
    p_value = min(1.0, 2 * n_pairs * heap.p_value)
    test = (
        f"{heap.n_inside:,} inputs with this label lie among those of the other class, and {heap.n_between:,} in as "
        "wide a range between the two. Binomial test"
    )
    return Block(true, given, rows, log_odds, heap.window, test, p_value)


def _heap(margins: Array, home: float, window: tuple[float, float], n_inside: int, n_own: int) -> _Heap:
    """It needs a valley on the way to the label's `home`, which is emptier than both the window and that side."""
    from scipy.stats import binom

    width = window[1] - window[0]
    ends = window[0] - width * np.arange(np.clip((window[0] - home) // width, 1, _MOST_WINDOWS))
    between = np.searchsorted(margins, ends) - np.searchsorted(margins, ends - width)
    valley, n_between = float(ends[between.argmin()]), int(between.min())
    beyond = margins[margins < valley - width]
    n_home = (np.searchsorted(beyond, beyond + width) - np.arange(len(beyond))).max(initial=0)
    p_value = float(binom.sf(n_inside - 1, n_inside + n_between, 0.5)) * len(ends) if n_home > 1.5 * n_between else 1
    return _Heap(window, n_inside, n_own, valley, n_between, p_value)


def _log_odds(heap: _Heap, every: Array, margins: Array, middle: float) -> Array:
    """For these of the label's margins, in rising order. Of two cautious estimates it takes the higher."""
    # A model that has learnt the block is never surer of the true class than this, which is then as good as certain.
    by_model = margins - min(middle, math.log(heap.n_own / heap.n_inside))
    half = (heap.window[1] - heap.window[0]) / 2
    heights = np.searchsorted(every, margins + half, "right") - np.searchsorted(every, margins - half)
    # Beyond the valley, right labels are no denser than in it.
    by_height = (1 - (heap.n_between + math.sqrt(heap.n_between + 1)) / heights) * (margins >= heap.valley)
    chances = np.maximum(np.exp(by_model.clip(-200, 0)), np.maximum.accumulate(by_height)).clip(0, _SUREST)
    return np.asarray(np.log(chances / (1 - chances)) + np.logaddexp(0, by_model - 3))  # The last term breaks ties.
