"""A second model like the user's, which shares nothing with it."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from dxnb.backends.records import PASS_BUILD
from dxnb.backends.tensorflow import internals, optimizers
from dxnb.backends.tensorflow.runtime import keras
from dxnb.core import checks
from dxnb.core.errors import Error, summarize_error, wrap_user_error
from dxnb.core.interrupts import DeferInterrupt
from dxnb.core.types import Model


def blank(model: Model, build: Callable[[], Model] | None) -> Model:
    """With weights of its own, which may be yet to be built."""
    if build is None:
        try:
            with keras.saving.custom_object_scope(own_objects(model)), as_if_uncompiled(model):
                if type(model).__module__.startswith("keras."):
                    return keras.models.clone_model(model, recursive=True)
                return type(model).from_config(model.get_config())  # `clone_model` would drop its train_step.
        except Exception as error:
            raise Error(f"Keras cannot copy model {model.name!r}: {summarize_error(error)}. {PASS_BUILD}") from None
    with wrap_user_error("build=", "It is called with no arguments."):
        made = build()
    if not isinstance(made, keras.Model):
        raise Error(f"build= returned {checks.brief(made)}. Return a new keras.Model.")
    return made


def own_objects(model: Model) -> dict[str, Any]:
    return _named([part for layer in internals.all_layers(model) for part in (layer, *vars(layer).values())])


def _named(parts: list[Any]) -> dict[str, Any]:
    """The user's layers, activations and schedules among them, which Keras could not look up by name."""
    named = [part if hasattr(part, "__name__") else type(part) for part in parts if callable(part)]
    return {it.__name__: it for it in named if not str(getattr(it, "__module__", "")).startswith("keras.")}


@contextlib.contextmanager
def as_if_uncompiled(model: Model) -> Iterator[None]:
    """Or Keras would compile the copy from a config, and fail on a loss of the user's."""
    compiled = [layer for layer in internals.all_layers(model) if getattr(layer, "compiled", False)]
    with DeferInterrupt():
        try:
            for inner in compiled:
                inner.compiled = False
            yield
        finally:
            for inner in compiled:
                inner.compiled = True


def take_weights(model: Model, original: Model) -> None:
    """And which of them are frozen. Layer by layer, since freezing reorders a model's weights."""
    if {id(weight) for weight in model.weights} & {id(weight) for weight in original.weights}:
        raise Error(f"The copy of model {original.name!r} shares layers with it, which would be trained. {PASS_BUILD}")
    try:
        for layer, source in zip(internals.all_layers(model), internals.all_layers(original), strict=True):
            layer.trainable = source.trainable
            for weight, theirs in zip(internals.own_weights(layer), internals.own_weights(source), strict=True):
                weight.assign(theirs.numpy())
                weight.trainable = theirs.trainable
            if hasattr(layer, "finalize_state"):  # An adapted Normalization computes with copies of its weights.
                layer.finalize_state()
    except ValueError:
        raise Error(f"The copy has other layers than model {original.name!r}. {PASS_BUILD}") from None


def compile_like(model: Model, original: Model, optimizer: Any, loss: Any) -> None:
    """With an optimizer and metrics of its own. `build` may have compiled it, and then that is followed."""
    if not model.trainable_weights:
        raise Error(f"model {model.name!r} has no trainable weights. Set trainable = True on some of its layers.")
    source = model if model.compiled else original
    optimizer = getattr(source, "optimizer", None) if optimizer is None else optimizer
    options = _options(source) if loss is None else {"loss": loss}
    has_own_loss = any(
        getattr(type(model), it) is not getattr(keras.Model, it) for it in ("train_step", "compute_loss")
    )
    if optimizer is None or (options.get("loss") is None and not has_own_loss and not model.losses):
        raise Error(
            f"model {original.name!r} was never compiled, or comes from a file, which is read without that. Pass "
            "optimizer= and loss=, such as optimizer='adam', loss='sparse_categorical_crossentropy'."
        )
    with wrap_user_error("optimizer= or loss=", "Pass what model.compile takes."):
        known_by = model if model.compiled and optimizer is model.optimizer else original
        fresh = optimizers.fresh(keras.optimizers.get(optimizer), _trainable_pairs(model, known_by), _named)
        if any(layer.dtype_policy.name == "mixed_float16" for layer in internals.all_layers(model)):
            fresh = keras.optimizers.LossScaleOptimizer(fresh)
        model.compile(
            fresh,
            **options,
            run_eagerly=source.run_eagerly,
            jit_compile=source.jit_compile if source.compiled else "auto",
        )
        model.optimizer.build(model.trainable_variables)


def _trainable_pairs(model: Model, original: Model) -> optimizers.WeightPairs:
    layers = zip(internals.all_layers(model), internals.all_layers(original), strict=True)
    pairs = [pair for both in layers for pair in zip(*map(internals.own_weights, both), strict=True)]
    return [(weight, theirs) for weight, theirs in pairs if weight.trainable]


def _options(model: Model) -> dict[str, Any]:
    """Metrics that Keras cannot make again are left out."""
    options = {"loss": getattr(model, "loss", None)}
    for name in ("loss_weights", "metrics", "weighted_metrics"):
        with contextlib.suppress(TypeError, ValueError, KeyError, AttributeError, NotImplementedError):
            described = keras.saving.serialize_keras_object(internals.compile_argument(model, name))
            options[name] = keras.saving.deserialize_keras_object(described)
    return options
