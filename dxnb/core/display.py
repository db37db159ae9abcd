"""Hand a result to the code that draws it. This is the one module that loads higher layers, and only when called."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Displayable:
    """Something that draws itself in a notebook."""

    def _ipython_display_(self) -> None:
        importlib.import_module("dxnb.notebook.display").show(self)


def figure(kind: str, *arguments: object) -> "Figure":
    """The figure of a result. That of the kind "suite" is `suite_figure` in `dxnb/plots/suite.py`."""
    drawn: Figure = getattr(importlib.import_module(f"dxnb.plots.{kind}"), f"{kind}_figure")(*arguments)
    return drawn
