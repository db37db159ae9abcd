"""A model as dxnb runs it: traced, and fused with whatever reads its neurons."""

from collections.abc import Callable, Hashable
from typing import Any

from dxnb.backends.base import adapt
from dxnb.backends.records import Leaf, Structure
from dxnb.core import nests
from dxnb.core.arguments import argument, option
from dxnb.core.errors import Error, ModelError, summarize_error
from dxnb.core.types import Model, Nest
from dxnb.data.reader import DEFAULT_BATCH_SIZE
from dxnb.model import selection
from dxnb.model.activations import ActivationHook, Activations, HookPlan
from dxnb.model.cache import cached
from dxnb.model.layout import Layout, neuron_groups

_VALUES_PER_BATCH, _VALUES_PER_CALL = 2**29, 2**24
BACKWARD_COST = 4  # A backward pass keeps each activation and its gradient, where a forward pass lets them go.


def structure_of(model: Model, sample: Nest | None) -> Structure:
    """For inputs like `sample`. Raises an Error if that is None, and the model declares none."""
    adapter = adapt(model)

    def traced() -> Structure:
        if (structure := adapter.structure(sample)) is None:
            raise Error(f"model {adapter.name!r} declares no inputs. Call it on some first.")
        return structure

    def form(part: Any) -> Any:
        return None if part is None else (type(part), part.dtype, tuple(part.shape)[1:])

    if not adapter.is_built():
        traced()  # It makes weights, which would empty the cache.
    return cached(model, ("structure", repr(nests.map_structure(form, sample))), traced)


def default_batch_size(*structures: Structure, cost: int = 1) -> int:
    """DEFAULT_BATCH_SIZE, or less where `cost` times the activations of so many inputs would take gigabytes."""
    per_input = cost * sum(structure.values_per_input for structure in structures)
    return max(1, min(DEFAULT_BATCH_SIZE, _VALUES_PER_BATCH // max(1, per_input)))


def default_row_count(structure: Structure) -> int:
    """For many variants of each input. A small model takes thousands at once, which spares it the cost of calls."""
    return max(
        default_batch_size(structure, cost=BACKWARD_COST), min(4096, _VALUES_PER_CALL // structure.values_per_input)
    )


def choose_layout(
    model: Model, structure: Structure, neurons: str, layers: selection.Selection, like: Layout | None = None
) -> Layout:
    """The layers that `layers` selects; without it, those of `like`, or else all."""
    groups, leaves = neuron_groups(structure, neurons), adapt(model).leaves()
    if not groups:
        raise Error(
            f"model {adapt(model).name!r} has no neurons: no layer with a floating-point output runs in its call. "
            "Pass the inner model that does the work."
        )
    if layers is None and like is not None:
        chosen = {group.key for group in groups if group.identity in like.identities}
        if len(chosen) != len(like.groups):
            raise Error(
                f"{option('profile')} describes other neurons than model {adapt(model).name!r} has for these inputs. "
                "Profile this model on inputs of the same size."
            )
    else:
        candidates = [Leaf(group.key, leaves[group.position].layer) for group in groups]
        chosen = selection.select(model, layers, candidates, structure.left_out)
    unchosen = [(group.key, "is not among the chosen layers") for group in groups if group.key not in chosen]
    counted = tuple(group for group in groups if group.key in chosen)
    return Layout(adapt(model).name, neurons, structure.architecture, counted, (*structure.left_out, *unchosen))


class FusedPass:
    """The forward pass and `consume(activations, state)`, compiled as one that serves many a `state`."""

    def __init__(
        self,
        model: Model,
        structure: Structure,
        layout: Layout,
        consume: Callable[[Activations, Any], Any],
        *,
        with_extremes: bool,
    ) -> None:
        self._adapter, self._consume, length = adapt(model), consume, default_batch_size(structure)
        self._plan = HookPlan(model, structure, layout, with_extremes=with_extremes, default_length=length)
        any_shape = layout.neurons == "channel" and not self._adapter.needs_fixed_shape()
        self._compiled = self._adapter.backend.compile(self._run, models=[model], any_shape=any_shape)

    def __call__(self, batch: Nest, state: Any) -> Any:
        try:
            return self._compiled(batch, state)
        except (ModelError, ValueError, TypeError) as error:
            cause = summarize_error(error)
            raise Error(
                f"{argument('x')} does not run through the model: {cause}. Pass what the model takes."
            ) from None

    def _run(self, batch: Nest, state: Any) -> Any:
        self._adapter.forward(batch, hook := ActivationHook(self._plan, batch))
        activations = hook.activations()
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
        return FusedPass(model, structure, layout, consume, with_extremes=with_extremes)

    return cached(model, (key, layout), made)
