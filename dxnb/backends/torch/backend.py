"""PyTorch as a `Backend`, one for each device. Nothing is traced: the model and the algorithms run eagerly."""

import contextlib
import functools
import weakref
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
import torch

from dxnb.backends import base
from dxnb.backends.namespace import Namespace
from dxnb.backends.torch import datasets, errors, gradients, hosting, logits, losses, state, tensors
from dxnb.backends.torch.adapter import TorchAdapter
from dxnb.backends.torch.layer_values import OutputReader
from dxnb.backends.torch.ops import Operations
from dxnb.core import nests
from dxnb.core.arguments import argument
from dxnb.core.errors import Error
from dxnb.core.types import Array, Model, Variable

T = TypeVar("T")
_FIRST_WITH_TF32 = (8, 0)  # NVIDIA's compute capability: Ampere.
_adapters: weakref.WeakKeyDictionary[Model, TorchAdapter] = weakref.WeakKeyDictionary()


class TorchBackend:
    """`backends.base.Backend` documents each method."""

    is_eager = True
    has_text_tensors = False
    ending = staticmethod(logits.ending)
    squash = staticmethod(logits.squash)
    logits = staticmethod(logits.logits_behind)
    dataset = staticmethod(datasets.source)
    loss_function = staticmethod(losses.by_input)
    output_reader = staticmethod(OutputReader)
    computed_from = staticmethod(hosting.computed_from)
    value_and_grad = staticmethod(gradients.value_and_grad)

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self.xp = cast(Namespace, Operations(device))  # The contract holds it to that.

    def compile(
        self,
        function: Callable[..., T],
        *,
        models: Sequence[Model] = (),
        pad: bool = False,
        any_shape: bool = False,
        eager: bool = False,
    ) -> Callable[..., T]:
        return functools.partial(self._run, function)

    def _run(self, function: Callable[..., T], *args: Any) -> T:
        length = next((len(part) for part in nests.flatten(args[:1]) if len(getattr(part, "shape", ()))), None)
        with errors.translating(length), base.running_on(self), gradients.own_mode():
            result: T = function(*nests.map_structure(self._argument, args))
            return result if gradients.is_recording() else nests.map_structure(tensors.detached, result)

    def _argument(self, part: Any) -> Any:
        if isinstance(part, np.ndarray):
            return part if part.dtype.kind in "OSUT" else self.xp.asarray(part)
        if not isinstance(part, torch.Tensor):
            return part
        if type(part) is not tensors.DeviceArray or part.is_inference():  # The user's own, which a tape would mark.
            part = gradients.fresh(part)
        return part if part.device == self._device or self is BACKEND else self.xp.asarray(part)

    def tape(self) -> base.Tape:
        return gradients.Tape()

    def variable(self, initial: Array | tuple[int, str]) -> Variable:
        with errors.translating(), torch.inference_mode(False):
            if isinstance(initial, tuple):
                return self.xp.full([initial[0]], 0, initial[1])
            return self.xp.asarray(initial)

    def in_order(self, first: Callable[[], object], then: Callable[[], object]) -> None:
        first()
        then()

    def is_tensor(self, x: object) -> bool:
        return isinstance(x, torch.Tensor)

    def is_model(self, x: object) -> bool:
        return issubclass(type(x), torch.nn.Module)

    def adapt(self, model: Any) -> base.Trainable:
        if any(cls.__module__.startswith("keras.") for cls in type(model).__mro__):
            raise Error(
                f"{argument('model')} is a Keras model on PyTorch. Keras hands its masks and training flag from layer "
                "to layer outside PyTorch's calls, where dxnb cannot follow them. Save it with "
                "model.save('model.keras'), and pass that file's name in a kernel with KERAS_BACKEND=tensorflow."
            )
        if model not in _adapters:
            _adapters[model] = TorchAdapter(on, model)
        return _adapters[model]

    def load_model(self, path: Path) -> Model:
        raise Error(f"{str(path)!r} is not loaded, since a pickled model can run any code. Pass the model itself.")

    def lite_interpreter(self, content: bytes) -> Any:
        return base.default_backend().lite_interpreter(content)

    @contextlib.contextmanager
    def seeded(self, seed: int) -> Iterator[None]:
        with state.seeded(seed, self._device):
            yield

    def device_name(self) -> str:
        return "CPU" if self._device.type == "cpu" else "GPU"

    def uses_tensor_float_32(self) -> bool:
        """PyTorch has it on for convolutions by default."""
        if self._device.type != "cuda" or torch.cuda.get_device_capability(self._device) < _FIRST_WITH_TF32:
            return False
        try:
            return bool(torch.backends.cudnn.allow_tf32 or torch.backends.cuda.matmul.allow_tf32)
        except RuntimeError:  # The user has set it by the newer API, and for some operations only.
            return True


@functools.cache
def on(device: torch.device) -> base.Backend:
    return TorchBackend(device)


BACKEND = on(tensors.CPU)
