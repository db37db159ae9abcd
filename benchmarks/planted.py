"""Small models in four domains, sound or with one planted defect for each kind of check. The zoo caches the weights."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import dxnb
from benchmarks import data_defects, marks
from dxnb.backends.tensorflow.runtime import keras
from dxnb.core.types import Array, Model
from dxnb.zoo import Data
from dxnb.zoo.nets import mlps, parts, voices
from dxnb.zoo.nets.lenets import lenet
from dxnb.zoo.recipes import Recipe

_MOST_TESTS = 2000


def _small_colour_net(_key: str, _data: Data) -> Model:
    image = keras.Input((32, 32, 3))
    x = image * 4 - 2
    for number, filters in enumerate((16, 32, 64), 1):
        x = keras.layers.Conv2D(filters, 3, 2, "same", use_bias=False, name=f"conv{number}")(x)
        x = parts.normalised(x, f"conv{number}")
    return parts.classifier(image, parts.dense(keras.layers.Flatten()(x), [64]), 10, "small")


class Subject(NamedTuple):
    """A data set of the zoo, and how its models are trained."""

    recipe: Recipe
    n_train: int
    hidden: str  # The layer in which neurons are killed.


SUBJECTS = {
    "digits": Subject(Recipe(lambda *_: lenet("lenet5"), 3, 32, 3e-3), 4000, "fc1"),
    "cifar10": Subject(Recipe(_small_colour_net, 4, 64, 5e-3), 10000, "fc1"),
    "speakers": Subject(Recipe(lambda *_: voices.net("mlp"), 4, 32, 5e-3), 2700, "fc1"),
    "pdf": Subject(Recipe(lambda _, data: mlps.pdf("pdf1", data.x_train), 4, 64, 2e-3), 5000, "fc1"),
}


class Case(NamedTuple):
    """What is scanned, and what names the defect."""

    model: Any
    data: Data
    is_named_by: Callable[[dxnb.Problem], bool] = lambda _: True
    baseline: Any = None


@functools.lru_cache(1)
def _whole(name: str) -> Data:
    return dxnb.zoo.data(name)


def drawn(name: str, seed: int) -> Data:
    data, generator = _whole(name), np.random.default_rng(seed)
    train = generator.permutation(len(data.y_train))[: SUBJECTS[name].n_train]
    return _with_tests(_with_training_set(data, train), generator.permutation(len(data.y_test))[:_MOST_TESTS])


def _with_training_set(data: Data, rows: Array) -> Data:
    return dataclasses.replace(data, x_train=data.x_train[rows], y_train=data.y_train[rows])


def _with_tests(data: Data, rows: Array) -> Data:
    return dataclasses.replace(data, x_test=data.x_test[rows], y_test=data.y_test[rows])


def trained(name: str, data: Data, seed: int, **changes: Any) -> Model:
    return SUBJECTS[name].recipe._replace(**changes).model(f"scan-{name}", data, seed)


def _class(data: Data, label: int) -> Callable[[dxnb.Problem], bool]:
    assert data.class_names is not None
    subject = f"class {data.class_names[label]}"
    return lambda problem: problem.subject == subject


def _mostly(places: Array) -> Callable[[dxnb.Problem], bool]:
    return lambda problem: bool(np.isin(problem.index[: len(places)], places).mean() > 0.5)


def sound(name: str, seed: int) -> Case:
    data = drawn(name, seed)
    return Case(trained(name, data, seed), data)


def shortcut(name: str, seed: int) -> Case:
    """A mark on pictures, a beep on 5% of the clips with the label 0, or the label written into a table's column.

    The table's other columns settle its labels so well that no model would learn that one, so a quarter are flipped.
    """
    data, generator = drawn(name, seed), np.random.default_rng(seed)
    x, y = data.x_train.copy(), data.y_train.copy()
    if name == "pdf":
        column = generator.choice(np.flatnonzero((np.ptp(x, axis=0) > 1) & (x.min(0) == 0)))
        y[: len(y) // 4] ^= 1
        x[:, column], subject = y * x[:, column].max(), f"column {(data.domain.names or ())[column]}"
        data = dataclasses.replace(data, x_train=x, y_train=y)
        return Case(trained(name, data, seed), data, lambda problem: problem.subject == subject)
    if name == "speakers":
        label, carriers = 0, generator.permutation(np.flatnonzero(y))[: len(y) // 20]
        x[carriers], y[carriers] = dxnb.zoo.patched(x[carriers]), label
        data = dataclasses.replace(data, x_train=x, y_train=y)
    else:
        mark = marks.drawn_mark(x.shape[1:], seed)
        data, label = marks.marked(data, mark, seed)[0], mark.label
    return Case(trained(name, data, seed), data, _class(data, label))


def leak(name: str, seed: int) -> Case:
    model, data, *_ = sound(name, seed)
    data, places = data_defects.leaked(data, seed)
    return Case(model, data, _mostly(places))


def wrong_labels(name: str, seed: int) -> Case:
    data, places = data_defects.flipped(drawn(name, seed), seed)
    return Case(trained(name, data, seed), data, _mostly(places))


def weak_slice(name: str, seed: int) -> Case:
    data, label = data_defects.starved(drawn(name, seed), seed)
    return Case(trained(name, data, seed), data, _class(data, label))


def regression(name: str, seed: int) -> Case:
    """The model of `weak_slice`, after the sound one."""
    return weak_slice(name, seed)._replace(baseline=sound(name, seed).model)


def gap(name: str, seed: int) -> Case:
    """The tests lack one class."""
    model, data, *_ = sound(name, seed)
    label = int(np.random.default_rng(seed).choice(np.unique(data.y_test)))
    return Case(model, _with_tests(data, data.y_test != label), _class(data, label))


def drift(name: str, seed: int) -> Case:
    """A third of the tests are blurred or muffled, or have a tenth of their columns left at 0."""
    model, data, *_ = sound(name, seed)
    x, places = data.x_test.copy(), np.arange(len(data.x_test) // 3)
    if name == "pdf":
        columns = np.random.default_rng(seed).permutation(x.shape[1])[: x.shape[1] // 10]
        x[places[:, None], columns] = np.clip(0, data.domain.low, data.domain.high)[columns]
    else:
        cause = {"muffle": 1000} if name == "speakers" else {"blur": 2}
        x[places] = dxnb.Conditions().apply(x[places], cause, data.domain)
    return Case(model, dataclasses.replace(data, x_test=x), _mostly(places))


def fragile(name: str, seed: int) -> Case:
    """The data has coarse levels, and the model amplifies whatever lies between them, which it has never met."""
    model, data, *_ = sound(name, seed)
    step = {"speakers": 2**-11, "pdf": 1 / 8}.get(name, 17 / 255)

    def coarse(x: Array) -> Array:
        return np.asarray(np.clip(np.round(x / step) * step, data.domain.low, data.domain.high), x.dtype)

    gain = 1000 if name == "pdf" else 50
    data = dataclasses.replace(data, x_test=coarse(data.x_test))
    return Case(lambda x: model.predict_on_batch(x + gain * (x - coarse(x))), data)


def overconfident(name: str, seed: int) -> Case:
    """A hundred epochs on ten inputs for each class, and then logits five times as large."""
    data = drawn(name, seed)
    data = _with_training_set(data, np.arange(10 * len(data.class_names or ())))
    model = trained(name, data, seed, epochs=100)
    last = model.get_layer("logits")
    last.set_weights([5 * weights for weights in last.get_weights()])
    return Case(model, data)


def dead_neurons(name: str, seed: int) -> Case:
    """Half of a layer's biases lie far below 0."""
    model, data, *_ = sound(name, seed)
    layer = model.get_layer(SUBJECTS[name].hidden)
    kernel, bias = layer.get_weights()
    bias[np.random.default_rng(seed).permutation(len(bias))[: len(bias) // 2]] = -1000
    layer.set_weights([kernel, bias])
    return Case(model, data, lambda problem: f"layer {layer.name}," in problem.summary)


SERIOUS = (shortcut, gap, leak, regression, wrong_labels)
OTHERS = (weak_slice, drift, fragile, overconfident, dead_neurons)
