"""Read a suite as a test of robustness: its ball, and which seeds withstood it."""

from typing import Any

import numpy as np

from dxnb.core.text import plural
from dxnb.core.types import Array
from dxnb.generate import constraints
from dxnb.generate.suite import Suite
from dxnb.model import non_finite


def survivors(suite: Suite, is_right: Array) -> tuple[Array, list[str]]:
    """A flag for each seed, and what a reader should know of them."""
    n_stuck = int(np.sum(is_right & (suite.outcomes == "no_gradient")))
    stuck = f"The search had no gradient to follow for {plural(n_stuck, 'input')}, which flatters robust accuracy."
    notes = [stuck] if n_stuck else []
    notes += [note for note in suite.notes if note.startswith(non_finite.OPENING) and "finding" in note]
    return is_right & ~np.isin(suite.outcomes, ("found", "already_fails")), notes


def latest_settings(suite: Suite) -> dict[str, Any]:
    settings = suite.settings
    return {**settings, **(settings["changes"] or [{}])[-1]}


def ball_of(suite: Suite) -> constraints.Ball | None:
    saved = latest_settings(suite)["constraint"] or {}
    return constraints.Ball(saved["eps"], saved["norm"]) if saved.get("name") == "Ball" else None
