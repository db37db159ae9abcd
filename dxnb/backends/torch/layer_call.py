"""One call of one module, as a hook sees it: with a row for each input, and safe from later changes in place."""

from collections.abc import Mapping
from typing import Any

import torch
from torch.nn.utils import rnn

from dxnb.backends.torch import layer_kinds, logits, tensors
from dxnb.core.types import Layer, Nest, Tensor


class LayerCall:
    """`backends.records.LayerCall` documents the members that the algorithms use."""

    def __init__(self, layer: Layer, given: Any, result: Any, batch_axis: int | None, padding: Tensor | None) -> None:
        """`padding` is the model's attention mask: (inputs, steps), and 0 where a step is padding."""
        self.layer, self.given, self.result = layer, given, result
        self.before: Tensor | None = None  # A ReLU's input, where a gradient may be wanted through it.
        self.n_writes_before = 0  # To its input, which the module may then have changed in place.
        self._batch_axis, self._padding = batch_axis, padding
        self._first = first = first_output(result)
        self._held: Tensor | None = None
        if isinstance(first, rnn.PackedSequence):
            first, lengths = rnn.pad_packed_sequence(first, batch_first=True)
            steps = torch.arange(first.shape[1], device=first.device)
            self._padding = steps < tensors.converted(lengths, first.device)[:, None]
        elif batch_axis:
            first = first.movedim(batch_axis, 0)
        self.raw = first  # To be read at once. The model may overwrite it.

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(getattr(self.raw, "shape", ()))

    @property
    def inputs(self) -> Nest:
        return tensors.detached(self.given.data if isinstance(self.given, rnn.PackedSequence) else self.given)

    @property
    def has_kernel(self) -> bool:
        return layer_kinds.has_kernel(self.layer)

    @property
    def output(self) -> Tensor:
        if self._held is None and isinstance(self.raw, torch.Tensor):
            self._held = logits.carried(self.raw, tensors.wrapped(self.raw))
        return self._held

    @output.setter
    def output(self, value: Tensor) -> None:
        self._held = self.raw = value

    def mask(self, channel_axis: int) -> Tensor | None:
        """(inputs, steps, 1), and False where a sequence of vectors is padding."""
        if self._padding is None or len(self.shape) != 3 or channel_axis == 0:
            return None
        return self._padding.bool()[..., None] if self._padding.shape == self.shape[:2] else None

    def passed_on(self) -> Any:
        """What the model goes on with. An output that a hook holds is copied, for a next layer that works in place."""
        if self._held is None:
            return self.result
        output = logits.carried(self._held, self._held.clone())
        if isinstance(self._first, rnn.PackedSequence):
            output = _packed_like(self._first, output)
        elif self._batch_axis:
            output = output.movedim(0, self._batch_axis)
        return _with_first(self.result, output)


def first_output(result: Any) -> Any:
    if isinstance(result, Mapping | list | tuple) and not isinstance(result, rnn.PackedSequence):
        return first_output(next(iter(result.values() if isinstance(result, Mapping) else result), None))
    return result


def _with_first(result: Any, first: Any) -> Any:
    if isinstance(result, torch.Tensor | rnn.PackedSequence):
        return first
    if isinstance(result, Mapping):
        key: Any = next(iter(result))
        result[key] = _with_first(result[key], first)  # type: ignore[index]
        return result
    parts = [_with_first(result[0], first), *result[1:]]
    return result._make(parts) if hasattr(result, "_make") else type(result)(parts)


def _packed_like(packed: Any, padded: Tensor) -> Any:
    by_length = padded if packed.sorted_indices is None else padded[packed.sorted_indices]
    steps = [by_length[:size, step] for step, size in enumerate(packed.batch_sizes.tolist())]
    return packed._replace(data=torch.cat(steps))
