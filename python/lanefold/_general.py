"""The calls that take their operator as an argument."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from . import _reductions, _statistics
from ._call import Reduction, call, one_axis
from ._function import Binary, Function, operator_of
from ._operators import BUILTINS, Operator
from ._ranks import over_ranks, shared
from ._statistics import correction_of

#: One of lanefold's functions or its name, several of those, or an associative function of two
#: values.
Op = str | Sequence[str | Callable[..., Any]] | Binary

#: The names of lanefold's own functions, by their ids: a caller's function need not have a hash.
_NAMES = {
    id(function): name
    for module in (_reductions, _statistics)
    for name, function in vars(module).items()
    if name in BUILTINS
}


def by_name(op: Op) -> Any:
    """`op`, with names in place of lanefold's own functions, and a tuple in place of a list."""
    if isinstance(op, (tuple, list)):
        return tuple(_NAMES.get(id(each), each) for each in op)
    return _NAMES.get(id(op), op)


def _named(name: Any, exact: bool) -> Operator:
    if not isinstance(name, str):
        raise TypeError(f"op takes a name, several names or one function, not {name!r}")
    if name not in BUILTINS or "exact" in name:
        known = ", ".join(each for each in BUILTINS if "exact" not in each)
        raise ValueError(f"there is no operator {name!r}; the names are {known}")
    return BUILTINS[name.replace("sum", "exact_sum") if exact and name.endswith("sum") else name]


def operators_of(op: Op, exact: bool, correction: float) -> tuple[list[Operator], bool]:
    """The operators that `op` names, and whether they give a tuple."""
    op = by_name(op)
    several = isinstance(op, tuple)
    names = [] if callable(op) else list(op) if several else [op]
    operators = [_named(name, exact) for name in names]
    if callable(op):
        operators.append(operator_of(op))
    if not operators:
        raise ValueError("op names no operator")
    if exact and not {"sum", "nansum"}.intersection(names):
        raise TypeError("exact goes with sum or nansum")
    if correction and not any(operator.is_spread for operator in operators):
        raise TypeError("ddof and correction go with var, std or their nan forms")
    return operators, several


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
        operators, several = operators_of(op, exact, correction)
    except Exception as error:
        shared(comm, error)
        raise
    if any(operator.positional for operator in operators):
        axis = one_axis(axis, comm)
    if several or isinstance(operators[0], Function):
        check = partial(Reduction, operators, a, dtype, out, initial, where, stream, correction)
        if comm is None:
            results = check().over_axes(axis, keepdims)
        else:
            results = over_ranks(comm, axis, keepdims, check)
        return tuple(results) if several else results[0]
    (only,) = operators
    return call(only, a, axis, keepdims, dtype, out, initial, where, stream, comm, correction)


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
    operators, several = operators_of(op, exact, correction)
    checked = Reduction(operators, a, dtype, out, initial, where, stream, correction)
    results = checked.over_segments(offsets)
    return tuple(results) if several else results[0]
