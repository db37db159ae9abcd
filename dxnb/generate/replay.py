"""Ask models again whether a suite's findings fail."""

from typing import Any

import numpy as np

from dxnb.core import checks
from dxnb.core.arguments import option
from dxnb.core.errors import Error, warn
from dxnb.core.text import plural
from dxnb.core.types import Array
from dxnb.data.batches import sliced
from dxnb.generate import oracles
from dxnb.generate.batch import SearchBatch
from dxnb.generate.compatibility import check_preprocess, check_width
from dxnb.generate.evaluator import Evaluator
from dxnb.generate.goals.base import Goal
from dxnb.generate.goals.failure import FailureGoal
from dxnb.generate.goals.neuron import restored
from dxnb.generate.suite_data import SuiteData
from dxnb.model import channels, group, non_finite
from dxnb.model.forward import default_batch_size
from dxnb.model.runner import N_PROBED, ModelRunner, make_runners


def replay(suite: SuiteData, models: Any, preprocess: Any, oracle: Any, batch_size: int | None) -> Array:
    settings, batch_size = suite.settings, checks.optional_count("batch_size", batch_size)
    found, count = suite.findings, len(suite.findings.inputs)
    sample, is_reach = found.inputs[:N_PROBED], settings["method"] == "reach"
    as_given = suite.encoding.decoded(sample) if suite.encoding else sample.astype(settings.get("dtype", sample.dtype))
    runners, _alive = make_runners(
        models, preprocess, settings.get("output"), function_inputs=None if is_reach else as_given
    )
    check_preprocess(suite, [runner.name for runner in runners], preprocess)
    if oracles.chosen(oracle) is None and settings.get("oracle") == "own":
        raise Error("oracle=None, but the search had one of yours, and functions are never saved. Pass it again.")
    if not count:
        return np.empty(0, bool)
    runners = tuple(channels.fitted(runner, sample).reading(suite.encoding, sample) for runner in runners)
    structures = [runner.structure(sample) for runner in runners]
    goal: Goal
    if is_reach:
        goal, labels = restored(settings, runners, structures), found.labels
    else:
        goal = _failure(suite, runners, sample, oracle)
        labels = goal.model_group.task.labels(found.labels, count)
    evaluator, size = Evaluator(goal, ()), batch_size or default_batch_size(*structures)
    rows: SearchBatch = {"candidate": found.inputs, "labels": labels, "target": found.steps * 0}
    verdicts = [evaluator.evaluate(sliced(rows, start, size)) for start in range(0, count, size)]
    met = np.concatenate([verdict["goal_met"] for verdict in verdicts])
    outputs = np.concatenate([verdict["outputs"] for verdict in verdicts])
    consequence = "which covers nothing" if is_reach else "which counts as a failure"
    for runner, n_not_finite in zip(runners, (~np.isfinite(outputs).all(2)).sum(0), strict=True):
        if n_not_finite:
            warn(non_finite.note(runner.name, runner.model, plural(n_not_finite, "finding"), consequence))
    return met


def _failure(suite: SuiteData, runners: tuple[ModelRunner, ...], sample: Array, oracle: Any) -> FailureGoal:
    task = suite.settings["task"]
    model_group = group.make_group(
        runners, sample, task["name"], task.get("tolerance"), needs_gradient=False, by_place=True
    )
    check_width(suite, model_group.task, option("models"))
    by_label = suite.settings["oracle"] == "departs" or len(runners) == 1
    return FailureGoal(model_group, margin=0, has_labels=True, by_label=by_label, oracle=oracle)
