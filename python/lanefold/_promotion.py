"""NumPy's rules for the types in which a call works and gives its results."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ._libraries import CPU, Array
from ._operators import Operator
from ._programs import Part
from ._types import INT64, TYPES, Type, of_argument, promote

STATISTICS = ("mean", "var", "std")


def _part(operator: Operator, x: Array, cast: Type, dtype: Type | None, out: Array | None) -> Part:
    if operator.real_only and cast.kind == "c":
        raise TypeError(f"{operator.name} needs real values: complex numbers have no order")
    result = dtype if dtype and operator.takes_dtype else operator.result(cast)
    exact_out = not result.is_inexact or (out and not out.type.is_inexact)
    if operator.skips_nan and operator.name[3:] in STATISTICS and x.type.is_inexact and exact_out:
        raise TypeError("if the array is inexact, dtype and out must be inexact")
    if out and operator.positional and promote(out.type, INT64) is not INT64:
        raise TypeError(f"out has type {out.type.name}, which does not hold an index")
    if out:
        # On the CPU an index is checked for a slice of NaNs before it is narrowed.
        is_checked = operator.refuses_all_nan and x.device == CPU
        return Part(operator, result, result if is_checked else out.type)
    widened = dtype is None and operator.name.endswith(("sum", "prod")) and operator.takes_dtype
    return Part(operator, result, x.library.result_type(result, widened))


def _cast(operator: Operator, values: Type, dtype: Type | None, out: Array | None) -> Type:
    cast = dtype or (promote(values, out.type) if out and operator.takes_dtype else values)
    if values.kind == "c" and cast.kind == "f" and operator.result(values).kind == "f":
        # A real dtype for the spread of complex values sets the precision, and drops nothing.
        return promote(cast, TYPES["complex64"])
    nan_is_harmless = operator.name.endswith("sum") and cast.kind != "b"
    if operator.skips_nan and values.is_inexact and not cast.is_inexact and not nan_is_harmless:
        raise TypeError(f"{cast.name} has no NaN to skip; cast the result of {operator.name}")
    return cast


def types_of(
    operators: Sequence[Operator], x: Array, dtype: Any, outs: Sequence[Array | None]
) -> tuple[Type, list[Part]]:
    """The type to which the values are cast, and the operators with those of their results."""
    given = None if dtype is None else of_argument(dtype)
    cast, *others = (_cast(op, x.type, given, out) for op, out in zip(operators, outs, strict=True))
    if any(other is not cast for other in others):
        raise TypeError("dtype or out asks for several types in one pass; give a dtype for all")
    return cast, [_part(op, x, cast, given, out) for op, out in zip(operators, outs, strict=True)]
