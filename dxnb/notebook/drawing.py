"""What the matplotlib figures share. None touches pyplot, whose global state is not safe beside a busy cell."""

import io
import textwrap
import warnings
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dxnb.coverage import report

BLUE, ORANGE, PALE, GREY, INK = "#0072b2", "#d55e00", "#eceff1", "#b0b7bd", "#444444"
SMALL: dict[str, Any] = {"fontsize": 8.5, "color": INK, "parse_math": False}


class ResultFigure(Figure):
    def _repr_png_(self) -> bytes:
        """So that it shows in a notebook where pyplot was never imported."""
        picture = io.BytesIO()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")  # A name in a script that the font lacks.
            self.savefig(picture, format="png", dpi=100, facecolor="white")
        return picture.getvalue()


def page(title: str, remarks: list[str], height: float) -> ResultFigure:
    lines = [line for remark in remarks for line in textwrap.wrap(report.printable(remark), 135)]
    figure = ResultFigure(figsize=(9, height + 0.15 * len(lines)), layout="constrained")
    figure.suptitle(title, x=0.01, ha="left", fontsize=11, fontweight="bold", parse_math=False)
    figure.supxlabel("\n".join(lines), x=0.01, ha="left", **SMALL)
    return figure


def short(name: str, most: int = 26) -> str:
    name = report.printable(name)
    return name if len(name) <= most else "…" + name[1 - most :]


def clipped(text: str, most: int) -> str:
    text = report.printable(text)
    return text if len(text) <= most else text[: most - 1] + "…"


def spread(length: int, most: int) -> list[int]:
    """At most so many places, evenly spaced."""
    return [int(index) for index in np.unique(np.linspace(0, length - 1, min(length, most)).round())]


def tidy(axes: Axes, *spines: str) -> None:
    for name, spine in axes.spines.items():
        spine.set(visible=name in spines, color=GREY)
    axes.tick_params(labelsize=8.5, colors=INK, length=2 if spines else 0)
