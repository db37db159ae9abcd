"""Tell a listener of the user's own calls of a Keras model, and run its updates inside them."""

import contextlib
import functools
import weakref
from collections.abc import Callable, Iterator
from typing import Any

from dxnb.backends.records import Hook, Listener, ModelCall
from dxnb.backends.tensorflow import calls, hooks, internals
from dxnb.backends.tensorflow.batch_buffer import BatchBuffer
from dxnb.backends.tensorflow.compile import Compiled, afterwards, stateful_ops
from dxnb.backends.tensorflow.layer_call import first_argument
from dxnb.backends.tensorflow.patching import Patches
from dxnb.backends.tensorflow.runtime import tf
from dxnb.backends.tensorflow.trace import trace_structure
from dxnb.core.types import Model, Nest, Tensor

# A graph traced while attached must go on working afterwards, so it keeps its variables alive.
_captured: weakref.WeakKeyDictionary[Any, list["Updater"]] = weakref.WeakKeyDictionary()


class Attachment:
    """`backends.base.Attachment` documents each method. The model's patched methods call those of a `Listener`."""

    indirect_calls = "tf.function"

    def __init__(self, model: Model, listener: Listener) -> None:
        self._model, self._listener, self._patches = weakref.ref(model), listener, Patches()
        self.lock = calls.update_lock(model)

    def start(self) -> None:
        calls.follow(self._model(), self, self._patches)

    def release(self) -> None:
        if (model := self._model()) is not None:
            calls.unfollow(model, self, self._patches)

    @contextlib.contextmanager
    def setting_up(self) -> Iterator[None]:
        with tf.init_scope():
            yield
        hooks.tap(self._model(), self._patches)  # Building may have made more layers.

    def updater(self, update: Callable[[Nest, Any], None], *, with_training: bool) -> "Updater":
        return Updater(self._model(), update, with_training=with_training)

    def is_busy(self) -> bool:
        return (model := self._model()) is not None and calls.is_busy(model)

    def when_idle(self, action: Callable[[], None]) -> None:
        if (model := self._model()) is None:
            action()
        else:
            calls.when_idle(model, action)

    def begin(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Hook | None:
        model, is_direct = self._model(), tf.executing_eagerly() and not calls.current_step()
        structure = functools.partial(trace_structure, model, args, kwargs)
        return self._listener.begin(ModelCall(first_argument(args, kwargs), _training(model), is_direct, structure))

    def call_began(self, x: Any) -> None:
        self._listener.call_began(x)

    def batch_ended(self) -> None:
        self._listener.batch_ended()

    def epoch_ended(self, epoch: int) -> None:
        self._listener.epoch_ended(epoch)

    def call_ended(self, method: str, *, failed: bool) -> None:
        self._listener.call_ended(method, failed=failed)


class Updater:
    """Runs `update(parts, training)` eagerly or in the user's graph, one at a time."""

    def __init__(self, model: Model, update: Callable[[Nest, Any], None], *, with_training: bool) -> None:
        self._model, self._lock = weakref.ref(model), calls.update_lock(model)
        self._update, self._update_eagerly, self._with_training = update, Compiled(update), with_training
        self._buffer = BatchBuffer(lambda parts: update(parts, False))
        # Without a name, it would be the very lock of the user's own unnamed sections.
        self._one_at_a_time = tf.CriticalSection(shared_name="dxnb")

    def submit(self, parts: Nest, training: bool | Tensor, *, can_wait: bool) -> None:
        if tf.executing_eagerly():
            with self._lock:
                self._update_eagerly(parts, training)
            return
        _captured.setdefault(tf.compat.v1.get_default_graph(), []).append(self)
        if not (can_wait and training is False and calls.in_plain_predict(self._model()) and self._buffer.add(parts)):
            self._update_in_graph(parts, training)

    def after_batch(self) -> None:
        self._buffer.after_batch()

    def flush(self) -> None:
        self._buffer.clear()

    def _update_in_graph(self, parts: Nest, training: bool | Tensor) -> None:
        graph = tf.compat.v1.get_default_graph()

        def update() -> None:
            if self._with_training or training is False:
                self._update(parts, training)
            else:
                tf.cond(training, lambda: None, lambda: self._update(parts, False))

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


def _training(model: Model) -> bool | Tensor:
    flag = internals.training_flag(model)
    if flag is None:
        return calls.current_step() == "train"
    known = tf.get_static_value(flag)
    return tf.cast(flag, tf.bool) if known is None else bool(known)
