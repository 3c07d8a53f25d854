"""Reductions along axes. Each block gives states, and Dask's tree reduction merges them.

A task joins its block's reduced axes into one, so a block is a range of each output's values.
With shape (3, 10) in chunks of (1, 4), the blocks of a whole sum are [0, 4), [4, 8), [8, 10),
[10, 14) and so on. Each keeps the largest subtrees of the one tree that lie in its range.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import dask.array as da
import numpy as np

from .. import _core
from .._axes_slices import NO_KEYS, AxesSlices, Keys, Masking, masking_of
from .._keys import keys_of
from .dask_blocks import BlockCall, ChunkedCall
from .dask_layers import (
    Blocks,
    Index,
    Shape,
    indices_of,
    layer,
    on_broadcast,
    starts_of,
    with_entry,
    with_mask,
)


class States(NamedTuple):
    """The forests of a range along `axis`, as plain data. No task changes those of another."""

    axis: int
    offset: int
    #: That of the values.
    shape: Shape
    key_count: int
    #: For each subtree, a state for every output.
    data: bytes
    masking: Masking


class Held:
    """`States` that stay in the native module, with no copy, until they leave the process."""

    def __init__(self, slices: AxesSlices) -> None:
        self.slices = slices

    def __reduce__(self) -> tuple[Any, ...]:
        return States, tuple(saved(self.slices))

    def __sizeof__(self) -> int:
        """A worker of `dask.distributed` decides by it what to spill."""
        return len(saved(self.slices).data)


def new_slices(types: _core.Call, axis: int, offset: int) -> AxesSlices:
    return AxesSlices(types.prepared.cast, types.prepared.parts, (axis,), offset)


def saved(slices: AxesSlices) -> States:
    forests, (axis,) = slices.forests, slices.axes
    shape = with_entry(forests.shape, axis, forests.rows)
    data = forests.states(slices.host)
    return States(axis, forests.offset, shape, slices.key_count, data, slices.masking)


def restored(types: _core.Call, states: States | Held) -> AxesSlices:
    if isinstance(states, Held):
        return states.slices.copy()
    slices = new_slices(types, states.axis, states.offset)
    slices.forests.restore(slices.host, states.shape, states.key_count, states.data)
    slices.key_count, slices.masking = states.key_count, states.masking
    return slices


def held_states_of(
    each: BlockCall, axis: int, offset: int, blocks: Blocks, keys: Any = None
) -> Held:
    call = each.checked(blocks)
    by_key = Keys() if keys is None else keys_of(call, keys, axis, each.request.size)
    slices = new_slices(call, axis, offset)
    slices.masking = masking_of(call, (axis,), by_key)
    slices.add(call, by_key)
    return Held(slices)


def states_of(each: BlockCall, axis: int, offset: int, blocks: Blocks) -> States:
    return saved(held_states_of(each, axis, offset, blocks).slices)


def _joined(each: BlockCall, neighbours: Sequence[States | Held]) -> AxesSlices:
    types = each.checked()
    slices = restored(types, neighbours[0])
    for states in neighbours[1:]:
        slices.merge(restored(types, states))
    return slices


def merged(each: BlockCall, neighbours: Sequence[States]) -> States:
    return saved(_joined(each, neighbours))


def finished(each: BlockCall, is_strict: bool, shape: Shape, states: States | Held) -> list[Any]:
    """The results, in the given shape. `is_strict` is as in `AxesSlices.new_results`."""
    types = each.checked()
    slices = restored(types, states)
    is_strict = is_strict and slices.key_count == NO_KEYS
    results = slices.new_results(types.correction, types.inits, None, is_strict)
    return [
        # NumPy's masked scalar is a float64, whatever it stands for.
        np.ma.MaskedArray(np.zeros(shape, part.output.dtype), True)
        if result is np.ma.masked and shape
        else (result.reshape(shape) if shape else result)
        for result, part in zip(results, types.prepared.parts, strict=True)
    ]


def is_order_free(each: BlockCall) -> bool:
    return each.checked().prepared.forests.is_one_state


def _unchanged(states: Any, axis: object, keepdims: bool, computing_meta: bool = False) -> Any:
    return states


def _merging(
    each: BlockCall, neighbours: Any, axis: object, keepdims: bool, computing_meta: bool = False
) -> Any:
    if computing_meta or isinstance(neighbours, (States, Held)):
        return neighbours
    return Held(_joined(each, neighbours))


def tree_of(each: BlockCall, states: da.Array, axis: int) -> da.Array:
    """Merge a layer of states along an axis, which is left with one block."""
    merge = partial(_merging, each)
    return da.reduction(
        states,
        _unchanged,
        merge,
        axis=axis,
        keepdims=True,
        dtype=object,
        concatenate=False,
        name="lanefold-merge",
        meta=states._meta,
    )


def _states_of_flattened(each: BlockCall, axes: Shape, offset: int, blocks: Blocks) -> Held:
    first, shape = axes[0], blocks[0].shape
    later = [k for k in range(first, len(shape)) if k not in axes]
    flat = *shape[:first], math.prod(shape[k] for k in axes), *(shape[k] for k in later)

    def flattened(block: Any) -> Any:
        return block.transpose(*range(first), *axes, *later).reshape(flat)

    return held_states_of(each, first, offset, [with_mask(flattened, block) for block in blocks])


def _roots(call: ChunkedCall, axes: Shape) -> da.Array:
    """The states of all the values. Of the reduced axes, only the first is left."""
    first, rank = axes[0], len(call.chunks)
    numbers = indices_of(tuple(call.chunks[k] for k in axes))
    sizes = [math.prod(call.chunks[k][i] for k, i in zip(axes, n, strict=True)) for n in numbers]
    offsets, left = starts_of(sizes), [k for k in range(rank) if k not in axes[1:]]

    def task_at(index: Index) -> tuple[Any, ...]:
        places = dict(zip(left, index, strict=True))
        places |= zip(axes, numbers[index[first]], strict=True)
        block = tuple(places[k] for k in range(rank))
        work = partial(_states_of_flattened, call.each, axes, offsets[index[first]])
        return partial(on_broadcast, work, call.shape_at(block)), call.keys_at(block)

    chunks = with_entry(tuple(call.chunks[k] for k in left), first, (1,) * len(numbers))
    return tree_of(call.each, layer("states", (call, axes), call.operands, chunks, task_at), first)


def by_states(call: ChunkedCall, axes: Shape, keepdims: bool, is_strict: bool) -> list[da.Array]:
    """The results along rising axes that have some values."""
    if not is_order_free(call.each) or any(each.gives_position for each in call.each.operators):
        call = call.in_row_major_order(axes)
    roots = _roots(call, axes)
    shown = [k for k in range(len(call.chunks)) if keepdims or k not in axes]
    chunks = tuple((1,) if k in axes else call.chunks[k] for k in shown)

    def task_at(index: Index) -> tuple[Any, ...]:
        places = dict(zip(shown, index, strict=True))
        root = (places.get(k, 0) for k in range(len(call.chunks)) if k not in axes[1:])
        shape = tuple(lengths[i] for lengths, i in zip(chunks, index, strict=True))
        return partial(finished, call.each, is_strict, shape), (roots.name, *root)

    return call.results(layer("finish", (is_strict, shown), [roots], chunks, task_at))


def over_axes(call: ChunkedCall, integers: None) -> list[da.Array]:
    request, rank = call.each.request, len(call.chunks)
    # NumPy lets a scalar pass for one value along an axis.
    axes = tuple(sorted(_core.axes_of(request.axis, rank))) if rank else ()
    if any(len(call.chunks[k]) > 1 for k in axes):
        if 0 not in call.shape:
            return by_states(call, axes, bool(request.keepdims), is_strict=True)
        call = call.whole_along(axes)
    shown = [k for k in range(rank) if request.keepdims or k not in axes]
    chunks = tuple((1,) if k in axes else call.chunks[k] for k in shown)

    def task_at(index: Index) -> tuple[Any, ...]:
        places = dict(zip(shown, index, strict=True))
        block = tuple(places.get(k, 0) for k in range(rank))
        return partial(on_broadcast, call.each.perform, call.shape_at(block)), call.keys_at(block)

    return call.results(layer("reduce", call, call.operands, chunks, task_at))
