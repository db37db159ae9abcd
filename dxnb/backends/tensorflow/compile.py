"""Compile a function once for all batch sizes."""

import contextlib
import functools
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

import numpy as np
import optree

from dxnb.backends.tensorflow.errors import translating
from dxnb.backends.tensorflow.runtime import tf
from dxnb.backends.tensorflow.xla import XlaFallback
from dxnb.core import nests
from dxnb.core.errors import summarize_error, warn
from dxnb.core.interrupts import DeferInterrupt
from dxnb.core.text import printable
from dxnb.core.types import Model

_MOST_EXACT = 4  # Graphs for one length each. Tracing many more would cost more than they save.


def trace(function: Any, *specs: Any) -> Callable[..., Any]:
    """The graph of a `tf.function`. Interrupted halfway, Keras and TensorFlow could be left inside their scopes."""
    with DeferInterrupt():
        graph: Callable[..., Any] = function.get_concrete_function(*specs)
    return graph


def stateful_ops(graph: Any, start: int = 0) -> list[Any]:
    return [op for op in graph.get_operations()[start:] if op.op_def.is_stateful]


@contextlib.contextmanager
def afterwards(first: Callable[[], object]) -> Iterator[None]:
    """Do `first`, and have the ops made inside wait for all of its ops, which may yet run out of memory."""
    if tf.executing_eagerly():
        first()
        yield
        return
    graph = tf.compat.v1.get_default_graph()
    n_before = len(graph.get_operations())
    results = [part for part in tf.nest.flatten(first()) if part is not None]
    with tf.control_dependencies([*stateful_ops(graph, n_before), *results]):
        yield


def batch_spec(part: Any) -> Any:
    """Of any batch like this one, whatever its length. Variables and Python's own values stand for themselves."""
    if isinstance(part, tf.Variable | bool | int | str | None):
        return part
    spec = tf.type_spec_from_value(part)
    is_batch = isinstance(spec, tf.TensorSpec) and spec.shape.rank
    return tf.TensorSpec([None, *spec.shape[1:]], spec.dtype) if is_batch else spec


class Compiled:
    """A function of nests of batches, traced once for any lengths. `Backend.compile` documents the options.

    `tf.function` would trace again for the second batch size, and it warns of retracing by the function's code, so
    that measuring five different models would set the warning off.
    """

    def __init__(
        self, function: Callable[..., Any], *, models: Sequence[Model] = (), pad: bool = False, any_shape: bool = False
    ) -> None:
        self._function, self._pads, self._any_shape = function, pad, any_shape
        self._xla = XlaFallback(models)
        self._traceable = {jit: tf.function(function, autograph=False, jit_compile=jit) for jit in (False, True)}
        self._graphs: dict[Hashable, Callable[..., Any] | None] = {}
        self._widest: dict[Hashable, list[Any]] = {}
        self._n_exact = 0
        self._cause: str | None = None  # Why tracing failed.
        self._has_warned = False

    def __call__(self, *args: Any) -> Any:
        args = nests.map_structure(lambda part: tf.constant(part) if isinstance(part, np.ndarray) else part, args)
        length = next((part.shape[0] for part in nests.flatten(args[:1]) if _is_batch(part)), None)
        with translating(length):
            # XLA compiles again for each length that it meets, so the rows are padded to one of a few.
            if not (self._pads and self._xla.is_on and length) or (size := 1 << (length - 1).bit_length()) == length:
                return self._xla.run(functools.partial(self._call, args))
            rows = np.minimum(np.arange(size), length - 1)
            padded = nests.map_structure(lambda part: tf.gather(part, rows), args[0])
            result = self._xla.run(functools.partial(self._call, (padded, *args[1:])))
            return nests.map_structure(lambda part: part[:length], result)

    def _call(self, args: tuple[Any, ...], jit_compile: bool) -> Any:
        """With the most general graph that the function allows: for any length, for this one alone, or none."""
        parts, structure = optree.tree_flatten(args, none_is_leaf=True)  # type: ignore[arg-type, var-annotated]
        key: Hashable = jit_compile, structure, *map(_form, parts)
        if key not in self._graphs:
            self._graphs[key] = self._traced(structure.unflatten(self._specs(structure, parts)), jit_compile)
        if self._graphs[key] is None:
            key = key, *(part.shape[0] for part in parts if _is_batch(part))
            if key not in self._graphs and self._n_exact < _MOST_EXACT:
                self._graphs[key] = graph = self._traced(args, jit_compile)
                self._n_exact += 1 if graph else _MOST_EXACT
        if graph := self._graphs.get(key):
            return graph(*args)
        result = self._function(*args)  # It looks at values in Python, or has a fault that shows now.
        if not self._has_warned:
            self._has_warned = True
            warn(f"Part of the work cannot be compiled, so it runs more slowly: {printable(str(self._cause))}.")
        return result

    def _specs(self, structure: Hashable, parts: list[Any]) -> list[Any]:
        specs = list(map(batch_spec, parts))
        if self._any_shape:
            specs = self._widest[structure] = list(map(_widened, specs, self._widest.get(structure, specs)))
        return specs

    def _traced(self, args: Any, jit_compile: bool) -> Callable[..., Any] | None:
        try:
            return trace(self._traceable[jit_compile], *args)
        except Exception as error:
            self._cause = summarize_error(error)
            return None


def _is_batch(part: Any) -> bool:
    return isinstance(part, tf.Tensor) and bool(part.shape.rank)


def _form(part: Any) -> Any:
    """What a graph depends on in this argument. It is cheaper to make than a spec."""
    is_dense = isinstance(part, tf.Tensor | tf.Variable)
    return (type(part), part.dtype, tuple(part.shape)[int(_is_batch(part)) :]) if is_dense else batch_spec(part)


def _widened(spec: Any, other: Any) -> Any:
    return spec.most_specific_common_supertype([other]) or spec if isinstance(spec, tf.TypeSpec) else spec
