"""Read the layers' whole outputs in one call, and put others in their place."""

from collections.abc import Callable, Mapping
from typing import TypeAlias

from dxnb.backends.base import xp
from dxnb.backends.records import LayerCall
from dxnb.core.types import Tensor
from dxnb.model.activations import HookPlan
from dxnb.model.layout import Layout

LayerOutputs: TypeAlias = list[list[Tensor]]  # For each counted layer, its output at each of its calls.
Change: TypeAlias = Callable[[int, int, Tensor], Tensor]  # Of the layer's number, the call's number and the output.


class Swapper:
    """Watches one call. For a layer in `squashed`, the output is what its softmax or sigmoid is applied to."""

    def __init__(self, plan: HookPlan, squashed: Mapping[int, str], change: Change | None = None) -> None:
        self._plan, self._squashed, self._change = plan, squashed, change
        self.seen: LayerOutputs = [[] for _ in plan.layout.groups]

    def note(self, call: LayerCall) -> None:
        if (layer := self._plan.group_index(call)) is None:
            return
        ending = self._squashed.get(layer)
        own = self._plan.backend.logits(call.output, ending) if ending else call.output
        changed = self._change(layer, len(self.seen[layer]), own) if self._change else own
        self.seen[layer].append(own)
        if changed is not own:
            changed = xp.astype(changed, own.dtype)
            call.output = (
                xp.astype(self._plan.backend.squash(changed, ending), call.output.dtype) if ending else changed
            )

    def finish(self) -> None:
        pass


def widened(tensor: Tensor) -> Tensor:
    """Sums and differences lose too much in 16 bits."""
    return tensor if xp.dtype_name(tensor) == "float64" else xp.astype(tensor, "float32")


def over_output(by_neuron: Tensor, output: Tensor, layout: Layout, layer: int) -> Tensor:
    """(rows, neurons), shaped to broadcast over the layer's output."""
    group = layout.groups[layer]
    if layout.neurons == "element" or not group.shape:
        return xp.reshape(by_neuron, [-1, *group.shape])
    space = [1] * (len(output.shape) - 2)
    return xp.reshape(by_neuron, [-1, group.width, *space] if group.channel_axis == 0 else [-1, *space, group.width])


def by_neuron(reduce: Callable[..., Tensor], output: Tensor, layout: Layout, layer: int) -> Tensor:
    """(rows, neurons): the layer's output, reduced over each neuron's feature map."""
    group, rank = layout.groups[layer], len(output.shape)
    if layout.neurons == "element" or rank <= 2:
        return xp.reshape(output, [-1, group.width])
    if group.channel_axis == 0:
        return reduce(output, list(range(2, rank)))
    for _ in range(rank - 2):  # An axis at a time is faster on a CPU.
        output = reduce(output, 1)
    return output
