"""How confidently the models are wrong on each finding."""

import numpy as np

from dxnb.core.types import Array
from dxnb.model import tasks


def confidence(task: tasks.Task, outputs: Array, labels: Array) -> Array:
    """The highest probability that any model gives to a wrong answer, or a regressor's error in tolerances.

    `outputs` is (findings, models, width). One that is not finite counts as wholly wrong.
    """
    is_finite = np.asarray(np.isfinite(outputs).all((1, 2)))
    values = np.where(is_finite[:, None, None], outputs, 0).astype(np.float64)
    if isinstance(task, tasks.Regress):
        errors = np.abs(values - labels[:, None]).max((1, 2)) / task.tolerance
        return np.where(is_finite, errors, np.inf).astype(np.float32)
    if isinstance(task, tasks.MultiLabel):
        log_chances = -np.logaddexp(0, np.where(labels[:, None], values, -values))
    else:
        log_chances = values - np.logaddexp.reduce(values, 2, keepdims=True)
        log_chances = np.where(np.arange(task.width) == labels[:, None, None], -np.inf, log_chances)
    return np.where(is_finite, np.exp(log_chances.max((1, 2))), 1).astype(np.float32)
