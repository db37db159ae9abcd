"""Small nets for CIFAR-10, after VGG, ResNet and MobileNet."""

from dxnb.backends.tensorflow.runtime import keras
from dxnb.core.types import Model, Tensor
from dxnb.zoo.nets.parts import classifier, dense, normalised


def _convolved(x: Tensor, filters: int, name: str, size: int = 3, stride: int = 1, *, relu: bool = True) -> Tensor:
    return normalised(keras.layers.Conv2D(filters, size, stride, "same", use_bias=False, name=name)(x), name, relu=relu)


def _vgg(x: Tensor) -> Tensor:
    for block, widths in enumerate([(16,), (32, 32), (64, 64)], 1):
        for number, filters in enumerate(widths, 1):
            x = _convolved(x, filters, f"conv{block}_{number}")
        x = keras.layers.MaxPooling2D(name=f"pool{block}")(x)
    return dense(keras.layers.Flatten(name="flatten")(x), [64])


def _resnet(x: Tensor) -> Tensor:
    x = _convolved(x, 24, "stem", stride=2)
    for block, (filters, stride) in enumerate([(24, 1), (48, 2), (64, 2)], 1):
        name = f"block{block}"
        shortcut = x if stride == 1 else _convolved(x, filters, f"{name}_shortcut", 1, stride, relu=False)
        x = _convolved(_convolved(x, filters, f"{name}_conv1", 3, stride), filters, f"{name}_conv2", relu=False)
        x = keras.layers.ReLU(name=f"{name}_relu")(keras.layers.Add(name=f"{name}_add")([x, shortcut]))
    return keras.layers.GlobalAveragePooling2D(name="pool")(x)


def _mobilenet(x: Tensor) -> Tensor:
    x = _convolved(x, 24, "stem", stride=2)
    for block, (filters, stride) in enumerate([(48, 1), (96, 2), (96, 1), (160, 2)], 1):
        name = f"block{block}_depthwise"
        x = normalised(keras.layers.DepthwiseConv2D(3, stride, "same", use_bias=False, name=name)(x), name)
        x = _convolved(x, filters, f"block{block}_pointwise", 1)
    return keras.layers.GlobalAveragePooling2D(name="pool")(x)


BODIES = {"vgg": _vgg, "resnet": _resnet, "mobilenet": _mobilenet}


def net(kind: str) -> Model:
    image = keras.Input((32, 32, 3), name="image")
    return classifier(image, BODIES[kind](image * 4 - 2), 10, kind)
