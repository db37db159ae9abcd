"""A function as a `ModelAdapter`, beside the models of any back end."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from typing import Any, NoReturn

import numpy as np

from dxnb.backends.base import Backend, default_backend, is_tensor, xp
from dxnb.backends.functions.input_form import InputForm
from dxnb.backends.functions.outputs import Heads, heads_of
from dxnb.backends.functions.runtimes import Callee
from dxnb.backends.records import Hook, InputSpec, Leaf, Listener, LossHint, Structure, Version
from dxnb.core import nests
from dxnb.core.arguments import option
from dxnb.core.errors import Error, wrap_user_error
from dxnb.core.interrupts import DeferInterrupt
from dxnb.core.types import Array, Layer, Nest

_VALUES_PER_CALL = 2**23  # Nothing says how much memory a function needs, so large inputs go in small batches.
# Between an input's output in a batch and alone, as shares of the largest: above rounding, and below a fault.
_BATCH_EFFECT = 1e-4, 0.2
_CALLED_WITH = "It is called with a batch of inputs in the form of x, and must return a row for each."


def no_neurons(name: str) -> Error:
    return Error(
        f"model {name!r} can only be called, and this tool needs a model's neurons or its gradient. Pass the Keras or "
        "PyTorch model. A function or a .tflite file goes into dxnb.stress, dxnb.compare, a suite's replay, and "
        "dxnb.explore under dxnb.Conditions or on categorical columns."
    )


class FunctionAdapter:
    """`backends.base.ModelAdapter` documents each method. It has no layers and no weights, and is never traced."""

    def __init__(
        self, callee: Callee, form: InputForm, preprocess: Callable[[Any], Any] | None, backend: Backend | None
    ) -> None:
        """`backend` is that of the models beside it, whose tensors it then gives."""
        self._callee, self._form, self._preprocess = callee, form, preprocess
        self.backend = backend or default_backend()
        self._one_at_a_time: bool | None = None  # Until it has been tried.

    @property
    def name(self) -> str:
        return self._callee.name

    def forward(self, x: Nest, hook: Hook | None = None, *, keep_floats: bool = False) -> Nest:
        heads = self.call(x)
        return {key: self.backend.xp.asarray(part.astype(np.float32)) for key, part in heads.items()}

    def call(self, x: Nest) -> Heads:
        """Its outputs in NumPy."""
        parts = nests.flatten(x)
        length, n_values = parts[0].shape[0], sum(int(np.prod(part.shape[1:])) for part in parts)
        if self._one_at_a_time is None and length > 1:
            self._one_at_a_time = self._needs_single_inputs(_rows(x, 0, 8))
        size = 1 if self._one_at_a_time else max(1, _VALUES_PER_CALL // max(1, n_values))
        results = [self._called(_rows(x, start, size)) for start in range(0, length, size)]
        return {key: np.concatenate([result[key] for result in results]) for key in results[0]}

    def _needs_single_inputs(self, x: Nest) -> bool:
        """An export may have a fixed batch of 1, and dynamic quantisation takes its scales from the whole batch."""
        alone = self._called(_rows(x, 0, 1))
        try:
            together = self._called(x)
        except Error:
            return True
        ours, theirs = (np.concatenate([part[0].ravel() for part in it.values()]) * 1.0 for it in (alone, together))
        if ours.shape != theirs.shape or not np.isfinite([ours, theirs]).all():
            return False
        least, most = np.abs(theirs).max(initial=0) * np.array(_BATCH_EFFECT)
        return bool(least < np.abs(ours - theirs).max(initial=0) < most)

    def _called(self, x: Nest) -> Heads:
        inputs = self._form.restored(x)
        if self._preprocess is not None:
            with wrap_user_error(f"{option('preprocess')} for model {self.name!r}", _CALLED_WITH):
                inputs = self._preprocess(inputs)
                inputs = nests.map_structure(lambda it: xp.to_numpy(it) if is_tensor(it) else it, inputs)
        with wrap_user_error(f"model {self.name!r}", _CALLED_WITH):
            returned = self._callee.function(inputs)
        return heads_of(returned, nests.flatten(x)[0].shape[0], self.name)

    def inputs(self) -> list[InputSpec] | None:
        """None also where a file declares them: they are checked as it is called."""
        return None

    def arranged(self, x: Nest) -> Nest:
        return x

    def conformed(self, x: Nest) -> Nest:
        return x

    def structure(self, sample: Nest | None) -> Structure | None:
        return Structure(self.architecture(), (), (), (), rows_are_known=True)

    def heads(self, outputs: Nest) -> dict[str | int, Any]:
        return dict(outputs)

    @contextlib.contextmanager
    def state_preserved(self) -> Iterator[DeferInterrupt]:
        with DeferInterrupt() as held:
            yield held

    def unobserved(self) -> AbstractContextManager[None]:
        return contextlib.nullcontext()

    def is_built(self) -> bool:
        return True

    def is_stateful(self) -> bool:
        return False

    def has_masking(self) -> bool:
        return False

    def needs_fixed_shape(self) -> bool:
        return False

    def precisions(self) -> set[str]:
        return {"float64"}  # So that no input is narrowed on its way.

    def leaves(self) -> list[Leaf]:
        return []

    def is_nonlinear(self, layer: Layer) -> bool:
        return False

    def is_embedding(self, layer: Layer) -> bool:
        return False

    def has_channels_first(self, shape: tuple[int, ...]) -> bool:
        return False

    def loss_hint(self, name: str | int, position: int) -> LossHint:
        return LossHint()

    def architecture(self) -> str:
        return ""

    def weights(self) -> Iterable[Array]:
        return ()

    def broken_weight(self) -> str | None:
        return None

    def version(self) -> Version:
        return Version([], {})

    def weight_checksum(self) -> NoReturn:
        raise no_neurons(self.name)

    def attach(self, listener: Listener) -> NoReturn:
        raise no_neurons(self.name)

    def serialize(self, sample: Nest, build: object) -> NoReturn:
        raise Error(f"client= takes only models with neurons, and model {self.name!r} is a function. Leave it out.")


def _rows(x: Nest, start: int, size: int) -> Nest:
    def rows_of(part: Any) -> Any:
        return getattr(part, "iloc", part)[start : start + size]

    return nests.map_structure(rows_of, x)
