"""The `layers=` argument: names, patterns, a predicate, or "activations"."""

import fnmatch
from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

from dxnb.backends.base import adapt
from dxnb.backends.records import Leaf
from dxnb.core import checks
from dxnb.core.arguments import option
from dxnb.core.errors import Error, summarize_error
from dxnb.core.types import Layer, Model

Selection: TypeAlias = str | Iterable[str] | Callable[[Layer], bool] | None


def settled(layers: Selection) -> Selection:
    """Check the argument's form, and read a one-shot iterable into a list."""
    if layers is None or isinstance(layers, str) or (callable(layers) and not hasattr(layers, "weights")):
        return layers
    names = list(layers) if isinstance(layers, Iterable) else []
    if not names or not all(isinstance(name, str) for name in names):
        raise Error(
            f"{option('layers', checks.brief(layers))} selects nothing. Pass layer names or patterns such as "
            "['conv*', 'fc1'], a function from a layer to a bool, or 'activations'."
        )
    return names


def select(
    model: Model, layers: Selection, leaves: Sequence[Leaf], left_out: Sequence[tuple[str, str]] = ()
) -> set[str]:
    """The keys of the chosen leaves."""
    if layers is None:
        return {leaf.key for leaf in leaves}
    if layers == "activations" or callable(layers):
        wanted = layers if callable(layers) else adapt(model).is_nonlinear
        chosen = {leaf.key for leaf in leaves if _ask(wanted, leaf)}
        if not chosen:
            raise Error(
                f"{option('layers', checks.brief(layers))} selects no layer. Leave {option('layers')} out to count "
                "them all."
            )
        return chosen
    keys = [leaf.key for leaf in leaves]
    names = [layers] if isinstance(layers, str) else layers
    return {key for name in names for key in _matching(name, keys, dict(left_out))}


def _ask(predicate: Callable[[Layer], bool], leaf: Leaf) -> bool:
    try:
        return bool(predicate(leaf.layer))
    except Exception as error:
        raise Error(
            f"{option('layers')} failed on layer {leaf.key!r}: {summarize_error(error)}. "
            "It is given each layer in turn, and must answer for all of them."
        ) from error


def _matching(name: str, keys: list[str], left_out: dict[str, str]) -> list[str]:
    if name in keys:
        return [name]
    if matches := [key for key in keys if key.startswith(f"{name}/") or fnmatch.fnmatchcase(key, name)]:
        return matches
    if name in left_out:
        raise Error(
            f"{option('layers')} names {name!r}, which has no neurons: it {left_out[name]}. Choose another layer."
        )
    raise Error(f"{option('layers')} names {name!r}, which is no layer of this model. {checks.suggest(name, keys)}")
