"""What a search was allowed to change, for a reader who does not know the constraints' names."""

from collections.abc import Mapping
from typing import Any

from dxnb.conditions import catalogue
from dxnb.core.text import number, plural

_ON_PURPOSE = "Such changes are made on purpose, and seldom happen by accident."
_EDITS = {
    "typo": "typo",
    "case": "case change",
    "punctuation": "punctuation change",
    "drop": "dropped word",
    "swap": "word swap",
}


def sentence(constraint: Mapping[str, Any] | None, are_sounds: bool) -> str:
    """From a constraint as it is saved."""
    if not constraint:
        return f"Any value of an input could change, by any amount. {_ON_PURPOSE}"
    if "class" in constraint:
        return f"The changes were those that {constraint['class']} allows."
    match constraint["name"]:
        case "Conditions" if constraint["limits"]:
            limits = ", ".join(at_limit(constraint, name, are_sounds) for name in constraint["limits"])
            return f"Only changes that could really happen were tried. At most, an input was {limits}."
        case "Conditions":
            return "Only mild changes that could really happen were tried."
        case "Lighting":
            return "A whole picture could only be made brighter or darker."
        case "Occlusion":
            return f"One rectangle of a picture could be filled with any pattern. {_ON_PURPOSE}"
        case "Blackout":
            return "Small squares of a picture could be darkened, like dirt on a lens, in the worst places."
        case "Features":
            most = constraint.get("max_changed")
            return "A row could change only in the columns and ways that were named." + (
                f" At most {plural(most, 'column')} could change at once." if most else ""
            )
        case "Ball" if isinstance(constraint["eps"], int | float) and str(constraint["norm"]) == "inf":
            return f"Each value of an input could change by up to {number(constraint['eps'])}. {_ON_PURPOSE}"
    return f"Any value of an input could change, within a set distance. {_ON_PURPOSE}"


def at_limit(conditions: Mapping[str, Any], name: str, are_sounds: bool) -> str:
    """Such as "blurred by 0.8 px". `conditions` are as they are saved."""
    limit, known = conditions["limits"][name], catalogue.FOR_AUDIO if are_sounds else catalogue.FOR_IMAGES
    if name in conditions.get("own", ()) or name not in {**known, **_EDITS}:
        return f"changed by {name}, at a strength of {number(limit)}"
    if name in _EDITS:
        return f"given {plural(int(limit), _EDITS[name])}"
    if known[name].width > 1:
        return f"shifted by {number(limit)} px"
    return known[name].describe(limit) + " (or the reverse)" * known[name].is_signed
