"""A copy of the user's model, to train in its place."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from dxnb.errors import Error, blaming
from dxnb.excitable.pairs import as_tensors
from dxnb.generate.members import N_PROBED
from dxnb.model import copying, signature, training
from dxnb.model.runtime import Array, Model, Nest, keras
from dxnb.repair.examples import Examples
from dxnb.repair.judge import Judge, Reading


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
        self._member = original.member
        with training.seeded(seed):
            self.model = model = copying.blank(original.model, build)
            with blaming("The copy of the model", copying.PASS_BUILD):
                outputs = model(self._prepared(sample := examples.x[:N_PROBED]), training=False)
        if (n_outputs := len(keras.tree.flatten(outputs))) > 1:
            raise Error(
                f"model {model.name!r} has {n_outputs} outputs, and the labels are for one. "
                "Pass keras.Model(model.input, that_output)."
            )
        first = {id(weight): weight.numpy() for weight in model.weights} if from_scratch else {}
        copying.take_weights(model, original.model)
        if not model.trainable_weights:
            raise Error(f"model {model.name!r} has no trainable weights. Set trainable = True on some of its layers.")
        copying.compile_like(model, original.model, optimizer, loss)
        self.judge = Judge(model, examples.x, reading._replace(task=original.task.name))
        ours, theirs = self.judge.outputs(sample), original.outputs(sample)
        if not np.allclose(ours, theirs, 0, self._member.wobble * np.abs(np.nan_to_num(theirs)).max(), equal_nan=True):
            raise Error(
                f"The copy of model {original.model.name!r} gives other outputs with the same weights, so some layer "
                f"or setting differs: a get_config may leave one out. {copying.PASS_BUILD}"
            )
        for weight in model.trainable_weights if from_scratch else ():
            weight.assign(first[id(weight)])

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
