"""Checks a request on Dask arrays with no value computed, and aligns its arrays' chunks."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.utils import parse_bytes

from .. import _core
from .._general import by_name
from .._libraries import NUMPY, Array
from .._libraries.conversion import converted, require_convertible
from .._request import Request
from .dask_blocks import BlockCall, ChunkedCall, own_chunks
from .dask_layers import (
    Chunks,
    Shape,
    meta_of,
    with_entry,
)

#: A task that gathers values takes at most this share of the array, unless a block is larger.
_LEAST_TASKS = 8


def checked_array(given: Any, name: str) -> Any:
    """A Dask array that lanefold can take, or else a NumPy array."""
    if isinstance(given, da.Array):
        if any(map(math.isnan, given.shape)):
            raise ValueError(
                f"{name} has chunks of unknown size, and a result depends on where each value "
                "lies; call its compute_chunk_sizes() first"
            )
        if not isinstance(given._meta, (np.ndarray, np.generic)):
            kind = type(given._meta).__name__
            raise TypeError(f"the blocks of {name} must be NumPy arrays, not {kind}")
        return given
    if isinstance(given, Array):  # `vecdot` and `average` have aligned its axes.
        if given.library is not NUMPY:
            raise TypeError(f"beside a Dask array, {name} must be a Dask or NumPy array")
        data = np.asarray(given.memory)
        return data if given.hidden is None else np.ma.MaskedArray(data, given.hidden)
    require_convertible(type(given))
    return converted(given)


def _sample_of(operand: Any) -> Any:
    """It broadcasts as the operand does, and is empty if that is."""
    sample = np.ones([min(extent, 2) for extent in operand.shape], operand.dtype)
    is_masked = isinstance(getattr(operand, "_meta", operand), np.ma.MaskedArray)
    return np.ma.MaskedArray(sample, False) if is_masked else sample


def on_each_block(function: Callable[..., Any], *arrays: da.Array) -> da.Array:
    """The lazy result of a function of each place alone, of arrays that have one shape."""
    first, *others = (checked_array(each, "the array") for each in arrays)
    meta = meta_of(function(*map(_sample_of, arrays)), first.ndim)
    others = [each.rechunk(first.chunks) for each in others]
    return da.map_blocks(function, first, *others, meta=meta)


def _results_of_sample(each: BlockCall, operands: Sequence[Any], shape: Shape) -> tuple[Any, ...]:
    """Raises what the direct call would for these types, axes and keywords."""
    request = each.request
    fields: dict[str, Any] = {}
    if request.verb == "axes":  # A scalar result would not show that it may be masked.
        fields = {"keepdims": True}
    elif request.verb == "segments":
        fields = {"integers": [0, 0]}
    elif request.verb == "keys":
        (axis,) = _core.axes_of(operator.index(request.axis), len(shape))
        fields = {"integers": np.zeros(min(shape[axis], 2), np.intp), "size": 1}
    return tuple(each.perform([*map(_sample_of, operands)], **fields))


def _lazy_keys(request: Request, rank: int) -> list[da.Array]:
    """Such keys, laid along their axis. Beside NumPy's values, their chunks become the call's."""
    keys = request.integers
    if request.verb != "keys" or not isinstance(keys, da.Array) or keys.ndim != 1:
        return []
    (axis,) = _core.axes_of(operator.index(request.axis), rank)
    return [checked_array(keys, "keys")[with_entry((None,) * rank, axis, slice(None))]]


def _shared_chunks(operands: Sequence[Any], shape: Shape) -> Chunks:
    """Along each axis, those of the first Dask array that spans it. None is empty."""
    lazy = [each for each in operands if isinstance(each, da.Array)]
    found = (
        next((each.chunks[k] for each in lazy if each.shape[k] == extent), (extent,))
        for k, extent in enumerate(shape)
    )
    return tuple(tuple(filter(None, lengths)) or (0,) for lengths in found)


def chunked_call(request: Request) -> ChunkedCall:
    """Check a request, apart from its keys or offsets."""
    if request.out is not None:
        raise TypeError("out does not go with a Dask array, whose results are lazy; use da.store")
    if request.stream is not None:
        raise TypeError("stream does not go with a Dask array, whose tasks run later, on CPUs")
    named = [("the array", each) for each in request.arrays]
    if has_weights := request.weights is not None:
        named.append(("weights", request.weights))
    where = request.where
    if has_where := not isinstance(where, (bool, np.bool_)):
        is_list = not hasattr(where, "shape") or isinstance(where, np.generic)
        named.append(("where", checked_array(where, "where").astype(bool) if is_list else where))
    operands = [checked_array(given, name) for name, given in named]
    shape = np.broadcast_shapes(*(each.shape for each in operands))
    bare = request._replace(
        op=by_name(request.op),
        arrays=(),
        weights=None,
        where=True if has_where else where,
        integers=None,
    )
    dtypes = tuple(each.dtype for each in operands)
    each = BlockCall(bare, len(request.arrays), has_weights, has_where, dtypes)
    samples = _results_of_sample(each, operands, shape)

    operands = [x[(None,) * (len(shape) - x.ndim)] if x.ndim < len(shape) else x for x in operands]
    chunks = _shared_chunks([*operands, *_lazy_keys(request, len(shape))], shape)
    for k, operand in enumerate(operands):
        if not isinstance(operand, da.Array):
            operands[k] = da.from_array(operand, own_chunks(operand, chunks), asarray=False)
    limit = parse_bytes(dask.config.get("array.chunk-size")) // max(t.itemsize for t in dtypes)
    capacity = max(math.prod(map(max, chunks)), min(limit, math.prod(shape) // _LEAST_TASKS), 1)
    call = ChunkedCall(each.changed(order="C"), tuple(operands), chunks, samples, capacity)
    return call.rechunked({})
