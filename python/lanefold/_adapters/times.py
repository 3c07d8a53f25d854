"""NumPy's dates and durations. They are reduced as counts of their unit, and NaT acts as NaN."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _request
from .._general import by_name
from .._libraries.conversion import converted
from .._request import Request

#: NaT is the least count.
_NAT, _GREATEST = np.iinfo(np.int64).min, np.iinfo(np.int64).max
_OF_DATES = ("min", "max", "argmin", "argmax", "first", "last", "count")


def perform(request: Request) -> Any:
    values = converted(request.arrays[0])
    if values.dtype.kind not in "mM" or len(request.arrays) > 1 or request.f is not None:
        raise TypeError("dates and durations go only as the one array of values, with no function")
    for name in ("weights", "dtype", "out"):
        if getattr(request, name) is not None:
            raise TypeError(f"{name} does not go with dates or durations")
    op = by_name(request.op)
    if not isinstance(op, tuple):
        return _one(request, values, op, request.initial, request.fill_value)

    def for_each(given: Any) -> tuple[Any, ...]:
        return given if isinstance(given, tuple) else (given,) * len(op)

    return tuple(
        _one(request, values, *each)
        for each in zip(op, for_each(request.initial), for_each(request.fill_value), strict=True)
    )


def _count_of(value: Any, dtype: np.dtype[Any]) -> int:
    return int(np.asarray(value, dtype).view(np.int64))


def _one(request: Request, values: NDArray[Any], op: Any, initial: Any, fill_value: Any) -> Any:
    """The results of one operator."""
    dtype = values.dtype.newbyteorder("=")
    known = (*_OF_DATES, "sum") if dtype.kind == "m" else _OF_DATES
    if not isinstance(op, str) or (name := op.removeprefix("nan")) not in known:
        raise TypeError(f"{dtype} takes {', '.join(known)} and their nan forms; not {op}")
    skips_nat, data = name != op, np.ma.getdata(values)
    counts = data.view(np.dtype(np.int64).newbyteorder(values.dtype.byteorder))
    if skips_nat or np.ma.is_masked(values):
        counts = np.ma.MaskedArray(counts, np.ma.getmask(values) | (skips_nat and np.isnat(data)))
    start = None if initial is None else _count_of(initial, dtype)
    if start == _NAT:
        raise ValueError("initial is NaT")

    # The least count tells whether a result has a NaT, and for argmax where the first is.
    fused = request._replace(
        op=(name, "count", "min", *["argmin"] * (name == "argmax")),
        arrays=(counts,),
        initial=(start, None, _GREATEST, *[None] * (name == "argmax")),
        exact=False,
        min_count=0,
        fill_value=None,
    )
    found, sizes, least, *first_nat = map(np.ma.getdata, _request.perform(fused))
    gives_times, is_empty = name in ("min", "max", "first", "last", "sum"), sizes == 0
    if name in ("max", "sum", "argmax"):
        found = np.where(least == _NAT, first_nat[0] if first_nat else _NAT, found)
    if name.startswith("arg"):
        if skips_nat and request.verb == "axes" and is_empty.any():
            raise ValueError("All-NaT slice encountered")
        found = np.where(is_empty, -1, found)
    elif gives_times and name != "sum" and start is None:
        found = np.where(is_empty, _NAT, found)

    if (fewest := operator.index(request.min_count)) < 0:
        raise ValueError(f"min_count is {fewest}, and cannot be negative")
    if fewest:
        if gives_times:
            fill_value = _NAT if fill_value is None else _count_of(fill_value, dtype)
        elif fill_value is None:
            raise TypeError(f"min_count needs a fill_value for {op}, whose results cannot be NaT")
        found = np.where(sizes < fewest, fill_value, found)
    return (found.view(dtype) if gives_times else found)[()]
