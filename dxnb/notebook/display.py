"""Draw a result that IPython was asked to display."""

import functools
from typing import Any

from IPython.core.getipython import get_ipython
from IPython.display import display

from dxnb.audit.result import Scan
from dxnb.coverage.gaps.result import Gaps
from dxnb.coverage.monitor import Monitor
from dxnb.coverage.result import Coverage
from dxnb.generate.explore import Search
from dxnb.notebook.pad.pad import Pad
from dxnb.notebook.session import Session
from dxnb.notebook.walkthroughs.walkthrough import Walkthrough


def show(result: Any) -> None:
    session = Session.of(get_ipython())
    if session.was_just_shown(result):
        return
    if not session.has_widgets:
        print(result)
    elif isinstance(result, Monitor):
        session.follow(result._watch)
    elif isinstance(result, Coverage):
        session.show_result(result)
    elif isinstance(result, Gaps):
        from dxnb.notebook.widgets.gaps import GapsView

        session.command(functools.partial(GapsView, result))
    elif isinstance(result, Scan):
        from dxnb.notebook.widgets.scan import ScanView

        session.command(functools.partial(ScanView, result, None, session))
    elif isinstance(result, Search):
        if not session.step_through(result):
            show(result.suite)
    elif isinstance(result, Pad):
        from dxnb.notebook.widgets.pad import PadView

        session.command(functools.partial(PadView, result))
    elif isinstance(result, Walkthrough):
        from dxnb.notebook.widgets.guide import Guide

        session.command(functools.partial(Guide, result, session))
    else:
        from dxnb.notebook import stills
        from dxnb.plots.drawing import figure_of

        display(stills.still(figure_of(result), repr(result)), raw=True)
