"""The straight path between two batches of inputs. Tokens cannot be mixed, so their embeddings are."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

from dxnb.backends.base import is_tensor, xp
from dxnb.backends.records import NARROW, Hook, LayerCall, Structure
from dxnb.core import nests
from dxnb.core.types import Nest, Tensor
from dxnb.model.group import compiled
from dxnb.model.runner import ModelRunner, is_smooth

# The arrays of a batch that have a gradient, then the output of each call of an embedding.
Point: TypeAlias = list[Tensor]
# These take tokens even where the model declares floats.
_EMBEDDINGS = ("Embedding", "ReversibleEmbedding")


class InputPath:
    """Turns a batch into a Point, and runs the model from one. An embedding is any layer that takes no fractions."""

    def __init__(self, runner: ModelRunner, structure: Structure, sample: Nest) -> None:
        self._runner = runner
        layers = [id(leaf.layer) for leaf in runner.adapter.leaves()]
        self._is_embedding = {
            layer: facts.kind in _EMBEDDINGS for layer, facts in zip(layers, structure.leaves, strict=True)
        }
        declared = None if runner.preprocess else runner.adapter.inputs()
        self.moving = [  # By their place among the batch's arrays.
            place
            for place, part in enumerate(nests.flatten(sample))
            if is_smooth(part)
            or (declared and declared[place].dtype in NARROW and runner.can_move(declared[place], sample))
        ]
        if self.moving and any(self._is_embedding.values()):
            reached = compiled([runner], self._gradient_sums)(sample)
            self.moving = [place for place, total in zip(self.moving, reached, strict=True) if total is not None]
        self.point: Callable[[Nest], Point] = compiled([runner], self._point)

    def head(self, x: Nest, point: Point, hook: Hook | None = None) -> Tensor:
        """The model's output at `point`. All else, such as a mask, comes from `x`."""
        embeddings = _Embeddings(self._is_embedding, iter(point[len(self.moving) :]), hook)
        return self._runner.head(self._runner.watched(self._replaced(x, point), embeddings))

    def _point(self, x: Nest) -> Point:
        arrays, embeddings = self._arrays(x), _Embeddings(self._is_embedding)
        self._runner.watched(self._replaced(x, arrays), embeddings)
        return [*arrays, *embeddings.seen]

    def _arrays(self, x: Nest) -> list[Tensor]:
        parts = [nests.flatten(x)[place] for place in self.moving]
        return [part if is_smooth(part) else xp.astype(part, "float32") for part in parts]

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


def between(start: Point, end: Point, share: Tensor) -> Point:
    return [first + xp.astype(share, first.dtype) * (last - first) for first, last in zip(start, end, strict=True)]


class _Embeddings:
    """A hook that reads the embeddings' outputs, and may put others in their place before another hook sees them."""

    def __init__(
        self, is_embedding: dict[int, bool], others: Iterator[Tensor] | None = None, then: Hook | None = None
    ) -> None:
        self._is_embedding, self._others, self._then = is_embedding, others, then
        self.seen: list[Tensor] = []

    def note(self, call: LayerCall) -> None:
        if id(call.layer) in self._is_embedding and is_smooth(call.output):
            given = [part for part in nests.flatten(call.inputs) if is_tensor(part)]
            if self._is_embedding[id(call.layer)] or not any(map(is_smooth, given)):
                self.seen.append(call.output)
                if self._others is not None:
                    call.output = next(self._others)
        if self._then:
            self._then.note(call)

    def finish(self) -> None:
        pass
