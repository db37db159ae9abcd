"""The parts of a step's sentence that speak of causes, held sliders and guidance."""

from dxnb.notebook.stepper.moment import Moment, first_cause, first_row


def as_changed(moment: Moment) -> str:
    """What follows "the seed is": "turned 6° clockwise", or "given 1 typo"."""
    described = moment.described(moment.cause or {})
    return f"given {described}" if moment.space.is_text and moment.cause else described


def plan(moment: Moment) -> str:
    aim = f"making {moment.names[moment.target]} give way"
    aim = f"failing on the label, {moment.told(moment.label)}" if moment.search._goal.by_label else aim
    then = " Or move a slider yourself." if moment.changes else ""
    if moment.held:
        then = f" You hold {' and '.join(moment.held)}, so it starts from the seed {moment.described(moment.held)}."
    return f"Each step tries several changes, and keeps the one that comes nearest to {aim}.{then}"


def by_hand(moment: Moment, sayings: str) -> str:
    then = "Step goes on from here, and moves only the sliders that are not held."
    then = "This seed has ended, so the suite stays as it is." if moment.finished else then
    return f"With your settings, the seed is {as_changed(moment)}. {sayings} {then}"


def nearest(moment: Moment) -> str:
    """Of a seed that gave no finding."""
    return f" It came nearest to failing when {as_changed(moment)}." if moment.cause else ""


def how_found(moment: Moment) -> str:
    is_shrunk = first_row(moment.state.rows["goal_met"]) and first_cause(moment.state) != moment.cause
    shrunk = " That is what is left of a stronger cause, which was shrunk for as long as it failed."
    return f"It was {as_changed(moment)}.{shrunk if is_shrunk else ''}"


def guidance(moment: Moment) -> str:
    """With `guided=True`, a failure ends the seed only if it covers the neurons that were aimed at."""
    if "covers" not in moment.state.rows or not (moment.state.neurons >= 0).any():
        return ""
    if not moment.finished:
        goes_on = " That is a failure, but the search is guided, and goes on until the aimed neurons are covered too."
        return goes_on if first_row(moment.state.rows["fails"]) else ""
    if first_row(moment.state.rows["goal_met"]):
        return " It also covers what the search aimed at."
    if moment.finished.n_plain:
        return " No failure covered an aimed neuron, so the search fell back on the first."
    return " No failure covered all the aimed neurons, so this is the one that covers most."
