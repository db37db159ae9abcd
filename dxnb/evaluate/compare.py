"""`dxnb.compare`: what a new version of a model got worse and better."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dxnb.core.arguments import naming
from dxnb.core.domain import Domain
from dxnb.core.errors import Interrupted
from dxnb.core.interrupts import DeferInterrupt
from dxnb.evaluate.comparison import Comparison
from dxnb.evaluate.comparison_tally import ComparisonTally
from dxnb.evaluate.evaluation import Evaluation
from dxnb.model.predictor import PredictOptions


def compare(
    old: Any,
    new: Any,
    x: Any,
    y: Any = None,
    *,
    conditions: Any = None,
    domain: Domain | None = None,
    preprocess: Any = None,
    task: str | None = None,
    tolerance: float | None = None,
    output: str | int | None = None,
    class_names: Sequence[str] | None = None,
    batch_size: int | None = None,
    max_batches: int | None = None,
    seed: int = 0,
) -> Comparison:
    """Find what a new version got worse and better: overall, for each class and under conditions.

    Args:
        old, new: Each a model, a function from a batch to its outputs, or a `.keras`, `.h5` or `.tflite` file.
        x: The inputs, in raw units: an array, a DataFrame, sentences or a batched dataset.
        y: Their labels. Without any, the result holds only the inputs on which the versions disagree.
        conditions: A `dxnb.Conditions`. The versions are then also compared under each of them, at its limit.
        preprocess: A function from a raw batch to a model's inputs. For one each, pass a list of two, or a dict with
            the keys "old" and "new". It is given NumPy, and need not be differentiable.
        tolerance: For regressors, the error up to which an input counts as right. Without it, the errors themselves
            are compared.

    The other arguments are those of `dxnb.explore`.

    Raises:
        dxnb.Error: If an argument cannot be used.
        dxnb.Interrupted: On an interrupt, with the result for the inputs so far in `.partial`.
    """
    tally = None
    try:
        with naming(models="old= and new"):
            evaluation = Evaluation(
                {"old": old, "new": new},
                x,
                y,
                PredictOptions(preprocess, task, tolerance, output, batch_size),
                conditions=conditions,
                domain=domain,
                class_names=class_names,
                max_batches=max_batches,
                seed=seed,
            )
        judge, sweeps, tally = evaluation.judge, evaluation.sweeps, ComparisonTally(evaluation)
        for batch in evaluation.read():
            inputs = [batch.x]
            if sweeps:
                change = sweeps.on(batch.x, batch.first)
                inputs += [change(name, -1, np.s_[:]) for name in sweeps.severities]
            outputs = [judge.outputs(each, batch.first) for each in inputs]
            with DeferInterrupt():
                tally.add(batch, inputs, outputs)
    except KeyboardInterrupt:
        raise Interrupted(tally.result(complete=False) if tally and tally.n_inputs else None) from None
    return tally.result(complete=True)
