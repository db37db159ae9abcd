"""Compile a function once for all batch sizes."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from dxnb.backends.tensorflow.runtime import tf
from dxnb.backends.tensorflow.xla import XlaFallback
from dxnb.core.interrupts import DeferInterrupt
from dxnb.core.types import Array, Rows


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
    first()
    with tf.control_dependencies(stateful_ops(graph, n_before)):
        yield


class Traced:
    """Like `tf.function`, but sizes are free from the start.

    `tf.function` would trace again for the second batch size, and it warns of retracing by the function's
    code, so that measuring five different models would set the warning off.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = tf.function(function, autograph=False)
        self._graphs: dict[tuple[Any, ...], Callable[..., Any]] = {}

    def __call__(self, *args: Any) -> Any:
        key = tuple(_kind(part) for part in tf.nest.flatten(args))
        if key not in self._graphs:
            self._graphs[key] = trace(self._function, *tf.nest.map_structure(_free, args))
        return self._graphs[key](*args)


def _kind(part: Any) -> Any:
    return (part.dtype, part.shape.rank) if isinstance(part, tf.Tensor | tf.Variable) else part


def _free(part: Any) -> Any:
    return tf.TensorSpec([None] * part.shape.rank, part.dtype) if isinstance(part, tf.Tensor) else part


def batch_spec(part: Any) -> Any:
    """Of any batch like this one, whatever its length."""
    if part is None:
        return None
    spec = tf.type_spec_from_value(part)
    is_batch = isinstance(spec, tf.TensorSpec) and spec.shape.rank
    return tf.TensorSpec([None, *spec.shape[1:]], spec.dtype) if is_batch else spec


class Compiled:
    """A function of nests of batches, compiled once for any lengths."""

    def __init__(self, function: Callable[..., Any], xla: XlaFallback | None = None) -> None:
        self._function = function
        self._xla = xla or XlaFallback()
        self._graphs: dict[tuple[Any, ...], Callable[..., Any]] = {}

    def __call__(self, *args: Any) -> Any:
        return self._xla.run(functools.partial(self._call, args))

    def _call(self, args: tuple[Any, ...], jit_compile: bool) -> Any:
        key = jit_compile, *map(_form, tf.nest.flatten(args))
        if key not in self._graphs:
            self._graphs[key] = self._graph_for(args, jit_compile)
        return self._graphs[key](*args)

    def _graph_for(self, args: tuple[Any, ...], jit_compile: bool) -> Callable[..., Any]:
        function = tf.function(self._function, autograph=False, jit_compile=jit_compile)
        try:
            return trace(function, *tf.nest.map_structure(batch_spec, args))
        except Exception:
            return self._function  # It looks at values in Python, or has a fault that the call will report.


def _form(part: Any) -> Any:
    return (part.dtype, tuple(part.shape)[1:]) if isinstance(part, tf.Tensor) else batch_spec(part)


class RowWise:
    """A function from rows of tensors to rows of tensors, compiled once for any number of rows.

    XLA compiles again for each number that it meets, so under it the rows are padded to one of a few.
    """

    def __init__(self, function: Callable[..., Rows], xla: XlaFallback | None = None) -> None:
        self._function = function
        self._xla = xla or XlaFallback()
        self._graphs: dict[tuple[str, ...], Callable[..., Rows]] = {}

    def __call__(self, rows: Rows, *shared: Any) -> Rows:
        """`shared` holds whatever has no row for each of `rows`."""
        if (key := tuple(sorted(rows))) not in self._graphs:
            self._graphs[key] = Compiled(self._function, self._xla)
        length = next(iter(rows.values())).shape[0]
        size = _bucket(length) if self._xla.is_on else length
        if size == length:
            return self._graphs[key](rows, *shared)
        padded = self._graphs[key](gathered(rows, np.minimum(np.arange(size), length - 1)), *shared)
        return {name: part[:length] for name, part in padded.items()}


def _bucket(length: int) -> int:
    return 1 << (length - 1).bit_length()


def gathered(rows: Rows, indices: Array) -> Rows:
    wanted = tf.constant(indices, tf.int64)
    return {name: tf.gather(part, wanted) for name, part in rows.items()}
