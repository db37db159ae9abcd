"""Trace a model once to learn which layers run, in what order, and what each puts out."""

import contextlib
from collections.abc import Callable
from typing import Any

from dxnb.backends.records import LeafFacts, Output, Structure, width_of
from dxnb.backends.tensorflow import hooks, layer_kinds, tree
from dxnb.backends.tensorflow.layer_call import LayerCall
from dxnb.backends.tensorflow.runtime import keras, tf
from dxnb.backends.tensorflow.weights import architecture
from dxnb.core.arguments import argument
from dxnb.core.errors import Error, summarize_error
from dxnb.core.interrupts import DeferInterrupt
from dxnb.core.types import Layer, Model, Nest

# Only traced, never run. An odd size tells an output's batch axis from a sequence of the same length.
_PROBE_BATCH = 1013
_PASSES_ON = "only rearranges or passes on values"


class _Outputs:
    """A hook that records the shape and dtype of each layer's output."""

    def __init__(self, batch: int | None) -> None:
        self.batch = batch
        self.seen: list[tuple[Layer, Any]] = []

    def note(self, call: LayerCall) -> None:
        is_dense = isinstance(call.output, tf.Tensor)
        self.seen.append((call.layer, tf.TensorSpec.from_tensor(call.output) if is_dense else None))

    def finish(self) -> None:
        pass


def trace_structure(model: Model, args: Nest, kwargs: dict[str, Any] | None = None) -> Structure:
    """`args` and `kwargs` are a call's, holding tensors or their specs. An unbuilt model is built."""
    _check_callable(model)
    call = (tuple(args), {**(kwargs or {}), "training": False})
    attempts: list[Callable[[], _Outputs]] = [
        lambda: _trace(model, call, _PROBE_BATCH),
        lambda: _trace(model, call, None),  # Its batch size is fixed.
    ]
    if tf.executing_eagerly() and not any(isinstance(part, tf.TypeSpec) for part in keras.tree.flatten(call)):
        attempts.append(lambda: _watch(model, call))  # It looks at values in Python.
    if not model.built:
        with contextlib.suppress(Exception):  # The attempts below meet the same fault, and report it.
            _trace(model, call, -1)  # Built with a free batch size, not the probe's.
    for attempt in attempts:
        try:
            return _summarise(model, attempt())
        except Exception as error:
            cause = summarize_error(error)
    shapes = ", ".join(f"{tuple(part.shape)} {part.dtype.name}" for part in _tensors(call))
    raise Error(
        f"{argument('x')} of shape {shapes} does not run through model {model.name!r}: {cause}. Pass what "
        "model.predict takes."
    )


def _check_callable(model: Model) -> None:
    if type(model).call is keras.Model.call and "call" not in vars(model):
        parts = ", ".join(repr(name) for name, part in vars(model).items() if isinstance(part, keras.Model))
        raise Error(
            f"model {model.name!r} has no call, so no input runs through it as a whole. "
            + (f"Pass one of its parts, which are its attributes {parts}." if parts else "Give it one.")
        )


def _is_tensor(part: Any) -> bool:
    return isinstance(part, tf.TypeSpec) or tf.is_tensor(part)


def _tensors(call: Nest) -> list[Any]:
    return [part for part in keras.tree.flatten(call) if _is_tensor(part)]


def _watch(model: Model, call: Nest) -> _Outputs:
    outputs = _Outputs(_tensors(call)[0].shape[0])
    # In a stateless scope, the pass leaves no losses or updated states behind.
    with DeferInterrupt(), keras.StatelessScope(), hooks.private_pass(model, outputs):
        model(*call[0], **call[1])
    return outputs


def _trace(model: Model, call: Nest, batch: int | None) -> _Outputs:
    """Trace at this batch size: None keeps the call's own, and -1 leaves it free."""
    found = []

    def spec(part: Any) -> Any:
        given = part if isinstance(part, tf.TypeSpec) else tf.type_spec_from_value(part)
        if batch is None or not isinstance(given, tf.TensorSpec) or not given.shape.rank:
            return given
        return tf.TensorSpec([None if batch < 0 else batch, *given.shape[1:]], given.dtype)

    def run(tensors: list[Any]) -> None:
        remaining = iter(tensors)
        filled = keras.tree.map_structure(lambda part: next(remaining) if _is_tensor(part) else part, call)
        found.append(_watch(model, filled))

    # Weights made during the trace get their values when this outer scope closes, outside any graph.
    with DeferInterrupt(), tf.init_scope(), keras.StatelessScope():
        tf.function(run, autograph=False).get_concrete_function([spec(part) for part in _tensors(call)])
    return found[-1]


def _summarise(model: Model, outputs: _Outputs) -> Structure:
    leaves = tree.leaves(model)
    positions = {id(leaf.layer): position for position, leaf in enumerate(leaves)}
    seen = [(layer, spec, *_declared_order(layer, spec)) for layer, spec in outputs.seen if id(layer) in positions]
    # By rank, as the latest layer that declares an order has it. Until one has, as the first will.
    channels_first = {rank: declared for _, _, rank, declared in reversed(seen) if declared is not None}
    reasons: dict[int, str] = {}
    # The model's own output comes last. If even its length is unknown, an unknown length is no bad sign.
    last = outputs.seen[-1][1] if outputs.seen else None
    rows_are_known = not (last and last.shape.rank and last.shape[0] is None)
    lengths = {outputs.batch} if rows_are_known else {outputs.batch, None}
    found = []
    for layer, spec, rank, declared in seen:
        position = positions[id(layer)]
        if declared is not None:
            channels_first[rank] = declared
        axis = 0 if channels_first.get(rank) else -1
        if reason := _why_no_neurons(layer, spec, axis, lengths):
            reasons[position] = reason
        else:
            found.append(Output(position, tuple(spec.shape[1:]), axis, _precision(layer, spec)))
    for position in set(range(len(leaves))) - {output.position for output in found}:
        idle = "does not run at inference, or only inside a loop or branch"
        reasons.setdefault(position, _PASSES_ON if layer_kinds.passes_values_on(leaves[position].layer) else idle)
    left_out = [(leaves[position].key, reason) for position, reason in sorted(reasons.items())]
    left_out += [(name, "is a raw operation, not a layer") for name in tree.raw_operations(model)]
    counted = tuple(output for output in found if output.position not in reasons)
    facts = tuple(
        LeafFacts(leaf.key, type(leaf.layer).__name__, layer_kinds.ends_squashed(leaf.layer), bool(leaf.layer.weights))
        for leaf in leaves
    )
    return Structure(architecture(model), facts, counted, tuple(left_out), rows_are_known)


def _declared_order(layer: Layer, spec: Any) -> tuple[int, bool | None]:
    rank = (spec and spec.shape.rank) or 0
    return rank, layer_kinds.declares_channels_first(layer, rank) if rank > 2 else None


def _precision(layer: Layer, spec: Any) -> str:
    return str(layer.compute_dtype if layer.compute_dtype in ("float16", "bfloat16") else spec.dtype.name)


def _why_no_neurons(layer: Layer, spec: Any, axis: int, lengths: set[int | None]) -> str | None:
    if layer_kinds.passes_values_on(layer):
        return _PASSES_ON
    if spec is None or not spec.dtype.is_floating:
        return "has no dense floating-point output"
    if not spec.shape.rank or spec.shape[0] not in lengths:
        return "has no row of output for each input"
    if not width_of(tuple(spec.shape[1:]), axis, "channel"):
        return "has no fixed number of channels"
    return None
