"""What the matplotlib figures share. None touches pyplot, whose global state is not safe beside a busy cell."""

import contextlib
import io
import textwrap
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from dxnb.core.text import percent_of, printable

BLUE, ORANGE, PALE, GREY, INK = "#0072b2", "#d55e00", "#eceff1", "#b0b7bd", "#444444"
SMALL: dict[str, Any] = {"fontsize": 8.5, "color": INK, "parse_math": False}
WIDTH, LINE = 9, 0.15  # In inches: of a figure, and of a line of small text.
_HINTING = 1.06  # Drawn text is a little wider than its outline.


@contextlib.contextmanager
def _any_script() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # A name in a script that the font lacks.
        yield


class ResultFigure(Figure):
    """A figure that a notebook shows without pyplot, with a result's notes below it."""

    _remarks: Sequence[str] = ()
    _n_remark_lines = 0

    def _repr_png_(self) -> bytes:
        """So that it shows in a notebook where pyplot was never imported."""
        picture = io.BytesIO()
        with _any_script():
            self.savefig(picture, format="png", dpi=100, facecolor="white")
        return picture.getvalue()

    def _set_remarks(self, remarks: Sequence[str]) -> None:
        """The small print at the foot. The figure grows by it."""
        lines = [line for remark in remarks for line in textwrap.wrap(printable(remark), 135)]
        self.supxlabel("\n".join(lines), x=0.01, ha="left", **SMALL)
        self.set_figheight(self.get_figheight() + LINE * (len(lines) - self._n_remark_lines))
        self._remarks, self._n_remark_lines = remarks, len(lines)

    def _png_beside(self, text: str) -> bytes:
        """Without the remarks that `text`, which will stand next to it, makes too."""
        self._set_remarks([remark for remark in self._remarks if printable(remark) not in text])
        return self._repr_png_()


def page(title: str, remarks: list[str], height: float) -> ResultFigure:
    figure = ResultFigure(figsize=(WIDTH, height), layout="constrained")
    figure.suptitle(title, x=0.01, ha="left", fontsize=11, fontweight="bold", parse_math=False)
    figure._set_remarks(remarks)
    return figure


def figure_of(result: object) -> ResultFigure:
    """A result that has no `plot` gets its text."""
    if hasattr(result, "plot"):
        drawn: ResultFigure = result.plot()
        return drawn
    title, *lines = repr(result).splitlines()
    return page(title, lines, 0.6)


def text_width(text: str, size: float = SMALL["fontsize"], weight: str = "normal") -> float:
    """In inches."""
    font = FontProperties(size=size, weight=weight)
    with _any_script():
        points, _, _ = text_to_path.get_text_width_height_descent(printable(text), font, ismath=False)
    return _HINTING * points / 72


def wrapped(text: str, width: float, most_lines: int, size: float = SMALL["fontsize"], weight: str = "normal") -> str:
    """In lines of at most `width` inches. One that needs more than `most_lines` loses its middle."""
    text = printable(text)
    if (whole := text_width(text, size, weight)) <= width:
        return text
    for n_characters in range(2 + int(len(text) * width / whole), 1, -1):
        lines = textwrap.wrap(text, n_characters)
        if len(lines) > most_lines:
            lines = [*lines[: most_lines - 1], f"…{text[1 - n_characters :]}"]
        if all(text_width(line, size, weight) <= width for line in lines):
            return "\n".join(lines)
    return "…"


def n_lines(texts: Iterable[str]) -> int:
    """Of the tallest."""
    return 1 + max((text.count("\n") for text in texts), default=0)


def short(name: str, most: int = 26) -> str:
    name = printable(name)
    return name if len(name) <= most else "…" + name[1 - most :]


def spread(length: int, most: int) -> list[int]:
    """At most so many places, evenly spaced."""
    return [int(index) for index in np.unique(np.linspace(0, length - 1, min(length, most)).round())]


def tidy(axes: Axes, *spines: str) -> None:
    for name, spine in axes.spines.items():
        spine.set(visible=name in spines, color=GREY)
    axes.tick_params(labelsize=8.5, colors=INK, length=2 if spines else 0)


def draw_percentages(axes: Axes, title: str, shares: Mapping[str, float], stressed: str) -> None:
    bars = axes.barh(list(shares), list(shares.values()), color=[BLUE if it == stressed else GREY for it in shares])
    axes.bar_label(bars, list(map(percent_of, shares.values())), padding=2, **SMALL)
    axes.set(xticks=[], xlim=(0, 1.25), ylim=(len(shares) - 0.4, -0.6))
    axes.set_title(title, loc="left", **SMALL)
    tidy(axes, "left")
