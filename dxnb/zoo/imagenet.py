"""Pretrained ImageNet models, each with its own preprocessing inside, and a few photos for seeds."""

import json
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from dxnb.backends.tensorflow.runtime import keras
from dxnb.core.types import Model
from dxnb.generate.constraints import Occlusion
from dxnb.zoo import sets, sources
from dxnb.zoo.nets import resnets
from dxnb.zoo.sets import Data

_SIDE = 224
_APPLICATIONS = {"vgg16": "VGG16", "vgg19": "VGG19", "resnet50": "ResNet50"}
_CAFFE_MEAN = np.array([103.939, 116.779, 123.68], np.float32)  # Blue, green, red.
# Model-labelled: what timm's ResNet-50 says of each. It takes the launch pad for a drilling platform.
_LABELS = dict(zip(sources.PHOTOS, (285, 967, 540, 872, 812, 971), strict=True))


def data() -> Data:
    photos = []
    for name in _LABELS:
        with Image.open(sources.PHOTOS[name].path()) as photo:
            photos.append(np.asarray(ImageOps.fit(photo.convert("RGB"), (_SIDE, _SIDE), Image.Resampling.BICUBIC)))
    synonyms = json.loads(sources.IMAGENET_CLASSES.path().read_bytes())["id2label"]
    names = tuple(synonyms[str(at)].partition(",")[0] for at in range(len(synonyms)))
    x, y = sets.as_pixels(np.stack(photos)), np.array(list(_LABELS.values()))
    constraints = sets.for_images(Occlusion(87, 87, 50, 50), blackout=20, lighting=0.5, eps=4 / 255)
    return Data(x[:0], y[:0], x, y, sets.PIXELS, names, constraints)


def pretrained(key: str) -> Model:
    from safetensors.numpy import load_file

    path = sources.IMAGENET_WEIGHTS[key].path()
    return resnets.resnet(key, load_file(path)) if key in resnets.KINDS else application(key, path)


def application(key: str, weights: Path | None) -> Model:
    image = keras.Input((_SIDE, _SIDE, 3), name="image")
    prepared = keras.ops.flip(image, -1) * 255 - _CAFFE_MEAN
    built = getattr(keras.applications, _APPLICATIONS[key])(input_tensor=prepared, weights=weights and str(weights))
    return keras.Model(image, built.output, name=key)  # Its own would ask for a list of one input.
