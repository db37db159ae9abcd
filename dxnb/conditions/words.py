"""A cause in words."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from dxnb.conditions import catalogue, text
from dxnb.conditions.own import own_condition


def describe(cause: Mapping[str, Any], is_audio: bool = False, own: Collection[str] = ()) -> str:
    """Such as "turned 6° clockwise and blurred by 0.5 px". `own` names the conditions that are the user's functions."""
    if any(name in catalogue.FOR_TEXT and name not in own for name in cause):
        return text.describe_edits(cause)
    known = catalogue.FOR_AUDIO if is_audio else catalogue.FOR_IMAGES
    parts = [
        (known[name] if name in known and name not in own else own_condition(name)).describe(value)
        for name, value in cause.items()
        if np.any(value)
    ]
    if len(parts) < 2:
        return parts[0] if parts else "unchanged"
    return f"{', '.join(parts[:-1])}{',' if ' and ' in parts[-2] + parts[-1] else ''} and {parts[-1]}"
