"""`min_count` and `fill_value`: what a result of too few values becomes."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import SupportsIndex

from ._core import Call
from ._libraries import require_constant
from ._operation import Operation
from ._programs import Part


def _encoded(part: Part, value: object) -> bytes:
    if value is None and not part.output.is_inexact:
        raise TypeError(
            f"min_count needs a fill_value for {part.operator.name}, "
            f"whose results are {part.output.name} and cannot be NaN"
        )
    require_constant(value, "fill_value")
    return part.output.encode(math.nan if value is None else value)


def counted_call(
    operation: Operation,
    check: Callable[[Operation], Call],
    min_count: SupportsIndex,
    fill_value: object,
) -> Call:
    """The call that `check` makes of `operation`, or of its form that counts its values."""
    least = operator.index(min_count)
    if least < 0:
        raise ValueError(f"min_count is {least}, and cannot be negative")
    if least == 0:
        return check(operation)
    checked = check(operation.counting)
    parts = checked.prepared.parts
    values = fill_value if isinstance(fill_value, tuple) else (fill_value,) * len(parts)
    if len(values) != len(parts):
        raise TypeError(f"fill_value needs one value, or one for each of {len(parts)} operators")
    checked.min_count = min(least, 2**63 - 1)
    checked.fills = tuple(map(_encoded, parts, values))
    return checked
