"""The seeds of `explore`, shared out among a cluster's workers."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping, ValuesView
from typing import Any

import numpy as np

from dxnb.backends.base import adapt_trainable
from dxnb.cluster import shards
from dxnb.cluster.pool import WorkerPool
from dxnb.core.types import Model
from dxnb.data.seeds import Seeds
from dxnb.generate.coverage_guidance import DeadNeuronCounts
from dxnb.generate.run import Run
from dxnb.generate.state import FOUND, FinishedSeeds
from dxnb.model.runner import for_each
from dxnb.model.tasks import Task

Share = tuple[list[FinishedSeeds], DeadNeuronCounts]
Start = Callable[..., Run]  # From the arguments of `explore`.


@contextlib.contextmanager
def shares(
    run: Run, task: Task, start: Start, arguments: dict[str, Any], client: Any, build: Any
) -> Iterator[Iterator[Share]]:
    """Of the seeds that `run` has yet to begin. It has checked the arguments, and inferred what they leave open."""
    setting, pool = run.setting, WorkerPool(client)
    names = [runner.name for runner in setting.runners]
    serialized_models = [
        adapt_trainable(runner.model).serialize(
            runner.adapter.arranged(runner.prepared(setting.backend.xp.asarray(setting.sample))), function
        )
        for runner, function in zip(setting.runners, for_each("build", build, names), strict=True)
        if not runner.is_function
    ]
    # A function, or the path of its file, travels as it was given.
    given = zip(setting.runners, _listed(arguments["models"]), strict=True)
    functions = {runner.name: model for runner, model in given if runner.is_function}
    settled = {
        **{name: value for name, value in arguments.items() if name not in ("models", "x", "y", "max_batches")},
        **{name: run.settings[name] for name in ("batch_size", "margin", "target")},
        "domain": setting.domain,
        "task": task.name,
        "preprocess": for_each("preprocess", arguments["preprocess"], names),
    }
    if run.timeline.first_step_settings.lambda2:
        setting.notes.append("On a cluster, each shard of seeds aims at the neurons that its own findings leave out.")
    work = functools.partial(_search, start, names, functions, settled)
    with pool.working(serialized_models, work, _pieces(run, task, pool.n_workers)) as results:
        yield results


def _listed(models: Any) -> list[Any]:
    models = models.values() if isinstance(models, Mapping) else models
    return list(models) if isinstance(models, list | tuple | ValuesView) else [models]


def _pieces(run: Run, task: Task, n_workers: int) -> Iterator[Any]:
    """A full batch at least, where there are seeds enough for every worker."""
    seeds, waiting, labels = run.setting.seeds, run.loop.queue[run.timeline.state.n_begun :], run.loop.labels
    size = max(len(waiting) // (shards.SHARDS_PER_WORKER * n_workers), run.setting.batch_size)
    size = max(1, min(size, -(-len(waiting) // n_workers)))
    for index in np.split(waiting, range(size, len(waiting), size)) if len(waiting) else ():
        yield shards.of_seeds(seeds, index, None if labels is None else task.shown_labels(labels[index]))


def _search(
    start: Start,
    names: list[str],
    functions: dict[str, Any],
    settled: dict[str, Any],
    models: list[Model],
    seeds: Seeds,
) -> Share:
    unpacked = iter(models)
    run = start({name: functions[name] if name in functions else next(unpacked) for name in names}, seeds, **settled)
    while not run.is_done:
        run.step()
    numbers, state = run.setting.seeds.numbers, run.timeline.state
    finished_groups = [
        it.renumbered(numbers) if it.outcome == FOUND else FinishedSeeds.bare(it.outcome, numbers[it.index], it.outputs)
        for it in state.finished_groups
    ]
    return finished_groups, state.dead_counts
