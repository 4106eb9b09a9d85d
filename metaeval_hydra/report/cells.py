"""A table's cells as text."""

import math
from numbers import Integral, Real
from typing import Any


def cell(value: Any) -> str:
    """Three significant digits, or more to keep a large number whole. An undefined value is a dash."""
    if value is None or (isinstance(value, Real) and math.isnan(value)):
        return "–"
    if isinstance(value, bool | Integral) or not isinstance(value, Real):
        return str(value)
    return f"{float(value):.0f}" if 1000 <= abs(float(value)) < 1e7 else f"{float(value):.3g}"
