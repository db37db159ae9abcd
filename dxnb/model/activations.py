"""Turn the layers' outputs of one call into one matrix of neuron values."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from dxnb.backends.base import adapt, is_tensor, xp
from dxnb.backends.records import LayerCall, LayerValues, Structure, width_of
from dxnb.core import nests
from dxnb.core.arguments import argument, option
from dxnb.core.errors import Error
from dxnb.core.types import Model, Nest, Tensor
from dxnb.model.layout import Layout, NeuronGroup, n_calls, neuron_groups


class Activations(NamedTuple):
    """A row for each input. Where layers are shared, a further block of rows for each further call."""

    n_calls: int
    values: Tensor  # (rows, neurons), float32
    present: Tensor | None  # (rows, neurons): False for padding and for layers that did not run. None: all.
    extremes: Any  # The least and the greatest of each layer's whole output, (rows, layers) each, if asked for.


class ActivationHook:
    """Watches one call. Each output is reduced as it appears, so that no feature map is kept."""

    def __init__(self, plan: "HookPlan", inputs: Nest) -> None:
        self._plan = plan
        self._inputs = inputs
        self._outputs = plan.backend.output_reader(
            plan.layout.neurons,
            with_extremes=plan.with_extremes,
            with_gradient=plan.with_gradient,
            default_length=plan.default_length,
        )
        self._readings: list[list[LayerValues]] = [[] for _ in plan.layout.groups]

    def note(self, call: LayerCall) -> None:
        if (index := self._plan.group_index(call)) is not None:
            self._readings[index].append(self._outputs.read(call, self._plan.layout.groups[index]))

    def finish(self) -> None:
        pass

    def activations(self) -> Activations | None:
        """None if no counted layer ran."""
        readings = [
            self._with_a_row_each(calls, n) for calls, n in zip(self._readings, self._plan.n_calls, strict=True)
        ]
        first = next((calls[0] for calls in readings if calls), None)
        if first is None:
            return None
        blocks = [
            [
                calls[call] if call < len(calls) else _absent(first.values, width)
                for calls, width in zip(readings, self._plan.layout.widths, strict=True)
            ]
            for call in range(max(map(len, readings)))
        ]

        def joined(pieces: Sequence[Sequence[Tensor]], join: Callable[..., Tensor] = xp.concat) -> Tensor:
            whole = xp.concat([join(list(block), axis=1) for block in pieces], axis=0)
            return whole if self._plan.with_gradient else xp.stop_gradient(whole)

        present = extremes = None
        if any(reading.present is not None for block in blocks for reading in block):
            present = joined([[_presence(reading) for reading in block] for block in blocks])
        if self._plan.with_extremes:
            floor = joined([[reading.floor for reading in block] for block in blocks], xp.stack)
            extremes = floor, joined([[reading.ceiling for reading in block] for block in blocks], xp.stack)
        values = joined([[reading.values for reading in block] for block in blocks])
        return Activations(len(blocks), values, present, extremes)

    def _with_a_row_each(self, calls: list[LayerValues], n_traced: int) -> list[LayerValues]:
        """A call that the trace did not see, one made only in training say, may be on other rows than the inputs."""
        if self._plan.rows_are_known and len(calls) <= n_traced:
            return calls
        return [_fitted(reading, self._inputs) for reading in calls]


class HookPlan:
    """Which outputs to read. It knows layers by id, so that it keeps no model alive."""

    def __init__(
        self,
        model: Model,
        structure: Structure,
        layout: Layout,
        *,
        with_extremes: bool,
        with_gradient: bool = False,
        default_length: int = 1,
    ) -> None:
        self.default_length = default_length
        self.backend = adapt(model).backend
        self.with_gradient = with_gradient
        self.layout = layout
        self.with_extremes = with_extremes
        self.rows_are_known = structure.rows_are_known
        self.n_calls = [n_calls(structure, group, layout.neurons) for group in layout.groups]
        leaves = adapt(model).leaves()
        indices = {group.identity: index for index, group in enumerate(layout.groups)}
        positions = {group.position for group in layout.groups}
        self._choices: dict[int, list[tuple[NeuronGroup, int | None]]] = {}
        for group in neuron_groups(structure, layout.neurons):
            if group.position in positions:
                choice = group, indices.get(group.identity)
                self._choices.setdefault(id(leaves[group.position].layer), []).append(choice)

    def group_index(self, call: LayerCall) -> int | None:
        choices = self._choices.get(id(call.layer))
        if not choices:
            return None
        shape = call.shape[1:]
        for group, index in choices:
            if width_of(shape, group.channel_axis, self.layout.neurons) == group.width:
                return index
        first = choices[0][0]
        raise Error(
            f"{argument('x')} changed size: layer {first.key!r} put out {first.shape}, and now {shape}, so its neurons "
            f"are not the same ones. Pass inputs of one size, or {option('neurons', repr('channel'))}."
        )


def _presence(reading: LayerValues) -> Tensor:
    present = True if reading.present is None else reading.present
    return xp.broadcast_to(present, xp.shape(reading.values))


def _fitted(reading: LayerValues, inputs: Nest) -> LayerValues:
    """With a row for each input. If it turns out to have other rows, it hits nothing, and the call goes on."""
    wanted = xp.shape(next(filter(is_tensor, nests.flatten(inputs))))[0]
    length = xp.shape(reading.values)[0]

    def fit(rows: Tensor | None) -> Tensor | None:
        if rows is None:
            return None
        return xp.pad(rows[:wanted], [[0, xp.maximum(0, wanted - length)], [0, 0]][: len(rows.shape)])

    present = fit(_presence(reading) & (length == wanted))
    return LayerValues(fit(reading.values), present, fit(reading.floor), fit(reading.ceiling))


def _absent(like: Tensor, width: int) -> LayerValues:
    """Of a layer that did not run, with as many rows as `like`."""
    values = xp.full([xp.shape(like)[0], width], 0, "float32", like=like)
    return LayerValues(values, xp.asarray(False, like=like), values[:, 0], values[:, 0])
