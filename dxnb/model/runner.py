"""One model as a search runs it: behind its preprocessing, and by one of its outputs."""

import contextlib
import dataclasses
import weakref
from collections.abc import Callable, Mapping, ValuesView
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from dxnb.backends.records import ENDINGS, NARROW, Head, LossHint, Structure, named_head
from dxnb.backends.tensorflow import hooks, internals, logits, signature
from dxnb.backends.tensorflow.casts import kept_as_floats
from dxnb.backends.tensorflow.compile import Compiled
from dxnb.backends.tensorflow.loading import as_model
from dxnb.backends.tensorflow.runtime import keras, tf
from dxnb.backends.tensorflow.state import states_preserved
from dxnb.core import checks
from dxnb.core.errors import Error, summarize_error, wrap_user_error
from dxnb.core.keys import UniqueKeys
from dxnb.core.types import Array, Model, Nest, Rows, Tensor
from dxnb.data import batches, missing
from dxnb.model import integers
from dxnb.model.activations import ActivationHook, Activations, HookPlan
from dxnb.model.cache import cached
from dxnb.model.forward import structure_of

Preprocess: TypeAlias = Callable[[Tensor], Nest]
ON_TENSORS = "It is given batched tensors: write it with TensorFlow or keras.ops, not NumPy."
# How far another batch size may move an output, as a share of the largest.
_ROUNDING_ERROR = {"bfloat16": 0.1, "float16": 0.02}
_SINGLE_ROUNDING_ERROR = 2e-3
_FLOATS = "works on floats"
N_PROBED = 8  # The inputs that a model is tried on first.


class Probe(NamedTuple):
    ending: str
    values: Array  # (a few seeds, width)
    rank: int  # Of one input's output, not counting axes of length 1.
    has_gradient: bool
    has_output: bool  # Is the one that `output=` names among its own?
    loss: LossHint
    head: Head


@dataclasses.dataclass(frozen=True)
class ModelRunner:
    """It does not keep its model alive, since the graphs that use it are kept with the model."""

    name: str
    _model: "weakref.ref[Model]"
    preprocess: Preprocess | None
    output: str | int | None
    # What trials on real inputs have shown of how whole numbers must be passed.
    _trials: dict[object, Any] = dataclasses.field(default_factory=dict, compare=False)

    @property
    def model(self) -> Model:
        return self._model()

    @property
    def precisions(self) -> set[str]:
        return {layer.compute_dtype for layer in internals.all_layers(self.model)}

    @property
    def rounding_error(self) -> float:
        return max(_ROUNDING_ERROR.get(precision, _SINGLE_ROUNDING_ERROR) for precision in self.precisions)

    def tensors(self, piece: Nest) -> Nest:
        """Raw inputs in memory, as `prepared` takes them."""
        if self.preprocess is None:
            return signature.conformed(self.model, piece)
        if not integers.has_integers(piece):
            return integers.tensors(piece)
        key = repr([getattr(part, "dtype", None) for part in keras.tree.flatten(piece)])
        if key not in self._trials:
            with hooks.private_pass(self.model, None):
                self._trials[key] = integers.dtype_for(self.preprocess, batches.sliced(piece, 0, N_PROBED))
        return integers.tensors(piece, self._trials[key])

    def check_takes_floats(self, piece: Nest) -> None:
        """For a tool that moves these raw inputs, and so holds them as floats."""
        if self.preprocess is None or not integers.has_integers(piece):
            return
        with hooks.private_pass(self.model, None):
            if integers.goes_by_dtype(self.preprocess, piece):
                raise Error(
                    f"preprocess= for model {self.name!r} gives other values for floats than for the whole numbers of "
                    "x, as tf.image.convert_image_dtype does, and inputs are moved as floats. Write the scaling out: "
                    "tf.cast(x, tf.float32) / 255, say."
                )

    def check_filled(self, piece: Nest, first_row: int) -> None:
        """Refuse missing values that neither `preprocess` nor the model fills in."""
        missing.check_filled(self.model, lambda x, watcher: self.watched(self.tensors(x), watcher), piece, first_row)

    def can_move(self, slot: Any, sample: Nest) -> bool:
        """Does a gradient reach this declared input? It does if the model only casts it, as it may uint8 pixels."""
        if slot.dtype not in NARROW:
            return bool(keras.backend.is_float_dtype(slot.dtype))
        if _FLOATS not in self._trials:
            inputs = keras.tree.map_structure(integers.narrow_as_float, self.prepared(self.tensors(sample)))
            with states_preserved(self.model), hooks.private_pass(self.model, None):
                self._trials[_FLOATS] = integers.works_on_floats(self.model, self._called, inputs)
        return bool(self._trials[_FLOATS])

    def _called(self, inputs: Nest) -> Any:
        return self.model(signature.arranged(self.model, inputs), training=False)

    def prepared(self, x: Nest) -> Nest:
        def narrowed(part: Any) -> Any:
            is_wide = getattr(part, "dtype", None) == tf.float64 and "float64" not in self.precisions
            return tf.cast(part, tf.float32) if is_wide else part

        if self.preprocess is None:
            return narrowed(x)
        name = f"preprocess= for model {self.name!r}"
        with wrap_user_error(name, ON_TENSORS), hooks.private_pass(self.model, None):
            try:
                inputs = self.preprocess(x)  # In float64 if the seeds need it: a timestamp less its mean, say.
            except (TypeError, ValueError, tf.errors.InvalidArgumentError):
                inputs = self.preprocess(tf.cast(x, tf.float32))  # It may hold float32 constants.
        length = keras.tree.flatten(x)[0].shape[:1]
        for part in keras.tree.flatten(inputs) or [None]:
            if not len(getattr(part, "shape", ())) or not length.is_compatible_with(part.shape[:1]):
                raise Error(f"{name} returned {checks.brief(part)}. Return a tensor with a row for each input.")
        return keras.tree.map_structure(narrowed, inputs)

    def run(self, x: Tensor, plan: HookPlan | None = None) -> tuple[Any, Activations | None]:
        """All of the model's outputs for raw inputs, and its neurons if there is a plan to read them."""
        reader = ActivationHook(plan, x) if plan else None
        return self.watched(x, reader), reader.activations() if reader else None

    def watched(self, x: Nest, watcher: hooks.Pass | None) -> Any:
        inputs = self.prepared(x)
        as_floats = kept_as_floats(self.model) if self._trials.get(_FLOATS) else contextlib.nullcontext()
        with hooks.private_pass(self.model, watcher), as_floats:
            return self._called(inputs)

    def head(self, outputs: Nest) -> Tensor:
        return logits.head(self.model, outputs, self.output)

    def structure(self, sample: Array) -> Structure:
        """For a search. Also refuses inputs that the model does not take."""
        for slot in keras.tree.flatten(signature.declared(self.model)):
            if slot is not None and not self.can_move(slot, sample) and self.preprocess is None:
                raise self.no_gradient(f"its input {slot.name!r} takes {slot.dtype}")
        if (n_inputs := len(keras.tree.flatten(signature.declared(self.model)))) > 1 and self.preprocess is None:
            raise Error(
                f"model {self.name!r} takes {n_inputs} inputs, and a search changes one array. "
                "Pass a preprocess= that makes them all from it."
            )
        return self.structure_batch(tf.constant(sample))

    def structure_batch(self, batch: Nest) -> Structure:
        inputs = signature.arranged(self.model, self.prepared(batch))
        if batches.is_stateful(self.model):
            raise Error(
                f"model {self.name!r} is stateful, so what it says of an input depends on the ones before. "
                "Copy its weights into the same layers with stateful=False."
            )
        for slot in keras.tree.flatten(signature.declared(self.model)):
            if slot is not None:  # Tried now, so that every graph that is kept with the model has the gradient.
                self.can_move(slot, batch)
        return structure_of(self.model, signature.conformed(self.model, inputs))

    def no_gradient(self, cause: str) -> Error:
        return Error(
            f"x has no gradient through model {self.name!r}: {cause}. Tokens, an argmax, rounding and NumPy all cut "
            "it. Search from what follows them, such as the embeddings, and measure the whole with dxnb.cover."
        )

    def probe(self, sample: Nest) -> Probe:
        graph = Compiled(self._probe)
        sample = keras.tree.map_structure(lambda it: tf.constant(it) if isinstance(it, np.ndarray) else it, sample)
        if self.preprocess is None:
            graph = cached(self.model, ("probe", self.output, self.name), lambda: graph)
        try:
            with states_preserved(self.model):
                first, again, alone = map(graph, (sample, sample, batches.sliced(sample, 0, 1)))
        except Error:
            raise
        except Exception as error:
            raise Error(
                f"x does not run through model {self.name!r}: {summarize_error(error)}. Pass what model.predict takes."
            ) from None
        values = first["values"].numpy()
        self._check_steady(values, again["values"].numpy(), alone["values"].numpy())
        head = Head(first["name"].numpy().decode(), int(first["position"]), int(first["n_heads"]))
        return Probe(
            ending=ENDINGS[int(first["ending"])],
            values=values.reshape(len(values), -1),
            rank=sum(size > 1 for size in values.shape[1:]),
            has_gradient=bool(first["gradient"]),
            has_output=bool(first["has_output"]),
            loss=logits.loss_hint(self.model, head.name, head.position),
            head=head,
        )

    def _check_steady(self, values: Array, again: Array, alone: Array) -> None:
        leeway = self.rounding_error * np.abs(values[np.isfinite(values)]).max(initial=1e-3)
        if not np.allclose(values, again, rtol=0, atol=leeway, equal_nan=True):
            raise Error(
                f"model {self.name!r} answers differently each time, so no result would hold. "
                "Switch its randomness off at inference: look for training=True in its call."
            )
        if alone.shape != values[:1].shape or not np.allclose(values[:1], alone, rtol=0, atol=leeway, equal_nan=True):
            raise Error(
                f"What model {self.name!r} says of one input depends on the others in its batch, so no result would "
                "hold. Look for training=True in its call, or for statistics of the batch in preprocess=."
            )

    def _probe(self, x: Nest) -> Rows:
        smooth = [part for part in keras.tree.flatten(x) if is_smooth(part)]
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(smooth)
            outputs = self.watched(x, None)
        output, heads = self.head(outputs), logits.heads(self.model, outputs)
        if not tf.is_tensor(output) or len(output.shape) == 0:
            raise Error(f"model {self.name!r} has no row of output for each input. Choose another with output=.")
        try:
            gradients = tape.gradient(output, smooth) if smooth and output.dtype.is_floating else []
        except LookupError:  # An op on the way has none.
            gradients = []
        name = named_head(heads, self.output)
        position = 0 if name is None else list(heads).index(name)
        facts: dict[str, object] = {
            "ending": ENDINGS.index(logits.ending(output)),
            "has_output": name is not None,
        }
        facts |= {"position": position, "name": str(list(heads)[position]), "n_heads": len(heads)}
        found = {"values": tf.cast(output, tf.float32), **{key: tf.constant(fact) for key, fact in facts.items()}}
        return {**found, "gradient": tf.constant(any(gradient is not None for gradient in gradients))}


def is_smooth(part: Any) -> bool:
    return isinstance(part, tf.Tensor) and bool(part.dtype.is_floating)


def make_runners(models: Any, preprocess: Any, output: Any) -> tuple[tuple[ModelRunner, ...], list[Model]]:
    """The `models=` and `preprocess=` arguments. The caller keeps the models alive."""
    if output is not None and (isinstance(output, bool) or not isinstance(output, str | int)):
        raise Error(f"output={checks.brief(output)} names no output. Pass its name or its position.")
    is_named = isinstance(models, Mapping)
    given = list(models.values() if is_named else models if isinstance(models, list | tuple | ValuesView) else [models])
    if not given:
        raise Error(f"models={checks.brief(models)} is empty. Pass two or more, or one with y=.")
    live = [as_model(model) for model in given]
    keys = UniqueKeys()
    names = [keys.claim(str(name)) for name in (models if is_named else (model.name for model in live))]
    functions = for_each("preprocess", preprocess, names)
    runners = zip(names, live, functions, strict=True)
    return tuple(ModelRunner(name, weakref.ref(model), function, output) for name, model, function in runners), live


def check_alone(runners: tuple[ModelRunner, ...]) -> None:
    if len(runners) > 1:
        raise Error(f"model= holds {len(runners)} models. Pass one, or compare several with dxnb.explore.")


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
