"""Cuts a call on the CPU into batches of results, so that what it needs for each result is bounded.

A result depends only on its own values, so the cuts change no bit.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._libraries import Array
from ._masks import Masks


class Batch(NamedTuple):
    """The arguments of a native program, for some or all of a call's results."""

    values: Any
    values_shape: tuple[int, ...]
    masks: Masks
    #: An `axis` argument, or with `offset_type` the offsets.
    cut: Any
    offset_type: _core.Element | None
    #: The shape of its results, and their place among the call's.
    shape: tuple[int, ...]
    index: Any = ...


def most_results(x: Array, bytes_each: int) -> int:
    """How many results a batch may have, within the promise of 1% of the input plus 4 MiB."""
    return ((1 << 18) + math.prod(x.shape) * x.type.size // 400) // bytes_each


def reduced_axes(x: Array, axis: Any) -> list[int]:
    """The axes that an `axis` argument names."""
    extents = _core.result_shape((2,) * len(x.shape), axis, True)
    return [k for k, extent in enumerate(extents) if extent == 1]


def is_readable(array: Array) -> bool:
    """Whether a program on the CPU takes it as offsets or as an output."""
    data = array.on_host()
    misplaced = not data.flags.aligned or any(stride % data.itemsize for stride in data.strides)
    return not (misplaced or array.form.byte_swapped)


def readable(offsets: NDArray[Any]) -> NDArray[Any]:
    """The offsets, or a copy that is aligned and in this machine's byte order."""
    return np.require(offsets, offsets.dtype.newbyteorder("="), "A")


def _boxes(box: tuple[slice, ...], most: int) -> Iterator[tuple[tuple[int, ...], Any]]:
    """Halve the longest side until a box has at most so many places. Give its shape and itself."""
    shape = tuple(side.stop - side.start for side in box)
    if math.prod(shape) <= most:
        yield shape, box
        return
    k = shape.index(max(shape))
    middle = box[k].start + shape[k] // 2
    for side in slice(box[k].start, middle), slice(middle, box[k].stop):
        yield from _boxes((*box[:k], side, *box[k + 1 :]), most)


def batches_of(whole: Batch, x: Array, most: int) -> Iterator[Batch]:
    """Batches of at most so many results. The offsets of `whole`, if any, are a NumPy array."""
    for shape, box in _boxes(tuple(slice(0, extent) for extent in whole.shape), most):
        if whole.offset_type is not None:
            offsets = readable(whole.cut[box[0].start : box[0].stop + 1])
            yield whole._replace(cut=offsets, shape=shape, index=box)
            continue
        reduced = reduced_axes(x, whole.cut)
        keeps_dims = len(box) == len(x.shape)
        sides = (side for k, side in enumerate(box) if not (keeps_dims and k in reduced))
        index = tuple(slice(None) if k in reduced else next(sides) for k in range(len(x.shape)))
        values = x.on_host()[index]
        masks = whole.masks.within(x.shape, index)
        yield Batch(values, values.shape, masks, whole.cut, None, shape, box)


def offsets_rise(whole: Batch, x: Array, most: int) -> bool:
    """Whether all the offsets are valid. A program checks only those of its batch."""
    return all(
        cut[0] >= 0 and int(cut[-1]) <= x.shape[0] and (cut[:-1] <= cut[1:]).all()
        for cut in (batch.cut for batch in batches_of(whole, x, most))
    )
