"""The models, seeds and domain of a search."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from dxnb.core import checks
from dxnb.core.arguments import option
from dxnb.core.errors import Error
from dxnb.data import infer_domain
from dxnb.data.reader import Limit
from dxnb.data.seeds import Seeds
from dxnb.model import group, tasks
from dxnb.model.forward import BACKWARD_COST, default_batch_size
from dxnb.model.runner import N_PROBED, check_alone, make_runners


class SearchSetup:
    """The arguments that every search shares, checked against each other."""

    def __init__(
        self,
        models: Any,
        x: Any,
        y: Any,
        *,
        domain: object,
        preprocess: Any,
        output: Any,
        batch_size: int | None,
        max_batches: int | None,
        seed: int,
        class_names: Sequence[object] | None = None,
        constraint: object = None,
    ) -> None:
        batch_size = checks.optional_count("batch_size", batch_size)
        self.seed = checks.count("seed", seed, least=0)
        self.runners, self.models = make_runners(models, preprocess, output)
        self.seeds = x if isinstance(x, Seeds) else Seeds(x, y, Limit(max_batches, batch_size))
        self.domain, self.space, self.notes = infer_domain.settle(domain, self.seeds)
        self.backend = self.runners[0].backend
        self.space = dataclasses.replace(self.space, backend=self.backend)
        self.sample = self.space.admitted(self.seeds.rows(0, N_PROBED))
        self.structures = [runner.structure(self.sample) for runner in self.runners]
        self.batch_size = batch_size or default_batch_size(*self.structures, cost=BACKWARD_COST)
        self.class_names = tasks.class_names(class_names)
        self.notes += self.seeds.notes
        for runner in self.runners:
            runner.check_takes_floats(self.seeds.rows(0, N_PROBED))
            for start in range(0, self.seeds.count, self.batch_size) if self.seeds.has_missing else ():
                runner.check_filled(self.space.admitted(self.seeds.rows(start, self.batch_size)), start)

    def check_one_model(self) -> None:
        check_alone(self.runners)

    def make_group(self, task: str | None, tolerance: float | None, *, needs_gradient: bool = True) -> group.ModelGroup:
        model_group = group.make_group(self.runners, self.sample, task, tolerance, needs_gradient=needs_gradient)
        self.notes += model_group.notes
        model_group.task.check_names(self.class_names)
        if self.space.steering and not isinstance(model_group.task, tasks.Regress):
            raise Error(
                f"{option('domain')} has steering=True, and the task is {model_group.task.name!r}. "
                f"Pass a regressor's {option('tolerance')}, or leave it out."
            )
        return model_group
