"""Record the user's own calls of a model, inside whatever graph they run in."""

import functools
import math
import threading
import weakref
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from dxnb.backends.records import Structure
from dxnb.backends.tensorflow import calls, hooks, internals, signature
from dxnb.backends.tensorflow.batch_buffer import BatchBuffer
from dxnb.backends.tensorflow.compile import Traced, afterwards, stateful_ops
from dxnb.backends.tensorflow.layer_call import LayerCall
from dxnb.backends.tensorflow.layer_values import row_extremes
from dxnb.backends.tensorflow.runtime import keras, tf
from dxnb.core.errors import Error
from dxnb.core.types import Array, Model, Nest, Tensor
from dxnb.coverage.accumulator import Accumulator
from dxnb.coverage.collector import Collector, Variables, allocate
from dxnb.coverage.request import Request
from dxnb.coverage.weights import WeightsMet
from dxnb.data import missing
from dxnb.model.activations import ActivationHook, Activations, HookPlan

# A graph traced while attached must go on working afterwards, so it keeps its variables alive.
_captured: weakref.WeakKeyDictionary[Any, list["Recorder"]] = weakref.WeakKeyDictionary()
# The least and the greatest value of each input, (inputs, 1) each. None for text and the like.
Ends: TypeAlias = tuple[Tensor, Tensor] | None
Training: TypeAlias = bool | Tensor


class Recorder:
    """A monitor's state on the device, once the model's neurons are known."""

    def __init__(self, model: Model, structure: Structure, request: Request, *, with_training: bool) -> None:
        layout, profile = request.resolve(model, structure)
        collector = Collector(layout, request.criteria)
        self._buffer = BatchBuffer(self._update_later)
        self.accumulator = Accumulator(collector, profile, self._buffer.clear)
        self.weights = WeightsMet(model)
        self._plan = HookPlan(model, structure, layout, with_extremes=collector.needs_extremes)
        # For each array of an input, minus its least value and its greatest: one maximum keeps both.
        n_arrays = len(profile._input_ranges) if profile else 0
        self._blueprint: dict[str, Any] = {
            "n_training": np.zeros((), np.int64),
            "reach": np.full((n_arrays, 2), -np.inf, np.float32),
        }
        self._own = allocate([self._blueprint])[0]
        self._lock: threading.RLock = calls.update_lock(model)
        update = functools.partial(_update, collector, self.accumulator.variables, self._own)
        self._update = update
        self._with_training = with_training
        # Without a name, it would be the very lock of the user's own unnamed sections.
        self._one_at_a_time = tf.CriticalSection(shared_name="dxnb")
        self._update_eagerly = Traced(update)

    @property
    def n_training(self) -> int:
        return int(self._own["n_training"].numpy())

    def input_ranges(self) -> list[tuple[float, float] | None]:
        reach: Array = self._own["reach"].numpy()
        return [(0.0 - float(low), float(high)) if math.isfinite(high) else None for low, high in reach]

    def after_batch(self) -> None:
        self._buffer.after_batch()
        self.accumulator.after_batch()

    def _update_later(self, parts: Nest) -> None:
        values, extremes, inputs = parts
        self._update(Activations(1, values, None, extremes), inputs, False)

    def reset(self) -> None:
        self.accumulator.reset()
        for name, value in self._blueprint.items():
            self._own[name].assign(value)

    def watch(
        self,
        model: Model,
        inputs: Nest,
        training: Training,
        after_eager_call: Callable[[], None],
        warn: Callable[[str], None],
    ) -> hooks.Pass:
        def record(activations: Activations, kernel_inputs: list[Tensor]) -> None:
            ends = _input_ends(model, inputs, activations)
            # A missing value shows at the first kernel, or with several inputs also where another branch begins.
            watched = [it for at, it in enumerate(kernel_inputs) if not at or (len(ends) > 1 and it.shape.rank == 2)]
            sums = missing.row_sums(watched, tf.shape(activations.values)[0] // activations.n_calls)
            # A ReLU can turn NaN into 0, so an input whose NaN reached a kernel must be struck out here.
            is_filled = tf.concat([tf.math.is_finite(sums)] * activations.n_calls, 0)
            activations = activations._replace(values=tf.where(is_filled, activations.values, math.nan))
            if tf.executing_eagerly():
                with self._lock:
                    self._update_eagerly(activations, ends, training)
                after_eager_call()
                return
            _captured.setdefault(tf.compat.v1.get_default_graph(), []).append(self)
            is_plain = activations.present is None and activations.n_calls == 1 and training is False
            waits = (
                is_plain
                and calls.in_plain_predict(model)
                and self._buffer.add((activations.values, activations.extremes, ends))
            )
            if not waits:
                self._update_in_graph(activations, ends, training)

        return _Recording(ActivationHook(self._plan, inputs), record, warn)

    def _update_in_graph(self, activations: Activations, ends: list[Ends], training: Training) -> None:
        graph = tf.compat.v1.get_default_graph()

        def update() -> None:
            if self._with_training or training is False:
                self._update(activations, ends, training)
            else:
                tf.cond(training, lambda: None, lambda: self._update(activations, ends, False))

        def update_and_wait() -> Tensor:
            with afterwards(update):
                return tf.identity(True)  # The lock is held until this is ready.

        # Keras and strategies run their steps in turn, and XLA locks its variables. Other graphs may run side by side.
        if calls.current_step() or tf.distribute.has_strategy() or internals.in_xla(graph):
            update()
            return
        # TensorFlow orders a lock's release after the earlier stateful ops, but not its taking. Taken too soon,
        # it would be held while one of them, such as another monitored call, waits for it.
        with tf.control_dependencies(stateful_ops(graph)):
            self._one_at_a_time.execute(update_and_wait, exclusive_resource_access=False)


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
        parts = keras.tree.flatten(signature.arranged(model, inputs))
    except Error:
        parts = keras.tree.flatten(inputs)
    n_rows = activations.values.shape[0]
    batch = [None if n_rows is None else n_rows // activations.n_calls]

    def ends(part: Any) -> Ends:
        is_numeric = isinstance(part, tf.Tensor) and (part.dtype.is_floating or part.dtype.is_integer)
        if not (is_numeric and part.shape.rank and part.shape[:1].is_compatible_with(batch)):
            return None
        return row_extremes(tf.stop_gradient(tf.cast(part, tf.float32)))

    return list(map(ends, parts))


def _update(
    collector: Collector,
    variables: Variables,
    own: dict[str, Any],
    activations: Activations,
    inputs: list[Ends],
    training: Training,
) -> None:
    reaches = []
    for ends in inputs:
        if ends is None:
            reaches.append(tf.fill([2], -math.inf))
            continue
        reach = tf.concat([-ends[0], ends[1]], 1)
        sound = tf.reduce_all(reach < math.inf, 1, keepdims=True)
        reaches.append(tf.reduce_max(tf.where(sound, reach, -math.inf), 0))
    collector.update(activations, variables)
    if reaches and len(reaches) == own["reach"].shape[0]:
        own["reach"].assign(tf.maximum(own["reach"], tf.stack(reaches)), read_value=False)
    if training is not False:
        n_inputs = tf.shape(activations.values, tf.int64)[0] // activations.n_calls
        own["n_training"].assign_add(n_inputs * tf.cast(training, tf.int64), read_value=False)
