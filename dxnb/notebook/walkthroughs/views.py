"""Open a step's view, without the outputs that its magic would add to a cell."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from dxnb.core.errors import Error
from dxnb.coverage.cover import cover
from dxnb.model.loading import as_model
from dxnb.notebook.cover_line import CoverLine
from dxnb.notebook.input_sample import sample_of
from dxnb.notebook.inspector.magic import inspection_of
from dxnb.notebook.magics import DxnbMagics
from dxnb.notebook.pad.pad import Pad
from dxnb.notebook.session import Session
from dxnb.notebook.stepper.magic import search_of
from dxnb.notebook.widgets.coverage import AtHand, CoverageView
from dxnb.notebook.widgets.inspector import Inspector
from dxnb.notebook.widgets.pad import PadView
from dxnb.notebook.widgets.stepper import Stepper


class Opened(NamedTuple):
    """A step's widget, and the result that it shows."""

    widget: Any
    result: Any  # What the magic returns.


def opened(view: str | Pad, namespace: Mapping[str, Any], session: Session, on_rest: Callable[[], None]) -> Opened:
    if isinstance(view, Pad):
        return Opened(PadView(view, on_rest), view)
    magic, line = (*view.split(maxsplit=1), "")[:2]
    if magic == "%dnn_cover":
        return _coverage(line, namespace, session)
    if magic == "%dnn_excite":
        inspection = inspection_of(line, dict(namespace))
        return Opened(Inspector(inspection, on_rest), inspection.excitation)
    search, call = search_of(magic.removeprefix("%dnn_"), line, namespace)
    return Opened(Stepper(search, call, on_rest), search)


def _coverage(line: str, namespace: Mapping[str, Any], session: Session) -> Opened:
    defaults = session.shell.magics_manager.registry.get(DxnbMagics.__name__) or DxnbMagics()
    asked = CoverLine(line, namespace, defaults, has_cell=False)
    if asked.form != "measure" or asked.gates:
        raise Error(f"view='%dnn_cover {line}' is no view. Write %dnn_cover MODEL INPUTS, with no --fail-under.")
    model, x, domain = as_model(asked.argument(0)), asked.argument(1), asked.domain()
    train = asked.option("--train")
    coverage = cover(model, x, **asked.settings(model, train), **asked.batching())
    sample = sample_of(model, train)

    def at_hand() -> AtHand:
        return AtHand(model, x, session.is_running_a_cell, "", session.keep, domain, sample)

    view = CoverageView(coverage, "", at_hand, session.rest)
    view.criterion = 0  # A guide explains the criteria in their order, and may ask for a click on a later one.
    return Opened(view, coverage)
