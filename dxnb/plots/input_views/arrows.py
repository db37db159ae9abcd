"""Steering angles, drawn on the frame."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from dxnb.core.types import Array

_SIDE, _FINER = 256, 2  # It is drawn larger and shrunk, for smooth lines.
_COLOURS = ("#56b4e9", "#e69f00", "#cc79a7", "#009e73", "#f0e442")


class Angles(NamedTuple):
    """In radians, positive to the left."""

    models: Sequence[float] | Array = ()
    label: float | Array | None = None


def key(names: Sequence[str]) -> str:
    numbered = ", ".join(f"{at} is {name}" for at, name in enumerate(names[: len(_COLOURS)], 1))
    return f"Arrows: {numbered}; a white one is what it should be."


def drawn_on(frame: Array, angles: Angles) -> Array:
    """Each arrow has its own length and a number, so that none hides another and colour is not needed."""
    scale = _SIDE * _FINER / max(frame.shape[:2])
    image = Image.fromarray(frame).resize(tuple(max(_FINER, round(scale * size)) for size in frame.shape[1::-1]))  # type: ignore[arg-type]
    arrows = [] if angles.label is None else [(angles.label, "white", "")]
    arrows += [
        (angle, colour, str(at)) for at, (angle, colour) in enumerate(zip(angles.models, _COLOURS, strict=False), 1)
    ]
    for place, (angle, colour, tag) in enumerate(arrows):
        if np.asarray(angle).dtype.kind == "f" and np.isfinite(angle).all():
            _draw(image, float(np.ravel(angle)[0]), 0.85 - 0.13 * place, colour, tag)
    return np.asarray(image.reduce(_FINER))


def _draw(image: Image.Image, angle: float, share: float, colour: str, tag: str) -> None:
    draw, unit = ImageDraw.Draw(image), max(image.size) / 100
    angle = min(max(angle, -math.pi / 2), math.pi / 2)
    length = share * min(image.height, 0.55 * image.width / max(abs(math.sin(angle)), 1e-6))  # Its tip stays in sight.

    def point(along: float, across: float) -> tuple[float, float]:
        x = image.width / 2 - along * math.sin(angle) + across * math.cos(angle)
        return x, image.height - unit - along * math.cos(angle) - across * math.sin(angle)

    neck = length - 11 * unit
    half = [(0, 1.2 * unit), (neck, 1.2 * unit), (neck, 6 * unit)]
    outline = [*half, (length, 0), *((along, -across) for along, across in reversed(half))]
    draw.polygon([point(*corner) for corner in outline], colour, "black", _FINER)
    draw.text(point(neck + 4 * unit, 0), tag, "black", ImageFont.load_default(8 * unit), "mm", stroke_width=0.5)
