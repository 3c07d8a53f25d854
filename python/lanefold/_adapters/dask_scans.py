"""Scans and windows that cross chunks.

A window's tree starts where the window does, so a task needs only its neighbours' values. A
prefix's tree starts at place 0. If the axis fits in a task, the array is rechunked. Otherwise each
block gets a *carry*: the forest of all the values before it. A block at [6, 13) is cut into the
aligned tiles [6, 8), [8, 12) and [12, 13). The first has the carry {[0, 4), [4, 6)}, and its
output at 6 is combine([0, 4), combine([4, 6), value 6)).
"""

from __future__ import annotations

import itertools
import math
from dataclasses import replace
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from dask.base import tokenize
from numpy.typing import NDArray

from .. import _core
from .._axes_slices import NO_KEYS, Masking
from .._slices import MASKED_ARRAY
from .dask_blocks import BlockCall, ChunkedCall
from .dask_groups import perform_at
from .dask_layers import (
    Blocks,
    Index,
    along,
    array_of,
    indices_of,
    joined,
    layer,
    on_broadcast,
    starts_of,
    with_entry,
)
from .dask_states import States, finished, merged, restored, states_of

#: The most bytes of states in a tile, so that its passes stay in the cache.
_TILE_BYTES = 1 << 20


def _direct(call: ChunkedCall) -> list[da.Array]:
    return call.mapped(call.each.request.verb, (), call.chunks, lambda _: call.each.perform)


def _windows_of(each: BlockCall, axis: int, places: range, own: range, blocks: Blocks) -> list[Any]:
    kept = along(axis, slice(own.start - places.start, own.stop - places.start))
    return [result[kept] for result in perform_at(each, places, blocks)]


def over_windows(call: ChunkedCall, integers: None) -> list[da.Array]:
    axis, size = call.axis, call.each.request.size
    extent, ahead = call.shape[axis], (size - 1) // 2 if call.each.request.center else 0
    if len(call.chunks[axis]) == 1:
        return _direct(call)
    # Chunks shorter than a window are joined, so that no value is read more than three times.
    starts = [0]
    for end in starts_of(call.chunks[axis])[1:]:
        if end - starts[-1] >= size - 1 or end == extent:
            starts.append(end)
    owns = [*itertools.starmap(range, itertools.pairwise(starts))]
    lengths = tuple(map(len, owns))
    if lengths != call.chunks[axis]:
        call = call.widened({axis: lengths})
    behind = size - 1 - ahead
    reads = [range(max(own.start - behind, 0), min(own.stop + ahead, extent)) for own in owns]

    def work_at(index: Index) -> Any:
        return partial(_windows_of, call.each, axis, reads[index[axis]], owns[index[axis]])

    return call.taken(axis, reads).mapped("windows", (), call.chunks, work_at)


def _combined(types: _core.Call, *operands: NDArray[np.void]) -> NDArray[np.void]:
    """`combine` of two arrays of states, as the merge of the forests of rows 0 and 1."""
    arrays = np.broadcast_arrays(*operands)
    left, right = (
        restored(types, States(0, row, (1, array.size), NO_KEYS, array.tobytes(), Masking()))
        for row, array in enumerate(arrays)
    )
    left.merge(right)
    return np.frombuffer(left.forests.states(left.host), arrays[0].dtype).reshape(arrays[0].shape)


def _scan_of_tile(each: BlockCall, tile: Blocks, carry: States) -> Any:
    """Along axis 0, whose length is a power of two."""
    types, shape = each.checked(), tile[0].shape
    lifted = states_of(each, 0, 0, [block[None] for block in tile])
    state = np.dtype((np.void, len(lifted.data) // math.prod(shape)))
    states = np.frombuffer(lifted.data, state).reshape(shape[0], -1).copy()
    breadth = states.shape[1]
    for level in range(shape[0].bit_length() - 1):
        halves = states.reshape(-1, 2, 1 << level, breadth)
        halves[:, 1] = _combined(types, halves[:, 0, -1:], halves[:, 1])
    nothing = np.logical_and.accumulate(np.broadcast_to(lifted.masking.nothing, shape))
    masking = Masking(lifted.masking.seen, nothing) | carry.masking
    for subtree in np.frombuffer(carry.data, state).reshape(-1, breadth)[::-1]:
        states = _combined(types, subtree, states)
    return finished(each, False, shape, lifted._replace(data=states.tobytes(), masking=masking))[0]


def _adds_results(each: BlockCall, blocks: Blocks, carry: States) -> bool:
    """Whether it is a sum whose states are its results, which NumPy can then combine."""
    prepared, chosen = each.checked().prepared, each.operators[0]
    if chosen.row != "sum" or chosen.is_exact or each.has_weights:
        return False
    is_masked = carry.masking.seen & MASKED_ARRAY or any(map(np.ma.isMaskedArray, blocks))
    types = {prepared.cast.name, prepared.parts[0].output.name}
    is_plain = types in ({"float32"}, {"float64"}, {"int64"}, {"uint64"})
    return is_plain and not is_masked and each.request.initial is None


def _sums_of_tile(each: BlockCall, tile: Blocks, carry: States) -> Any:
    """`_scan_of_tile` where `_adds_results`, or None if the sign of a zero could be wrong."""
    (sums,) = each.perform(tile, axis=0)
    count = len(carry.data) // len(states_of(each, 0, 0, [block[:1] for block in tile]).data)
    shape = count, *sums.shape[1:]
    (subtrees,) = finished(each, False, shape, carry._replace(shape=(1, *shape)))
    # A sum of nothing is +0, which changes no value but -0 when it is added.
    if any(np.signbit(x[x == 0]).any() for x in (sums, subtrees)):
        return None
    with np.errstate(all="ignore"):
        for subtree in subtrees[::-1]:
            np.add(subtree, sums, out=sums)
    return sums


def _axis_first(axis: int, blocks: Blocks) -> list[Any]:
    return [block.swapaxes(0, axis) for block in blocks]


def _scan_of_block(
    each: BlockCall, axis: int, offset: int, blocks: Blocks, carry: States | None = None
) -> list[Any]:
    if carry is None:
        return each.perform(blocks)
    blocks, results = _axis_first(axis, blocks), []
    row_bytes = len(states_of(each, 0, 0, [block[:1] for block in blocks]).data)
    start, end = offset, offset + len(blocks[0])
    adds_results = _adds_results(each, blocks, carry)
    while start < end:
        most = max(min(start & -start, end - start, _TILE_BYTES // row_bytes), 1)
        length = 1 << (most.bit_length() - 1)
        tile = [block[start - offset : start - offset + length] for block in blocks]
        sums = _sums_of_tile(each, tile, carry) if adds_results else None
        results.append(_scan_of_tile(each, tile, carry) if sums is None else sums)
        carry = merged(each, [carry, states_of(each, 0, start, tile)])
        start += length
    return [joined(0, results).swapaxes(0, axis)]


def _carry_after(
    each: BlockCall, axis: int, offset: int, blocks: Blocks, carry: States | None = None
) -> States:
    states = states_of(each, 0, offset, _axis_first(axis, blocks))
    return states if carry is None else merged(each, [carry, states])


#: The position of the best value so far, and the operands there.
_Best = tuple[Any, list[Any]]


def _positions_of_block(
    each: BlockCall, axis: int, offset: int, blocks: Blocks, best: _Best | None = None
) -> list[Any]:
    """The best value so far is scanned with the block, on the side where it lies."""
    length = blocks[0].shape[axis]
    if best is None:
        return perform_at(each, range(offset, offset + length), blocks)
    step = -1 if each.request.reverse else 1
    first = 0 if each.request.reverse else 1
    both = [joined(axis, pair[::step]) for pair in zip(best[1], blocks, strict=True)]
    result = each.perform(both)[0][along(axis, slice(first, first + length))]
    data, found = np.ma.getdata(result), ~np.ma.getmaskarray(result)
    is_own = (data >= first) & (data < first + length)
    np.copyto(data, np.where(is_own, data + offset - first, best[0]), where=found & (data >= 0))
    return [result]


def _best_after(
    each: BlockCall, axis: int, offset: int, blocks: Blocks, best: _Best | None = None
) -> _Best:
    length, step = blocks[0].shape[axis], -1 if each.request.reverse else 1
    (scanned,) = _positions_of_block(each, axis, offset, blocks, best)
    position = np.ma.filled(scanned.take([0 if each.request.reverse else -1], axis), -1)
    is_own = (position >= offset) & (position < offset + length)
    # Where there is no position, the direct call passes over every value, so any may stand in.
    places = np.where(is_own, position - offset, 0)
    values = [np.take_along_axis(block, places, axis) for block in blocks]
    if best is not None:
        pairs = (joined(axis, pair[::step]) for pair in zip(best[1], values, strict=True))
        chosen = (is_own != bool(each.request.reverse)).astype(np.intp)
        values = [np.take_along_axis(pair, chosen, axis) for pair in pairs]
    return position, values


def _with_carries(call: ChunkedCall, carry_after: Any, scan_of: Any) -> da.Array:
    """The inclusive scan of one operator. Each carry is made from the one before."""
    axis, offsets = call.axis, starts_of(call.chunks[call.axis])
    name, step = f"lanefold-carry-{tokenize(call)}", -1 if call.each.request.reverse else 1

    def task_at(work: Any, index: Index) -> tuple[Any, ...]:
        work, before = partial(work, call.each, axis, offsets[index[axis]]), index[axis] - step
        task = partial(on_broadcast, work, call.shape_at(index)), call.keys_at(index)
        has_carry = 0 <= before < len(call.chunks[axis])
        return (*task, (name, *with_entry(index, axis, before))) if has_carry else task

    tasks = {(name, *index): task_at(carry_after, index) for index in indices_of(call.chunks)}
    sources = [*call.operands, array_of(name, tasks, call.operands, call.chunks)]
    return call.results(layer("scan", (), sources, call.chunks, partial(task_at, scan_of)))[0]


def _inclusive(call: ChunkedCall) -> da.Array:
    if call.each.operators[0].gives_position:
        return _with_carries(call, _best_after, _positions_of_block)
    if not call.each.request.reverse:
        return _with_carries(call, _carry_after, _scan_of_block)
    flip = along(call.axis, slice(None, None, -1))
    chunks = with_entry(call.chunks, call.axis, call.chunks[call.axis][::-1])
    flipped = replace(call, operands=tuple(each[flip] for each in call.operands), chunks=chunks)
    return _inclusive(flipped.changed(reverse=False))[flip]


def _long_scan(call: ChunkedCall) -> da.Array:
    """Of one operator, along an axis that does not fit in a task."""
    axis, request = call.axis, call.each.request
    inclusive = _inclusive(call.changed(exclusive=False))
    if not request.exclusive:
        return inclusive
    (nothing,) = _direct(call.taken(axis, [range(1)]))
    if request.reverse:
        shifted = [inclusive[along(axis, slice(1, None))], nothing]
    else:
        shifted = [nothing, inclusive[along(axis, slice(-1))]]
    return da.concatenate(shifted, axis).rechunk(call.chunks)


def _flattened(call: ChunkedCall) -> ChunkedCall:
    """Only `cumsum` and its like flatten, and they have one operand."""
    axes = range(len(call.chunks))
    call = call.whole_along(axes) if 0 in call.shape else call.in_row_major_order(axes)
    (values,), blocks = call.operands, indices_of(call.chunks)
    chunks = (tuple(math.prod(call.shape_at(index)) for index in blocks),)
    flat = layer(
        "ravel",
        (),
        [values],
        chunks,
        lambda i: (np.ravel, (values.name, *blocks[i[0]])),
        values._meta,
    )
    return replace(call, operands=(flat,), chunks=chunks).changed(axis=0)


def over_prefixes(call: ChunkedCall, integers: None) -> list[da.Array]:
    if call.each.request.axis is None:
        call = _flattened(call)
    if len(call.chunks[call.axis]) == 1:
        return _direct(call)
    if call.shape[call.axis] <= call.capacity or 0 in call.shape:
        return _direct(call.whole_along([call.axis]))
    return [_long_scan(call.alone(k)) for k in range(len(call.samples))]
