"""Compile under XLA where the models ask for it, and go on without where that fails."""

import weakref
from collections.abc import Callable, Sequence
from typing import TypeVar

from dxnb.backends.tensorflow.errors import noticing_full_memory
from dxnb.backends.tensorflow.runtime import tf
from dxnb.core.errors import summarize_error, warn
from dxnb.core.types import Model

T = TypeVar("T")
_warned_of: weakref.WeakSet[Model] = weakref.WeakSet()


class XlaFallback:
    """Whether one function runs under XLA. Keras turns that on for a model's own steps wherever there is a GPU,
    which says nothing of its gradient by the input, or of the user's other functions."""

    def __init__(self, models: Sequence[Model] = ()) -> None:
        self.is_on = bool(models) and all(model.jit_compile for model in models)
        self._model = weakref.ref(models[0]) if models else None

    def run(self, call: Callable[[bool], T]) -> T:
        """`call(jit_compile)`. XLA fails before it has changed anything, so the call can be made again."""
        if not self.is_on:
            return call(False)
        try:
            with noticing_full_memory():
                return call(True)
        except tf.errors.OpError as error:
            cause = summarize_error(error).partition("{{")[0].strip()
        result = call(False)  # If this fails too, XLA was not the cause.
        self.is_on = False
        if self._model and (model := self._model()) is not None and model not in _warned_of:
            _warned_of.add(model)
            warn(
                f"XLA cannot compile part of the work on model {model.name!r}, so that part runs without it, perhaps "
                f"more slowly: {cause}. Set model.jit_compile = False to skip the attempt."
            )
        return result
