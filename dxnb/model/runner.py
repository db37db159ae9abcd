"""One model as a search runs it: behind its preprocessing, and by one of its outputs."""

import dataclasses
import weakref
from collections.abc import Callable, Mapping, ValuesView
from typing import Any, TypeAlias

import numpy as np

from dxnb.backends.base import Backend, FunctionModel, ModelAdapter, adapt, is_tensor, xp
from dxnb.backends.functions.adapter import no_neurons
from dxnb.backends.functions.runtimes import Callee
from dxnb.backends.records import NARROW, Hook, InputSpec, Structure, named_head
from dxnb.core import checks, nests
from dxnb.core.arguments import argument, option
from dxnb.core.errors import Error, wrap_user_error
from dxnb.core.keys import UniqueKeys
from dxnb.core.shapes import are_compatible
from dxnb.core.types import Array, Model, Nest, Tensor
from dxnb.data import batches, missing
from dxnb.data.encoding import Encoding
from dxnb.model import decoding, integers
from dxnb.model.activations import ActivationHook, Activations, HookPlan
from dxnb.model.decoding import Decoder
from dxnb.model.forward import structure_of
from dxnb.model.loading import as_model, function_model, model_or_callee

Preprocess: TypeAlias = Callable[[Tensor], Nest]
ON_TENSORS = "It is given batched tensors: write it with keras.ops, TensorFlow or torch, as the model is, not NumPy."
# How far another batch size may move an output, as a share of the largest.
_ROUNDING_ERROR = {"bfloat16": 0.1, "float16": 0.02, "int8": 0.1}
_SINGLE_ROUNDING_ERROR = 2e-3
_FLOATS = "works on floats"
N_PROBED = 8  # The inputs that a model is tried on first.


@dataclasses.dataclass(frozen=True)
class ModelRunner:
    """It does not keep its model alive, since the graphs that use it are kept with the model."""

    name: str
    _model: "weakref.ref[Model]"
    preprocess: Preprocess | None
    output: str | int | None
    axes: tuple[int, ...] | None = None  # In place of `preprocess`: the order in which it takes a batch's axes.
    # What trials on real inputs have shown of how whole numbers must be passed.
    _trials: dict[object, Any] = dataclasses.field(default_factory=dict, compare=False)

    @property
    def model(self) -> Model:
        return self._model()

    @property
    def adapter(self) -> ModelAdapter:
        return adapt(self.model)

    @property
    def backend(self) -> Backend:
        return self.adapter.backend

    @property
    def is_function(self) -> bool:
        """Can it only be called? Then it has no neurons and no gradient."""
        return isinstance(self.model, FunctionModel)

    @property
    def is_preprocessed(self) -> bool:
        """A function's `preprocess` is part of it, and not the runner's."""
        given = self.preprocess.preprocess if isinstance(self.preprocess, Decoder) else self.preprocess
        return self.model.is_preprocessed if self.is_function else given is not None

    @property
    def is_eager(self) -> bool:
        """Is there Python on the way to its outputs? Then nothing that runs it can be traced."""
        return self.is_function or (isinstance(self.preprocess, Decoder) and self.preprocess.is_eager)

    def reading(self, encoding: Encoding | None, sample: Array, *, may_be_eager: bool = True) -> "ModelRunner":
        """A runner that takes rows in this encoding, like `sample`.

        With `may_be_eager`, no gradient is needed, so a `preprocess` may be written in NumPy or plain Python.
        """
        if isinstance(self.preprocess, Decoder):
            return self
        if self.is_function:
            decoder = Decoder(encoding, "own" if encoding.container == "frame" else "arrays") if encoding else None
        elif self.preprocess is None:
            decoder = decoding.for_model(self.adapter, encoding) if encoding else None
        else:
            name, batch = f"{option('preprocess')} for model {self.name!r}", self.backend.xp.asarray(sample)
            with self.adapter.unobserved():
                decoder = decoding.for_preprocess(self.preprocess, encoding, batch, name, may_be_eager=may_be_eager)
        return self if decoder is None else dataclasses.replace(self, preprocess=decoder, _trials={})

    @property
    def precisions(self) -> set[str]:
        return self.adapter.precisions()

    @property
    def rounding_error(self) -> float:
        return max(_ROUNDING_ERROR.get(precision, _SINGLE_ROUNDING_ERROR) for precision in self.precisions)

    def tensors(self, piece: Nest) -> Nest:
        """Raw inputs in memory, as `prepared` takes them."""
        if self.axes:
            return integers.tensors(self.backend, piece)
        if self.preprocess is None:
            return self.adapter.conformed(piece)
        if not integers.has_integers(piece):
            return integers.tensors(self.backend, piece)
        key = repr([getattr(part, "dtype", None) for part in nests.flatten(piece)])
        if key not in self._trials:
            with self.adapter.unobserved():
                self._trials[key] = integers.dtype_for(
                    self.backend, self.preprocess, batches.sliced(piece, 0, N_PROBED)
                )
        return integers.tensors(self.backend, piece, self._trials[key])

    def check_takes_floats(self, piece: Nest) -> None:
        """For a tool that moves these raw inputs, and so holds them as floats."""
        if self.preprocess is None or not integers.has_integers(piece):
            return
        with self.adapter.unobserved():
            if integers.goes_by_dtype(self.backend, self.preprocess, piece):
                raise Error(
                    f"{option('preprocess')} for model {self.name!r} gives other values for floats than for the whole "
                    "numbers of x, as tf.image.convert_image_dtype does, and inputs are moved as floats. Write the "
                    "scaling out: tf.cast(x, tf.float32) / 255, say."
                )

    def check_filled(self, piece: Nest, first_row: int) -> None:
        """Refuse missing values that neither `preprocess` nor the model fills in."""
        missing.check_filled(self.adapter, lambda x, hook: self.watched(self.tensors(x), hook), piece, first_row)

    def can_move(self, slot: InputSpec, sample: Nest) -> bool:
        """Does a gradient reach this declared input? It does if the model only casts it, as it may uint8 pixels."""
        if slot.dtype not in NARROW:
            return "float" in slot.dtype
        if _FLOATS not in self._trials:
            inputs = nests.map_structure(integers.narrow_as_float, self.prepared(self.tensors(sample)))
            self._trials[_FLOATS] = integers.works_on_floats(self.adapter, self.adapter.arranged(inputs))
        return bool(self._trials[_FLOATS])

    def prepared(self, x: Nest) -> Nest:
        def narrowed(part: Any) -> Any:
            is_wide = is_tensor(part) and xp.dtype_name(part) == "float64" and "float64" not in self.precisions
            return xp.astype(part, "float32") if is_wide else part

        if self.preprocess is None:
            return narrowed(xp.permute_dims(x, self.axes) if self.axes else x)
        name = f"{option('preprocess')} for model {self.name!r}"
        is_text = isinstance(x, np.ndarray) and x.dtype.kind in "OSUT"
        with (
            wrap_user_error(name, decoding.AS_X if self.is_eager or is_text else ON_TENSORS),
            self.adapter.unobserved(),
        ):
            inputs = decoding.from_text(self.preprocess, x) if is_text else _in_either_width(self.preprocess, x)
        length = nests.flatten(x)[0].shape[:1]
        for part in nests.flatten(inputs) or [None]:
            if not len(getattr(part, "shape", ())) or not are_compatible(length, part.shape[:1]):
                raise Error(f"{name} returned {checks.brief(part)}. Return a tensor with a row for each input.")
        return nests.map_structure(narrowed, inputs)

    def run(self, x: Tensor, plan: HookPlan | None = None) -> tuple[Any, Activations | None]:
        """All of the model's outputs for raw inputs, and its neurons if there is a plan to read them."""
        reader = ActivationHook(plan, x) if plan else None
        return self.watched(x, reader), reader.activations() if reader else None

    def watched(self, x: Nest, hook: Hook | None) -> Any:
        inputs = self.adapter.arranged(self.prepared(x))
        return self.adapter.forward(inputs, hook, keep_floats=bool(self._trials.get(_FLOATS)))

    def head(self, outputs: Nest) -> Tensor:
        """The one output that `output=` names. A model with a single one may stand beside models with several."""
        heads = self.adapter.heads(outputs)
        if (name := next(iter(heads)) if len(heads) == 1 else named_head(heads, self.output)) is None:
            asked, model = checks.brief(self.output), self.adapter.name
            raise Error(f"{option('output', asked)}, but model {model!r} has the outputs {list(heads)}. Pass one.")
        return heads[name]

    def structure(self, sample: Array) -> Structure:
        """For a search. Also refuses inputs that the model does not take."""
        slots = self.adapter.inputs() or []
        for slot in slots:
            if not self.can_move(slot, sample) and self.preprocess is None:
                raise self.no_gradient(f"its input {slot.name!r} takes {slot.dtype}")
        if (n_inputs := len(slots)) > 1 and self.preprocess is None:
            raise Error(
                f"model {self.name!r} takes {n_inputs} inputs, and a search changes one array. "
                f"Pass a {option('preprocess')} that makes them all from it."
            )
        return self.structure_batch(self.backend.xp.asarray(sample))

    def structure_batch(self, batch: Nest) -> Structure:
        inputs = self.adapter.arranged(self.prepared(batch))
        if self.adapter.is_stateful():
            raise Error(
                f"model {self.name!r} is stateful, so what it says of an input depends on the ones before. "
                "Copy its weights into the same layers with stateful=False."
            )
        for slot in self.adapter.inputs() or []:  # Tried now, so that every graph that is kept has the gradient.
            self.can_move(slot, batch)
        return structure_of(self.model, None if self.is_function else self.adapter.conformed(inputs))

    def no_gradient(self, cause: str) -> Error:
        if self.is_function:
            return no_neurons(self.name)
        return Error(
            f"{argument('x')} has no gradient through model {self.name!r}: {cause}. Tokens, an argmax, rounding and "
            "NumPy all cut it. Search from what follows them, such as the embeddings, and measure the whole with "
            "dxnb.cover."
        )


def _in_either_width(preprocess: Preprocess, x: Nest) -> Nest:
    try:
        return preprocess(x)  # In float64 if the seeds need it: a timestamp less its mean, say.
    except Exception:
        return preprocess(xp.astype(x, "float32"))  # It may hold float32 constants.


def is_smooth(part: Any) -> bool:
    return is_tensor(part) and xp.is_dense(part) and xp.is_floating(part)


def make_runners(
    models: Any, preprocess: Any, output: Any, *, function_inputs: Any = None
) -> tuple[tuple[ModelRunner, ...], list[Model]]:
    """The `models=` and `preprocess=` arguments. The caller keeps the models alive.

    A tool that needs no neurons and no gradient passes the user's `x` as `function_inputs`. Then a model may be a
    function, which is given its batches in that form.
    """
    if output is not None and (isinstance(output, bool) or not isinstance(output, str | int)):
        raise Error(f"{option('output', checks.brief(output))} names no output. Pass its name or its position.")
    is_named = isinstance(models, Mapping)
    given = list(models.values() if is_named else models if isinstance(models, list | tuple | ValuesView) else [models])
    if not given:
        raise Error(f"{option('models', checks.brief(models))} is empty. Pass two or more, or one with y=.")
    live = [(as_model if function_inputs is None else model_or_callee)(model) for model in given]
    keys = UniqueKeys()
    own_names = (model.name if isinstance(model, Callee) else adapt(model).name for model in live)
    names = [keys.claim(str(name)) for name in (models if is_named else own_names)]
    functions = for_each("preprocess", preprocess, names)
    for at, model in enumerate(live):
        if isinstance(model, Callee):
            live[at] = function_model(dataclasses.replace(model, name=names[at]), function_inputs, functions[at], live)
            functions[at] = None
    runners = zip(names, live, functions, strict=True)
    return tuple(ModelRunner(name, weakref.ref(model), function, output) for name, model, function in runners), live


def check_alone(runners: tuple[ModelRunner, ...]) -> None:
    if len(runners) > 1:
        raise Error(f"{option('model')} holds {len(runners)} models. Pass one, or compare several with dxnb.explore.")


def for_each(option: str, given: Any, names: list[str]) -> list[Any]:
    """A function or None for each model."""
    if isinstance(given, Mapping):
        by_name = {str(name): function for name, function in given.items()}
        if unknown := [name for name in by_name if name not in names]:
            raise Error(f"{option}= names {unknown[0]!r}, which is no model. {checks.suggest(unknown[0], names)}")
        functions = [by_name.get(name) for name in names]
    else:
        functions = list(given) if isinstance(given, list | tuple) else [given] * len(names)
    if len(functions) != len(names) or not all(function is None or callable(function) for function in functions):
        raise Error(
            f"{option}={checks.brief(given)} does not match the models {names}. "
            "Pass one function for all, or a list or dict with a function or None for each."
        )
    return functions
