"""Hear of the end of each epoch of one `fit`."""

import contextlib
import copy
import inspect
import threading
from collections.abc import Callable, Iterator
from typing import Any

from dxnb.backends.tensorflow.patching import Method, Patches
from dxnb.backends.tensorflow.runtime import keras
from dxnb.core.types import Model


class _ThreadState(threading.local):
    """What to do when a model's training loop starts in this thread."""

    def __init__(self) -> None:
        self.on_loop_start: dict[int, Callable[[], None]] = {}  # By the model's id.


_thread = _ThreadState()


def fit(
    model: Model, method: Method, args: tuple[Any, ...], kwargs: dict[str, Any], hear: Callable[[int], None]
) -> Any:
    """Our callback goes first, so that the user's own see the epoch's point."""

    def extended(given: Any) -> Any:
        ours = keras.callbacks.LambdaCallback(on_epoch_end=lambda epoch, _: hear(epoch + 1))
        if isinstance(given, keras.callbacks.CallbackList):
            given = copy.copy(given)
            given.callbacks = [ours, *given.callbacks]
            return given
        return [ours, *keras.tree.flatten(given or [])]

    names = list(inspect.signature(method).parameters)
    if "callbacks" in names[: len(args)]:
        at = names.index("callbacks")
        return method(*args[:at], extended(args[at]), *args[at + 1 :], **kwargs)
    if "callbacks" in names or "callbacks" in kwargs:
        return method(*args, **{**kwargs, "callbacks": extended(kwargs.get("callbacks"))})
    with _through_history(model, hear):
        return method(*args, **kwargs)


def loop_starts(model: Model) -> None:
    if action := _thread.on_loop_start.get(id(model)):
        action()


@contextlib.contextmanager
def _through_history(model: Model, hear: Callable[[int], None]) -> Iterator[None]:
    """An overridden `fit` may pass callbacks of its own, so ride on the History that Keras's `fit` makes."""
    patches = Patches()

    def around(_: Any, on_epoch_end: Method, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        hear(args[0] + 1)
        return on_epoch_end(*args, **kwargs)

    def attach() -> None:
        if isinstance(history := getattr(model, "history", None), keras.callbacks.History):
            patches.wrap(history, "on_epoch_end", around)

    _thread.on_loop_start[id(model)] = attach
    try:
        yield
    finally:
        _thread.on_loop_start.pop(id(model), None)
        patches.release()
