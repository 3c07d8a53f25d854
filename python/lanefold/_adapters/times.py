"""NumPy's dates and durations. They are reduced as counts of their unit, and NaT acts as NaN."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _request
from .._general import names_of, packed, per_operator
from .._libraries import require_constant
from .._libraries.conversion import adapter_of, converted
from .._request import Request

#: NaT is the least count.
_NAT, _GREATEST = np.iinfo(np.int64).min, np.iinfo(np.int64).max
_OF_DATES = ("min", "max", "argmin", "argmax", "first", "last", "count")


def perform(request: Request) -> Any:
    values = request.arrays[0]
    values = values if _is_lazy(values) else converted(values)
    if values.dtype.kind not in "mM" or len(request.arrays) > 1 or request.f is not None:
        raise TypeError("dates and durations go only as the one array of values, with no function")
    for name in ("weights", "dtype", "out"):
        if getattr(request, name) is not None:
            raise TypeError(f"{name} does not go with dates or durations")
    op = request.op
    initials, fills = per_operator(op, request.initial), per_operator(op, request.fill_value)
    each = zip(names_of(op), initials, fills, strict=True)
    return packed(op, [_one(request, values, *settings) for settings in each])


def _is_lazy(array: object) -> bool:
    return adapter_of(type(array)) == "dask"


def _applied(function: Callable[..., Any], *arrays: Any) -> Any:
    """The result of a function of each place alone. For Dask's arrays it is lazy."""
    if not _is_lazy(arrays[0]):
        return function(*arrays)
    from .dask_checks import on_each_block

    return on_each_block(function, *arrays)


def _count_of(value: Any, dtype: np.dtype[Any]) -> int:
    return int(np.asarray(value, dtype).view(np.int64))


def _counts(skips_nat: bool, times: NDArray[Any]) -> Any:
    data = np.ma.getdata(times)
    counts = data.view(np.dtype(np.int64).newbyteorder(data.dtype.byteorder))
    if not (skips_nat or np.ma.isMaskedArray(times)):
        return counts
    return np.ma.MaskedArray(counts, np.ma.getmask(times) | (skips_nat and np.isnat(data)))


def _one(request: Request, values: Any, op: Any, initial: Any, fill_value: Any) -> Any:
    """The results of one operator."""
    dtype = values.dtype.newbyteorder("=")
    known = (*_OF_DATES, "sum") if dtype.kind == "m" else _OF_DATES
    if not isinstance(op, str) or (name := op.removeprefix("nan")) not in known:
        raise TypeError(f"{dtype} takes {', '.join(known)} and their nan forms; not {op}")
    skips_nat, gives_times = name != op, name in ("min", "max", "first", "last", "sum")
    require_constant(initial, "initial")
    start = None if initial is None else _count_of(initial, dtype)
    if start == _NAT:
        raise ValueError("initial is NaT")
    if (fewest := operator.index(request.min_count)) < 0:
        raise ValueError(f"min_count is {fewest}, and cannot be negative")
    if fewest:
        require_constant(fill_value, "fill_value")
        if gives_times:
            fill_value = _NAT if fill_value is None else _count_of(fill_value, dtype)
        elif fill_value is None:
            raise TypeError(f"min_count needs a fill_value for {op}, whose results cannot be NaT")
    refuses_all_nat = skips_nat and request.verb == "axes"

    def finished(*results: Any) -> Any:
        # NumPy's masked scalar is a float64, whatever it stands for.
        found, sizes, least, *first_nat = (np.asarray(each, np.int64) for each in results)
        is_empty = sizes == 0
        if name in ("max", "sum", "argmax"):
            found = np.where(least == _NAT, first_nat[0] if first_nat else _NAT, found)
        if name.startswith("arg"):
            if refuses_all_nat and is_empty.any():
                raise ValueError("All-NaT slice encountered")
            found = np.where(is_empty, -1, found)
        elif gives_times and name != "sum" and start is None:
            found = np.where(is_empty, _NAT, found)
        if fewest:
            found = np.where(sizes < fewest, fill_value, found)
        return (found.view(dtype) if gives_times else found)[()]

    # The least count tells whether a result has a NaT, and for argmax where the first is.
    fused = request._replace(
        op=(name, "count", "min", *["argmin"] * (name == "argmax")),
        arrays=(_applied(partial(_counts, skips_nat), values),),
        initial=(start, None, _GREATEST, *[None] * (name == "argmax")),
        exact=False,
        min_count=0,
        fill_value=None,
    )
    return _applied(finished, *_request.perform(fused))
