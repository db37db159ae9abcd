"""A model as dxnb runs it: traced, and fused with whatever reads its neurons."""

import contextlib
import weakref
from collections.abc import Callable, Hashable
from typing import Any

from dxnb.backends.records import Leaf, Structure
from dxnb.backends.tensorflow import hooks, layer_kinds, tree
from dxnb.backends.tensorflow.compile import batch_spec, trace
from dxnb.backends.tensorflow.errors import noticing_full_memory
from dxnb.backends.tensorflow.runtime import keras, tf
from dxnb.backends.tensorflow.trace import trace_structure
from dxnb.backends.tensorflow.xla import XlaFallback
from dxnb.core.errors import Error, summarize_error
from dxnb.core.types import Model, Nest
from dxnb.model import selection
from dxnb.model.activations import ActivationHook, Activations, HookPlan
from dxnb.model.cache import cached
from dxnb.model.layout import Layout

_VALUES_PER_BATCH, _VALUES_PER_CALL = 2**29, 2**24
BACKWARD_COST = 4  # A backward pass keeps each activation and its gradient, where a forward pass lets them go.


def structure_of(model: Model, sample: Nest) -> Structure:
    if not model.built:
        trace_structure(model, [sample])
    key = "survey", repr(keras.tree.map_structure(batch_spec, sample))
    return cached(model, key, lambda: trace_structure(model, [sample]))


def default_batch_size(*structures: Structure, cost: int = 1) -> int:
    """256, or less where `cost` times the activations of so many inputs would take gigabytes."""
    return max(
        1, min(256, _VALUES_PER_BATCH // max(1, cost * sum(structure.values_per_input for structure in structures)))
    )


def default_row_count(structure: Structure) -> int:
    """For many variants of each input. A small model takes thousands at once, which spares it the cost of calls."""
    return max(
        default_batch_size(structure, cost=BACKWARD_COST), min(4096, _VALUES_PER_CALL // structure.values_per_input)
    )


def choose_layout(
    model: Model, structure: Structure, neurons: str, layers: selection.Selection, like: Layout | None = None
) -> Layout:
    """The layers that `layers` selects; without it, those of `like`, or else all."""
    groups, leaves = structure.groups(model, neurons), tree.leaves(model)
    if not groups:
        raise Error(
            f"model {model.name!r} has no neurons: no layer with a floating-point output runs in its call. "
            "Pass the inner model that does the work."
        )
    if layers is None and like is not None:
        chosen = {group.key for group in groups if group.identity in like.identities}
        if len(chosen) != len(like.groups):
            raise Error(
                f"profile= describes other neurons than model {model.name!r} has for these inputs. "
                "Profile this model on inputs of the same size."
            )
    else:
        candidates = [Leaf(group.key, leaves[group.position].layer) for group in groups]
        chosen = selection.select(layers, candidates, structure.left_out)
    unchosen = [(group.key, "is not among the chosen layers") for group in groups if group.key not in chosen]
    counted = tuple(group for group in groups if group.key in chosen)
    return Layout(model.name, neurons, structure.architecture, counted, (*structure.left_out, *unchosen))


class FusedPass:
    """The forward pass and `consume(frame, state)` as one graph. `state` is passed in, so it can be reused."""

    def __init__(self, model: Model, plan: HookPlan, consume: Callable[[Activations, Any], Any]) -> None:
        self._model = weakref.ref(model)
        self._plan = plan
        self._consume = consume
        self._xla = XlaFallback([model])
        self._functions = {jit: tf.function(self._run, autograph=False, jit_compile=jit) for jit in (False, True)}
        self._graphs: dict[tuple[str, bool], Callable[[Nest, Any], Any]] = {}
        self._widest: Nest | None = None
        self._may_widen = plan.layout.neurons == "channel" and not any(
            layer_kinds.needs_known_length(layer) for _, layer in tree.descend(model)
        )

    def __call__(self, batch: Nest, state: Any) -> Any:
        parts = [part for part in keras.tree.flatten(batch) if part is not None]
        form = repr([(type(part), part.shape.as_list(), part.dtype) for part in parts])

        def call(jit_compile: bool) -> Any:
            if (form, jit_compile) not in self._graphs:
                self._graphs[form, jit_compile] = self._graph_for(batch, state, jit_compile)
            return self._graphs[form, jit_compile](batch, state)

        try:
            with noticing_full_memory(parts[0].shape[0]):
                return self._xla.run(call)
        except (tf.errors.OpError, ValueError, TypeError) as error:
            raise Error(
                f"x does not run through the model: {summarize_error(error)}. Pass what model.predict takes."
            ) from None

    def _graph_for(self, batch: Nest, state: Any, jit_compile: bool) -> Callable[[Nest, Any], Any]:
        """The most general graph that the model allows: for any size, for this one alone, or none."""
        spec = keras.tree.map_structure(batch_spec, batch)
        if self._widest is not None and self._may_widen:
            with contextlib.suppress(ValueError):  # Another structure: start afresh.
                spec = keras.tree.map_structure(_widen, spec, self._widest)
        self._widest = spec
        for inputs in (spec, batch):
            try:
                graph = trace(self._functions[jit_compile], inputs, state)
            except Exception:
                continue
            return graph
        return self._run

    def _run(self, batch: Nest, state: Any) -> Any:
        model: Model = self._model()
        reader = ActivationHook(self._plan, batch)
        with hooks.private_pass(model, reader):
            model(batch, training=False)
        activations = reader.activations()
        return None if activations is None else self._consume(activations, state)


def kept_pass(
    model: Model,
    structure: Structure,
    layout: Layout,
    key: Hashable,
    consume: Callable[[Activations, Any], Any],
    *,
    with_extremes: bool = False,
) -> FusedPass:
    """Kept with the model, so that a second run does not trace. `key` stands for `consume`."""

    def made() -> FusedPass:
        return FusedPass(model, HookPlan(model, structure, layout, with_extremes=with_extremes), consume)

    return cached(model, (key, layout, bool(model.jit_compile)), made)


def _widen(spec: Any, other: Any) -> Any:
    return None if spec is None else spec.most_specific_common_supertype([other]) or spec
