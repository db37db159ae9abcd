"""Open the view that a line asks for, below a card."""

from typing import TYPE_CHECKING

from dxnb.coverage.cover import cover
from dxnb.coverage.profile import profile
from dxnb.generate.explore import Search
from dxnb.model import tasks
from dxnb.notebook.comparing import Rereadable, compared
from dxnb.notebook.findings import GAPS_KEPT_AS
from dxnb.notebook.input_sample import sample_of
from dxnb.notebook.inspector.magic import inspection_from
from dxnb.notebook.scan.closer_look import Line
from dxnb.notebook.stepper.magic import with_models
from dxnb.notebook.widgets.coverage import AtHand, CoverageView
from dxnb.notebook.widgets.inspector import Inspector
from dxnb.notebook.widgets.opening import Opening
from dxnb.notebook.widgets.stepper import Stepper

if TYPE_CHECKING:
    from dxnb.notebook.session import Session

SEARCH_KEPT_AS = "dxnb_search"


def opened(line: Line, session: "Session") -> Opening:
    arguments, options = line.values
    for name, value in line.to_keep.items():
        session.keep(name, value)
    if line.magic == "%dnn_excite":
        return Inspector(inspection_from(*arguments, **options), session.rest)
    if line.magic == "%dnn_cover":
        return _coverage(line, session)
    search = Search(*arguments, **options, batch_size=1)
    session.keep(SEARCH_KEPT_AS, search)
    return Stepper(search, with_models(line.call, search, arguments[0], options), session.rest)


def _coverage(line: Line, session: "Session") -> CoverageView:
    (model, x), options = line.values
    train, domain = options.get("train"), options.get("domain")
    learnt = None if train is None else profile(model, train)
    coverage = cover(model, x, profile=learnt, criteria=options.get("criteria"), layers=options.get("layers"))
    sample = sample_of(model, train)

    def at_hand() -> AtHand:
        return AtHand(model, x, session.is_running_a_cell, "", session.keep, domain, sample, session.name_of)

    view = CoverageView(coverage, "", at_hand, session.rest)
    if learnt is not None:
        sets = Rereadable(model, x, "tests"), Rereadable(model, train, "training inputs")
        findings = compared(model, *sets, learnt, tasks.class_names(options.get("class_names")), {"domain": domain})
        if findings.gaps is not None:
            session.keep(GAPS_KEPT_AS, findings.gaps)
        view.show_findings(findings)
    return view
