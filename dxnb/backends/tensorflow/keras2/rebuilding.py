"""A Keras 3 model with the graph and the weights of a Keras 2 model.

Each layer becomes Keras 3's layer of the same name if that gives the same outputs, and a `Keras2Layer` if not. So no
list says which layers have changed.
"""

import contextlib
import functools
import inspect
from typing import Any

import tf_keras

from dxnb.backends.tensorflow import internals
from dxnb.backends.tensorflow.keras2 import custom, probing
from dxnb.backends.tensorflow.keras2.layers import Keras2Layer, hard_sigmoid_keras2
from dxnb.backends.tensorflow.keras2.probing import Node, Probe
from dxnb.backends.tensorflow.keras2.screening import Unreadable
from dxnb.backends.tensorflow.runtime import keras, tf
from dxnb.core.errors import summarize_error
from dxnb.core.types import Layer, Model, Nest, Tensor

_LAYER_TOLERANCE = 1e-4
_MODEL_TOLERANCE = 1e-2  # Rounding adds up from layer to layer.


def rebuilt(old: Model) -> Model:
    probe = probing.probe(old)
    # Layers that are each right may hand on other masks than in Keras 2. That matters only if a later one reads them.
    for compares_masks in (False, True):
        rebuilder = _Rebuilder(probe, compares_masks)
        if rebuilder.is_right(old, new := rebuilder.model(old)):
            return new
    raise Unreadable(rebuilder.first_to_differ(old).name, "gives other outputs in Keras 3 than in Keras 2")


class _Rebuilder:
    """Builds the Keras 3 model layer by layer, and compares it with a probe."""

    def __init__(self, probe: Probe, compares_masks: bool) -> None:
        self._probe, self._compares_masks = probe, compares_masks
        self._layers: dict[Layer, Layer] = {}  # Keras 3's for each of Keras 2's, so that a shared one stays shared.
        self._is_random = False

    def model(self, old: Model) -> Model:
        inputs = tf.nest.map_structure(_input_like, old.input)
        outputs = probing.run_graph(old, inputs, self._connect)
        if isinstance(old, tf_keras.Sequential):
            new = keras.Sequential([inputs, *(self._layers[layer] for layer in old.layers)], name=_name(old))
        else:
            new = keras.Model(inputs, outputs, name=_name(old))
        return _frozen_like(old, new)

    def _connect(self, node: Node, args: Nest, kwargs: dict[str, Any]) -> Nest:
        old = node.layer
        self._is_random |= bool(kwargs.get("training")) or "random." in str(getattr(old, "symbol", ""))
        if old not in self._layers:
            is_model = isinstance(old, tf_keras.Model)
            self._layers[old] = self.model(old) if is_model else self._layer(node, args, kwargs)
        return _call(self._layers[old], node, args, kwargs)

    def _layer(self, node: Node, args: Nest, kwargs: dict[str, Any]) -> Layer:
        if (own := custom.keras3_layer(node.layer)) is not None:
            return own
        # Keras 3 still takes some arguments that it does not list, such as LeakyReLU's `alpha`.
        for only_listed in (False, True):
            with contextlib.suppress(Exception):  # It has no such layer, or not for these arguments.
                new = self._namesake(node.layer, only_listed)
                new(*args, **kwargs)
                _take_state(new, node.layer)
                if self._agrees(new, node):
                    return new
        try:
            return _wrapped(node)
        except Exception as error:
            raise Unreadable(node.layer.name, f"has no equal in Keras 3: {summarize_error(error)}") from None

    def _namesake(self, old: Layer, only_listed: bool) -> Layer:
        if isinstance(old, tf_keras.Model):
            return self.model(old)
        if (own := custom.keras3_layer(old)) is not None:
            return own
        kind = getattr(keras.layers, type(old).__name__)
        config = {**old.get_config(), "name": _name(old), "dtype": old.dtype_policy.name}
        config = {key: value for key, value in config.items() if key not in ("batch_input_shape", "trainable")}
        if only_listed:
            listed = {"name", "dtype", *inspect.signature(kind.__init__).parameters}
            config = {key: value for key, value in config.items() if key in listed}
        for key, value in config.items():
            held = getattr(old, key, None)
            if (inner := tf.nest.flatten(held)) and all(isinstance(it, tf_keras.layers.Layer) for it in inner):
                layers = [self._namesake(it, only_listed) for it in inner]
                config[key] = layers if isinstance(held, list | tuple) else layers[0]
            elif key.endswith("activation"):
                config[key] = _activation(held, value)
            elif key == "axis" and isinstance(value, list | tuple) and len(value) == 1:
                config[key] = value[0]  # Keras 2 made a list of it when the layer was built.
        return _frozen_like(old, kind(**config))

    def _agrees(self, new: Layer, node: Node) -> bool:
        call = self._probe.calls[node]
        outputs = probing.run_on_cpu(new, call.args, call.kwargs, like=node.layer)
        if self._compares_masks and not probing.agree(_masks(outputs), _masks(call.outputs), 0):
            return False
        return probing.agree(outputs, call.outputs, _LAYER_TOLERANCE)

    def is_right(self, old: Model, new: Model) -> bool:
        """A model that is random even at inference can only be checked layer by layer."""
        if self._is_random:
            return True
        outputs = probing.run_on_cpu(new, [self._probe.inputs], {"training": False}, like=old)
        return probing.agree(outputs, self._probe.outputs, _MODEL_TOLERANCE)

    def first_to_differ(self, old: Model) -> Layer:
        differing, unseen = [], dict(self._probe.calls)

        def apply(node: Node, args: Nest, kwargs: dict[str, Any]) -> Nest:
            if isinstance(node.layer, tf_keras.Model):
                return probing.run_graph(node.layer, args[0], apply)
            call = functools.partial(_call, self._layers[node.layer], node)
            outputs = probing.run_on_cpu(call, [args, {**kwargs, "training": False}], {}, like=node.layer)
            if node in unseen and not probing.agree(outputs, unseen.pop(node).outputs, _MODEL_TOLERANCE):
                differing.append(node.layer)
            return outputs

        probing.run_graph(old, self._probe.inputs, apply)
        return differing[0] if differing else old.layers[-1]


def _frozen_like(old: Layer, new: Layer) -> Layer:
    if not old.trainable:  # Setting it to True would thaw the layers inside.
        new.trainable = False
    return new


def _masks(outputs: Nest) -> list[Tensor]:
    return [mask for mask in map(internals.mask_of, tf.nest.flatten(outputs)) if mask is not None]


def _name(old: Layer) -> str:
    """Keras 3 forbids the slash, which DenseNet and MobileNetV3 used."""
    return str(old.name).replace("/", "_")


def _input_like(tensor: Tensor) -> Tensor:
    return keras.Input(batch_shape=tuple(tensor.shape), dtype=tensor.dtype.name, name=_name(tensor.node.layer))


def _activation(function: Any, described: Any) -> Any:
    if function is tf_keras.activations.hard_sigmoid:
        return hard_sigmoid_keras2
    is_built_in = getattr(function, "__module__", "tf_keras.").startswith(("tf_keras.", "tensorflow."))
    return described if is_built_in else function


def _call(layer: Layer, node: Node, args: Nest, kwargs: dict[str, Any]) -> Nest:
    if not isinstance(layer, Keras2Layer):
        return layer(*args, **kwargs)
    given = tf.nest.flatten([args, {key: kwargs[key] for key in node.call_kwargs}])
    originals, from_graph = tf.nest.flatten([node.call_args, node.call_kwargs]), set(map(id, node.keras_inputs))
    tensors = [part for part, original in zip(given, originals, strict=True) if id(original) in from_graph]
    return layer(tensors, **({"training": kwargs["training"]} if "training" in kwargs else {}))


def _take_state(new: Layer, old: Layer) -> None:
    if hasattr(old, "get_vocabulary"):
        if new.vocabulary_size() != old.vocabulary_size():  # It was adapted, and so is not in the config.
            new.set_vocabulary(old.get_vocabulary())
    elif not isinstance(getattr(old, "layer", None), tf_keras.Model):  # A rebuilt model has its weights.
        new.set_weights(old.get_weights())
        if hasattr(new, "finalize_state"):  # Normalization computes with copies of its weights.
            new.finalize_state()


def _wrapped(node: Node) -> Layer:
    """A Keras 2 model of the one call keeps its constant arguments, in a form that can be saved."""
    old = node.layer
    inputs = [tf_keras.Input(type_spec=tensor.type_spec) for tensor in node.keras_inputs]
    own, remaining = set(map(id, node.keras_inputs)), iter(inputs)
    kwargs = {key: value for key, value in node.call_kwargs.items() if key != "training"}
    args, kwargs = tf.nest.map_structure(lambda it: next(remaining) if id(it) in own else it, [node.call_args, kwargs])
    alone = tf_keras.Model(inputs, old(*args, **kwargs))
    function = getattr(old, "activation", None)
    new = Keras2Layer(
        alone.to_json(),
        [[output.shape.as_list(), output.dtype.name] for output in tf.nest.flatten(node.outputs)],
        _activation(function, function.__name__) if inspect.isfunction(function) else None,
        getattr(old, "data_format", None),
        name=_name(old),
        trainable=old.trainable,
    )
    new.set_weights(alone.get_weights())
    return new
