"""The inputs that a scan keeps to show, as pictures and sounds."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from dxnb.audit.problem import ShownInput
from dxnb.core.domain import Domain
from dxnb.core.types import Array
from dxnb.excitable.shortcuts.grid import Grid
from dxnb.plots.drawing import ORANGE
from dxnb.plots.examples import renderers
from dxnb.plots.input_views.renderer import CaptionedImage

_LEAST_SIDE = 112  # Of a picture with an outline, which would hide the pixels of a smaller one.


def captioned(inputs: Sequence[ShownInput], domain: Domain | None) -> list[CaptionedImage]:
    """A row of a table and a sentence have no picture, and stand in the caption."""
    pictured = [it.shown for it in inputs if not isinstance(it.shown, str)]
    drawers, images = iter(renderers(pictured, domain)), []
    for it in inputs:
        if isinstance(it.shown, str):
            images.append(CaptionedImage(it.caption[0], it.shown, None))
            continue
        renderer = next(drawers)
        image = renderer.captioned(it.caption[0], "", np.nan_to_num(it.shown))
        if it.box and image.picture is not None:
            image = image._replace(picture=_outlined(image.picture, it.box, Grid.of(renderer.space)))
        images.append(image)
    return images


def _outlined(picture: Array, box: tuple[int, int, int, int], grid: Grid) -> Array:
    """An audio clip's picture has another size than the clip."""
    image, scale = Image.fromarray(picture), max(1, _LEAST_SIDE // max(picture.shape[:2]))
    image = image.resize((image.width * scale, image.height * scale), Image.Resampling.NEAREST)
    down, across, pen = image.height / grid.n_rows, image.width / grid.n_columns, max(2, image.width // 64)
    top, left, height, width = box
    corners = np.array([left * across - pen, top * down - pen, (left + width) * across, (top + height) * down])
    corners = (corners + np.array([0, 0, pen - 1, pen - 1])).clip(0, np.tile(image.size, 2) - 1)
    ImageDraw.Draw(image).rectangle(corners.tolist(), outline=ORANGE, width=pen)
    return np.asarray(image)
