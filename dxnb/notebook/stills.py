"""Small static images, for saved notebooks and nbconvert, where no widget runs."""

import base64
import dataclasses
import html
import io
from collections.abc import Sequence
from typing import Protocol

from PIL import Image

_GAP = 18  # Pixels between two figures.
# In a reopened notebook the widget's place holds only an error. The widget hides the image while it lives.
_HIDE_DEAD_WIDGET = (
    "<style>.jp-OutputArea-child:has(+ .jp-OutputArea-child .dxnb-still):not(:has(.dxnb-view)){display:none}</style>"
)


class Picture(Protocol):
    """A figure, or a stack of them."""

    def _repr_png_(self) -> bytes: ...


@dataclasses.dataclass(frozen=True)
class Stack:
    """Images one above the other."""

    pngs: Sequence[bytes]

    def _repr_png_(self) -> bytes:
        parts = [Image.open(io.BytesIO(png)) for png in self.pngs]
        height = sum(part.height + _GAP for part in parts) - _GAP
        whole = Image.new("RGB", (max(part.width for part in parts), height), "white")
        top, file = 0, io.BytesIO()
        for part in parts:
            whole.paste(part, (0, top))
            top += part.height + _GAP
        whole.save(file, "PNG", compress_level=1)
        return file.getvalue()


def still(figure: Picture, text: str) -> dict[str, str]:
    small = io.BytesIO()
    with Image.open(io.BytesIO(figure._repr_png_())) as picture:
        picture.convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(small, "PNG")
    return {"image/png": base64.b64encode(small.getvalue()).decode(), "text/plain": text}


def still_of_view(figure: Picture, text: str, view_id: str) -> dict[str, str]:
    bundle = still(figure, text)
    summary = html.escape(bundle["text/plain"].partition("\n")[0])
    bundle["text/html"] = (
        f'<img class="dxnb-still dxnb-still-{view_id}" style="max-width:100%" alt="{summary}" '
        f'src="data:image/png;base64,{bundle["image/png"]}">{_HIDE_DEAD_WIDGET}'
    )
    return bundle
