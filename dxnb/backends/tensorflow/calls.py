"""Follow a model's `predict`, `evaluate` and `fit`: when they begin and end, and each batch and epoch."""

import contextlib
import functools
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import Any, Protocol

from dxnb.backends.tensorflow import epochs, hooks, internals
from dxnb.backends.tensorflow.patching import Method, Patches
from dxnb.backends.tensorflow.quiet import quiet_retracing
from dxnb.backends.tensorflow.runtime import keras
from dxnb.core.interrupts import DeferInterrupt
from dxnb.core.types import Model

_METHODS = ("predict", "evaluate", "fit", "predict_on_batch", "test_on_batch", "train_on_batch")
_STEPS = ("predict", "test", "train")
_TRAFFIC = "_dxnb_traffic"


class CallListener(hooks.Listener, Protocol):
    """Hears of a model's `predict`, `evaluate` and `fit`, as well as of its layers' calls."""

    def call_began(self, x: Any) -> None: ...

    def batch_ended(self) -> None: ...

    def epoch_ended(self, epoch: int) -> None: ...

    def call_ended(self, method: str, *, failed: bool) -> None: ...


class _ThreadState(threading.local):
    """Which of Keras's steps this thread is running, and for which models."""

    def __init__(self) -> None:
        self.calling: list[Model] = []
        self.step: str | None = None
        self.model_id: int | None = None  # Whose step it is.


_thread = _ThreadState()
_update_locks: weakref.WeakKeyDictionary[Model, threading.RLock] = weakref.WeakKeyDictionary()


class _Traffic:
    """The calls under way on one model, and what is waiting for them to end."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.running = 0
        self.waiting: list[Callable[[], None]] = []
        self.own_steps: dict[str, Any] = {}  # The model's cached functions, from before ours.


class _Step:
    """Stands in for `model.predict_function` and its like, for one set of listeners."""

    def __init__(self, model: Model, step: str, function: Method) -> None:
        self._step, self._function, self._model_id = step, function, id(model)
        self.listeners = hooks.listeners(model)
        # Training steps fetch their own data, perhaps from a thread that calls the model: never lock them.
        # Nor a strategy's steps, whose replicas call the model from other threads.
        self._lock = (
            update_lock(model) if step == "predict" and not internals.is_distributed(model) else threading.RLock()
        )

    def __call__(self, *args: Any) -> Any:
        outer = _thread.step, _thread.model_id
        _thread.step, _thread.model_id = self._step, self._model_id
        try:
            with self._lock, quiet_retracing():
                result = self._function(*args)
        finally:
            _thread.step, _thread.model_id = outer
        for listener in self.listeners:
            listener.batch_ended()
        return result


def current_step() -> str | None:
    """ "predict", "test" or "train" while a followed model runs one of its steps on this thread."""
    return _thread.step


def in_plain_predict(model: Model) -> bool:
    """Is Keras's own predict step being traced, without XLA, to run one batch before each `batch_ended`?"""
    is_predicting = (_thread.step, _thread.model_id) == ("predict", id(model))
    is_stock = getattr(model.predict_step, "__func__", None) is keras.Model.predict_step
    return is_predicting and is_stock and not model.jit_compile and model.steps_per_execution == 1


def update_lock(model: Model) -> threading.RLock:
    """Held while a graph that writes this model's coverage may run."""
    return _update_locks.setdefault(model, threading.RLock())


def _traffic(model: Model) -> _Traffic:
    traffic: _Traffic = model.__dict__.get(_TRAFFIC) or _Traffic()
    return traffic


def when_idle(model: Model, action: Callable[[], None]) -> None:
    """Do it now, or else when the calls under way have ended."""
    traffic = _traffic(model)
    with DeferInterrupt(), traffic.lock:
        if traffic.running:
            traffic.waiting.append(action)
        else:
            action()


def is_busy(model: Model) -> bool:
    return _traffic(model).running > 0


def follow(model: Model, listener: CallListener, patches: Patches) -> None:
    model.__dict__.setdefault(_TRAFFIC, _Traffic())
    hooks.listen(model, listener)
    hooks.tap(model, patches)
    for method in _METHODS:
        patches.wrap(model, method, functools.partial(_around_method, method))
    for step in _STEPS:
        patches.wrap(model, f"make_{step}_function", functools.partial(_around_make, step))


def unfollow(model: Model, listener: CallListener, patches: Patches) -> None:
    patches.release()
    hooks.stop_listening(model, listener)
    if not hooks.listeners(model):
        for name, function in model.__dict__.pop(_TRAFFIC).own_steps.items():
            if isinstance(getattr(model, name), _Step):  # Otherwise `compile` has cleared it since.
                setattr(model, name, function)


def _around_make(step: str, model: Model, make: Method, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Each Keras loop starts here, the one safe moment to exchange a function traced without our hooks."""
    name = f"{step}_function"
    current = getattr(model, name)
    forced = bool(kwargs.get("force", args and args[0]))
    if not hooks.listeners(model):
        return make(*args, **kwargs)
    if step == "train":
        epochs.loop_starts(model)
    if forced or not isinstance(current, _Step) or current.listeners != hooks.listeners(model):
        if forced or not isinstance(current, _Step):
            _traffic(model).own_steps[name] = None if forced else current
        make(force=True)
        setattr(model, name, _Step(model, step, getattr(model, name)))
    return getattr(model, name)


def _epoch_ended(listeners: tuple[CallListener, ...], epoch: int) -> None:
    for listener in listeners:
        listener.epoch_ended(epoch)


def _around_method(name: str, model: Model, method: Method, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    def call() -> Any:
        if name != "fit":
            return method(*args, **kwargs)
        return epochs.fit(model, method, args, kwargs, functools.partial(_epoch_ended, listeners))

    with DeferInterrupt() as held, _under_way(model, name, args[0] if args else kwargs.get("x")) as listeners:
        return held.lifted(call)


@contextlib.contextmanager
def _under_way(model: Model, name: str, x: Any) -> Iterator[tuple[CallListener, ...]]:
    traffic = _traffic(model)
    with traffic.lock:
        listeners: tuple[CallListener, ...] = hooks.listeners(model)
        traffic.running += 1
    outermost = not any(model is other for other in _thread.calling)  # Not `fit` validating.
    _thread.calling.append(model)
    failed = True
    try:
        if outermost:
            for listener in listeners:
                listener.call_began(x)
        yield listeners
        failed = False
    finally:
        _thread.calling.pop()
        try:
            for listener in listeners if outermost else ():
                listener.call_ended(name, failed=failed)
        finally:
            with traffic.lock:
                traffic.running -= 1
                while traffic.waiting and not traffic.running:
                    traffic.waiting.pop(0)()
