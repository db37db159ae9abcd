"""All of MNIST and the DeepXplore authors' LeNets, from the folder in DXNB_DATA."""

import os
from pathlib import Path

import numpy as np

from dxnb.model.runtime import Array, Model, keras
from dxnb.zoo.lenets import LENETS, lenet

MISSING = "needs DXNB_DATA: a folder with mnist.npz and deepxplore_weights/ (see docs/development.md)"


def _folder() -> Path:
    return Path(os.environ.get("DXNB_DATA", ""))


def available() -> bool:
    return "DXNB_DATA" in os.environ and all(
        (_folder() / name).exists() for name in ("mnist.npz", "deepxplore_weights")
    )


def mnist() -> tuple[Array, Array]:
    """The training and the test images."""
    if not available():
        raise SystemExit(f"This {MISSING}.")
    with np.load(_folder() / "mnist.npz", allow_pickle=False) as saved:
        train, test = (saved[key][..., None].astype(np.float32) / 255 for key in ("x_train", "x_test"))
    return train, test


def seeds(count: int, draw: int = 0) -> tuple[Array, Array]:
    """Test images and their labels, drawn at random: the first half of the test set is harder than the second."""
    images = mnist()[1]
    chosen = np.random.default_rng(draw).permutation(len(images))[:count]
    with np.load(_folder() / "mnist.npz", allow_pickle=False) as saved:
        return images[chosen], saved["y_test"][chosen].astype(np.int64)


def lenets() -> dict[str, Model]:
    return {name: trained(name) for name in LENETS}


def logits_of(model: Model) -> Model:
    return keras.Model(model.input, model.get_layer("logits").output)


def trained(name: str) -> Model:
    model = lenet(name)
    model.load_weights(_folder() / "deepxplore_weights" / f"{name}.h5")
    return model
