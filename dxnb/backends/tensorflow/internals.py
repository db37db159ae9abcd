"""Every use of private Keras and TensorFlow API. tests/model/test_internals.py pins each one."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

from dxnb.backends.tensorflow.runtime import keras, tf
from dxnb.core.types import Layer, Tensor

_EXPORTERS = ("keras.src.export.", "tensorflow.python.saved_model.save", "tensorflow.lite.")
_CALL_CONTEXT = "current_call_ctx"


def sublayers(layer: Layer) -> list[Layer]:
    return list(layer._flatten_layers(include_self=False, recursive=False))


def all_layers(model: Layer) -> list[Layer]:
    """The model first, then every layer inside it."""
    return list(model._flatten_layers())


def own_weights(layer: Layer) -> list[Any]:
    return [*layer._trainable_variables, *layer._non_trainable_variables]


def moving_state(model: Layer) -> list[Any]:
    """Variables that even inference moves: a stateful RNN's, a random generator's, and the statistics of a
    batch normalisation that the model calls with training=True."""
    layers = all_layers(model)
    states = [getattr(layer, "states", None) for layer in layers if getattr(layer, "stateful", False)]
    norms = [layer for layer in layers if isinstance(layer, keras.layers.BatchNormalization) and layer.built]
    states += [[norm.moving_mean, norm.moving_variance] for norm in norms if norm.trainable]
    seeds = [generator.state for layer in layers for generator in layer._seed_generators]
    return [part for part in keras.tree.flatten(states) if isinstance(part, keras.Variable)] + seeds


def mask_of(tensor: Tensor) -> Tensor | None:
    from keras.src.backend.common.masking import get_keras_mask

    return get_keras_mask(tensor)


def copy_mask(source: Tensor, target: Tensor) -> None:
    from keras.src.backend.common.masking import set_keras_mask

    set_keras_mask(target, mask_of(source))


def logits_of(tensor: Tensor) -> Tensor | None:
    """What Keras's softmax or sigmoid made this tensor from."""
    return getattr(tensor, "_keras_logits", None)


def in_shape_inference() -> bool:
    from keras.src.backend.common.symbolic_scope import in_symbolic_scope

    return bool(in_symbolic_scope())


def in_export() -> bool:
    """Is an exporter tracing? Keras traces before TensorFlow opens its save context, so ask the stack."""
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        if frame.f_globals.get("__name__", "").startswith(_EXPORTERS):
            return True
        frame = frame.f_back
    return False


def training_flag(model: Layer) -> Any:
    """The `training` value in force, which reaches inner layers even if the model's `call` omits it."""
    from keras.src.backend.common import global_state

    context = global_state.get_global_attribute(_CALL_CONTEXT)
    flag = None if context is None else context.get_value("training")
    parameter = model._call_signature.parameters.get("training")
    return True if flag is None and parameter and parameter.default is True else flag


def is_distributed(model: Any) -> bool:
    return type(model.distribute_strategy).__name__ != "_DefaultDistributionStrategy"


def plain_variable(value: Tensor, shape: list[None] | None = None) -> Any:
    """Inside a tf.distribute scope, `tf.Variable` would make a copy for each replica."""
    from tensorflow.python.ops.resource_variable_ops import ResourceVariable

    return ResourceVariable(value, shape=shape, trainable=False)


def dataset_steps(dataset: Any) -> list[str]:
    """The class of each step of a tf.data pipeline."""
    return [type(dataset).__name__, *(step for source in dataset._inputs() for step in dataset_steps(source))]


def input_casts(model: Layer) -> list[tuple[Any, str]]:
    """The methods in which Functional and Sequential models cast inputs to their declared dtypes, with their owners."""
    sequential = [layer for layer in all_layers(model) if isinstance(layer, keras.Sequential)]
    graphs = [*all_layers(model), *(layer._functional for layer in sequential)]
    functional = [(layer, "_convert_inputs_to_tensors") for layer in graphs if isinstance(layer, keras.Function)]
    return functional + [(layer.dtype_policy, "convert_input") for layer in sequential]


def compile_argument(model: Any, name: str) -> Any:
    """As it was passed to `compile`. `get_compile_config` fails for all of them if it fails for one."""
    return model._compile_config.config[name]


def rate_of(optimizer: Any) -> Any:
    """The learning rate as it is held: a variable, a schedule or a function."""
    return optimizer._learning_rate


def config_without_rate(optimizer: Any) -> dict[str, Any]:
    """Keras cannot put a function into a config, or take it out again."""
    stand_in = object.__new__(type(optimizer))
    vars(stand_in).update(vars(optimizer), _learning_rate=None)
    return dict(stand_in.get_config())


def inner_optimizer_for(multi_optimizer: Any, weight: Any) -> Any:
    return multi_optimizer._optimizer_map(weight)


def is_exempt_from_decay(optimizer: Any, weight: Any) -> bool:
    pattern = getattr(optimizer, "_exclude_from_weight_decay_pattern", None)
    listed = optimizer._var_key(weight) in getattr(optimizer, "_exclude_from_weight_decay", ())
    return listed or bool(pattern and pattern.search(weight.name))


def in_xla(graph: Any) -> bool:
    from tensorflow.python.ops.control_flow_util import GraphOrParentsInXlaContext

    return bool(GraphOrParentsInXlaContext(graph))


def reduce_together(parts: list[Tensor], starts: list[float], axis: int, combine: Callable[..., Any]) -> list[Tensor]:
    """Under XLA, several reductions in one loop. `combine` takes a scalar of each part, and then another of each."""
    from tensorflow.compiler.tf2xla.python import xla

    reducer = tf.function(combine, autograph=False).get_concrete_function(*[tf.TensorSpec([])] * 2 * len(parts))
    return list(xla.variadic_reduce(parts, list(map(tf.constant, starts)), [axis], reducer))


@contextlib.contextmanager
def separate_call_context() -> Iterator[None]:
    """Keep a call made from inside another from inheriting or overwriting its `training` value."""
    from keras.src.backend.common import global_state

    outer = global_state.get_global_attribute(_CALL_CONTEXT)
    global_state.set_global_attribute(_CALL_CONTEXT, None)
    try:
        yield
    finally:
        global_state.set_global_attribute(_CALL_CONTEXT, outer)


@contextlib.contextmanager
def name_scopes_restored() -> Iterator[None]:
    """Keras 3.13 stays inside a layer's scope when a graph rejects its name, and every later `fit` then fails."""
    from keras.src.backend.common import global_state

    stack = global_state.get_global_attribute("name_scope_stack", default=[], set_to_default=True)
    depth = len(stack)
    try:
        yield
    finally:
        del stack[depth:]


def inlined(function: Any) -> Callable[..., Any]:
    """The body of a `@tf.function` method, with its Python control flow still converted."""
    from tensorflow.python.autograph.core.ag_ctx import ControlStatusCtx, Status
    from tensorflow.python.autograph.impl.api import convert

    body: Callable[..., Any] = convert(True, conversion_ctx=ControlStatusCtx(Status.ENABLED))(function.python_function)
    return body
