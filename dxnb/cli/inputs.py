"""Inputs on the command line, read to suit the model."""

import argparse
import dataclasses
from pathlib import Path
from typing import Any

import numpy as np

from dxnb.cli import parsing, wording
from dxnb.errors import Error
from dxnb.model import signature
from dxnb.model.runtime import Model, keras
from dxnb.store.readers.inputs import Inputs
from dxnb.store.readers.reader import read

HELP = "a .npy, .npz, CSV or TSV file, or a folder of pictures or sounds; FILE:a,b takes those arrays or columns"


def declare(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading the inputs")
    add = group.add_argument
    add("--scale", nargs=2, type=float, metavar=("LOW", "HIGH"), help="what black and white are to the model")
    add("--shape", nargs="+", type=int, metavar="N", help="of one input; by default the model's")
    add("--sample-rate", type=int, metavar="HERTZ", help="the model's, for sounds")
    add("--labels", metavar="NAME", help="the column or array that holds them, or a file of their own")
    add("--class-names", action="append", metavar="A,B", help="in the model's order; by default sorted")
    add("--decimal", choices=[".", ","], metavar="MARK", help="a point or a comma, where a table leaves it open")
    add("--batch-size", type=int, metavar="N", help="by default 256, and less for a large model")


def inputs(text: str, asked: argparse.Namespace, model: Model | None, *, is_labelled: bool = False) -> Inputs:
    """Its notes go to standard error, so that nothing is changed in silence."""
    source, select = _split(text)
    in_a_file = asked.labels is not None and Path(asked.labels).is_file()
    options = parsing.given(asked, "scale", "sample_rate", "decimal")
    options["class_names"] = parsing.words(asked.class_names) or None
    found = read(
        source, select=select, labels=None if in_a_file else asked.labels, shape=asked.shape or _shape(model), **options
    )
    for note in found.notes:
        if is_labelled or not note.startswith("Classes are"):
            wording.say(f"{text!r}: {note}")
    return _with_labels(found, asked.labels, options["class_names"]) if in_a_file and is_labelled else found


def _split(text: str) -> tuple[str, list[str] | None]:
    """A name may hold colons too, so what exists decides."""
    for at in (at for at, char in enumerate(text) if char == ":" and not Path(text).exists()):
        if Path(text[:at]).expanduser().is_file():
            return text[:at], text[at + 1 :].split(",")
    return text, None


def _shape(model: Model | None) -> Any:
    slots = [] if model is None else keras.tree.flatten(signature.declared(model))
    return (tuple(slots[0].shape[1:]) or None) if len(slots) == 1 and slots[0] is not None else None


def _with_labels(found: Inputs, file: str, class_names: list[str] | None) -> Inputs:
    labels = read(file)
    if isinstance(labels.x, dict) or (y := np.asarray(labels.x)).dtype.kind not in "biuf":
        raise Error(
            f"--labels {file!r} is not one array of numbers. Put labels in words beside the inputs, as a column."
        )
    return dataclasses.replace(found, y=y, class_names=class_names)
