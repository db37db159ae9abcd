"""Run a model on two rows and on three, to learn which layers run, what each puts out, and where its rows lie."""

import contextlib
from typing import Any, NamedTuple

import torch

from dxnb.backends.records import Leaf, LeafFacts, Output, Structure
from dxnb.backends.torch import errors, internals, layer_kinds, passes, signature, state, tensors, tree, weights
from dxnb.backends.torch.hooks import Findings
from dxnb.backends.torch.layer_call import LayerCall
from dxnb.backends.torch.signature import Arguments
from dxnb.core import nests
from dxnb.core.arguments import argument, either
from dxnb.core.errors import Error, summarize_error
from dxnb.core.interrupts import DeferInterrupt
from dxnb.core.types import Layer, Model, Tensor

_PASSES_ON = "only rearranges or passes on values"
_LENGTHS = (2, 3)


class _Seen(NamedTuple):
    """One call of one layer."""

    layer: Layer
    shape: tuple[int, ...]
    precision: str | None  # None if its output is not dense and floating-point.
    is_new: bool  # False for a view of its input, or of the output of a layer inside it.
    batch_axis: int | None = None


class _Outputs:
    """A hook that records each layer's output, without its values."""

    def __init__(self) -> None:
        self.seen: list[_Seen] = []
        self._latest: tuple[Tensor, int] | None = None

    def note(self, call: LayerCall) -> None:
        output = call.raw
        if not (_is_dense(output) and output.is_floating_point()):
            self.seen.append(_Seen(call.layer, call.shape, None, True))
            return
        is_view = _share_memory(output, call.given) and internals.n_writes(call.given) == call.n_writes_before
        if self._latest and tree.children(call.layer):
            is_view |= _share_memory(output, self._latest[0]) and internals.n_writes(output) == self._latest[1]
        if not is_view:
            self._latest = output, internals.n_writes(output)
        self.seen.append(_Seen(call.layer, call.shape, tensors.name_of(output.dtype), not is_view))

    def finish(self) -> None:
        pass


def _is_dense(x: Any) -> bool:
    return isinstance(x, torch.Tensor) and x.layout == torch.strided and not x.is_nested


def _share_memory(one: Tensor, other: Any) -> bool:
    return _is_dense(other) and one.untyped_storage() is other.untyped_storage()


def trace_structure(model: Model, call: Arguments, findings: Findings) -> Structure:
    """A lazy module is built. Nothing else changes, not even the next random number."""
    given = [
        part for part in nests.flatten(signature.inputs_of(model, call)) if isinstance(part, torch.Tensor) and part.ndim
    ]
    length = len(given[0]) if given else 0
    # A lazy module draws its first weights, which must be those that it would have had without dxnb.
    is_built, device = state.is_built(model), state.device_of(model)
    with DeferInterrupt(), state.random_state_preserved(device) if is_built else contextlib.nullcontext():
        try:
            seen = _traced(model, call, findings, length)
        except Error:
            raise
        except Exception as error:
            raise _refusal(model, given, error) from None
    if not state.autocast_dtype(device):
        findings.precisions = {one.precision for one in seen if one.precision}
    for one in seen:
        if one.batch_axis:
            findings.batch_axes.setdefault(one.layer, {})[len(one.shape)] = one.batch_axis
    return _summarise(model, [*tree.leaves(model), *findings.functions.leaves(model)], seen)


def _refusal(model: Model, given: list[Tensor], error: Exception) -> Error:
    shapes = ", ".join(f"{tuple(part.shape)} {tensors.name_of(part.dtype)}" for part in given)
    fix = "Pass a batch of what its forward takes."
    if errors.is_out_of_memory(error):
        fix = "Pass smaller inputs, or free the device of other models."
    elif given and given[0].ndim == 4 and given[0].shape[-1] in (1, 3) and given[0].shape[1] not in (1, 3):
        rows, columns, n_channels = given[0].shape[1:]
        way = either("np.moveaxis(x, -1, 1)", f"them so, or for a folder --shape {n_channels} {rows} {columns}")
        fix = f"PyTorch takes pictures with their channels first: pass {way}."
    name = layer_kinds.kind_of(tree.unwrapped(model))
    return Error(
        f"{argument('x')} of shape {shapes} does not run through model {name!r}: {summarize_error(error)}. {fix}"
    )


def _traced(model: Model, call: Arguments, findings: Findings, length: int) -> list[_Seen]:
    def run(n_rows: int | None) -> list[_Seen]:
        def resized(part: Any) -> Any:
            has_rows = n_rows is not None and _is_dense(part) and part.ndim and len(part) == length
            return part[:1].repeat(n_rows, *[1] * (part.ndim - 1)) if has_rows else part

        with torch.inference_mode(False):
            own = nests.map_structure(resized, signature.copied(call))
        kept = state.Kept(model)
        try:
            passes.infer(model, own, findings, outputs := _Outputs(), is_trace=True)
        finally:
            findings.moves_state = kept.restore()
        return outputs.seen

    with contextlib.suppress(Exception):  # Its batch size may be fixed. Any other fault shows again below.
        few, more = map(run, _LENGTHS)
        if [id(one.layer) for one in few] == [id(one.layer) for one in more]:
            pairs = zip(few, more, strict=True)
            return [one._replace(batch_axis=_grown_axis(one.shape, other.shape)) for one, other in pairs]
    return [one._replace(batch_axis=0 if one.shape[:1] == (length,) else None) for one in run(None)]


def _grown_axis(few: tuple[int, ...], more: tuple[int, ...]) -> int | None:
    grown = [(axis, sizes) for axis, sizes in enumerate(zip(few, more, strict=False)) if sizes[0] != sizes[1]]
    return grown[0][0] if len(few) == len(more) and len(grown) == 1 and grown[0][1] == _LENGTHS else None


def _summarise(model: Model, leaves: list[Leaf], seen: list[_Seen]) -> Structure:
    positions = {id(leaf.layer): position for position, leaf in enumerate(leaves)}
    reasons: dict[int, str] = {}
    found = []
    orders = _ChannelOrders()
    for one in seen:
        if (position := positions.get(id(one.layer))) is None:
            continue
        if reason := _why_no_neurons(one):
            reasons[position] = reason
        else:
            shape = tuple(size for axis, size in enumerate(one.shape) if axis != one.batch_axis)
            found.append(Output(position, shape, orders.axis(one.layer, shape), str(one.precision)))
    for position in set(range(len(leaves))) - {output.position for output in found}:
        is_passing = layer_kinds.passes_values_on(leaves[position].layer)
        reasons.setdefault(position, _PASSES_ON if is_passing else "does not run at inference")
    facts = tuple(
        LeafFacts(
            leaf.key,
            layer_kinds.kind_of(leaf.layer),
            layer_kinds.ends_squashed(leaf.layer),
            next(leaf.layer.parameters(), None) is not None,
        )
        for leaf in leaves
    )
    counted = tuple(output for output in found if output.position not in reasons)
    left_out = tuple((leaves[position].key, reason) for position, reason in sorted(reasons.items()))
    return Structure(weights.architecture(model), facts, counted, left_out, rows_are_known=True)


class _ChannelOrders:
    """A layer that declares no order has that of the latest output of the same shape, or else of the same rank."""

    def __init__(self) -> None:
        self._is_first: dict[int | tuple[int, ...], bool] = {}

    def axis(self, layer: Layer, shape: tuple[int, ...]) -> int:
        if len(shape) < 2:
            return -1
        is_first = layer_kinds.declares_channels_first(layer, shape)
        if is_first is None:
            is_first = self._is_first.get(shape, self._is_first.get(len(shape), len(shape) > 2))
        self._is_first[shape] = self._is_first[len(shape)] = is_first
        return 0 if is_first else -1


def _why_no_neurons(one: _Seen) -> str | None:
    if layer_kinds.passes_values_on(one.layer) or not one.is_new:
        return _PASSES_ON
    if one.precision is None or 0 in one.shape:
        return "has no dense floating-point output"
    return "has no row of output for each input" if one.batch_axis is None else None
