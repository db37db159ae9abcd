"""DeepXplore's malware detectors. They take raw features, and scale them inside."""

import numpy as np

from dxnb.backends.tensorflow.runtime import keras
from dxnb.core.types import Array, Model
from dxnb.zoo.nets.parts import classifier, dense

PDF = {"pdf1": (200, 200), "pdf2": (200, 200, 200), "pdf3": (200, 200, 200, 200)}
DREBIN = {"drebin1": (200, 200), "drebin2": (50, 50), "drebin3": (200, 10)}


def pdf(kind: str, x: Array, *, compressed: bool = True) -> Model:
    """Standardised by `x`. The counts span many orders of magnitude, so by default arcsinh comes first."""
    features = scaled = keras.Input(x.shape[1:], name="features")
    if compressed:
        x, scaled = np.arcsinh(x), keras.ops.arcsinh(features)
    mean, deviation = x.mean(0).astype(np.float32), np.where(np.ptp(x, axis=0) > 0, x.std(0), 1).astype(np.float32)
    return classifier(features, dense((scaled - mean) / deviation, PDF[kind]), 2, kind)


def drebin(kind: str) -> Model:
    features = keras.Input((215,), name="features")
    return classifier(features, dense(features, DREBIN[kind]), 2, kind)
