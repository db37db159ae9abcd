"""Small static images, for saved notebooks and nbconvert, where no widget runs."""

import base64
import html
import io

from PIL import Image

from dxnb.plots.drawing import ResultFigure

# In a reopened notebook the widget's place holds only an error. The widget hides the image while it lives.
_HIDE_DEAD_WIDGET = (
    "<style>.jp-OutputArea-child:has(+ .jp-OutputArea-child .dxnb-still):not(:has(.dxnb-view)){display:none}</style>"
)


def still(figure: ResultFigure, text: str) -> dict[str, str]:
    small = io.BytesIO()
    with Image.open(io.BytesIO(figure._repr_png_())) as picture:
        picture.convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(small, "PNG")
    return {"image/png": base64.b64encode(small.getvalue()).decode(), "text/plain": text}


def still_of_view(figure: ResultFigure, text: str, view_id: str) -> dict[str, str]:
    bundle = still(figure, text)
    summary = html.escape(bundle["text/plain"].partition("\n")[0])
    bundle["text/html"] = (
        f'<img class="dxnb-still dxnb-still-{view_id}" style="max-width:100%" alt="{summary}" '
        f'src="data:image/png;base64,{bundle["image/png"]}">{_HIDE_DEAD_WIDGET}'
    )
    return bundle
