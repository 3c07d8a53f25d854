"""The calls that reduce the values which share a key."""

from __future__ import annotations

import operator
from typing import Any, NoReturn, SupportsIndex

import numpy as np

from . import _core
from ._axes_slices import Keys
from ._call import one_axis, require_result_of_nothing, results_of
from ._core import Call
from ._docstrings import documented_with
from ._general import checked_call
from ._hints import ArrayLike, Communicator, DType, Initials, OneAxis, Op, Outs, Result, Stream
from ._integers import integers_of, native
from ._libraries import CPU, Array, describe, new_result
from ._operation import ALONE
from ._ranks import by_key_over_ranks
from ._request import DIRECT, Request, perform
from ._statistics import correction_of
from ._types import TYPES

_SIZE = "The number of results. None is the largest key + 1, which on a GPU waits for the stream."


def _largest(keys: Array) -> int:
    checked = Call(ALONE["max"], (keys,), None, None, None, True, None, 0)
    if keys.device == CPU:
        return int(checked.over_axes(None, False)[0])
    (program,), (part,) = checked.prepared.programs, checked.prepared.parts
    return int(
        np.frombuffer(checked.result_on_host(program, part.output.size), part.output.dtype)[0]
    )


def size_for(keys: Array, size: SupportsIndex | None) -> int:
    """The number of results that a `size` argument gives."""
    if size is None:
        size = max(_largest(keys) + 1, 0) if keys.shape[0] else 0
    count = operator.index(size)
    if not 0 <= count <= _core.MAX_KEY_COUNT:
        raise ValueError(f"size is {count}, and must be from 0 to {_core.MAX_KEY_COUNT}")
    return count


class KeyIndex:
    """Keys that are sorted once, for many calls of `reduce_by_key`.

    It lives on the device of the keys, and later changes to them do not reach it.

    Parameters
    ----------
    keys : array_like of int
        As in `reduce_by_key`.
    size : int, optional
        As in `reduce_by_key`.
    stream : stream or int, optional
        A GPU's stream, in place of the library's current one. The sort is queued there.

    Examples
    --------
    >>> index = lf.KeyIndex([1, 0, 1], 2)
    >>> lf.reduce_by_key([3, 1, 4], index, "sum").tolist()
    [1, 7]
    """

    __slots__ = ("_offsets", "_places", "_tensors")

    def __init__(
        self, keys: ArrayLike, size: SupportsIndex | None = None, *, stream: Stream = None
    ) -> None:
        found = native(integers_of(keys if stream is None else describe(keys, stream), "keys"))
        (length,), count = found.shape, size_for(found, size)
        entry = TYPES[f"int{8 * _core.index_entry_size(length)}"]

        def new(extent: int) -> Array:
            if found.device == CPU:
                return describe(np.empty(extent, entry.dtype))
            return new_result(found, (extent,), entry)

        self._offsets, self._places = new(count + 1), new(length)
        #: PyTorch's views of those two, once its adapter has needed them.
        self._tensors: tuple[Any, Any] | None = None
        _core.sort_keys(found, self._offsets, self._places)
        if found.device != CPU:
            found.library.hold([found], [self._offsets, self._places])

    @property
    def size(self) -> int:
        """The number of results along the axis."""
        return self._offsets.shape[0] - 1

    def __len__(self) -> int:
        """The number of keys that it was given."""
        return self._places.shape[0]

    def __repr__(self) -> str:
        return f"<lanefold.KeyIndex of {len(self)} keys, size {self.size}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a KeyIndex cannot be pickled or copied; keep its keys")

    def _size_for(self, size: SupportsIndex | None) -> int:
        """Its size, once a call's `size` argument is seen to agree."""
        if size is not None and operator.index(size) != self.size:
            raise ValueError(f"size is {size}, and that of the KeyIndex is {self.size}")
        return self.size

    def _beside(self, like: Array) -> tuple[Array, Array]:
        """Its arrays, as those of a call on `like`."""
        if self._places.device != like.device:
            raise ValueError("the KeyIndex is not on the device of the array")
        if like.device != CPU and self._places.library is not like.library:
            raise TypeError("the KeyIndex was made from keys of another library than the array")
        return self._offsets, self._places


@documented_with(axis=("int", "The axis along which the keys lie."), size=("int, optional", _SIZE))
def reduce_by_key(
    a: ArrayLike,
    keys: ArrayLike | KeyIndex,
    op: Op,
    axis: OneAxis = 0,
    *,
    size: SupportsIndex | None = None,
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
    comm: Communicator | None = None,
) -> Result:
    """Reduce the values that share a key. `op` is as in `reduce`.

    Result k has the bits of `reduce` over `a[keys == k]`, and an index counts along the axis. A key
    with no values gives the result of nothing. A negative key drops its values. A key of `size` or
    more raises ValueError on the CPU, and drops them on a GPU. With `comm`, the operator must be
    order-free, as a sum or mean is with `exact`.

    Examples
    --------
    >>> lf.reduce_by_key([3, 1, 4, 1, 5], [2, 0, 2, -1, 0], "sum").tolist()
    [6, 0, 7]
    """
    request = Request(
        "keys",
        op,
        (a,),
        axis,
        weights=weights,
        where=where,
        dtype=dtype,
        out=out,
        initial=initial,
        correction=correction_of(ddof, correction, comm),
        exact=exact,
        stream=stream,
        integers=keys,
        size=size,
        min_count=min_count,
        fill_value=fill_value,
    )
    if comm is None:
        return perform(request)

    def check() -> tuple[Call, int, Keys]:
        if min_count:
            raise TypeError('min_count does not go with comm; reduce "count" beside the operator')
        return _checked(request)

    return by_key_over_ranks(comm, check, size is not None or isinstance(keys, KeyIndex))


def _checked(request: Request) -> tuple[Call, int, Keys]:
    checked = checked_call(request)
    require_result_of_nothing(checked, "a key may have no values, and then has")
    along = one_axis(checked, request.axis)
    return checked, along, keys_of(checked, request.integers, along, request.size)


def _over_keys(request: Request) -> Any:
    checked, along, found = _checked(request)
    return results_of(checked, lambda each: each.over_keys(along, *found))


DIRECT["keys"] = _over_keys


def _require_length(name: str, length: int, checked: Call, axis: int) -> None:
    if length != checked.shape[axis]:
        raise ValueError(
            f"{name} has length {length}, and axis {axis} of the array has {checked.shape[axis]}"
        )


def keys_of(checked: Call, keys: object, axis: int, size: SupportsIndex | None) -> Keys:
    """What a call's `keys` and `size` arguments give."""
    like = checked.arrays[0]
    if isinstance(keys, KeyIndex):
        _require_length("the KeyIndex", len(keys), checked, axis)
        count = keys._size_for(size)
        return Keys(keys._beside(like), count)
    found = native(integers_of(keys, "keys", like))
    _require_length("keys", found.shape[0], checked, axis)
    return Keys((found,), size_for(found, size))
