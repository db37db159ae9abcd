"""A row of the inputs that a result kept, each with what the models say of it."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from dxnb.core.domain import Domain
from dxnb.core.types import Array
from dxnb.evaluate.shown_inputs import Example
from dxnb.plots.drawing import LINE, ORANGE, SMALL, WIDTH, ResultFigure, n_lines, page, wrapped
from dxnb.plots.input_views.plotting import draw_picture
from dxnb.plots.input_views.renderer import InputRenderer

_TITLE_SIZE, _TITLE_LINE = 11, 0.2


def titled_page(title: str, remarks: list[str], height: float) -> ResultFigure:
    """For a title that is a whole sentence."""
    title = wrapped(title, WIDTH - 0.2, 3, _TITLE_SIZE, "bold")
    return page(title, remarks, height + _TITLE_LINE * (1 + n_lines([title])))


def are_pictures(examples: Sequence[Example]) -> bool:
    return not any(isinstance(example.shown, str) for example in examples)


def renderers(inputs: Sequence[Array], domain: Domain | None) -> list[InputRenderer]:
    """One for each, since they may differ in size. Without a domain, on the scale that holds them all."""
    inputs = [np.nan_to_num(x) for x in inputs]
    ends = np.array([min(map(np.min, inputs), default=0), max(map(np.max, inputs), default=1)])
    return [InputRenderer.of(domain, np.broadcast_to(ends.reshape(2, *[1] * x.ndim), (2, *x.shape))) for x in inputs]


def pictures(examples: Sequence[Example], domain: Domain | None) -> list[Array]:
    inputs = [np.nan_to_num(np.asarray(example.shown)) for example in examples]
    return [renderer.picture(x) for renderer, x in zip(renderers(inputs, domain), inputs, strict=True)]


def marked(example: Example) -> list[str]:
    """A cross marks a wrong answer, so that colour is not needed."""
    return [f"✗ {said}" if is_wrong else said for said, is_wrong in zip(example.sayings, example.is_wrong, strict=True)]


def draw_example(axes: Axes, picture: Array, title: str, lines: Sequence[str], is_wrong: Sequence[bool]) -> None:
    """The title and the lines must be wrapped already."""
    draw_picture(axes, picture)
    style = {**SMALL, "fontsize": 8}
    axes.set_title(title, pad=2, **style)
    place, n_above = {"xycoords": "axes fraction", "textcoords": "offset points", "ha": "center", "va": "top"}, 0
    for text, stressed in zip(lines, is_wrong, strict=True):
        stress = {"color": ORANGE, "fontweight": "bold"} if stressed else {}
        axes.annotate(text, (0.5, 0), (0, -3 - 66 * LINE * n_above), **{**style, **place, **stress})
        n_above += n_lines([text])
