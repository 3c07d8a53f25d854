"""How a verb cuts an array into the values of its results, and the adjoint of that.

`xp` is `torch` or `jax.numpy`. With keys [1, 0, 1], `Cut.reduce` sums [a, b, c] to [b, a + c], and
`Cut.spread` takes [p, q] to [q, p, q]. With prefixes they give [a, a + b, a + b + c], and take
[p, q, r] to [p + q + r, q + r, r].
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._keys import KeyIndex
from .._libraries import describe
from .._request import Request, perform


class Copies(NamedTuple):
    """The two ways in which a gradient repeats values, whose own gradients are therefore sums."""

    #: `take(values, indices, axis)`, as NumPy's, for indices of one dimension that are in range.
    take: Callable[[Any, Any, int], Any]
    #: `broadcast(values, shape)`, as NumPy's `broadcast_to`.
    broadcast: Callable[[Any, Any], Any]


def plain_copies(xp: Any) -> Copies:
    """The framework's own. With them, the framework does the sums of a second derivative."""
    return Copies(lambda a, indices, axis: a[(slice(None),) * axis + (indices,)], xp.broadcast_to)


def sum_to_shape(array: Any, shape: Any) -> Any:
    """The adjoint of broadcasting from `shape`."""
    added = len(array.shape) - len(shape)
    axes = tuple(k for k, n in enumerate(array.shape) if k < added or n != shape[k - added])
    if not axes:
        return array
    return perform(Request("axes", "sum", (array,), axes, order="C")).reshape(shape)


def _is_torch(xp: Any) -> bool:
    return bool(xp.__name__ == "torch")


def cast(xp: Any, array: Any, dtype: Any) -> Any:
    return array.to(dtype) if _is_torch(xp) else array.astype(dtype)


def is_float(xp: Any, array: Any) -> bool:
    return bool(
        array.is_floating_point() if _is_torch(xp) else xp.issubdtype(array.dtype, xp.floating)
    )


def array_beside(xp: Any, values: Any, like: Any) -> Any:
    return xp.as_tensor(values, device=like.device) if _is_torch(xp) else xp.asarray(values)


def _arange(xp: Any, count: Any, like: Any) -> Any:
    return xp.arange(count, device=like.device) if _is_torch(xp) else xp.arange(count)


def keys_of_segments(xp: Any, offsets: Any, length: Any) -> Any:
    """The segment of each place, or -1."""
    places = _arange(xp, length, offsets)
    offsets = cast(xp, offsets, places.dtype)
    keys = xp.searchsorted(offsets + 0, places, side="right") - 1  # PyTorch wants no strides.
    return xp.where(keys < offsets.shape[0] - 1, keys, -1)


def keys_of_index(xp: Any, offsets: Any, places: Any) -> Any:
    """The keys that were sorted into the two arrays of a KeyIndex, with -1 for a dropped one.

    `xp` is `torch` or `numpy`.
    """
    length = places.shape[0]
    in_order = keys_of_segments(xp, offsets, length)
    targets = xp.where(in_order < 0, length, cast(xp, places, in_order.dtype))
    if _is_torch(xp):
        return in_order.new_full((length + 1,), -1).scatter(0, targets, in_order)[:length]
    keys = np.full(length + 1, -1)
    keys[targets] = in_order
    return keys[:length]


def keys_on_host(index: KeyIndex) -> NDArray[np.intp]:
    """`keys_of_index` of a KeyIndex on the CPU."""
    offsets, places = index._beside(describe(np.empty(0)))
    return np.asarray(keys_of_index(np, offsets.memory, places.memory))


class Cut:
    """That of a request, for values of the shape of `like`. Reduced axes are kept."""

    def __init__(self, xp: Any, request: Request, like: Any, copies: Copies) -> None:
        r, rank = request, len(like.shape)
        self.xp, self.verb, self.shape, self._like = xp, r.verb, like.shape, like
        self._copies = copies
        given = r.axis if isinstance(r.axis, tuple) else (r.axis,)
        self.axes = tuple(range(rank) if r.axis is None or not rank else (k % rank for k in given))
        #: Whether a value may belong to several results.
        self.overlaps = r.verb in ("prefixes", "windows")
        self._reverse, self._exclusive = bool(r.reverse), bool(r.exclusive)
        self._request = Request(
            r.verb, "sum", (), self.axes if r.verb == "axes" else self.axes[0], keepdims=True,
            order="C", integers=r.integers, size=r.size, center=r.center, exclusive=r.exclusive,
            reverse=r.reverse,
        )  # fmt: skip
        if r.verb in ("keys", "segments"):
            self._keys, self._count = self._keys_and_count(r)

    def _keys_and_count(self, request: Request) -> tuple[Any, Any]:
        """A value that no result takes gets the count as its key."""
        xp, given, like = self.xp, request.integers, self._like
        if isinstance(given, KeyIndex):
            keys, count = array_beside(xp, keys_on_host(given), like), given.size
        elif self.verb == "segments":
            offsets = array_beside(xp, given, like)
            keys = keys_of_segments(xp, offsets, self.shape[self.axes[0]])
            count = offsets.shape[0] - 1
        else:
            keys, count = array_beside(xp, given, like), request.size
            keys = cast(xp, keys, _arange(xp, 0, like).dtype)
        return xp.where((keys < 0) | (keys >= count), count, keys), count

    def _along(self, line: Any) -> Any:
        return line[tuple(slice(None) if k in self.axes else None for k in range(len(self.shape)))]

    def with_axes_kept(self, result: Any) -> Any:
        if self.verb != "axes":
            return result
        return result.reshape([1 if k in self.axes else n for k, n in enumerate(self.shape)])

    def taken(self) -> Any:
        """Which values belong to some result, or None if all do."""
        if self.verb in ("keys", "segments"):
            return self._along(self._keys < self._count)
        if self.verb == "prefixes" and self._exclusive:
            length = self.shape[self.axes[0]]
            unused = 0 if self._reverse else length - 1
            return self._along(_arange(self.xp, length, self._like) != unused)
        return None

    def places(self) -> Any:
        """The row-major number of each value."""
        return _arange(self.xp, math.prod(self.shape), self._like).reshape(self.shape)

    def places_at(self, indices: Any) -> Any:
        """`places` of the values that an overlapping cut's indices name. -1 stays."""
        axis = self.axes[0]
        steps = indices - self._along(_arange(self.xp, self.shape[axis], self._like))
        moved = self.places() + steps * math.prod(self.shape[axis + 1 :])
        return self.xp.where(indices < 0, -1, moved)

    def reduce(self, values: Any, op: str = "sum", **fields: Any) -> Any:
        """The verb, with another operator and other fields of a request."""
        arrays = (self.xp.broadcast_to(values, self.shape),)
        return perform(self._request._replace(op=op, arrays=arrays, **fields))

    def reduce_back(self, values: Any, op: str = "sum", weights: Any = None) -> Any:
        """For each value of an overlapping cut, reduce over the results that it belongs to."""
        if self.verb == "prefixes":
            return self.reduce(values, op, weights=weights, reverse=not self._reverse)
        flip = self.xp.flip
        mirrored = None if weights is None else flip(weights, self.axes)
        return flip(self.reduce(flip(values, self.axes), op, weights=mirrored), self.axes)

    def spread(self, per_result: Any) -> Any:
        """For each value, the sum over the results that it belongs to."""
        xp = self.xp
        if self.overlaps:
            return self.reduce_back(per_result)
        if self.verb == "axes":
            return self._copies.broadcast(per_result, self.shape)
        axis = self.axes[0]
        shape = [1 if k == axis else n for k, n in enumerate(self.shape)]
        dtype = per_result.dtype
        zero = per_result.new_zeros(shape) if _is_torch(xp) else xp.zeros(shape, dtype)
        padded = xp.concatenate([per_result, zero], axis)
        return self._copies.take(padded, self._keys, axis)

    def send(self, per_result: Any, places: Any) -> Any:
        """For each value, the sum over the results whose entry of `places` names it."""
        if not self.overlaps:
            is_named = self.spread(places + 1) == self.places() + 1
            return self.xp.where(is_named, self.spread(per_result), 0)
        flat, keys, size = per_result.reshape(-1), places.reshape(-1), math.prod(self.shape)
        sums = perform(Request("keys", "sum", (flat,), 0, integers=keys, size=size))
        return sums.reshape(self.shape)
