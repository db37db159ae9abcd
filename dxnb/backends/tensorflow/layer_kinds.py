"""What sort of layer this is, as far as neurons are concerned."""

import functools

from dxnb.backends.tensorflow.runtime import keras
from dxnb.core.types import Layer

_PASSING_ON = (
    "ActivityRegularization AlphaDropout CenterCrop Concatenate Cropping1D Cropping2D Cropping3D Dropout "
    "Flatten GaussianDropout GaussianNoise Identity Masking Permute RepeatVector Reshape Resizing "
    "UpSampling1D UpSampling2D UpSampling3D ZeroPadding1D ZeroPadding2D ZeroPadding3D"
)
_AUGMENTING = ("Rand", "AugMix", "CutMix", "MixUp")
_OPAQUE = "RNN Bidirectional TimeDistributed MultiHeadAttention GroupQueryAttention Attention AdditiveAttention"
_ENCODING = "TextVectorization StringLookup IntegerLookup CategoryEncoding Hashing Discretization"
_NONLINEAR = "ReLU LeakyReLU PReLU ELU Softmax"
_NORMALISING = "BatchNormalization GroupNormalization LayerNormalization Normalization"
_CHANNELS_LAST = f"Dense EinsumDense Embedding Permute Reshape {_OPAQUE}"


def _is_one_of(layer: Layer, class_names: str) -> bool:
    return isinstance(layer, _classes(class_names))


@functools.cache
def _classes(names: str) -> tuple[type, ...]:
    return tuple(getattr(keras.layers, name) for name in names.split())


def activation_name(layer: Layer) -> str:
    """The name of the function that a layer ends in."""
    if _is_one_of(layer, "Bidirectional"):
        return activation_name(layer.forward_layer)
    if _is_one_of(layer, "TimeDistributed"):
        return activation_name(layer.layer)
    if _is_one_of(layer, _NONLINEAR):
        return type(layer).__name__.lower()
    function = getattr(getattr(layer, "cell", layer), "activation", None)
    if not callable(function):
        return "linear"
    return str(getattr(function, "__name__", type(function).__name__)).lower()


def is_embedding(layer: Layer) -> bool:
    if _is_one_of(layer, _ENCODING):
        return bool(layer.get_config()["output_mode"] != "int")
    return _is_one_of(layer, "Embedding")


def passes_values_on(layer: Layer) -> bool:
    """It only rearranges its input, or changes it only in training."""
    if _is_one_of(layer, "Activation"):
        return activation_name(layer) == "linear"
    from_keras = [cls.__name__ for cls in type(layer).__mro__ if cls.__module__.startswith("keras.")]
    return _is_one_of(layer, _PASSING_ON) or from_keras[0].startswith(_AUGMENTING)


def is_opaque(layer: Layer) -> bool:
    """Its inner layers run in loops, or not at all under fused kernels."""
    return _is_one_of(layer, f"{_OPAQUE} TextVectorization")


def needs_known_length(layer: Layer) -> bool:
    """Traced for any length, Keras 3.16's TimeDistributed takes as many steps as the batch has inputs."""
    return _is_one_of(layer, "TimeDistributed")


def reverses_time(layer: Layer) -> bool:
    return _is_one_of(layer, "RNN") and bool(layer.go_backwards)


def ends_in_nonlinearity(layer: Layer) -> bool:
    return activation_name(layer) != "linear"


def ends_squashed(layer: Layer) -> bool:
    return activation_name(layer) in ("softmax", "sigmoid")


def declares_channels_first(layer: Layer, rank: int) -> bool | None:
    """None for a layer such as Add or Activation, which keeps the order that it is given."""
    if _is_one_of(layer, "TimeDistributed"):
        return False
    if data_format := getattr(layer, "data_format", None):
        return bool(data_format == "channels_first")
    if _is_one_of(layer, _NORMALISING) and len(axes := keras.tree.flatten(layer.axis)) == 1 and axes[0] is not None:
        return bool(axes[0] % rank == 1)
    return False if _is_one_of(layer, _CHANNELS_LAST) else None
