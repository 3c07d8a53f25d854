"""The calls that give a result for each value: scans and moving windows."""

from __future__ import annotations

import operator
from numbers import Number
from typing import Any, SupportsIndex

import numpy as np

from ._call import one_axis, require_result_of_nothing, results_of
from ._core import axes_of, direct_call
from ._docstrings import documented_with
from ._general import checked_call
from ._hints import ArrayLike, DType, Initials, OneAxis, Op, Outs, Result, Shaped, Stream
from ._libraries import NUMPY, describe
from ._operation import ALONE
from ._request import DIRECT, Request, perform
from ._statistics import correction_of

_LARGEST_INT64 = 2**63 - 1


def _flattened(a: ArrayLike, stream: Stream) -> object:
    """The values along one axis, in row-major order. They are copied if their strides need it."""
    found = describe(a, stream)
    if found.library is NUMPY:
        return (
            np.ravel(a)
            if isinstance(a, np.ma.MaskedArray)
            else np.asarray(found.memory).reshape(-1)
        )
    if flat := found.flattened():
        return flat
    copy = direct_call(ALONE["first"], (a,), (), False, None, None, None, True, stream, None, "C")
    return describe(copy, stream).flattened()


def _over_prefixes(request: Request) -> Any:
    if request.axis is None:
        request = request._replace(arrays=(_flattened(request.arrays[0], request.stream),), axis=0)
    checked = checked_call(request)
    if request.exclusive:
        require_result_of_nothing(checked, "an exclusive scan's first place has")
    along = one_axis(checked, request.axis)
    reverse, exclusive = bool(request.reverse), bool(request.exclusive)
    return results_of(checked, lambda each: each.over_prefixes(along, reverse, exclusive))


def _over_windows(request: Request) -> Any:
    checked, size = checked_call(request), request.size
    along, ahead = one_axis(checked, request.axis), (size - 1) // 2 if request.center else 0
    return results_of(checked, lambda each: each.over_windows(along, size, ahead))


DIRECT["prefixes"], DIRECT["windows"] = _over_prefixes, _over_windows


def _cumulative(
    op: str,
    exact: bool,
    a: ArrayLike,
    axis: OneAxis | None,
    dtype: DType,
    out: Shaped | None,
    stream: Stream,
) -> Any:
    # NumPy lets a scalar pass for one value along an axis.
    if axis is not None and (isinstance(a, Number) or getattr(a, "shape", None) == ()):
        axes_of(axis, 1)
        axis = None
    return perform(
        Request("prefixes", op, (a,), axis, dtype=dtype, out=out, exact=exact, stream=stream)
    )


_ALONG = "The axis to go along."
_ALONG_OR_FLAT = {"axis": ("int or None", f"{_ALONG} None flattens the array first.")}


@documented_with(**_ALONG_OR_FLAT)
def cumsum(
    a: ArrayLike,
    axis: OneAxis | None = None,
    dtype: DType = None,
    out: Shaped | None = None,
    *,
    exact: bool = False,
    stream: Stream = None,
) -> Result:
    """The running sum. Each result has the bits of `sum` over its values.

    Examples
    --------
    >>> lf.cumsum([3, 1, 4]).tolist()
    [3, 4, 8]
    """
    return _cumulative("sum", exact, a, axis, dtype, out, stream)


@documented_with(**_ALONG_OR_FLAT)
def nancumsum(
    a: ArrayLike,
    axis: OneAxis | None = None,
    dtype: DType = None,
    out: Shaped | None = None,
    *,
    exact: bool = False,
    stream: Stream = None,
) -> Result:
    """`cumsum`, without the NaNs.

    Examples
    --------
    >>> lf.nancumsum([3, np.nan, 4]).tolist()
    [3.0, 3.0, 7.0]
    """
    return _cumulative("nansum", exact, a, axis, dtype, out, stream)


@documented_with(**_ALONG_OR_FLAT)
def cumprod(
    a: ArrayLike,
    axis: OneAxis | None = None,
    dtype: DType = None,
    out: Shaped | None = None,
    *,
    stream: Stream = None,
) -> Result:
    """The running product. Each result has the bits of `prod` over its values.

    Examples
    --------
    >>> lf.cumprod([3, 1, 4]).tolist()
    [3, 3, 12]
    """
    return _cumulative("prod", False, a, axis, dtype, out, stream)


@documented_with(**_ALONG_OR_FLAT)
def nancumprod(
    a: ArrayLike,
    axis: OneAxis | None = None,
    dtype: DType = None,
    out: Shaped | None = None,
    *,
    stream: Stream = None,
) -> Result:
    """`cumprod`, without the NaNs.

    Examples
    --------
    >>> lf.nancumprod([3, np.nan, 4]).tolist()
    [3.0, 3.0, 12.0]
    """
    return _cumulative("nanprod", False, a, axis, dtype, out, stream)


@documented_with(axis=("int", _ALONG))
def scan(
    a: ArrayLike,
    op: Op,
    axis: OneAxis = -1,
    *,
    exclusive: bool = False,
    reverse: bool = False,
    dtype: DType = None,
    out: Outs = None,
    initial: Initials = None,
    where: ArrayLike = True,
    ddof: float = 0,
    correction: float | None = None,
    exact: bool = False,
    weights: ArrayLike | None = None,
    stream: Stream = None,
) -> Result:
    """Reduce the values up to each place along an axis. `op` is as in `reduce`.

    Each result has the bits of `reduce` over its values, and an index counts along the axis.
    `out` may be `a`.

    Examples
    --------
    >>> lf.scan([3, 1, 4, 1, 5], "max").tolist()
    [3, 3, 4, 4, 5]
    """
    if axis is None:
        raise TypeError("axis must be an integer, not None")
    return perform(
        Request(
            "prefixes",
            op,
            (a,),
            axis,
            weights=weights,
            where=where,
            dtype=dtype,
            out=out,
            initial=initial,
            correction=correction_of(ddof, correction),
            exact=exact,
            stream=stream,
            exclusive=exclusive,
            reverse=reverse,
        )
    )


@documented_with(axis=("int", _ALONG))
def reduce_windows(
    a: ArrayLike,
    size: SupportsIndex,
    op: Op,
    axis: OneAxis = -1,
    *,
    center: bool = False,
    min_count: SupportsIndex = 0,
    fill_value: Initials = None,
    dtype: DType = None,
    out: Outs = None,
    initial: Initials = None,
    where: ArrayLike = True,
    ddof: float = 0,
    correction: float | None = None,
    exact: bool = False,
    weights: ArrayLike | None = None,
    stream: Stream = None,
) -> Result:
    """Reduce a window of values at each place along an axis. `op` is as in `reduce`.

    The ends of the axis cut windows off. Each result has the bits of `reduce` over its values, and
    an index counts along the axis.

    Examples
    --------
    >>> lf.reduce_windows([3.0, 1.0, 4.0, 2.0], 2, "mean", min_count=2).tolist()
    [nan, 2.0, 2.5, 3.0]
    """
    size = min(operator.index(size), _LARGEST_INT64)
    if size < 1:
        raise ValueError(f"size is {size}, and a window needs at least 1 value")
    return perform(
        Request(
            "windows",
            op,
            (a,),
            axis,
            weights=weights,
            where=where,
            dtype=dtype,
            out=out,
            initial=initial,
            correction=correction_of(ddof, correction),
            exact=exact,
            stream=stream,
            size=size,
            center=center,
            min_count=min_count,
            fill_value=fill_value,
        )
    )
