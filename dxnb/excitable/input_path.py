"""The straight path between two batches of inputs. Tokens cannot be mixed, so their embeddings are."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

from dxnb.backends.base import is_tensor, xp
from dxnb.backends.records import NARROW, Hook, LayerCall
from dxnb.core import nests
from dxnb.core.types import Nest, Tensor
from dxnb.data.space import per_row
from dxnb.model.runner import ModelRunner, is_smooth

# The arrays of a batch that have a gradient, then the output of each call of an embedding. All have the batch's rows.
Point: TypeAlias = list[Tensor]


class InputPath:
    """Turns a batch into a Point, and runs the model from one. Any layer that takes no fractions is an embedding."""

    def __init__(self, runner: ModelRunner, sample: Nest) -> None:
        self._runner, adapter = runner, runner.adapter
        self._is_embedding = {id(leaf.layer): adapter.is_embedding(leaf.layer) for leaf in adapter.leaves()}
        declared = None if runner.preprocess else adapter.inputs()
        self.moving = [  # By their place among the batch's arrays.
            place
            for place, part in enumerate(nests.flatten(sample))
            if is_smooth(part)
            or (declared and declared[place].dtype in NARROW and runner.can_move(declared[place], sample))
        ]
        self._embed: Callable[[Nest], list[Tensor]] = lambda _: []
        if any(self._is_embedding.values()) and self.moving:  # Tokens are often declared as floats.
            reached = self.compiled(self._gradient_sums)(sample)
            self.moving = [place for place, total in zip(self.moving, reached, strict=True) if total is not None]
        if any(self._is_embedding.values()) or len(self.moving) < len(nests.flatten(sample)):
            self._embed = self.compiled(self._embedding)
        # An embedding of positions is the same for any number of inputs, and stays as it is.
        one = nests.map_structure(lambda part: None if part is None else xp.take(part, [0]), sample)
        two = nests.map_structure(lambda part: None if part is None else xp.take(part, [0, 0]), sample)
        pairs = zip(self._embed(one), self._embed(two), strict=True)
        self._has_rows = [(alone.shape[0], both.shape[0]) == (1, 2) for alone, both in pairs]

    def compiled(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Sentences differ in length."""
        any_shape = any(self._is_embedding.values()) and not self._runner.adapter.needs_fixed_shape()
        return self._runner.backend.compile(function, models=[self._runner.model], any_shape=any_shape)

    def point(self, x: Nest) -> Point:
        return [*self._arrays(x), *itertools.compress(self._embed(x), self._has_rows)]

    def head(self, x: Nest, point: Point, hook: Hook | None = None) -> Tensor:
        """The model's output at `point`. All else, such as a mask, comes from `x`."""
        embedded = iter(point[len(self.moving) :])
        others = (next(embedded) if has_rows else None for has_rows in self._has_rows)
        embeddings = _Embeddings(self._is_embedding if self._has_rows else {}, others, hook)
        return self._runner.head(self._runner.watched(self._replaced(x, point), embeddings))

    def _embedding(self, x: Nest) -> list[Tensor]:
        self._runner.watched(self._replaced(x, self._arrays(x)), embeddings := _Embeddings(self._is_embedding))
        return embeddings.seen

    def _arrays(self, x: Nest) -> list[Tensor]:
        return [_as_floats(nests.flatten(x)[place]) for place in self.moving]

    def _replaced(self, x: Nest, arrays: list[Tensor]) -> Nest:
        parts = nests.flatten(x)
        for place, array in zip(self.moving, arrays, strict=False):
            parts[place] = array
        return nests.pack_as(x, parts)

    def _gradient_sums(self, x: Nest) -> list[Tensor | None]:
        def head(arrays: list[Tensor]) -> tuple[Tensor, None]:
            return self._runner.head(self._runner.watched(self._replaced(x, arrays), None)), None

        gradients = self._runner.backend.value_and_grad(head, self._arrays(x))[2]
        return [None if gradient is None else xp.sum(gradient) for gradient in gradients]


def between(start: Point, end: Point, shares: Tensor) -> Point:
    """With one share of the way for all inputs, or one for each."""
    pairs = zip(start, end, strict=True)
    return [first + per_row(xp.astype(shares, first.dtype), first) * (last - first) for first, last in pairs]


def _as_floats(part: Tensor) -> Tensor:
    return part if xp.is_floating(part) else xp.astype(part, "float32")


class _Embeddings:
    """A hook that reads the embeddings' outputs, and may put others in their place before another hook sees them."""

    def __init__(
        self, is_embedding: dict[int, bool], others: Iterator[Tensor | None] | None = None, then: Hook | None = None
    ) -> None:
        self._is_embedding, self._others, self._then = is_embedding, others or iter(()), then
        self.seen: list[Tensor] = []

    def note(self, call: LayerCall) -> None:
        if id(call.layer) in self._is_embedding and is_tensor(call.output) and xp.is_dense(call.output):
            takes_fractions = any(map(is_smooth, nests.flatten(call.inputs)))
            if self._is_embedding[id(call.layer)] or (xp.is_floating(call.output) and not takes_fractions):
                self.seen.append(_as_floats(call.output))
                if (other := next(self._others, None)) is not None:
                    call.output = other
        if self._then:
            self._then.note(call)

    def finish(self) -> None:
        pass
