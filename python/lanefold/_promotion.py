"""NumPy's rules for the types in which a call works and gives its results."""

from __future__ import annotations

from collections.abc import Sequence

from ._libraries import Library
from ._operators import Operator
from ._programs import Part
from ._types import FLOAT64, INT64, TYPES, Type, promote


def common_type(stored: Sequence[Type], is_weighted: bool) -> Type:
    """That of one array, of two, or of values and their weights."""
    first, last = stored[0], stored[-1]
    if is_weighted and last.kind == "c":
        raise TypeError(f"weights must be real, not {last.name}")
    if is_weighted and last.is_inexact and not first.is_inexact:
        return FLOAT64
    return promote(first, last)


def _result(
    operator: Operator, values: Type, cast: Type, dtype: Type | None, out: Type | None
) -> Type:
    if operator.real_only and cast.kind == "c":
        reason = "" if operator.two_arrays else ": complex numbers have no order"
        raise TypeError(f"{operator.name} needs real values{reason}")
    if operator.integers_only and cast.is_inexact:
        raise TypeError(f"{operator.name} needs integers or bools, not {cast.name}")
    result = dtype if dtype and operator.takes_dtype else operator.results[cast]
    exact_out = not result.is_inexact or (out and not out.is_inexact)
    if operator.skips_nan and operator.statistic and values.is_inexact and exact_out:
        raise TypeError("if the array is inexact, dtype and out must be inexact")
    if out and operator.gives_position and promote(out, INT64) is not INT64:
        raise TypeError(f"out has type {out.name}, which does not hold an index")
    return result


def _cast(operator: Operator, values: Type, dtype: Type | None, out: Type | None) -> Type:
    cast = dtype or (promote(values, out) if out and operator.takes_dtype else values)
    if values.kind == "c" and cast.kind == "f" and operator.results.get(values, values).kind == "f":
        # A real dtype for the spread of complex values sets the precision, and drops nothing.
        return promote(cast, TYPES["complex64"])
    nan_is_harmless = operator.is_sum and cast.kind != "b"
    if operator.skips_nan and values.is_inexact and not cast.is_inexact and not nan_is_harmless:
        raise TypeError(f"{cast.name} has no NaN to skip; cast the result of {operator.name}")
    return cast


def types_of(
    operators: Sequence[Operator],
    library: Library,
    values: Type,
    dtype: Type | None,
    outs: Sequence[Type | None],
) -> tuple[Type, tuple[Part, ...]]:
    """The type to which the values are cast, and the operators with those of their results."""
    cast, *others = (_cast(op, values, dtype, out) for op, out in zip(operators, outs, strict=True))
    if any(other is not cast for other in others):
        raise TypeError("dtype or out asks for several types in one pass; give a dtype for all")
    parts = []
    for operator, out in zip(operators, outs, strict=True):
        result = _result(operator, values, cast, dtype, out)
        widened = dtype is None and operator.takes_dtype and not operator.keeps_type
        parts.append(Part(operator, result, out or library.result_type(result, widened)))
    return cast, tuple(parts)
