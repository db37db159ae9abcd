"""Numbers as people and spreadsheets write them."""

import re
from collections.abc import Iterable

NOTHING = {"", "na", "n/a", "nan", "-nan", "null", "<na>", "#n/a"}
NOTHING |= {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#error!"}  # A spreadsheet's failed formulas.
_MISSING = NOTHING | {"none", "?", "-"}  # These could be a label, though no number.
_FLAGS = {"true": "1", "false": "0"}
_SPACES = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
_OTHER = {".": ",", ",": "."}


def _form(decimal: str) -> re.Pattern[str]:
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{_OTHER[decimal]}{_SPACES}][0-9]{{3}})+)"
    return re.compile(rf"[-+−]?(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][-+−]?[0-9]+)?")


FORMS = {decimal: _form(decimal) for decimal in _OTHER}
_PLAIN = {
    decimal: str.maketrans({decimal: ".", "−": "-"} | dict.fromkeys(_OTHER[decimal] + _SPACES)) for decimal in _OTHER
}


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def is_numeral(cell: str) -> bool:
    return bool(FORMS["."].fullmatch(cell) or FORMS[","].fullmatch(cell)) or cell.lower() in _FLAGS


def plain(cell: str, decimal: str) -> str | None:
    """As Python reads it. None if it is no number with this decimal mark."""
    return cell.translate(_PLAIN[decimal]) if FORMS[decimal].fullmatch(cell) else _FLAGS.get(cell.lower())


def evidence(cells: Iterable[str]) -> tuple[str | None, str | None]:
    """The mark of the first cell that can be read in only one way; or else the first that can be read in two."""
    doubtful = None
    for cell in cells:
        if "." in cell or "," in cell:
            marks = [decimal for decimal, form in FORMS.items() if form.fullmatch(cell)]
            if len(marks) == 1:
                return marks[0], None
            doubtful = doubtful or (cell if marks else None)
    return None, doubtful
