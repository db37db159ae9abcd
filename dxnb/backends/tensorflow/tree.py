"""Walk a model's nested layers, and give each leaf a unique key."""

from collections.abc import Iterator

from dxnb.backends.records import Leaf
from dxnb.backends.tensorflow import internals, layer_kinds
from dxnb.backends.tensorflow.runtime import keras
from dxnb.core.keys import UniqueKeys
from dxnb.core.types import Layer, Model


def children(layer: Layer) -> list[Layer]:
    if layer_kinds.is_opaque(layer):
        return []
    # A model lists its own layers; a built Sequential also holds a hidden Functional copy of them.
    inner = layer.layers if isinstance(layer, keras.Model) else internals.sublayers(layer)
    # Dense(activation=LeakyReLU()) is one layer with one output, not two.
    fused = None if isinstance(layer, keras.Model) else getattr(layer, "activation", None)
    built_in = type(layer).__module__.startswith("keras.")
    return [
        child for child in inner if not isinstance(child, keras.layers.InputLayer) and not (built_in and child is fused)
    ]


def descend(model: Model) -> Iterator[tuple[str, Layer]]:
    """The model and each layer inside it, once, with the path at which it first appears."""
    seen: set[int] = set()
    stack = [("", model)]
    while stack:
        path, layer = stack.pop()
        if id(layer) not in seen:
            seen.add(id(layer))
            yield path or layer.name, layer
            prefix = f"{path}/" if path else ""
            stack.extend((prefix + child.name, child) for child in reversed(children(layer)))


def leaves(model: Model) -> list[Leaf]:
    """Every layer that has no children or has weights of its own."""
    keys = UniqueKeys()
    return [
        Leaf(keys.claim(path), layer)
        for path, layer in descend(model)
        if internals.own_weights(layer) or not children(layer)
    ]


def raw_operations(model: Model) -> list[str]:
    """Steps such as `x + y` in a Functional graph, which are no layers."""
    return [
        operation.name if layer is model else f"{path}/{operation.name}"
        for path, layer in descend(model)
        if isinstance(layer, keras.Function)
        for operation in layer.operations
        if not isinstance(operation, keras.layers.Layer)
    ]
