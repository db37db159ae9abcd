"""What sort of module this is, as far as neurons are concerned."""

import functools
from typing import Any

import torch
from torch import nn

from dxnb.core.types import Layer

_RECURRENT = "RNNBase RNNCellBase"
_CONVOLVING = "Conv1d Conv2d Conv3d ConvTranspose1d ConvTranspose2d ConvTranspose3d"
_NONLINEAR = (
    "CELU ELU GELU GLU Hardshrink Hardsigmoid Hardswish Hardtanh LeakyReLU LogSigmoid LogSoftmax Mish PReLU ReLU RReLU "
    "SELU Sigmoid SiLU Softmax Softmax2d Softmin Softplus Softshrink Softsign Tanh Tanhshrink Threshold"
)
# These go by words in the names of a module's classes, which also finds those of timm and Hugging Face.
_NONLINEAR_WORDS = ("relu", "gelu", "silu", "swish", "mish", "sigmoid", "tanh")
_PASSING_ON_WORDS = (
    *("dropout", "droppath", "stochasticdepth", "identity", "flatten", "permute", "rearrange", "shuffle", "upsampl"),
    *("pad1d", "pad2d", "pad3d"),
)
_CHANNELS_FIRST_WORDS = ("batchnorm", "instancenorm", "groupnorm", "pool1d", "pool2d", "pool3d", "norm2d", "response")


def _is_one_of(layer: Layer, class_names: str) -> bool:
    return isinstance(layer, _classes(class_names))


@functools.cache
def _classes(names: str) -> tuple[type, ...]:
    return tuple(getattr(nn, name) for name in names.split())


def _is_called(layer: Layer, words: tuple[str, ...]) -> bool:
    cls: Any = type(layer)
    return _has_word(cls, words)


@functools.lru_cache(1024)
def _has_word(cls: type, words: tuple[str, ...]) -> bool:
    return any(word in base.__name__.lower() for base in cls.__mro__ for word in words)


def kind_of(layer: Layer) -> str:
    """Its class, as it was before any parametrisation or TorchScript."""
    return str(getattr(layer, "original_name", None) or type(layer).__name__.removeprefix("Parametrized"))


def is_quantized(layer: Layer) -> bool:
    return type(layer).__module__.startswith(("torch.ao.nn.quantized", "torch.ao.nn.intrinsic.quantized"))


def is_opaque(layer: Layer) -> bool:
    """Its inner modules are never called from Python."""
    return is_quantized(layer) or isinstance(layer, nn.MultiheadAttention | torch.jit.ScriptModule)


def is_embedding(layer: Layer) -> bool:
    return _is_one_of(layer, "Embedding EmbeddingBag")


def is_recurrent(layer: Layer) -> bool:
    return _is_one_of(layer, _RECURRENT)


def has_kernel(layer: Layer) -> bool:
    return _is_one_of(layer, f"Linear Bilinear {_CONVOLVING} {_RECURRENT}")


def takes_floats(layer: Layer) -> bool:
    return has_kernel(layer) or _is_one_of(layer, "BatchNorm1d BatchNorm2d BatchNorm3d LayerNorm")


def is_rectifier(layer: Layer) -> bool:
    return type(layer) in (nn.ReLU, nn.ReLU6)


def ends_in_nonlinearity(layer: Layer) -> bool:
    is_alone = next(layer.children(), None) is None or hasattr(layer, "act")
    return is_recurrent(layer) or _is_one_of(layer, _NONLINEAR) or (is_alone and _is_called(layer, _NONLINEAR_WORDS))


def ends_squashed(layer: Layer) -> bool:
    return _is_one_of(layer, "Softmax Softmax2d Sigmoid")


def passes_values_on(layer: Layer) -> bool:
    """It only rearranges its input, or changes it only in training."""
    return _is_called(layer, _PASSING_ON_WORDS) and next(layer.parameters(), None) is None


def declares_channels_first(layer: Layer, shape: tuple[int, ...]) -> bool | None:
    """`shape` is one input's output. None for a module such as ReLU, which keeps the order that it is given."""
    if _is_one_of(layer, _CONVOLVING) or _is_called(layer, _CHANNELS_FIRST_WORDS):
        return True
    if _is_one_of(layer, f"Linear Bilinear Embedding MultiheadAttention {_RECURRENT}"):
        return False
    if _is_one_of(layer, "LayerNorm RMSNorm") and type(layer).__module__.startswith("torch."):
        return False if len(layer.normalized_shape) == 1 else None
    sizes = {weight.numel() for weight in layer.parameters(recurse=False) if weight.squeeze().ndim == 1}
    fits_first, fits_last = shape[0] in sizes, shape[-1] in sizes
    return None if fits_first == fits_last else fits_first


def has_classes_first(layers: list[Layer], shape: tuple[int, ...]) -> bool:
    """By the last-listed layer whose width is at one end of a model's output, or else by that output's rank."""
    for layer in reversed(layers):
        if _is_one_of(layer, _CONVOLVING) and layer.out_channels == shape[0]:
            return True
        if _is_one_of(layer, "Linear") and layer.out_features == shape[-1]:
            return False
    return len(shape) > 2 and shape[0] < shape[-1]
