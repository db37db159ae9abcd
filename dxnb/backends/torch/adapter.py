"""A `torch.nn.Module` as a `ModelAdapter`."""

import weakref
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import Any

import torch

from dxnb.backends import base
from dxnb.backends.records import Hook, InputSpec, Judged, Leaf, Listener, LossHint, Settings, Structure, Version
from dxnb.backends.torch import (
    copying,
    gradients,
    hooks,
    layer_kinds,
    logits,
    passes,
    signature,
    state,
    tensors,
    tree,
    weights,
)
from dxnb.backends.torch.attachment import Attachment
from dxnb.backends.torch.trace import trace_structure
from dxnb.backends.torch.training import Snapshot, Training
from dxnb.core.interrupts import DeferInterrupt
from dxnb.core.types import Array, Layer, Model, Nest

_PLAIN = (bool, int, float, str)


class TorchAdapter:
    """`backends.base.ModelAdapter` and `Trainable` document each method."""

    def __init__(self, backend_on: Callable[[torch.device], base.Backend], model: Model) -> None:
        self._backend_on, self._reference = backend_on, weakref.ref(model)
        self._findings = hooks.Findings()
        self._training: Training | None = None

    @property
    def _model(self) -> Model:
        return self._reference()

    @property
    def _device(self) -> torch.device:
        return state.device_of(self._model)

    @property
    def backend(self) -> base.Backend:
        """That of the device on which the model lies now."""
        return self._backend_on(self._device)

    @property
    def name(self) -> str:
        return layer_kinds.kind_of(tree.unwrapped(self._model))

    def is_built(self) -> bool:
        return state.is_built(self._model)

    def is_stateful(self) -> bool:
        return False

    def has_masking(self) -> bool:
        return False

    def needs_fixed_shape(self) -> bool:
        return False

    def precisions(self) -> set[str]:
        dtypes = {weight.dtype for weight in self._model.parameters() if weight.is_floating_point()}
        if autocast := state.autocast_dtype(self._device):
            dtypes.add(autocast)
        rounded = {"int8"} if any(map(layer_kinds.is_quantized, self._model.modules())) else set()
        return (set(map(tensors.name_of, dtypes)) | self._findings.precisions | rounded) or {"float32"}

    def inputs(self) -> list[InputSpec] | None:
        return None

    def arranged(self, x: Nest) -> Nest:
        return signature.arranged(x)

    def conformed(self, x: Nest) -> Nest:
        return signature.conformed(self._model, x, self._device)

    def structure(self, sample: Nest | None) -> Structure | None:
        if sample is None:
            return None
        return trace_structure(self._model, signature.arguments(self._model, sample, self._device), self._findings)

    def leaves(self) -> list[Leaf]:
        return [*tree.leaves(self._model), *self._findings.functions.leaves(self._model)]

    def is_nonlinear(self, layer: Layer) -> bool:
        return layer_kinds.ends_in_nonlinearity(layer)

    def is_embedding(self, layer: Layer) -> bool:
        return layer_kinds.is_embedding(layer)

    def forward(self, x: Nest, hook: Hook | None = None, *, keep_floats: bool = False) -> Nest:
        with base.running_on(self.backend), gradients.own_mode():
            call = signature.arguments(self._model, x, self._device)
            return logits.handed_out(passes.infer(self._model, call, self._findings, hook))

    def unobserved(self) -> AbstractContextManager[None]:
        return passes.beside(self._model, self.backend)

    def state_preserved(self) -> AbstractContextManager[DeferInterrupt]:
        return state.preserved(self._model)

    def heads(self, outputs: Nest) -> dict[str | int, Any]:
        return logits.heads(outputs)

    def has_channels_first(self, shape: tuple[int, ...]) -> bool:
        return layer_kinds.has_classes_first([leaf.layer for leaf in tree.leaves(self._model)], shape)

    def loss_hint(self, name: str | int, position: int) -> LossHint:
        return logits.loss_hint(tree.unwrapped(self._model), name)

    def architecture(self) -> str:
        return weights.architecture(self._model)

    def weights(self) -> Iterable[Array]:
        return weights.on_host(self._model)

    def weight_checksum(self) -> Callable[[], int]:
        return weights.checksum_function(self._model)

    def broken_weight(self) -> str | None:
        return weights.broken_weight(self._model)

    def version(self) -> Version:
        """Weak references stand for the modules. While one is kept, `weakref.ref` gives the same again."""
        modules = list(self._model.modules())
        settings: Settings = {
            (id(module), name): value
            for module in modules
            for name, value in vars(module).items()
            if type(value) in _PLAIN and name != "training"
        }
        settings[0, "device"] = self._device
        settings[0, "precisions"] = signature.float_dtype(self._model), state.autocast_dtype(self._device)
        return Version(list(map(weakref.ref, modules)), settings)

    def attach(self, listener: Listener) -> Attachment:
        return Attachment(self._model, listener, self._findings)

    def serialize(self, sample: Nest, build: Callable[[], Model] | None) -> base.Serialized:
        return copying.SerializedModel(self._model, self.name, build)

    def blank_copy(self, build: Callable[[], Model] | None) -> Model:
        return copying.blank(self._model, self.name, build)

    def take_weights(self, original: Model) -> None:
        copying.take_weights(self._model, original, self.name)

    def compile_like(self, original: Model, optimizer: Any, loss: Any, judged: Judged) -> None:
        self._training = Training(self._model, original, self.name, optimizer, loss, judged)

    def train(self, batches: Iterable[tuple[Nest, ...]], n_batches: int, label: str) -> float:
        assert self._training is not None
        return self._training.run(self._model, batches, n_batches, label)

    @torch.inference_mode(False)
    def snapshot(self) -> Snapshot:
        return Snapshot(self._model, self._training)

    @torch.inference_mode(False)
    def restore(self, snapshot: Snapshot, *, only_trainable: bool = False) -> None:
        snapshot.restore(self._model, self._training, only_trainable=only_trainable)
