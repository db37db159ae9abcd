"""Numbers and percentages as text. labextension/src/shared/words.ts follows the same rules."""

import decimal
import math
from typing import SupportsFloat

_SMALLEST_PLAIN, _LARGEST_PLAIN = 1e-4, 1e15


def number(value: SupportsFloat, digits: int = 3) -> str:
    """So many significant digits, but every digit of the whole part: 0.123, 12.3, 287,346. A half rounds up."""
    value = float(value)
    if math.isnan(value):
        return "NaN"
    if not value:
        return "0"
    if not _SMALLEST_PLAIN <= abs(value) < _LARGEST_PLAIN:
        return f"{value:.{digits}g}"
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(value))))
    with decimal.localcontext(rounding=decimal.ROUND_HALF_UP):
        text = f"{decimal.Decimal(repr(value)):,.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def percent(count: int, total: int) -> str:
    """With one decimal, and a half rounds up. 0% and 100% are shown only when they are exact."""
    if count in (0, total):
        return "100%" if count else "0%"
    tenths = (2000 * int(count) + int(total)) // (2 * int(total))
    return f"{min(tenths, 999) / 10:.1f}%" if tenths else "<0.1%"


def percent_of(share: SupportsFloat) -> str:
    """Of a share from 0 to 1."""
    return percent(round(float(share) * 10**9), 10**9)
