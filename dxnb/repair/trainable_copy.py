"""A copy of the user's model, to train in its place."""

import functools
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from dxnb.backends.base import adapt_trainable, xp
from dxnb.backends.records import PASS_BUILD, Head, Judged
from dxnb.core import nests
from dxnb.core.arguments import naming
from dxnb.core.errors import Error, wrap_user_error
from dxnb.core.types import Array, Model, Nest, Tensor
from dxnb.data.batches import Item
from dxnb.data.labelled import Examples
from dxnb.data.pairs import as_tensors
from dxnb.model.loading import check_build
from dxnb.model.predictor import PredictOptions, Predictor
from dxnb.model.runner import N_PROBED


class TrainableCopy:
    """A compiled copy of a model, with the examples that it trains on."""

    def __init__(
        self,
        original: Predictor,
        examples: Examples,
        raw: Array,
        options: PredictOptions,
        *,
        optimizer: Any,
        loss: Any,
        build: Callable[[], Model] | None,
        seed: int,
        from_scratch: bool = False,
    ) -> None:
        """`raw` shows what inputs in raw units are like."""
        self._runner, self._examples, self._head = original.runner, examples, original.model_group.head
        source = adapt_trainable(original.model)
        if weight := source.broken_weight():
            raise Error(f"model {source.name!r} has NaN or infinity in {weight!r}. Pass one that works.")
        check_build(build)
        with source.backend.seeded(seed):
            self.model = model = source.blank_copy(build)
            self._adapter = adapter = adapt_trainable(model)
            with wrap_user_error("The copy of the model", PASS_BUILD):
                outputs = adapter.forward(self._prepared(sample := raw[:N_PROBED]))
        if self._head.n_heads > 1 and not self._head.is_for_each(examples.y):
            raise Error(
                f"model {adapter.name!r} has {self._head.n_heads} outputs, and the labels are for one. Pass "
                f"{examples.names[1]} as model.fit takes it, in a dict or list."
            )
        self._outputs = outputs
        first = adapter.snapshot() if from_scratch else None
        adapter.take_weights(original.model)
        judged = Judged(self._head, original.task.name, original.model_group.endings[0], seed)
        adapter.compile_like(original.model, optimizer, loss, judged)
        self.predictor = Predictor(model, raw, options._replace(task=original.task.name))
        ours, theirs = self.predictor.outputs(sample), original.outputs(sample)
        if not np.allclose(
            ours, theirs, 0, self._runner.rounding_error * np.abs(np.nan_to_num(theirs)).max(), equal_nan=True
        ):
            raise Error(
                f"The copy of model {source.name!r} gives other outputs with the same weights, so some layer "
                f"or setting differs: a get_config may leave one out. {PASS_BUILD}"
            )
        if first is not None:
            adapter.restore(first, only_trainable=True)

    def batch(self, rows: Array) -> Item:
        """These examples, as `train_on_batch` takes them."""
        x, y, weights = self._examples.at(rows)
        x = self._prepared(x) if self._examples.seeds else self._adapter.conformed(self._arranged(x))
        return Item(x, y, weights if weights is None or self._head.n_heads == 1 else self._by_output(weights))

    def mixed(self, rows: Array, findings: Array, labels: Array) -> Item:
        """With findings in the first places. They weigh as the mean example does, and only in the judged output."""
        (x, y, weights), count = self.batch(rows), len(findings)
        if self._runner.is_eager:  # A tokeniser may pad to the longest of its batch.
            x = self._prepared(np.concatenate([findings, self._examples.x[rows[count:]]]))
        else:
            x = nests.map_structure(_begun_with, self._prepared(findings), x)
        own = self._head.labels(y)
        y = nests.map_structure(lambda part: np.concatenate([labels, own[count:]]) if part is own else part, y)
        if weights is None and self._head.n_heads == 1:
            return Item(x, y)
        weights = self._by_output(np.ones(len(rows))) if weights is None else weights
        judged = self._head.labels(weights) if self._head.n_heads > 1 else nests.flatten(weights)[0]

        def weighed(part: Array) -> Array:
            changed = part.astype(np.float32)
            changed[:count] = self._mean_weight if part is judged else 0
            return changed

        return Item(x, y, nests.map_structure(weighed, weights))

    def train(self, batches: Iterable[Item], n_batches: int, label: str) -> None:
        with wrap_user_error(
            "Training the copy", "Check that the labels are as model.fit takes them, and loss= suits them."
        ):
            mean_loss = self._adapter.train(batches, n_batches, label)
        if not math.isfinite(mean_loss):
            raise Error(
                f"The loss became {mean_loss} in training. Pass an optimizer= with a lower learning rate, or look for "
                "inputs on which the model's output is not finite."
            )

    @functools.cached_property
    def _mean_weight(self) -> float:
        weights = self._examples.sample_weight
        return 1.0 if weights is None else float(np.mean(self._head.labels(weights, "sample_weight")))

    def _by_output(self, weights: Nest) -> Nest:
        """An array of its own for each output, in their structure, and with as many axes as that one's loss."""
        by_head = self._adapter.heads(self._outputs)
        spread = {}
        for position, (name, output) in enumerate(by_head.items()):
            part = np.array(Head(str(name), position, len(by_head)).labels(weights, "sample_weight"), np.float32)
            spread[name] = part.reshape(*part.shape, *[1] * (len(output.shape) - 1 - part.ndim))
        return spread if isinstance(self._outputs, Mapping) else list(spread.values())

    def state(self) -> Any:
        return self._adapter.snapshot()

    def go_back(self, state: Any) -> None:
        self._adapter.restore(state)

    def _prepared(self, x: Array) -> Nest:
        return self._arranged(self._runner.prepared(as_tensors(self._runner, x)))

    def _arranged(self, x: Nest) -> Nest:
        with naming(x=self._examples.names[0]):
            return self._adapter.arranged(x)


def _begun_with(findings: Tensor, examples: Tensor) -> Tensor:
    """Findings are floats, also where the examples are whole numbers."""
    rest = examples[len(findings) :]
    rest = xp.astype(rest, findings.dtype) if rest.dtype != findings.dtype else rest
    return xp.concat([findings, xp.reshape(rest, [-1, *findings.shape[1:]])], 0)
