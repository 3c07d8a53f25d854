"""The calls that take their operator as an argument."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from ._call import call, over_segments
from ._core import Call
from ._function import Binary, operator_of
from ._named import Named
from ._operation import Operation, operation_of
from ._operators import BUILTINS, EXACT, Operator
from ._ranks import shared
from ._statistics import correction_of

#: One of lanefold's functions or its name, several of those, or an associative function of two
#: values.
Op = str | Sequence[str | Callable[..., Any]] | Binary


def by_name(op: Op) -> Any:
    """`op`, with names in place of lanefold's own functions, and a tuple in place of a list."""
    if isinstance(op, (tuple, list)):
        return tuple(each.__name__ if isinstance(each, Named) else each for each in op)
    return op.__name__ if isinstance(op, Named) else op


def _named(name: Any, exact: bool) -> Operator:
    if not isinstance(name, str):
        raise TypeError(f"op takes a name, several names or one function, not {name!r}")
    if name not in BUILTINS:
        raise ValueError(f"there is no operator {name!r}; the names are {', '.join(BUILTINS)}")
    return EXACT[name] if exact and name in EXACT else BUILTINS[name]


def operation_for(op: Op, exact: bool, correction: float) -> Operation:
    """What an `op` argument asks for."""
    op = by_name(op)
    several = isinstance(op, tuple)
    names = op if isinstance(op, tuple) else (op,)
    operators = (
        (operator_of(op),) if callable(op) else tuple([_named(each, exact) for each in names])
    )
    if not operators:
        raise ValueError("op names no operator")
    if exact and not any(operator.is_exact for operator in operators):
        raise TypeError(f"exact goes with {' or '.join(EXACT)}")
    operation = operation_of(operators, several)
    if correction and not operation.takes_correction:
        raise TypeError("ddof and correction go with var, std or their nan forms")
    return operation


def reduce(
    a: Any,
    op: Op,
    axis: Any = None,
    *,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
    ddof: float = 0,
    correction: float | None = None,
    exact: bool = False,
    stream: Any = None,
    comm: Any = None,
) -> Any:
    """Reduce with a named operator, with several in one pass, or with a function.

    The values are first cast to `dtype`. Several names give a tuple, and take one as `out` and as
    `initial`. `exact` is for the sums among them, and `ddof` for the spreads. lanefold's own
    functions count as their names. Any other must be associative; Numba compiles it. It keeps the
    array's type, and needs `initial` where there may be no values.
    """
    correction = correction_of(ddof, correction, comm)
    try:
        operation = operation_for(op, exact, correction)
    except Exception as error:
        shared(comm, error)
        raise
    return call(
        operation, (a,), axis, keepdims, dtype, out, initial, where, stream, comm, correction
    )


def reduce_segments(
    a: Any,
    offsets: Any,
    op: Op,
    *,
    dtype: Any = None,
    out: Any = None,
    initial: Any = None,
    where: Any = True,
    ddof: float = 0,
    correction: float | None = None,
    exact: bool = False,
    stream: Any = None,
) -> Any:
    """Reduce each `a[offsets[k]:offsets[k + 1]]`. `op` is as in `reduce`.

    An empty segment gives the result of nothing, and an index counts from its segment's start.
    Offsets that fall or pass the end raise ValueError on the CPU, and are clamped on a GPU.
    """
    correction = correction_of(ddof, correction)
    operation = operation_for(op, exact, correction)
    return over_segments(
        Call(operation, (a,), dtype, out, initial, where, stream, correction), offsets
    )
