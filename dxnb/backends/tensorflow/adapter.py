"""A Keras model as a `ModelAdapter`."""

import contextlib
import weakref
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import Any

from dxnb.backends import base
from dxnb.backends.records import Hook, InputSpec, Judged, Leaf, Listener, LossHint, Structure, Version
from dxnb.backends.tensorflow import (
    casts,
    copying,
    hooks,
    internals,
    layer_kinds,
    logits,
    signature,
    state,
    training,
    tree,
    version,
    weights,
)
from dxnb.backends.tensorflow.attachment import Attachment
from dxnb.backends.tensorflow.runtime import keras
from dxnb.backends.tensorflow.serialize import SerializedModel
from dxnb.backends.tensorflow.trace import trace_structure
from dxnb.core.interrupts import DeferInterrupt
from dxnb.core.types import Array, Layer, Model, Nest


class KerasAdapter:
    """`backends.base.ModelAdapter` and `Trainable` document each method."""

    def __init__(self, backend: base.Backend, model: Model) -> None:
        self.backend, self._reference = backend, weakref.ref(model)

    @property
    def _model(self) -> Model:
        return self._reference()

    @property
    def name(self) -> str:
        return str(self._model.name)

    def is_built(self) -> bool:
        return bool(self._model.built)

    def is_stateful(self) -> bool:
        return state.is_stateful(self._model)

    def has_masking(self) -> bool:
        return any(isinstance(layer, keras.layers.Masking) for layer in internals.all_layers(self._model))

    def needs_fixed_shape(self) -> bool:
        return any(layer_kinds.needs_known_length(layer) for _, layer in tree.descend(self._model))

    def precisions(self) -> set[str]:
        return {layer.compute_dtype for layer in internals.all_layers(self._model)}

    def inputs(self) -> list[InputSpec] | None:
        if (declared := signature.declared(self._model)) is None:
            return None
        return [InputSpec(slot.name, tuple(slot.shape), slot.dtype) for slot in keras.tree.flatten(declared)]

    def arranged(self, x: Nest) -> Nest:
        return signature.arranged(self._model, x)

    def conformed(self, x: Nest) -> Nest:
        return signature.conformed(self._model, x)

    def structure(self, sample: Nest | None) -> Structure | None:
        sample = signature.declared_specs(self._model) if sample is None else sample
        return None if sample is None else trace_structure(self._model, [sample])

    def leaves(self) -> list[Leaf]:
        return tree.leaves(self._model)

    def is_nonlinear(self, layer: Layer) -> bool:
        return layer_kinds.ends_in_nonlinearity(layer)

    def is_embedding(self, layer: Layer) -> bool:
        return layer_kinds.is_embedding(layer)

    def forward(self, x: Nest, hook: Hook | None = None, *, keep_floats: bool = False) -> Nest:
        model = self._model
        with hooks.private_pass(model, hook), casts.kept_as_floats(model) if keep_floats else contextlib.nullcontext():
            return model(x, training=False)

    def unobserved(self) -> AbstractContextManager[None]:
        return hooks.private_pass(self._model, None)

    def state_preserved(self) -> AbstractContextManager[DeferInterrupt]:
        return state.states_preserved(self._model)

    def heads(self, outputs: Nest) -> dict[str | int, Any]:
        return logits.heads(self._model, outputs)

    def has_channels_first(self, shape: tuple[int, ...]) -> bool:
        return False

    def loss_hint(self, name: str | int, position: int) -> LossHint:
        return logits.loss_hint(self._model, name, position)

    def architecture(self) -> str:
        return weights.architecture(self._model)

    def weights(self) -> Iterable[Array]:
        return weights.on_host(self._model)

    def weight_checksum(self) -> Callable[[], int]:
        return weights.checksum_function(self._model)

    def broken_weight(self) -> str | None:
        return weights.broken_weight(self._model)

    def version(self) -> Version:
        return version.of(self._model)

    def attach(self, listener: Listener) -> Attachment:
        return Attachment(self._model, listener)

    def serialize(self, sample: Nest, build: Callable[[], Model] | None) -> SerializedModel:
        return SerializedModel(self._model, sample, build)

    def blank_copy(self, build: Callable[[], Model] | None) -> Model:
        return copying.blank(self._model, build)

    def take_weights(self, original: Model) -> None:
        copying.take_weights(self._model, original)

    def compile_like(self, original: Model, optimizer: Any, loss: Any, judged: Judged) -> None:
        copying.compile_like(self._model, original, optimizer, loss)

    def train(self, batches: Iterable[tuple[Nest, ...]], n_batches: int, label: str) -> float:
        return training.train(self._model, batches, n_batches, label)

    def snapshot(self) -> list[tuple[Any, Array]]:
        model = self._model
        optimizer = getattr(model, "optimizer", None)
        every = [*model.trainable_variables, *model.non_trainable_variables, *getattr(optimizer, "variables", ())]
        counters = {id(variable) for variable in model.metrics_variables}
        return [(variable, variable.numpy()) for variable in every if id(variable) not in counters]

    def restore(self, snapshot: list[tuple[Any, Array]], *, only_trainable: bool = False) -> None:
        """The graphs are kept, which a second copy would have to trace again."""
        trainable = {id(weight) for weight in self._model.trainable_weights}
        for variable, value in snapshot:
            if not only_trainable or id(variable) in trainable:
                variable.assign(value)
