"""Record the user's own calls of a model, inside whatever graph they run in."""

import functools
import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from dxnb.backends.base import Attachment, adapt, is_tensor, xp
from dxnb.backends.records import Hook, LayerCall, ModelCall, Structure
from dxnb.core import nests
from dxnb.core.errors import Error
from dxnb.core.shapes import are_compatible
from dxnb.core.types import Array, Model, Nest, Tensor
from dxnb.coverage.accumulator import Accumulator
from dxnb.coverage.collector import Collector, Variables, allocate
from dxnb.coverage.request import Request
from dxnb.coverage.surprise.scoring import Scoring
from dxnb.coverage.surprise.stream import Ring
from dxnb.coverage.weights import WeightsMet
from dxnb.data import missing
from dxnb.model.activations import ActivationHook, Activations, HookPlan

# The least and the greatest value of each input, (inputs, 1) each. None for text and the like.
Ends: TypeAlias = tuple[Tensor, Tensor] | None


class Recorder:
    """A monitor's state on the device, once the model's neurons are known."""

    def __init__(
        self,
        model: Model,
        structure: Structure,
        request: Request,
        attachment: Attachment,
        *,
        with_training: bool,
        rate: float,
    ) -> None:
        layout, profile = request.resolve(model, structure)
        backend = adapt(model).backend
        collector = Collector(backend, layout, request.criteria)
        self.accumulator = Accumulator(collector, profile, lambda: self._updater.flush())
        self.weights = WeightsMet(model)
        self._plan = HookPlan(model, structure, layout, with_extremes=collector.needs_extremes)
        # For each array of an input, minus its least value and its greatest: one maximum keeps both.
        n_arrays = len(profile._input_ranges) if profile else 0
        self._blueprint: dict[str, Any] = {
            "n_training": np.zeros((), np.int64),
            "reach": np.full((n_arrays, 2), -np.inf, np.float32),
        }
        self._own = allocate(backend, [self._blueprint])[0]
        self.ring: Ring | None = None
        self.why_no_ring: str | None = None
        try:
            scoring = Scoring(request.profile, layout, rate)
        except Error as reason:  # The criteria are measured all the same.
            self.why_no_ring = str(reason)
        else:
            self.ring = Ring(backend, scoring)
        update = functools.partial(_update, collector, self.accumulator.variables, self._own, self.ring)
        self._updater = attachment.updater(update, with_training=with_training)

    @property
    def n_training(self) -> int:
        return int(xp.to_numpy(self._own["n_training"]))

    def input_ranges(self) -> list[tuple[float, float] | None]:
        reach: Array = xp.to_numpy(self._own["reach"])
        return [(0.0 - float(low), float(high)) if math.isfinite(high) else None for low, high in reach]

    def after_batch(self) -> None:
        self._updater.after_batch()
        self.accumulator.after_batch()

    def reset(self) -> None:
        self.accumulator.reset()
        for name, value in self._blueprint.items():
            xp.assign(self._own[name], value)

    def watch(self, model: Model, call: ModelCall, after: Callable[[], None], warn: Callable[[str], None]) -> Hook:
        """`after` hears when a direct call has been measured."""
        inputs = call.inputs

        def record(activations: Activations, kernel_inputs: list[Tensor]) -> None:
            ends = _input_ends(model, inputs, activations)
            # A missing value shows at the first kernel, or with several inputs also where another branch begins.
            watched = [it for at, it in enumerate(kernel_inputs) if not at or (len(ends) > 1 and len(it.shape) == 2)]
            sums = missing.row_sums(watched, xp.shape(activations.values)[0] // activations.n_calls)
            # A ReLU can turn NaN into 0, so an input whose NaN reached a kernel must be struck out here.
            is_filled = xp.concat([xp.isfinite(sums)] * activations.n_calls, 0)
            activations = activations._replace(values=xp.where(is_filled, activations.values, math.nan))
            can_wait = activations.present is None and activations.n_calls == 1
            self._updater.submit((activations, ends), call.training, can_wait=can_wait)
            if call.is_direct:
                after()

        return _Recording(ActivationHook(self._plan, inputs), record, warn)


class Skipped:
    """A call that cannot be measured. It warns only if the call itself succeeds."""

    def __init__(self, error: Error, warn: Callable[[str], None]) -> None:
        self._message, self._warn = f"The monitor skipped a call. {error}", warn

    def note(self, call: LayerCall) -> None:
        pass

    def finish(self) -> None:
        self._warn(self._message)


class _Recording:
    """One call. If it cannot be measured, the user's work still goes on."""

    def __init__(
        self, reader: ActivationHook, record: Callable[[Activations, list[Tensor]], None], warn: Callable[[str], None]
    ) -> None:
        self._reader: ActivationHook | Skipped = reader
        self._record, self._warn = record, warn
        self._kernel_inputs = missing.KernelInputs()

    def note(self, call: LayerCall) -> None:
        self._kernel_inputs.note(call)
        try:
            self._reader.note(call)
        except Error as error:
            self._reader = Skipped(error, self._warn)

    def finish(self) -> None:
        if isinstance(self._reader, Skipped):
            self._reader.finish()
        elif (activations := self._reader.activations()) is not None:
            self._record(activations, self._kernel_inputs.seen)


def _input_ends(model: Model, inputs: Nest, activations: Activations) -> list[Ends]:
    """For each array of the inputs, in the profile's order."""
    try:
        parts = nests.flatten(adapt(model).arranged(inputs))
    except Error:
        parts = nests.flatten(inputs)
    n_rows = activations.values.shape[0]
    batch = [None if n_rows is None else n_rows // activations.n_calls]

    def ends(part: Any) -> Ends:
        is_numeric = is_tensor(part) and xp.is_dense(part) and (xp.is_floating(part) or "int" in xp.dtype_name(part))
        if not (is_numeric and len(part.shape) and are_compatible(part.shape[:1], batch)):
            return None
        values, axes = xp.stop_gradient(xp.astype(part, "float32")), list(range(1, len(part.shape)))
        return xp.min(values, axes)[:, None], xp.max(values, axes)[:, None]

    return list(map(ends, parts))


def _update(
    collector: Collector,
    variables: Variables,
    own: dict[str, Any],
    ring: Ring | None,
    parts: tuple[Activations, list[Ends]],
    training: bool | Tensor,
) -> None:
    (activations, inputs), reaches = parts, []
    for ends in inputs:
        if ends is None:
            reaches.append(xp.full([2], -math.inf, "float32", like=activations.values))
            continue
        reach = xp.concat([-ends[0], ends[1]], 1)
        sound = xp.all(reach < math.inf, 1, keepdims=True)
        reaches.append(xp.max(xp.where(sound, reach, -math.inf), 0))
    collector.update(activations, variables)
    if ring and training is not True:
        ring.update(activations)
    if reaches and len(reaches) == own["reach"].shape[0]:
        xp.assign(own["reach"], xp.maximum(own["reach"], xp.stack(reaches)))
    if training is not False:
        n_inputs = xp.length(activations.values) // activations.n_calls
        xp.assign_add(own["n_training"], n_inputs * xp.astype(xp.asarray(training, like=n_inputs), "int64"))
