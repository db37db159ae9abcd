"""A check that a Keras 2 model's description names no code. tf_keras would run it, whatever `safe_mode` says."""

import functools
import re
from collections.abc import Iterator
from typing import Any

from dxnb.backends.tensorflow.runtime import keras, tf

_RUN_PYTHON = {"Lambda", "__lambda__", "InstanceMethod", "InstanceProperty", "ClassMethod"}
_CALL_TENSORFLOW = {"TFOpLambda", "SlicingOpLambda", "TensorFlowOpLayer"}
_MODULES = re.compile(
    r"builtins|tensorflow\.python\.ops\.(gen_)?nn\w*|"
    r"(tf_)?keras(\.(src\.)?(activations|constraints|engine|initializers|layers|mixed_precision|regularizers)[\w.]*)?"
)
# Beside all of tf.math, tf.nn, tf.linalg, tf.image and tf.signal. The last line has the names of graph nodes.
_ARRAY_OPERATIONS = """
argsort boolean_mask broadcast_to cast clip_by_value concat convert_to_tensor einsum eq expand_dims fill gather
gather_nd getitem identity ne normal one_hot ones ones_like pad range rank repeat reshape reverse roll shape size
slice sort split squeeze stack stop_gradient strided_slice tile transpose uniform unstack where zeros zeros_like
batch_mat_mul max mean min mirror_pad mul neg pack prod real_div resize_bilinear select split_v sub sum unpack
"""


class Unreadable(Exception):
    """A fault in one layer of a Keras 2 model."""

    def __init__(self, layer_name: str, reason: str) -> None:
        super().__init__(f"layer {layer_name!r} {reason}")


def described_objects(part: Any, layer_name: str = "") -> Iterator[tuple[str, dict[str, Any]]]:
    """Each layer, initializer and the like in a description, the innermost first, with the name of its layer."""
    is_object = isinstance(part, dict) and "class_name" in part
    if is_object and isinstance(part.get("config"), dict):
        layer_name = part["config"].get("name") or layer_name
    for inner in part.values() if isinstance(part, dict) else part if isinstance(part, list) else []:
        yield from described_objects(inner, layer_name)
    if is_object:
        yield layer_name, part


def screen(description: Any) -> None:
    for layer_name, described in described_objects(description):
        names = {str(described["class_name"]), str(described.get("registered_name"))}
        if names & _RUN_PYTHON:
            raise Unreadable(layer_name, f"is a {min(names & _RUN_PYTHON)}, whose code dxnb does not run from a file")
        if names & _CALL_TENSORFLOW:
            _screen_operation(layer_name, described["config"])
        if described.get("module") and not _is_known(described):
            name = described["config"] if described["class_name"] == "function" else described["class_name"]
            raise Unreadable(layer_name, f"needs {name} from {described['module']}, which dxnb does not import")


def _is_known(described: dict[str, Any]) -> bool:
    """Keras's own, or what the user has registered, which tf_keras then does not import."""
    if described["class_name"] == "__typespec__":  # It names its class elsewhere.
        is_of_tensor = (described.get("spec_name"), described.get("registered_name")) == ("TensorSpec", None)
        return is_of_tensor and described["module"] == tf.TensorSpec.__module__
    is_function = described["class_name"] == "function"
    name = str(described["config"] if is_function else described["class_name"])
    if keras.saving.get_registered_object(name if is_function else described.get("registered_name")):
        return True
    is_plain = name.isidentifier() and (not is_function or hasattr(keras.activations, name) or hasattr(tf.nn, name))
    return is_plain and bool(_MODULES.fullmatch(described["module"]))


def _screen_operation(layer_name: str, config: dict[str, Any]) -> None:
    """Such a layer may name any function of TensorFlow's, and some of those read and write files."""
    for operation in filter(None, [config.get("function"), config.get("node_def", {}).get("op")]):
        *modules, name = operation.removeprefix("compat.v1.").split(".")
        is_in_place = ".".join(modules) in ("", "__operators__", "image", "linalg", "math", "nn", "random", "signal")
        if not is_in_place or _bare(name) not in _arithmetic():
            raise Unreadable(layer_name, f"calls TensorFlow's {operation}, which dxnb does not run from a file")


def _bare(name: str) -> str:
    """One spelling for the function `bias_add` and the graph node `BiasAddV1`."""
    return re.sub(r"V\d$|_", "", name).lower()


@functools.cache
def _arithmetic() -> set[str]:
    modules = tf.math, tf.nn, tf.linalg, tf.image, tf.signal
    names = [name for module in modules for name in dir(module) if not name.startswith("_")]
    return set(map(_bare, [*names, *_ARRAY_OPERATIONS.split()]))
