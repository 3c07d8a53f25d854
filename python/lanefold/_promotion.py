"""NumPy's rules for the types in which a call works and gives its results."""

from __future__ import annotations

from collections.abc import Sequence

from ._libraries import Array
from ._operators import Operator
from ._programs import Part
from ._types import INT64, TYPES, Type, promote


def _part(operator: Operator, x: Array, cast: Type, dtype: Type | None, out: Type | None) -> Part:
    if operator.real_only and cast.kind == "c":
        raise TypeError(f"{operator.name} needs real values: complex numbers have no order")
    result = dtype if dtype and operator.takes_dtype else operator.results[cast]
    exact_out = not result.is_inexact or (out and not out.is_inexact)
    if operator.skips_nan and operator.statistic and x.type.is_inexact and exact_out:
        raise TypeError("if the array is inexact, dtype and out must be inexact")
    if out and operator.gives_position and promote(out, INT64) is not INT64:
        raise TypeError(f"out has type {out.name}, which does not hold an index")
    widened = dtype is None and operator.takes_dtype
    return Part(operator, result, out or x.library.result_type(result, widened))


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
    arrays: Sequence[Array],
    dtype: Type | None,
    outs: Sequence[Type | None],
) -> tuple[Type, tuple[Part, ...]]:
    """The type to which the values are cast, and the operators with those of their results."""
    (x,) = arrays
    cast, *others = (_cast(op, x.type, dtype, out) for op, out in zip(operators, outs, strict=True))
    if any(other is not cast for other in others):
        raise TypeError("dtype or out asks for several types in one pass; give a dtype for all")
    return cast, tuple(
        _part(op, x, cast, dtype, out) for op, out in zip(operators, outs, strict=True)
    )
