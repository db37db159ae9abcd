"""What `dxnb scan` scans, with the Python that loads the same, for the code that a problem offers."""

import argparse
from typing import Any, NamedTuple

import dxnb
from dxnb.cli import inputs, models, parsing, wording
from dxnb.core.domain import Domain
from dxnb.core.errors import Error


class Subject(NamedTuple):
    """Arguments of `dxnb.scan`."""

    arguments: dict[str, Any]
    names: dict[str, str]  # An expression for each.
    setup: dict[str, str]  # For each variable in those, the lines that make it.


def demonstration(asked: argparse.Namespace) -> Subject:
    for name in parsing.given(asked, "train", "train_labels", "baseline", "labels", "preprocess"):
        raise Error(f"--{name.replace('_', '-')} is given, and no MODEL. Pass the model and its tests before it.")
    defect = dxnb.zoo.defect("patch")
    wording.say(f"no MODEL was given, so this scans a {defect.description}.")
    data = defect.data
    arguments = {"model": defect.model, "x_test": data.x_test, "y_test": data.y_test, "domain": data.domain}
    names = {name: f"defect.data.{name}" for name in ("x_test", "y_test", "x_train", "y_train")}
    return Subject(
        {**arguments, "train": (data.x_train, data.y_train)},
        {**names, "model": "defect.model"},
        {"defect": "defect = dxnb.zoo.defect('patch')"},
    )


def from_files(asked: argparse.Namespace) -> Subject:
    subject = arguments, names, setup = Subject({}, {}, {})
    for name in parsing.given(asked, "model", "baseline"):
        text = getattr(asked, name)
        arguments[name], setup[name] = models.one(text, functions=True), models.loading_code(name, text)
    if asked.preprocess:
        arguments["preprocess"] = models.function(asked.preprocess, "--preprocess")
        setup["preprocess"] = models.importing_code("preprocess", asked.preprocess)
    shaped = None if asked.preprocess else arguments["model"]
    class_names = parsing.words(asked.class_names) or None
    if asked.train:
        labels = asked.train_labels or (None if inputs.is_a_file(asked.labels) else asked.labels)
        own = argparse.Namespace(**vars(asked) | {"labels": labels})
        train, reading, labelling = inputs.with_code(asked.train, own, shaped, is_strict=bool(asked.train_labels))
        arguments["train"], class_names = (train.x, train.y), train.class_names or class_names
        setup["train"], names["x_train"], names["y_train"] = f"train = {reading}", "train.x", labelling or "train.y"
    elif asked.train_labels:
        raise Error("--train-labels is given, and no --train. Pass the training inputs too.")
    test, reading, labelling = inputs.with_code(asked.inputs, asked, shaped, is_strict=True, class_names=class_names)
    setup["test"], names["x_test"], names["y_test"] = f"test = {reading}", "test.x", labelling or "test.y"
    arguments |= {"x_test": test.x, "y_test": test.y, "class_names": test.class_names or class_names}
    if asked.domain:
        arguments["domain"] = Domain(*asked.domain, sample_rate=test.domain.sample_rate if test.domain else None)
        names["domain"] = f"dxnb.{arguments['domain']!r}"
    elif test.domain:
        arguments["domain"], names["domain"] = test.domain, "test.domain"
    return subject
