"""`min_count` for results that are made from states."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from .._general import per_operator
from .dask_blocks import BlockCall, ChunkedCall


def _filled(least: int, fill: Any, result: Any, counts: Any) -> Any:
    result = result.copy()
    np.ma.getdata(result)[counts < least] = math.nan if fill is None else fill
    return result


def _counting(call: ChunkedCall, skips_nan: bool) -> ChunkedCall:
    """The call that counts what `min_count` does."""
    each, (values, *others) = call.each, call.operands
    where = others[-1:] if each.has_where else []
    if each.has_weights:  # The values gain the weights' mask, and their NaNs.
        values = da.map_blocks(_paired, values, others[0], dtype=np.float32, meta=np.empty(0))
    operands = (values, *where)
    request = each.request._replace(
        op="nancount" if skips_nan else "count", dtype=None, initial=None, exact=False, correction=0
    )
    counts = BlockCall(request, 1, False, each.has_where, tuple(x.dtype for x in operands))
    return replace(call, each=counts, operands=operands, samples=(np.intp(0),))


def _paired(values: Any, weights: Any) -> Any:
    is_nan = np.isnan(np.ma.getdata(values)) | np.isnan(np.ma.getdata(weights))
    paired = np.where(is_nan, np.float32("nan"), np.float32(0))
    if not any(isinstance(each, np.ma.MaskedArray) for each in (values, weights)):
        return paired
    return np.ma.MaskedArray(paired, np.ma.getmaskarray(values) | np.ma.getmaskarray(weights))


def with_min_count(
    call: ChunkedCall, results: list[da.Array], reduce: Callable[[ChunkedCall], list[da.Array]]
) -> list[da.Array]:
    """States know nothing of `min_count`, so the values are counted by a call beside them."""
    each, least = call.each, operator.index(call.each.request.min_count)
    if not least:
        return results
    counts = {
        skips: reduce(_counting(call, skips))[0]
        for skips in {op.skips_nan for op in each.operators}
    }
    fills = per_operator(each.request.op, each.request.fill_value)
    return [
        da.map_blocks(
            partial(_filled, least, fill), result, counts[op.skips_nan], meta=result._meta
        )
        for op, fill, result in zip(each.operators, fills, results, strict=True)
    ]
