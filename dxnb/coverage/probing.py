"""Read neuron values themselves, for the few uses that need more than what was hit."""

from collections.abc import Callable
from typing import Any

import numpy as np

from dxnb.coverage.criteria import NC
from dxnb.coverage.signals import Signals
from dxnb.model.frames import Frame, ReadingPlan
from dxnb.model.layout import Layout
from dxnb.model.network import FusedPass
from dxnb.model.runtime import Array, Model, Nest, Tensor, tf
from dxnb.model.survey import Survey
from dxnb.model.traces import remembered


def value_reader(model: Model, survey: Survey, layout: Layout) -> Callable[[Nest], Array]:
    """From a batch to (inputs, neurons)."""

    def read(frame: Frame, _: Any) -> Tensor:
        return Signals(frame, layout).per_input

    def compile_pass() -> FusedPass:
        return FusedPass(model, ReadingPlan(model, survey, layout, with_extremes=False), read)

    run = remembered(model, ("values", layout, bool(model.jit_compile)), compile_pass)
    return lambda batch: np.asarray(run(batch, None))


def flag_reader(model: Model, survey: Survey, layout: Layout, criterion: NC) -> Callable[[Nest], Array]:
    """From a batch to the neurons that it covers."""

    def read(frame: Frame, _: Any) -> Tensor:
        return tf.reduce_any(criterion._above(Signals(frame, layout)), 0)

    def compile_pass() -> FusedPass:
        return FusedPass(model, ReadingPlan(model, survey, layout, with_extremes=criterion._needs_extremes), read)

    run = remembered(model, ("flags", layout, criterion, bool(model.jit_compile)), compile_pass)
    return lambda batch: np.asarray(run(batch, None))
