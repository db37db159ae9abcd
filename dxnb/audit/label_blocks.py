"""Blocks of wrong training labels that the tests give away.

A model does better on its training inputs than on others. So where it takes a label for another class far more often
in training than in the tests, the training labels are at fault. That holds for a model too weak to show a heap.
"""

import numpy as np

from dxnb.audit.context import Context
from dxnb.audit.error_rates import Rates
from dxnb.repair.noise.blocks import Block
from dxnb.repair.noise.evidence import Evidence

_FEWEST, _LEAST_RATIO, _LEAST_SHARE, _SUREST = 10, 2, 0.04, 0.95


def with_those_that_tests_show(context: Context, found: Evidence, rate: float) -> Evidence:
    """The evidence, with any further blocks."""
    if not context.is_classifier or context.test.y is None:
        return found
    train, test, width = context.predictions(context.train), context.predictions(context.test), context.task.width
    said, said_of_tests = train.outputs.argmax(1), test.outputs.argmax(1)
    # What the fits have found already is no news.
    is_open = np.isfinite(train.outputs).all(1) & (found.log_odds <= 0)
    pairs, counts = np.unique((said * width + train.labels)[is_open & train.is_wrong], return_counts=True)
    tried = [divmod(int(pair), width) for pair in pairs[counts >= _FEWEST]]
    blocks, log_odds = list(found.blocks), found.log_odds.copy()
    for true, given in sorted(set(tried) - {(it.true, it.given) for it in blocks}):
        is_given, in_tests = train.labels == given, said_of_tests[test.labels == given] == true
        in_training = said[is_given & is_open] == true
        rates = Rates(int(in_training.sum()), len(in_training), int(in_tests.sum()), len(in_tests))
        usual = (rates.n_others_failed + 1) / (rates.n_others + 1)
        n_beyond = rates.n_failed - usual * rates.n_members
        is_large = rates.rate >= _LEAST_RATIO * usual and n_beyond >= _LEAST_SHARE * (train.labels == true).sum()
        if is_large and (p_value := rates.p_value * len(tried)) <= rate:
            rows = np.flatnonzero(is_given & (said == true) & np.isfinite(train.outputs).all(1))
            chance = min(1 - usual / rates.rate, _SUREST)
            own = np.log(chance / (1 - chance)) + 1e-3 * train.badness[rows]  # The last term breaks ties.
            log_odds[rows] = np.maximum(log_odds[rows], own)
            test_in_words = (
                f"The model takes {rates.n_failed:,} of {rates.n_members:,} training inputs with this label for "
                f"the other class, and {rates.n_others_failed:,} of {rates.n_others:,} tests. Fisher's exact test"
            )
            blocks.append(Block(true, given, rows, log_odds[rows], (0, np.inf), test_in_words, p_value))
    return found._replace(log_odds=log_odds, blocks=blocks)
