"""Columns of Arrow, polars and pandas, through pyarrow. Nulls become a masked array's mask."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core, _request
from .._accumulator import Accumulator
from .._extras import import_extra
from .._general import operation_in
from .._libraries.conversion import adapter_of
from .._operators import BUILTINS
from .._request import Request

#: The bits of so many values become bytes at once.
_BATCH = 1 << 20


class _Column:
    def __init__(self, given: Any, name: str) -> None:
        self._arrow = arrow = import_extra("pyarrow", "arrow")
        is_chunked = hasattr(given, "__arrow_c_stream__")
        column = arrow.chunked_array(given if is_chunked else [arrow.array(given)])
        self.dtype = self._dtype_for(column.type, name)
        # An empty chunk may have an offset, and no buffer for it.
        self._chunks = [chunk for chunk in column.chunks if len(chunk)]
        #: Whether it is no NumPy array as it lies.
        self.is_in_pieces = len(self._chunks) > 1 or column.null_count > 0

    def _dtype_for(self, kind: Any, name: str) -> np.dtype[Any]:
        types = self._arrow.types
        if types.is_integer(kind) or types.is_floating(kind) or types.is_boolean(kind):
            return np.dtype(str(kind).replace("halffloat", "f2").replace("float", "f4"))
        if types.is_timestamp(kind) or types.is_duration(kind):
            return np.dtype(f"{'m' if types.is_duration(kind) else 'M'}8[{kind.unit}]")
        if types.is_date(kind):
            return np.dtype("M8[D]" if types.is_date32(kind) else "M8[ms]")
        if types.is_struct(kind):
            raise TypeError(f"{name} is a table; give one of its columns")
        raise TypeError(f"{name} is a column of {kind}, and must hold numbers, bools or times")

    def _array_of(self, chunk: Any) -> NDArray[Any]:
        """Numbers stay where they lie."""
        size, first = len(chunk), chunk.offset
        validity, memory = chunk.buffers()

        def bools(bits: Any) -> NDArray[np.bool_]:
            in_use = np.frombuffer(bits, np.uint8)[first // 8 : (first + size + 7) // 8]
            return np.unpackbits(in_use, bitorder="little")[first % 8 :][:size].view(bool)

        values: NDArray[Any]
        if self.dtype.kind == "b":
            values = bools(memory)
        else:
            stored = np.dtype(np.int32) if self.dtype == "M8[D]" else self.dtype
            values = np.frombuffer(memory, stored, size, first * stored.itemsize)
            values = values.astype(self.dtype, copy=False)
        return np.ma.MaskedArray(values, ~bools(validity)) if chunk.null_count else values

    def batches(self) -> Iterator[NDArray[Any]]:
        yield np.empty(0, self.dtype)
        for chunk in self._chunks:
            for first in range(0, len(chunk), _BATCH):
                yield self._array_of(chunk.slice(first, _BATCH))

    def whole(self) -> NDArray[Any]:
        """Several chunks are copied into one."""
        if len(self._chunks) > 1:
            return self._array_of(self._arrow.concat_arrays(self._chunks))
        return self._array_of(self._chunks[0]) if self._chunks else np.empty(0, self.dtype)


def _is_column(given: object) -> bool:
    return adapter_of(type(given)) == "arrow"


def _plain(given: Any, name: str) -> Any:
    return _Column(given, name).whole() if _is_column(given) else given


def _keys_of(given: Any) -> Any:
    """A null key drops its values."""
    keys = _plain(given, "keys")
    if not (_is_column(given) and np.ma.is_masked(keys)) or keys.dtype.kind not in "iu":
        return keys
    signed = keys.data
    if keys.dtype.kind == "u":
        signed = np.minimum(signed, np.uint64(np.iinfo(np.int64).max)).astype(np.int64)
    return np.where(keys.mask, -1, signed)


def _require_one_index(request: Request) -> None:
    """pandas would align Series by their labels, and here they go by position."""
    given = (*request.arrays, request.weights, request.where, request.integers)
    aligned = given[:-1] if request.verb == "segments" else given
    first, *others = [each.index for each in aligned if hasattr(each, "reindex_like")] or [None]
    if not all(other.equals(first) for other in others):
        raise ValueError("the Series have different indexes; align them first")


def _fits_an_accumulator(request: Request) -> bool:
    """Whether it reduces one whole column, and no other array."""
    r = request
    if r.verb != "axes" or r.keepdims or r.where is not True or not _is_column(r.arrays[0]):
        return False
    if any(each is not None for each in (r.f, r.weights, r.out, r.stream)) or len(r.arrays) > 1:
        return False
    operators = operation_in(r).operators
    is_listed = all(each.name.removeprefix("exact ") in BUILTINS for each in operators)
    return is_listed and len(operators) <= 8 and _core.axes_of(r.axis, 1) == (0,)


def _accumulated(request: Request, column: _Column) -> Any:
    r = request
    total = Accumulator(r.op, dtype=r.dtype, correction=r.correction, exact=r.exact)
    for batch in column.batches():
        total.add(batch)
    return total.result(r.initial)


def perform(request: Request) -> Any:
    _require_one_index(request)
    arrays = request.arrays
    if _fits_an_accumulator(request):
        column = _Column(arrays[0], "the array")
        if column.is_in_pieces and column.dtype.kind not in "mM":
            return _accumulated(request, column)
        arrays = (column.whole(),)
    where, is_keyed = request.where, request.verb == "keys"
    return _request.perform(
        request._replace(
            arrays=tuple(_plain(each, "the array") for each in arrays),
            weights=_plain(request.weights, "weights"),
            where=np.ma.filled(_plain(where, "where"), False) if _is_column(where) else where,
            integers=_keys_of(request.integers)
            if is_keyed
            else _plain(request.integers, "offsets"),
        )
    )
