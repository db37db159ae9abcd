"""TensorFlow and Keras as a `Backend`. Importing this module starts them."""

import functools
import itertools
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from dxnb.backends import base
from dxnb.backends.namespace import Namespace
from dxnb.backends.records import Dataset
from dxnb.backends.tensorflow import devices, files, internals, lite, loading, logits, ops, training
from dxnb.backends.tensorflow.adapter import KerasAdapter
from dxnb.backends.tensorflow.compile import Compiled, afterwards
from dxnb.backends.tensorflow.errors import noticing_full_memory, translating
from dxnb.backends.tensorflow.layer_values import OutputReader
from dxnb.backends.tensorflow.runtime import keras, tf
from dxnb.core import nests
from dxnb.core.types import Array, Model, Nest, Tensor, Variable

T = TypeVar("T")
# Steps of a tf.data pipeline that may hide a shuffle: `from_generator` ends in the first.
_OPAQUE_STEPS = ("FlatMap", "Interleave")


class TensorFlowBackend:
    """`backends.base.Backend` documents each method."""

    has_text_tensors = True
    xp: Namespace = ops
    is_eager = False
    ending = staticmethod(logits.ending)
    logits = staticmethod(logits.logits_behind)
    lite_interpreter = staticmethod(lite.interpreter)
    output_reader = staticmethod(OutputReader)
    load_model = staticmethod(files.read)
    seeded = staticmethod(training.seeded)
    device_name = staticmethod(devices.name)

    def __init__(self) -> None:
        self._adapters: weakref.WeakKeyDictionary[Model, KerasAdapter] = weakref.WeakKeyDictionary()

    def compile(
        self,
        function: Callable[..., T],
        *,
        models: Sequence[Model] = (),
        pad: bool = False,
        any_shape: bool = False,
        eager: bool = False,
    ) -> Callable[..., T]:
        if eager or any(isinstance(model, base.FunctionModel) for model in models):
            return functools.partial(_eagerly, function)
        return Compiled(function, models=models, pad=pad, any_shape=any_shape)

    def value_and_grad(
        self, function: Callable[[Nest], tuple[Tensor, T]], x: Nest, *, cotangent: Tensor | None = None
    ) -> tuple[Tensor, T, Nest]:
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(x)
            value, rest = function(x)
        if not tf.nest.flatten(x) or not value.dtype.is_floating:
            return value, rest, tf.nest.map_structure(lambda _: None, x)
        return value, rest, _dense(tape.gradient(value, x, cotangent))

    def tape(self) -> base.Tape:
        return _Tape()

    def variable(self, initial: Array | tuple[int, str]) -> Variable:
        with noticing_full_memory(), tf.init_scope():
            value = tf.zeros([initial[0]], initial[1]) if isinstance(initial, tuple) else tf.constant(initial)
            return internals.plain_variable(value)

    def in_order(self, first: Callable[[], object], then: Callable[[], object]) -> None:
        with afterwards(first):
            then()

    def squash(self, logits: Tensor, ending: str) -> Tensor:
        return keras.activations.get(ending)(logits)

    def is_tensor(self, x: object) -> bool:
        return isinstance(x, tf.Tensor | tf.Variable | tf.SparseTensor | tf.RaggedTensor)

    def is_model(self, x: object) -> bool:
        return issubclass(type(x), keras.Model)  # `isinstance` would ask the user's object for its class.

    def dataset(self, x: Any) -> Dataset | None:
        if isinstance(x, keras.utils.PyDataset):
            try:
                length = x.num_batches
            except NotImplementedError:
                length = None
            return Dataset(
                lambda: _translated(x[index] for index in itertools.islice(itertools.count(), length)),
                is_endless=length is None,
                shuffles=getattr(x, "shuffle", None) is True,
            )
        if not isinstance(x, tf.data.Dataset):
            return None
        steps = " ".join(internals.dataset_steps(x))
        return Dataset(
            lambda: _translated(x),
            is_endless=bool(x.cardinality() == tf.data.INFINITE_CARDINALITY),
            shuffles="Shuffle" in steps,
            is_pipeline=True,
            may_hide_shuffle=any(step in steps for step in _OPAQUE_STEPS),
        )

    def adapt(self, model: object) -> base.Trainable:
        loading.check_model(model)
        if model not in self._adapters:
            self._adapters[model] = KerasAdapter(self, model)
        return self._adapters[model]

    def loss_function(self, loss: object) -> Callable[[Tensor, Tensor], Tensor] | None:
        """A Keras loss object would average over the batch, and its `call` does not."""
        try:
            found = keras.losses.get(loss)
        except (ValueError, TypeError):
            return None
        function: Callable[[Tensor, Tensor], Tensor] = found.call if isinstance(found, keras.losses.Loss) else found
        return function

    def uses_tensor_float_32(self) -> bool:
        return devices.uses_tensor_float_32()


class _Tape:
    """A persistent GradientTape whose gradients are dense."""

    def __init__(self) -> None:
        self._tape = tf.GradientTape(persistent=True, watch_accessed_variables=False)

    def __enter__(self) -> "_Tape":
        self._tape.__enter__()
        return self

    def __exit__(self, *error: Any) -> None:
        self._tape.__exit__(*error)

    def watch(self, x: Tensor) -> None:
        self._tape.watch(x)

    def gradient(self, value: Tensor, x: Nest, cotangent: Tensor | None = None) -> Nest:
        return _dense(self._tape.gradient(value, x, cotangent))


def _eagerly(function: Callable[..., T], *args: Any) -> T:
    """Called back from a graph, a function would run in another thread, where an interrupt does not reach it."""
    with translating():
        return function(*nests.map_structure(lambda it: tf.constant(it) if isinstance(it, np.ndarray) else it, args))


def _dense(gradients: Nest) -> Nest:
    """The gradient of a `gather` comes as slices."""
    return tf.nest.map_structure(lambda part: None if part is None else tf.convert_to_tensor(part), gradients)


def _translated(items: Any) -> Iterator[Any]:
    with translating():
        yield from items


BACKEND: base.Backend = TensorFlowBackend()
