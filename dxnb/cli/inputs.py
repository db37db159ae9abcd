"""Inputs on the command line, read to suit the model."""

import argparse
import dataclasses
from pathlib import Path
from typing import Any

import numpy as np

from dxnb.cli import models, parsing, wording
from dxnb.core import nests
from dxnb.core.arguments import option
from dxnb.core.errors import Error
from dxnb.core.types import Model
from dxnb.store.readers.inputs import Inputs, Unusable, order_note
from dxnb.store.readers.reader import read

HELP = "a .npy, .npz, CSV, .xlsx or Parquet file, or a folder of images or audio clips; FILE:a,b takes those parts"
_LABEL_FILES = (".npy", ".npz", ".csv", ".tsv", ".txt", ".xlsx", ".parquet")


def declare(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading the inputs")
    add = group.add_argument
    add("--scale", nargs=2, type=float, metavar=("LOW", "HIGH"), help="what black and white are to the model")
    add("--shape", nargs="+", type=int, metavar="N", help="of one input; by default the model's")
    add("--sample-rate", type=int, metavar="HERTZ", help="the model's, for audio clips")
    add("--labels", metavar="NAME", help="the column or array that holds them, or a file of their own")
    add("--class-names", action="append", metavar="A,B", help="in the model's order; by default sorted")
    add("--decimal", choices=[".", ","], metavar="MARK", help="a point or a comma, where a table leaves it open")
    add("--header", action=argparse.BooleanOptionalAction, help="whether a table has one, where that is unclear")
    add("--encoding", metavar="NAME", help="of a CSV file that is not Unicode, such as cp1250")
    add("--batch-size", type=int, metavar="N", help="by default 256, and less for a large model")


def inputs(text: str, asked: argparse.Namespace, model: Model | None, *, is_labelled: bool = False) -> Inputs:
    """Its notes go to standard error, so that nothing is changed in silence."""
    found = _read(text, _options(asked, model), is_labelled)
    return _with_labels(found, asked) if is_a_file(asked.labels) and is_labelled else found


def training_inputs(text: str, asked: argparse.Namespace, model: Model) -> Inputs:
    """They may be kept in another form than those that the options are for."""
    return _read_as_suits(text, _options(asked, model), is_labelled=False)


def with_code(
    text: str, asked: argparse.Namespace, model: Model | None, *, is_strict: bool, class_names: list[str] | None = None
) -> tuple[Inputs, str, str | None]:
    """Labelled inputs, the Python that reads them, and that which reads their labels if those have a file of their own.

    Unless `is_strict`, options that do not suit them are left out. Classes in words are numbered as in `class_names`.
    """
    options = _options(asked, model)
    found = _read(text, options, is_labelled=True) if is_strict else _read_as_suits(text, options, is_labelled=True)
    if class_names and found.class_names not in (None, class_names):  # A test folder may lack a class.
        found = _read(text, options := options | {"class_names": class_names}, is_labelled=True)
    if not is_a_file(asked.labels):
        return found, _code(text, options), None
    return _with_labels(found, asked), _code(text, options), f"{_code(asked.labels, {})}.x"


def column(text: str, asked: argparse.Namespace) -> Any:
    """A value for each input, from a file of its own."""
    return _read_as_suits(text, parsing.given(asked, "encoding"), is_labelled=True).x


def _code(text: str, options: dict[str, Any]) -> str:
    source, select = _split(text)
    given = "".join(f", {name}={value!r}" for name, value in {"select": select, **options}.items() if value is not None)
    return f"dxnb.read({source!r}{given})"


def _read_as_suits(text: str, options: dict[str, Any], is_labelled: bool) -> Inputs:
    while True:
        try:
            return _read(text, options, is_labelled)
        except Unusable as error:
            if options.pop(error.option, None) is None:
                raise
            wording.say(f"{text!r} is read without {option(error.option)}.")


def _options(asked: argparse.Namespace, model: Model | None) -> dict[str, Any]:
    options = parsing.given(asked, "scale", "sample_rate", "decimal", "header", "encoding")
    options |= {"class_names": parsing.words(asked.class_names) or None, "shape": asked.shape or _shape(model)}
    return options | {"labels": None if is_a_file(asked.labels) else asked.labels}


def is_a_file(labels: str | None) -> bool:
    return labels is not None and (Path(_split(labels)[0]).is_file() or Path(labels).suffix.lower() in _LABEL_FILES)


def _read(text: str, options: dict[str, Any], is_labelled: bool) -> Inputs:
    source, select = _split(text)
    found = read(source, select=select, **options)
    for note in found.notes:
        if is_labelled or note != order_note(found.class_names or ()):
            wording.say(f"{text!r}: {note}")
    return found


def _split(text: str) -> tuple[str, list[str] | None]:
    """A name may hold colons too, so what exists decides."""
    for at in (at for at, char in enumerate(text) if char == ":" and not Path(text).exists()):
        if Path(text[:at]).expanduser().is_file():
            return text[:at], text[at + 1 :].split(",")
    return text, None


def _shape(model: Model | None) -> Any:
    slots = [] if model is None else models.declared_inputs(model)
    return (tuple(slots[0].shape[1:]) or None) if len(slots) == 1 else None


def _with_labels(found: Inputs, asked: argparse.Namespace) -> Inputs:
    labels = column(asked.labels, asked)
    named = f"--labels {asked.labels!r}"
    if isinstance(labels, dict) or (y := np.asarray(labels)).dtype.kind not in "biuf":
        raise Error(f"{named} is not one array of numbers. Put labels in words beside the inputs, as a column.")
    if len(y) != (count := len(nests.flatten(found.x)[0])):
        raise Error(
            f"{named} holds {len(y):,} labels for {count:,} inputs. Keep one for each, under a header in words."
        )
    return dataclasses.replace(found, y=y)
