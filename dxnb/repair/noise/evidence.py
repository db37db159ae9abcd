"""Weigh a model's outputs against the labels, for any task."""

from typing import NamedTuple

import numpy as np

from dxnb.core.text import percent_of, plural
from dxnb.core.types import Array
from dxnb.model import tasks
from dxnb.repair.noise import blocks, outliers, scattered
from dxnb.repair.noise.blocks import Block
from dxnb.repair.noise.mixture import ENOUGH_GAIN

FEWEST_EXAMPLES = 100
_UNJUDGED = -1000.0  # The log-odds where an output is not finite.


class Evidence(NamedTuple):
    log_odds: Array  # For each label, that it is wrong. Suspects are above 0.
    blocks: list[Block]
    gain: float  # In log-likelihood, from allowing for labels that are wrong at random.

    @property
    def chances(self) -> Array:
        return np.asarray(np.exp(-np.logaddexp(0, -self.log_odds)))

    @property
    def has_strays(self) -> bool:
        """Are some labels wrong at random, more likely than not?"""
        return self.gain > ENOUGH_GAIN

    def trust(self, is_suspect: Array) -> str:
        """How far the suspects can be trusted, in words."""
        chances, count = self.chances, int(is_suspect.sum())
        n_hidden = round(chances[~is_suspect].sum())
        if not count:
            if n_hidden and self.has_strays:
                return f"By estimate {plural(n_hidden, 'label')} may be wrong, but this model cannot tell which."
            return "Where the model disagrees with a label, its own mistakes are enough to explain that."
        hidden = f", and {n_hidden:,} more that this model cannot tell from its own mistakes" * bool(n_hidden)
        share = percent_of(min(chances[is_suspect].mean(), 0.99))
        return f"By estimate {share} of the suspects are wrong{hidden}. The estimate can run high for a weak model."


def weighed(task: tasks.Task, outputs: Array, labels: Array, rate: float = 0.01) -> Evidence | None:
    """None for too few examples, or a label for each pixel or step. `rate` is that of false blocks."""
    rows = np.flatnonzero(np.isfinite(outputs).all(1))
    if len(rows) < FEWEST_EXAMPLES or type(task) not in (tasks.Classify, tasks.MultiLabel, tasks.Regress):
        return None
    log_odds, outputs, labels = np.full(len(outputs), _UNJUDGED), outputs[rows].astype(np.float64), labels[rows]
    if isinstance(task, tasks.Classify):
        found = _of_classes(outputs, labels, rate)
    elif isinstance(task, tasks.MultiLabel):
        flags = np.column_stack([np.zeros(outputs.size), outputs.ravel()])
        mixture = scattered.fitted(flags, labels.ravel().astype(np.int64), np.ones(outputs.size, bool))
        found = Evidence(mixture.weighed().reshape(outputs.shape).max(1), [], mixture.gain)
    else:
        mixtures = [outliers.fitted(*pair) for pair in zip(outputs.T, labels.T.astype(np.float64), strict=True)]
        found = Evidence(np.max([it.weighed() for it in mixtures], 0), [], max(it.gain for it in mixtures))
    log_odds[rows] = found.log_odds
    return Evidence(log_odds, [it._replace(rows=rows[it.rows]) for it in found.blocks], found.gain)


def _of_classes(logits: Array, labels: Array, rate: float) -> Evidence:
    found, in_blocks = blocks.found(logits, labels, rate), np.full(len(labels), -np.inf)
    for block in found:
        in_blocks[block.rows] = block.log_odds
    mixture = scattered.fitted(logits, labels, in_blocks <= 0)
    return Evidence(np.maximum(mixture.weighed(), in_blocks), found, mixture.gain)
