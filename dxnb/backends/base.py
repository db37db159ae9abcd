"""The seam: what a framework must provide, and the one place that finds the back end of a model or a tensor.

tests/backends/test_contract.py holds every back end to it.
"""

import contextlib
import contextvars
import dataclasses
import functools
import importlib
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Protocol, Self, TypeVar, cast, runtime_checkable

from dxnb.backends.namespace import Namespace
from dxnb.backends.records import (
    Dataset,
    Hook,
    InputSpec,
    Judged,
    LayerValues,
    Leaf,
    Listener,
    LossHint,
    Neurons,
    Structure,
    Version,
)
from dxnb.core.interrupts import DeferInterrupt
from dxnb.core.types import Array, Layer, Model, Nest, Tensor, Variable

T = TypeVar("T")
# By the package that a framework's tensors come from. The first is the default, which also reads model files.
_BACKENDS = {"tensorflow": "dxnb.backends.tensorflow.backend", "torch": "dxnb.backends.torch.backend"}
_running: contextvars.ContextVar["Backend | None"] = contextvars.ContextVar("running", default=None)


class Tape(Protocol):
    """Records what is computed inside it, for several backward passes over one forward pass."""

    def __enter__(self) -> Self: ...

    def __exit__(self, *error: Any) -> None: ...

    def watch(self, x: Tensor) -> None: ...

    def gradient(self, value: Tensor, x: Nest, cotangent: Tensor | None = None) -> Nest:
        """Of the sum of `value`, weighted by `cotangent`. None where `value` does not depend on `x`."""


class OutputReader(Protocol):
    """Reduces the layers' outputs of one call to their neurons, leaving out padding."""

    def read(self, call: Any, neurons: Neurons) -> LayerValues: ...


class Backend(Protocol):
    """One framework. Shared code never branches on a tensor's value, or reads a batch's length, in Python."""

    xp: Namespace
    has_text_tensors: bool  # If not, arrays of text pass through `compile` as they are.
    is_eager: bool  # `compile` traces nothing, so each operation of each call costs some Python.

    def compile(
        self,
        function: Callable[..., T],
        *,
        models: Sequence[Model] = (),
        pad: bool = False,
        any_shape: bool = False,
        eager: bool = False,
    ) -> Callable[..., T]:
        """For batches of any length. It raises OutOfMemory or ModelError, and may be `function` with only that added.

        It takes NumPy arrays for tensors. Python's own values are constants.

        Args:
            models: Those that it runs. Their settings say how hard to compile. With a FunctionModel, nothing is traced.
            pad: The first argument and the result are nests of tensors with a row for each input, so rows may be added.
            any_shape: One compiled form may also serve inputs of other sizes.
            eager: Nothing is traced, since there is Python on the way.
        """

    def value_and_grad(
        self, function: Callable[[Nest], tuple[Tensor, T]], x: Nest, *, cotangent: Tensor | None = None
    ) -> tuple[Tensor, T, Nest]:
        """`function` gives a value and anything else. The gradient of the value's sum is None where there is none."""

    def tape(self) -> Tape: ...

    def variable(self, initial: Array | tuple[int, str]) -> Variable:
        """On the device, from an array, or zeros of a length and dtype. Raises OutOfMemory."""

    def in_order(self, first: Callable[[], object], then: Callable[[], object]) -> None:
        """`then` runs only after all of `first`, and any tensors that it returns, have succeeded."""

    def ending(self, output: Tensor) -> str:
        """What made this output: one of ENDINGS."""

    def logits(self, output: Tensor, ending: str) -> Tensor:
        """What a softmax or sigmoid was applied to, which has a gradient even where that saturates."""

    def squash(self, logits: Tensor, ending: str) -> Tensor:
        """The inverse of `logits`."""

    def output_reader(
        self, neurons: str, *, with_extremes: bool, with_gradient: bool, default_length: int = 1
    ) -> OutputReader:
        """`with_gradient` also has a ReLU that is off show the way to switch it on.

        `default_length` is that of dxnb's own batches for this model.
        """

    def is_tensor(self, x: object) -> bool: ...

    def is_model(self, x: object) -> bool: ...

    def dataset(self, x: object) -> Dataset | None: ...

    def adapt(self, model: object) -> "ModelAdapter":
        """Raises an Error that says what to do with anything that is not one of its models."""

    def load_model(self, path: Path) -> Model: ...

    def lite_interpreter(self, content: bytes) -> Any:
        """For a .tflite file. Only the default back end needs it."""

    def loss_function(self, loss: object) -> Callable[[Tensor, Tensor], Tensor] | None:
        """With a value for each input. None if `loss` is no loss."""

    def seeded(self, seed: int) -> AbstractContextManager[None]:
        """Around the building of a model, so that its first weights follow from `seed`."""

    def device_name(self) -> str: ...

    def uses_tensor_float_32(self) -> bool: ...


@runtime_checkable
class Host(Protocol):
    """A back end that can run models of other back ends beside its own."""

    def computed_from(
        self, x: Tensor, values: Sequence[Array], gradient: Callable[[list[Array]], Array]
    ) -> list[Tensor]:
        """`values` as tensors that depend on `x`. `gradient` takes a cotangent for each, and gives that of `x`."""


class Updater(Protocol):
    """Runs a monitor's update in whichever way the user's call runs. It locks, and may let small batches wait."""

    def submit(self, parts: Nest, training: bool | Tensor, *, can_wait: bool) -> None:
        """`can_wait` says that every tensor of `parts` is a matrix with a row for each input."""

    def after_batch(self) -> None: ...

    def flush(self) -> None: ...


class Attachment(Protocol):
    """A listener's hold on a model. The model keeps the listener alive, and not the reverse."""

    lock: threading.RLock  # Held while an update may run.
    indirect_calls: str  # What the history calls those that nothing announces.

    def start(self) -> None: ...

    def release(self) -> None:
        """Leave the model as it was."""

    def setting_up(self) -> AbstractContextManager[None]:
        """Around the making of state that must outlive the call under way."""

    def updater(self, update: Callable[[Nest, Any], None], *, with_training: bool) -> Updater:
        """For `update(parts, training)`."""

    def is_busy(self) -> bool: ...

    def when_idle(self, action: Callable[[], None]) -> None:
        """Do it now, or else when the calls under way have ended."""


class ModelAdapter(Protocol):
    """One model. It holds that weakly, since compiled functions that use it are kept with the model."""

    @property
    def backend(self) -> Backend: ...

    @property
    def name(self) -> str: ...

    def is_built(self) -> bool: ...

    def is_stateful(self) -> bool: ...

    def has_masking(self) -> bool:
        """Does it take rows of zeros for padding?"""

    def needs_fixed_shape(self) -> bool:
        """Would it be wrong if compiled for inputs of any size?"""

    def precisions(self) -> set[str]:
        """The dtypes that its layers compute in."""

    def inputs(self) -> list[InputSpec] | None:
        """None if it declares none."""

    def arranged(self, x: Nest) -> Nest:
        """`x` in the structure that it declares, so that a list and a dict of the same inputs agree."""

    def conformed(self, x: Nest) -> Nest:
        """An arranged batch as tensors that it takes."""

    def structure(self, sample: Nest | None) -> Structure | None:
        """For such inputs, or with None for those that it declares, if any. An unbuilt model is built."""

    def leaves(self) -> list[Leaf]: ...

    def is_nonlinear(self, layer: Layer) -> bool: ...

    def is_embedding(self, layer: Layer) -> bool:
        """Does it turn tokens or categories into vectors, learnt or one-hot?"""

    def forward(self, x: Nest, hook: Hook | None = None, *, keep_floats: bool = False) -> Nest:
        """Inference, of which no listener hears. With `keep_floats`, an input of a NARROW dtype has a gradient."""

    def unobserved(self) -> AbstractContextManager[None]:
        """Around code that may call the model or its parts, so that no listener hears of it."""

    def state_preserved(self) -> AbstractContextManager[DeferInterrupt]:
        """Put back what even inference can move. An interrupt waits for that."""

    def heads(self, outputs: Nest) -> dict[str | int, Any]:
        """The outputs by name, or else by position."""

    def has_channels_first(self, shape: tuple[int, ...]) -> bool:
        """Of an output of this shape for one input, from a model that has been run."""

    def loss_hint(self, name: str | int, position: int) -> LossHint: ...

    def architecture(self) -> str:
        """A fingerprint that renaming, freezing and training do not change."""

    def weights(self) -> Iterable[Array]:
        """In the order of the fingerprint."""

    def weight_checksum(self) -> Callable[[], int]:
        """A function that is cheap enough to call after each of the user's calls."""

    def broken_weight(self) -> str | None:
        """The name of the first weight that holds NaN or infinity."""

    def version(self) -> Version: ...

    def attach(self, listener: Listener) -> Attachment: ...


class Serialized(Protocol):
    """A model that can be pickled for another process."""

    def unpacked(self) -> Model: ...


class Trainable(ModelAdapter, Protocol):
    """What `retrain`, `find_pollution` and `client=` need as well."""

    def serialize(self, sample: Nest, build: Callable[[], Model] | None) -> Serialized: ...

    def blank_copy(self, build: Callable[[], Model] | None) -> Model:
        """The same layers, with weights of their own that may be yet to be built."""

    def take_weights(self, original: Model) -> None:
        """And which of them are frozen."""

    def compile_like(self, original: Model, optimizer: Any, loss: Any, judged: Judged) -> None: ...

    def train(self, batches: Iterable[tuple[Nest, ...]], n_batches: int, label: str) -> float:
        """On batches of inputs, labels and sample weights. Gives the mean loss."""

    def snapshot(self) -> Any:
        """Its weights and its optimizer's state."""

    def restore(self, snapshot: Any, *, only_trainable: bool = False) -> None: ...


@dataclasses.dataclass(frozen=True, eq=False)
class FunctionModel:
    """A model of no back end, which can only be called. Its `preprocess` is part of it, and runs on NumPy too."""

    adapter: ModelAdapter
    is_preprocessed: bool
    classes: tuple[Any, ...] | None  # What a scikit-learn classifier calls its outputs.


def default_backend() -> Backend:
    return _backend(next(iter(_BACKENDS)))


def ambient_backend() -> Backend:
    """For work on no tensor at all. It starts no second framework."""
    if running := _running.get():
        return running
    return _backend(loaded[0]) if (loaded := backends_in_use()) else default_backend()


def backends_in_use() -> list[str]:
    return [package for package, module in _BACKENDS.items() if module in sys.modules]


def start_backends(packages: Sequence[str]) -> None:
    """In another process: those that `backends_in_use` named."""
    for package in packages:
        _backend(package)


@contextlib.contextmanager
def running_on(backend: Backend) -> Iterator[None]:
    """Inside, `xp` makes its new tensors with this back end, and so on its device."""
    token = _running.set(backend)
    try:
        yield
    finally:
        _running.reset(token)


def adapt(model: object) -> ModelAdapter:
    if isinstance(model, FunctionModel):
        return model.adapter
    return (_backend_of_model(model) or default_backend()).adapt(model)


def adapt_trainable(model: object) -> Trainable:
    return cast(Trainable, adapt(model))


def is_model(x: object) -> bool:
    return _backend_of_model(x) is not None


def is_tensor(x: object) -> bool:
    return _package(x) in _BACKENDS and backend_of(x).is_tensor(x)


def backend_of(tensor: Tensor) -> Backend:
    return _backend(_package(tensor))


def dataset_of(x: object) -> Dataset | None:
    """None for what is no source of batches, such as an array."""
    if isinstance(x, Iterator):
        return Dataset(lambda: x)
    return next(filter(None, (backend.dataset(x) for backend in _started())), None)


@functools.cache
def _backend(package: str) -> Backend:
    backend: Backend = importlib.import_module(_BACKENDS[package]).BACKEND
    return backend


def _started() -> list[Backend]:
    """A framework that was never imported has made none of the user's objects."""
    return [_backend(package) for package in _BACKENDS if package in sys.modules]


def _backend_of_model(model: object) -> Backend | None:
    if _package(model) == "torch":  # TensorFlow's back end is not started to ask, even if the user has imported it.
        return backend if (backend := _backend("torch")).is_model(model) else None
    return next((backend for backend in _started() if backend.is_model(model)), None)


def _package(x: object) -> str:
    cls: Any = type(x)
    return _package_of_type(cls)


@functools.lru_cache(256)
def _package_of_type(cls: type) -> str:
    """PyTorch's tensors and models are subclassed anywhere."""
    packages = [str(base.__module__).partition(".")[0] for base in cls.__mro__]
    return "torch" if "torch" in packages else packages[0]


class _Dispatcher:
    """Sends each operation to the back end of the first tensor among its arguments, or else to the ambient one."""

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("_"):
            raise AttributeError(name)

        def operation(*arguments: Any, **options: Any) -> Any:
            for argument in (*arguments, *options.values()):
                for part in argument if isinstance(argument, list | tuple) else (argument,):
                    if (package := _package(part)) in _BACKENDS:
                        return getattr(_backend(package).xp, name)(*arguments, **options)
            return getattr(ambient_backend().xp, name)(*arguments, **options)

        setattr(self, name, operation)
        return operation


xp = cast(Namespace, _Dispatcher())
