"""Run one check of a scan alone, on models that are plain functions."""

import numpy as np

import dxnb
from dxnb.audit.problem import QUESTIONS


def only(kind, model, *arguments, **options):
    report = dxnb.scan(model, *arguments, skip=set(QUESTIONS) - {kind}, **options)
    assert list(report.checked) == [kind], report.skipped
    return report


def saying(classes, width):
    """Probabilities that favour these classes."""
    return np.where(np.arange(width) == np.asarray(classes, int)[:, None], 0.99, 0.01 / (width - 1))
