"""NumPy's rules for the types in which a call works and gives its results."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ._libraries import Array
from ._operators import Operator
from ._programs import Part
from ._types import INT64, TYPES, Type, of_argument, promote

STATISTICS = ("mean", "var", "std")


def _part(operator: Operator, x: Array, cast: Type, dtype: Type | None, out: Array | None) -> Part:
    if operator.real_only and cast.kind == "c":
        raise TypeError(f"{operator.name} needs real values; write abs(x) or x.real")
    result = dtype if dtype and operator.takes_dtype else operator.result(cast)
    exact_out = not result.is_inexact or (out and not out.type.is_inexact)
    if operator.skips_nan and operator.name[3:] in STATISTICS and x.type.is_inexact and exact_out:
        raise TypeError("if the array is inexact, dtype and out must be inexact")
    if out and operator.positional and promote(out.type, INT64) is not INT64:
        raise TypeError(f"out has type {out.type.name}, which does not hold an index")
    widened = dtype is None and operator.name.endswith(("sum", "prod")) and operator.takes_dtype
    return Part(operator, result, out.type if out else x.library.result_type(result, widened))


def types_of(
    operators: Sequence[Operator], x: Array, dtype: Any, outs: Sequence[Array | None]
) -> tuple[Type, list[Part]]:
    """The type to which the values are cast, and the operators with those of their results."""
    given = None if dtype is None else of_argument(dtype)
    cast = given or x.type
    if given is None and len(operators) == 1 and operators[0].takes_dtype and outs[0]:
        cast = promote(x.type, outs[0].type)
    # A real dtype for the spread of complex values sets the precision, and drops nothing.
    spreads = all(operator.result(x.type).kind == "f" for operator in operators)
    if x.type.kind == "c" and cast.kind == "f" and spreads:
        cast = promote(cast, TYPES["complex64"])
    return cast, [_part(op, x, cast, given, out) for op, out in zip(operators, outs, strict=True)]
