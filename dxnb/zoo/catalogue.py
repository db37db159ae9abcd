"""What the zoo holds, by name."""

import dataclasses
from pathlib import Path

import numpy as np

from dxnb import checks
from dxnb.domain import Domain
from dxnb.model.runtime import Array, Model
from dxnb.zoo.lenets import LENETS, lenet

EMBEDDED = Path(__file__).parent / "embedded"
_NAMES = ("digits",)


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Data:
    """A data set, ready for the zoo's models of the same name."""

    x_train: Array
    y_train: Array
    x_test: Array
    y_test: Array
    domain: Domain
    class_names: tuple[str, ...]

    def __repr__(self) -> str:
        counts = f"{len(self.x_train):,} training and {len(self.x_test):,} test inputs"
        return f"<Data: {counts} of shape {self.x_test.shape[1:]}>"


def data(name: str = "digits") -> Data:
    """A data set. "digits" is 5,000 MNIST digits (LeCun, Cortes and Burges), and needs no download."""
    checks.choice("name", name, _NAMES)
    with np.load(EMBEDDED / "digits.npz", allow_pickle=False) as saved:
        x_train, x_test = (saved[key][..., None].astype(np.float32) / 255 for key in ("x_train", "x_test"))
        y_train, y_test = (saved[key].astype(np.int64) for key in ("y_train", "y_test"))
    return Data(x_train, y_train, x_test, y_test, Domain(0, 1, levels=256), tuple("0123456789"))


def models(name: str = "digits") -> dict[str, Model]:
    """Fresh copies of the trained models for a data set, compiled so that `evaluate` and `fit` work."""
    checks.choice("name", name, _NAMES)
    trained = {}
    for key in LENETS:
        trained[key] = model = compiled(lenet(key))
        with np.load(EMBEDDED / f"{key}.npz", allow_pickle=False) as saved:
            model.set_weights([saved[f"arr_{index}"] for index in range(len(saved.files))])
    return trained


def compiled(classifier: Model) -> Model:
    classifier.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
    return classifier
