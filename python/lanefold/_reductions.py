"""NumPy's sums, products, extremes and logical reductions."""

from __future__ import annotations

from typing import Any

from ._call import call, one_axis
from ._operators import BUILTINS


def sum(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
    *,
    exact: bool = False,
    stream: Any = None,
    comm: Any = None,
) -> Any:
    """The sum. With `exact`, the true sum, rounded once."""
    operator = BUILTINS["exact_sum" if exact else "sum"]
    return call(operator, a, axis, keepdims, dtype, out, initial, where, stream, comm)


def nansum(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
    *,
    exact: bool = False,
    stream: Any = None,
    comm: Any = None,
) -> Any:
    """`sum`, without the NaNs."""
    operator = BUILTINS["nanexact_sum" if exact else "nansum"]
    return call(operator, a, axis, keepdims, dtype, out, initial, where, stream, comm)


def prod(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
    *,
    stream: Any = None,
    comm: Any = None,
) -> Any:
    """The product."""
    return call(BUILTINS["prod"], a, axis, keepdims, dtype, out, initial, where, stream, comm)


def nanprod(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
    *,
    stream: Any = None,
    comm: Any = None,
) -> Any:
    """`prod`, without the NaNs."""
    return call(BUILTINS["nanprod"], a, axis, keepdims, dtype, out, initial, where, stream, comm)


def min(
    a: Any,
    axis: Any = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
    *,
    stream: Any = None,
    comm: Any = None,
) -> Any:
    """The least value. NaN wins, and -0 is below +0."""
    return call(BUILTINS["min"], a, axis, keepdims, None, out, initial, where, stream, comm)


def max(
    a: Any,
    axis: Any = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
    *,
    stream: Any = None,
    comm: Any = None,
) -> Any:
    """The greatest value. NaN wins, and +0 is above -0."""
    return call(BUILTINS["max"], a, axis, keepdims, None, out, initial, where, stream, comm)


def nanmin(
    a: Any,
    axis: Any = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
    *,
    stream: Any = None,
    comm: Any = None,
) -> Any:
    """`min`, without the NaNs; NaN if nothing is left."""
    return call(BUILTINS["nanmin"], a, axis, keepdims, None, out, initial, where, stream, comm)


def nanmax(
    a: Any,
    axis: Any = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
    *,
    stream: Any = None,
    comm: Any = None,
) -> Any:
    """`max`, without the NaNs; NaN if nothing is left."""
    return call(BUILTINS["nanmax"], a, axis, keepdims, None, out, initial, where, stream, comm)


def argmin(
    a: Any,
    axis: Any = None,
    out: Any = None,
    *,
    keepdims: bool = False,
    stream: Any = None,
    comm: Any = None,
) -> Any:
    """The index of the first least value, or of the first NaN."""
    return call(
        BUILTINS["argmin"], a, one_axis(axis, comm), keepdims, None, out, None, True, stream, comm
    )


def argmax(
    a: Any,
    axis: Any = None,
    out: Any = None,
    *,
    keepdims: bool = False,
    stream: Any = None,
    comm: Any = None,
) -> Any:
    """The index of the first greatest value, or of the first NaN."""
    return call(
        BUILTINS["argmax"], a, one_axis(axis, comm), keepdims, None, out, None, True, stream, comm
    )


def nanargmin(
    a: Any,
    axis: Any = None,
    out: Any = None,
    *,
    keepdims: bool = False,
    stream: Any = None,
    comm: Any = None,
) -> Any:
    """`argmin`, without the NaNs. If nothing is left the CPU raises, and a GPU gives -1."""
    return call(
        BUILTINS["nanargmin"],
        a,
        one_axis(axis, comm),
        keepdims,
        None,
        out,
        None,
        True,
        stream,
        comm,
    )


def nanargmax(
    a: Any,
    axis: Any = None,
    out: Any = None,
    *,
    keepdims: bool = False,
    stream: Any = None,
    comm: Any = None,
) -> Any:
    """`argmax`, without the NaNs. If nothing is left the CPU raises, and a GPU gives -1."""
    return call(
        BUILTINS["nanargmax"],
        a,
        one_axis(axis, comm),
        keepdims,
        None,
        out,
        None,
        True,
        stream,
        comm,
    )


def any(
    a: Any,
    axis: Any = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    where: Any = True,
    stream: Any = None,
    comm: Any = None,
) -> Any:
    """Whether some value is not zero."""
    return call(BUILTINS["any"], a, axis, keepdims, None, out, None, where, stream, comm)


def all(
    a: Any,
    axis: Any = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    where: Any = True,
    stream: Any = None,
    comm: Any = None,
) -> Any:
    """Whether no value is zero."""
    return call(BUILTINS["all"], a, axis, keepdims, None, out, None, where, stream, comm)


def count_nonzero(
    a: Any,
    axis: Any = None,
    *,
    keepdims: bool = False,
    out: Any = None,
    where: Any = True,
    stream: Any = None,
    comm: Any = None,
) -> Any:
    """The number of values that are not zero."""
    return call(BUILTINS["count_nonzero"], a, axis, keepdims, None, out, None, where, stream, comm)
