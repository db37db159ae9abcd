"""timm's ResNets in Keras, with the weights of their PyTorch files."""

from collections.abc import Mapping

import numpy as np

from dxnb.backends.tensorflow.runtime import keras
from dxnb.core.types import Array, Model, Tensor
from dxnb.zoo.nets.parts import classifier

_MEAN, _DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)
_EPSILON = 1e-5  # PyTorch's. Keras has 1e-3.
# The blocks of each stage; and for each convolution of a block, its size and its width as a multiple of the stage's.
_SHAPES = {
    "timm_resnet18": ((2, 2, 2, 2), ((3, 1), (3, 1))),
    "timm_resnet50": ((3, 4, 6, 3), ((1, 1), (3, 1), (1, 4))),
}
KINDS = tuple(_SHAPES)


def _convolved(x: Tensor, filters: int, size: int, stride: int, conv: str, norm: str) -> Tensor:
    if stride > 1 and size > 1:  # With a stride, "same" pads the far side more, and PyTorch both alike.
        x = keras.layers.ZeroPadding2D(size // 2, name=f"{conv}_pad")(x)
    x = keras.layers.Conv2D(filters, size, stride, "valid" if stride > 1 else "same", use_bias=False, name=conv)(x)
    return keras.layers.BatchNormalization(epsilon=_EPSILON, name=norm)(x)


def _block(x: Tensor, convolutions: tuple[tuple[int, int], ...], width: int, stride: int, name: str) -> Tensor:
    shortcut, strided = x, [size for size, _ in convolutions].index(3) + 1
    for number, (size, times) in enumerate(convolutions, 1):
        if number > 1:
            x = keras.layers.ReLU(name=f"{name}.act{number - 1}")(x)
        names = f"{name}.conv{number}", f"{name}.bn{number}"
        x = _convolved(x, width * times, size, stride if number == strided else 1, *names)
    if shortcut.shape != x.shape:
        shortcut = _convolved(shortcut, x.shape[-1], 1, stride, f"{name}.downsample.0", f"{name}.downsample.1")
    x = keras.layers.Add(name=f"{name}.add")([x, shortcut])
    return keras.layers.ReLU(name=f"{name}.act{len(convolutions)}")(x)


def resnet(kind: str, tensors: Mapping[str, Array]) -> Model:
    """The layers have timm's names, by which they find their tensors."""
    image, (depths, convolutions) = keras.Input((224, 224, 3), name="image"), _SHAPES[kind]
    x = keras.layers.ReLU(name="act1")(_convolved((image - _MEAN) / _DEVIATION, 64, 7, 2, "conv1", "bn1"))
    # After a ReLU, padding with zeros is the same as PyTorch's with minus infinity.
    x = keras.layers.MaxPooling2D(3, 2, name="maxpool")(keras.layers.ZeroPadding2D(1, name="maxpool_pad")(x))
    for stage, depth in enumerate(depths):
        for block in range(depth):
            x = _block(x, convolutions, 64 * 2**stage, 1 + (stage > 0 and block == 0), f"layer{stage + 1}.{block}")
    model = classifier(image, keras.layers.GlobalAveragePooling2D(name="pool")(x), 1000, kind)
    for layer in model.layers:
        if isinstance(layer, keras.layers.Conv2D):
            layer.set_weights([tensors[f"{layer.name}.weight"].transpose(2, 3, 1, 0)])
        elif isinstance(layer, keras.layers.BatchNormalization):
            layer.set_weights(
                [tensors[f"{layer.name}.{it}"] for it in ("weight", "bias", "running_mean", "running_var")]
            )
    model.get_layer("logits").set_weights([tensors["fc.weight"].T, tensors["fc.bias"]])
    return model
