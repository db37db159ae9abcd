"""The models, seeds and domain of a search."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from dxnb.core import checks, shapes
from dxnb.core.arguments import argument, either, option
from dxnb.core.errors import Error
from dxnb.data import infer_domain
from dxnb.data.encoding import Encoding
from dxnb.data.fields import NUMBER
from dxnb.data.reader import Limit
from dxnb.data.seeds import Seeds
from dxnb.generate.constraints import Features
from dxnb.generate.edits.choice import as_conditions, as_features
from dxnb.model import channels, group, tasks
from dxnb.model.bridge import host_of
from dxnb.model.class_labels import ClassLabels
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
        features = as_features(constraint)
        may_be_eager = features is not None or as_conditions(constraint) is not None
        self.seeds = x if isinstance(x, Seeds) else _read(x, y, Limit(max_batches, batch_size), features)
        encoding, first = self.seeds.encoding, self.seeds.rows(0, N_PROBED)
        if encoding and not encoding.is_numeric and not may_be_eager:
            raise _needs_edits(encoding)
        as_given = encoding.decoded(first) if encoding else first
        runners, self.models = make_runners(models, preprocess, output, function_inputs=as_given)
        self.domain, self.space, self.notes = infer_domain.settle(domain, self.seeds)
        self.sample = self.space.admitted(first)
        runners = channels.shared(runners, self.sample)
        self.notes += channels.notes_on(runners)
        self.runners = tuple(runner.reading(encoding, self.sample, may_be_eager=may_be_eager) for runner in runners)
        self.backend, is_smooth = host_of(runners), not any(runner.is_eager for runner in self.runners)
        self.space = dataclasses.replace(self.space, backend=self.backend, is_smooth=is_smooth)
        self.structures = [runner.structure(self.sample) for runner in self.runners]
        # For the suite. A search holds floats, and a replay must hand a function what this one was handed.
        is_cast = not encoding and first.dtype.kind != "f" and any(runner.is_function for runner in runners)
        self.settings = {"dtype": first.dtype.name} if is_cast else {}
        self.batch_size = batch_size or default_batch_size(*self.structures, cost=BACKWARD_COST)
        self.class_names = tasks.class_names(class_names)
        self.notes += self.seeds.notes
        # Labels in words, or a scikit-learn classifier's own. Without either, nothing says which output is which.
        has_names = self.class_names is not None or any(it.is_function and it.model.classes for it in runners)
        self._class_labels = ClassLabels(runners, self.class_names, self.seeds.y if has_names else None)
        self.seeds.y = self._class_labels.numbered(self.seeds.y)
        for runner in (runner for runner in self.runners if not runner.is_function):
            runner.check_takes_floats(first)
            for start in range(0, self.seeds.count, self.batch_size) if self.seeds.has_missing else ():
                runner.check_filled(self.space.admitted(self.seeds.rows(start, self.batch_size)), start)

    def check_one_model(self) -> None:
        check_alone(self.runners)

    def make_group(
        self, task: str | None, tolerance: float | None, *, needs_gradient: bool = True, by_place: bool = False
    ) -> group.ModelGroup:
        model_group = group.make_group(
            self.runners, self.sample, task, tolerance, needs_gradient=needs_gradient, by_place=by_place
        )
        self.notes += model_group.notes
        self.class_names = self._class_labels.names_for(model_group.task)
        if self.space.steering and not isinstance(model_group.task, tasks.Regress):
            raise Error(
                f"{option('domain')} has steering=True, and the task is {model_group.task.name!r}. "
                f"Pass a regressor's {option('tolerance')}, or leave it out."
            )
        return model_group


def _read(x: Any, y: Any, limit: Limit, features: Features | None) -> Seeds:
    seeds = Seeds(x, y, limit, encodes=True, as_table=features is not None)
    if features is None or not shapes.is_table(seeds.shape):
        return seeds
    is_flag = [field.is_flag and features._edits_cells for field in seeds.encoding.by_column] if seeds.encoding else []
    return seeds.allowing_bits(features._yes_or_no(seeds.shape[0], seeds.feature_names) | np.array(is_flag or False))


def _needs_edits(encoding: Encoding) -> Error:
    if encoding.is_text:
        return Error(
            f"{argument('x')} holds text, which has no gradient. Pass it to dxnb.explore with "
            f"{either('constraint=dxnb.Conditions(typo=1)', '--constraint conditions')}."
        )
    field = next(field for field in encoding.fields if field.kind != NUMBER)
    return Error(
        f"{argument('x')} holds {checks.brief(next(iter(field.values), None))} in column {field.name!r}, "
        f"among numbers, and text has no gradient. Pass it to dxnb.explore with "
        f"{either('constraint=dxnb.Features()', '--constraint features')}, leave that column out, or pass it as "
        f"{either('the labels', '--labels')}."
    )
