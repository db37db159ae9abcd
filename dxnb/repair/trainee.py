"""A copy of the user's model, to train in its place."""

import copy
import math
from collections.abc import Callable, Iterable
from typing import Any

from dxnb import checks
from dxnb.errors import Error, blaming, gist
from dxnb.excitable.pairs import as_tensors
from dxnb.generate.members import N_PROBED
from dxnb.model import internals, signature, training
from dxnb.model.runtime import Array, Model, Nest, keras
from dxnb.repair.examples import Examples
from dxnb.repair.judge import Judge, Reading

_PASS_BUILD = "Pass build=, a function that makes a new model of the same layers."


class Trainee:
    def __init__(
        self,
        original: Judge,
        examples: Examples,
        reading: Reading,
        *,
        optimizer: Any,
        loss: Any,
        build: Callable[[], Model] | None,
        seed: int,
        from_scratch: bool = False,
    ) -> None:
        with training.seeded(seed):
            self.model = model = _copied(original.model, build)
            self._member = original.member
            outputs = _built(model, self._prepared(examples.x[:N_PROBED]))
        if (n_outputs := len(keras.tree.flatten(outputs))) > 1:
            raise Error(
                f"model {model.name!r} has {n_outputs} outputs, and the labels are for one. "
                "Pass keras.Model(model.input, that_output)."
            )
        if {id(weight) for weight in model.weights} & {id(weight) for weight in original.model.weights}:
            raise Error(
                f"The copy of model {model.name!r} shares layers with it, which training would change. {_PASS_BUILD}"
            )
        if not from_scratch:
            _take_weights(model, original.model)
        if not model.trainable_weights:
            raise Error(f"model {model.name!r} has no trainable weights. Set trainable = True on some of its layers.")
        _compile(model, original.model, optimizer, loss)
        self.judge = Judge(model, examples.x, reading._replace(task=original.task.name))

    def train(self, batches: Iterable[tuple[Array, Array]], n_batches: int, label: str) -> None:
        prepared = ((self._prepared(x), y) for x, y in batches)
        with blaming("Training the copy", "Check that the labels are as model.fit takes them, and loss= suits them."):
            mean_loss = training.train(self.model, prepared, n_batches, label)
        if not math.isfinite(mean_loss):
            raise Error(f"The loss became {mean_loss} in training. Pass an optimizer= with a lower learning rate.")

    def state(self) -> list[Array]:
        return [variable.numpy() for variable in self._variables()]

    def go_back(self, state: list[Array]) -> None:
        """The graphs are kept, which a second copy would have to trace again."""
        for variable, value in zip(self._variables(), state, strict=True):
            variable.assign(value)

    def _variables(self) -> list[Any]:
        every = [*self.model.trainable_variables, *self.model.non_trainable_variables, *self.model.optimizer.variables]
        counters = {id(variable) for variable in self.model.metrics_variables}
        return [variable for variable in every if id(variable) not in counters]

    def _prepared(self, x: Array) -> Nest:
        return signature.arranged(self.model, self._member.prepared(as_tensors(self._member, x)))


def _copied(model: Model, build: Callable[[], Model] | None) -> Model:
    if build is None:
        classes = {type(layer).__name__: type(layer) for layer in internals.all_layers(model)}
        try:
            with keras.saving.custom_object_scope(
                {n: c for n, c in classes.items() if not c.__module__.startswith("keras.")}
            ):
                return (
                    keras.models.clone_model(model, recursive=True)
                    if _is_graph(model)
                    else type(model).from_config(model.get_config())
                )
        except Exception as error:
            raise Error(f"Keras cannot copy model {model.name!r}: {gist(error)}. {_PASS_BUILD}") from None
    if not callable(build) or isinstance(build, keras.Model):
        raise Error(f"build={checks.brief(build)} is no function. {_PASS_BUILD}")
    with blaming("build=", "It is called with no arguments."):
        made = build()
    if not isinstance(made, keras.Model):
        raise Error(f"build= returned {checks.brief(made)}. Return a new keras.Model.")
    return made


def _is_graph(model: Model) -> bool:
    """A subclass may have its own train_step, which `clone_model` would drop."""
    return type(model).__module__.startswith("keras.")


def _built(model: Model, sample: Nest) -> Nest:
    with blaming("The copy of the model", _PASS_BUILD):
        return model(sample, training=False)


def _take_weights(model: Model, original: Model) -> None:
    """Layer by layer, since freezing a layer reorders its weights."""
    ours, theirs = internals.all_layers(model), internals.all_layers(original)
    try:
        for layer, source in zip(ours, theirs, strict=True):
            layer.trainable = source.trainable
        model.set_weights(original.get_weights())
    except ValueError:
        raise Error(f"The copy has other layers than model {original.name!r}. {_PASS_BUILD}") from None


def _compile(model: Model, original: Model, optimizer: Any, loss: Any) -> None:
    source = model if model.compiled else original
    optimizer = getattr(source, "optimizer", None) if optimizer is None else optimizer
    has_own_step = (
        type(model).train_step is not keras.Model.train_step or type(model).compute_loss is not keras.Model.compute_loss
    )
    is_same_loss, loss = loss is None, getattr(source, "loss", None) if loss is None else loss
    if optimizer is None or (loss is None and not has_own_step and not model.losses):
        raise Error(
            f"model {original.name!r} was never compiled. Pass optimizer= and loss=, such as optimizer='adam', "
            "loss='sparse_categorical_crossentropy'."
        )
    with blaming("optimizer= or loss=", "Pass what model.compile takes."):
        optimizer = keras.optimizers.get(optimizer)
        optimizer = getattr(optimizer, "inner_optimizer", optimizer)
        fresh = type(optimizer).from_config(optimizer.get_config())  # The user's own keeps its state.
        model.compile(
            optimizer=fresh,
            loss=loss,
            metrics=_metrics(source) if is_same_loss else None,
            jit_compile=original.jit_compile if original.compiled else "auto",
        )
        model.optimizer.build(model.trainable_variables)


def _metrics(model: Model) -> Any:
    """New ones, so that the user's counts stay as they are. Those that Keras cannot make again are left out."""
    try:
        return keras.saving.deserialize_keras_object(copy.deepcopy(model.get_compile_config()["metrics"]))
    except (TypeError, ValueError, KeyError, NotImplementedError):
        return None
