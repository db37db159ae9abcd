"""The inputs that a scan or a comparison keeps to show, as pictures and sounds."""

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
    return named_images([(it.caption[0], it.shown, it.box) for it in inputs], domain)


def named_images(
    inputs: Sequence[tuple[str, Array | str, tuple[int, int, int, int] | None]], domain: Domain | None
) -> list[CaptionedImage]:
    """From each one's name, values and box to outline. A table's row or a sentence stands in the caption."""
    pictured = [shown for _, shown, _ in inputs if not isinstance(shown, str)]
    drawers, images = iter(renderers(pictured, domain)), []
    for name, shown, box in inputs:
        if isinstance(shown, str):
            images.append(CaptionedImage(name, shown, None))
            continue
        renderer = next(drawers)
        image = renderer.captioned(name, "", np.nan_to_num(shown))
        if box and image.picture is not None:
            image = image._replace(picture=_outlined(image.picture, box, Grid.of(renderer.space)))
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
