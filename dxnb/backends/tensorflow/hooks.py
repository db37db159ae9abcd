"""Show each layer's output to whoever is watching one call of one model."""

import contextlib
import threading
from collections.abc import Iterator
from typing import Any, Protocol

from dxnb.backends.records import Hook
from dxnb.backends.tensorflow import internals, tree
from dxnb.backends.tensorflow.layer_call import LayerCall
from dxnb.backends.tensorflow.patching import Method, Patches
from dxnb.backends.tensorflow.runtime import keras, tf
from dxnb.core.interrupts import DeferInterrupt
from dxnb.core.types import Layer, Model


class Listener(Protocol):
    """The watcher of all of a model's calls."""

    def begin(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Hook | None: ...


class _ThreadState(threading.local):
    """The hooks of the call that this thread is running, and the layers that it is inside."""

    def __init__(self) -> None:
        self.passes: list[tuple[Hook, Any]] = []  # Each with the graph that it began in.
        self.entered: list[LayerCall] = []
        self.private = False
        self.patches: Patches | None = None  # Set while layers may still be created by `build`.


_thread = _ThreadState()
# Kept on the model, so that a deleted model takes its listeners along.
_LISTENERS = "_dxnb_listeners"


class _Listeners:
    """Opaque to Keras, which looks into any list that it finds on a model when it saves."""

    def __init__(self) -> None:
        self.members: tuple[Listener, ...] = ()


def tap(layer: Layer, patches: Patches) -> None:
    for _, inner in tree.descend(layer):
        patches.wrap(inner, "call", _around_call)
        patches.wrap(inner, "quantized_call", _around_call)


def listeners(model: Model) -> tuple[Any, ...]:
    holder = model.__dict__.get(_LISTENERS)
    return holder.members if holder else ()


def listen(model: Model, listener: Listener) -> None:
    model.__dict__.setdefault(_LISTENERS, _Listeners()).members += (listener,)


def stop_listening(model: Model, listener: Listener) -> None:
    model.__dict__[_LISTENERS].members = tuple(other for other in listeners(model) if other is not listener)
    if not listeners(model):
        del model.__dict__[_LISTENERS]


@contextlib.contextmanager
def private_pass(model: Model, watcher: Hook | None) -> Iterator[None]:
    """One of dxnb's own calls, watched or not. No monitor hears of it: these are not the user's inputs."""
    with DeferInterrupt():
        outer = dict(vars(_thread))
        _thread.passes, _thread.entered, _thread.private = [(watcher, _graph())] if watcher else [], [], True
        _thread.patches = patches = Patches()
        try:
            tap(model, patches)
            with internals.separate_call_context(), internals.name_scopes_restored():
                yield
        finally:
            patches.release()
            vars(_thread).update(outer)


def _graph() -> Any:
    return tf.compat.v1.get_default_graph()


def _around_call(layer: Layer, call: Method, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if not (_thread.passes or listeners(layer)) or any(layer is outer.layer for outer in _thread.entered):
        return call(*args, **kwargs)  # Unwatched, or quantized_call handing over to call.
    if _thread.patches is not None:
        for child in tree.children(layer):
            _thread.patches.wrap(child, "call", _around_call)
    if internals.in_shape_inference():
        return call(*args, **kwargs)

    begun = _begin_passes(layer, args, kwargs)
    watched = LayerCall(layer, args, kwargs, _thread.entered[-1] if _thread.entered else None)
    outer = _thread.passes, _thread.entered
    passes = _thread.passes + [(watcher, _graph()) for watcher in begun]
    try:
        _thread.passes, _thread.entered = passes, [*_thread.entered, watched]
        # A `@tf.function` call would run the layers in a graph of its own, and only when first traced.
        hides_layers = passes and hasattr(call, "python_function") and tree.children(layer)
        result = (internals.inlined(call) if hides_layers else call)(*args, **kwargs)
        watched.output = first = next(iter(keras.tree.flatten(result)), None)
        for watcher, graph in passes:
            if graph is _graph():  # A tensor inside a loop or branch cannot be used outside it.
                watcher.note(watched)
        if watched.output is not first:
            internals.copy_mask(first, watched.output)
            result = keras.tree.pack_sequence_as(result, [watched.output, *keras.tree.flatten(result)[1:]])
    finally:
        _thread.passes, _thread.entered = outer  # No call, at which an interrupt could come between.
    for watcher in begun:
        watcher.finish()
    return result


def _begin_passes(model: Model, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Hook]:
    if _thread.private or not listeners(model) or (not tf.executing_eagerly() and internals.in_export()):
        return []
    return [watcher for listener in listeners(model) if (watcher := listener.begin(args, kwargs))]
