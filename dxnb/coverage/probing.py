"""Read neuron values themselves, for the few uses that need more than what was hit."""

from collections.abc import Callable
from typing import Any

import numpy as np

from dxnb.coverage.criteria import NC
from dxnb.coverage.signals import Signals
from dxnb.model.frames import Frame
from dxnb.model.layout import Layout
from dxnb.model.network import kept_pass
from dxnb.model.runtime import Array, Model, Nest, Tensor, tf
from dxnb.model.survey import Survey


def value_reader(model: Model, survey: Survey, layout: Layout) -> Callable[[Nest], Array]:
    """From a batch to (inputs, neurons)."""
    run = kept_pass(model, survey, layout, "values", lambda frame, _: Signals(frame, layout).per_input)
    return lambda batch: np.asarray(run(batch, None))


def flag_reader(model: Model, survey: Survey, layout: Layout, criterion: NC) -> Callable[[Nest], Array]:
    """From a batch to the neurons that it covers."""

    def read(frame: Frame, _: Any) -> Tensor:
        return tf.reduce_any(criterion._above(Signals(frame, layout)), 0)

    run = kept_pass(model, survey, layout, ("flags", criterion), read, with_extremes=criterion._needs_extremes)
    return lambda batch: np.asarray(run(batch, None))
