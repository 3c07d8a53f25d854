"""Keys. `over_keys` chooses among four ways.

known keys          a task gathers the values of a group of keys, as for segments
keyed states        each block gives a state for every key, if the operator is order-free
key by key          a few lazy keys: each block gives the forest of each key's values
by ranges of keys   many lazy keys: a task gathers the values of a range of them
"""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from dask.base import tokenize
from numpy.typing import NDArray

from .._integers import integers_of
from .._keys import KeyIndex, size_for
from .._libraries import describe
from .cuts import keys_on_host
from .dask_blocks import BlockCall, ChunkedCall
from .dask_checks import checked_array
from .dask_groups import Group, by_groups, integers_on_host, perform_at
from .dask_layers import (
    Blocks,
    Index,
    array_of,
    even_chunks,
    joined,
    layer,
    on_broadcast,
    starts_of,
    with_entry,
)
from .dask_min_count import with_min_count
from .dask_states import Held, finished, held_states_of, is_order_free, tree_of


def _require_below(size: int, keys: NDArray[Any]) -> None:
    if len(keys) and int(keys.max()) >= size:
        raise ValueError(f"there is a key {keys.max()}, and size is {size}")


def _checked_keys(given: Any, size: Any, extent: int) -> tuple[Any, int]:
    """The keys as a Dask or NumPy array, and the number of results."""
    if isinstance(given, KeyIndex):
        size, keys = given._size_for(size), keys_on_host(given)
    elif isinstance(given, da.Array):
        keys = checked_array(given, "keys")
        if size is None:
            raise TypeError("lazy keys need a size, since finding the largest would compute them")
        size = size_for(integers_of(np.empty((0,) * keys.ndim, keys.dtype), "keys"), size)
    else:
        keys = integers_on_host(given, "keys")
        size = size_for(describe(keys), size)
        _require_below(size, keys)
    if len(keys) != extent:
        raise ValueError(f"keys has length {len(keys)}, and that axis of the array has {extent}")
    return keys, size


def _by_keyed_states(keys: da.Array, call: ChunkedCall) -> list[da.Array]:
    """Each block gives a state for every key."""
    axis, each, offsets = call.axis, call.each, starts_of(call.chunks[call.axis])

    def states_at(index: Index) -> tuple[Any, ...]:
        work = partial(held_states_of, each, axis, offsets[index[axis]])
        task = partial(on_broadcast, work, call.shape_at(index))
        return task, call.keys_at(index), (keys.name, index[axis])

    states = layer("states", call, [*call.operands, keys], call.chunks, states_at)
    return _results_of_states(call, states, each.request.size)


def _results_of_states(call: ChunkedCall, states: da.Array, size: int) -> list[da.Array]:
    roots = tree_of(call.each, states, call.axis)

    def results_at(index: Index) -> tuple[Any, ...]:
        shape = with_entry(call.shape_at(index), call.axis, size)
        return partial(finished, call.each, False, shape), (roots.name, *index)

    chunks = with_entry(call.chunks, call.axis, (size,))
    return call.results(layer("finish", (), [roots], chunks, results_at))


def _counts_after(size: int, keys: Any, before: Any = 0) -> Any:
    keys = integers_on_host(keys, "keys")
    _require_below(size, keys)
    return before + np.bincount(keys[keys >= 0].astype(np.intp), minlength=size)


def _states_of_key(
    each: BlockCall, axis: int, key: int, blocks: Blocks, keys: Any, counts: Any
) -> Held:
    places = np.flatnonzero(keys == key)
    offset = int(counts[key]) - len(places)
    return held_states_of(each, axis, offset, [block.take(places, axis) for block in blocks])


def _one_key(key: int, keys: da.Array, counts: da.Array, call: ChunkedCall) -> list[da.Array]:
    axis = call.axis

    def states_at(index: Index) -> tuple[Any, ...]:
        work, k = partial(_states_of_key, call.each, axis, key), index[axis]
        task = partial(on_broadcast, work, call.shape_at(index))
        return task, call.keys_at(index), (keys.name, k), (counts.name, k)

    states = layer("states", (call, key), [*call.operands, keys, counts], call.chunks, states_at)
    return _results_of_states(call, states, 1)


def _key_by_key(keys: da.Array, call: ChunkedCall) -> list[da.Array]:
    """For a few lazy keys. A running count tells where each block lies among a key's values."""
    size = call.each.request.size
    name = f"lanefold-counts-{tokenize(keys.name, size)}"
    tasks = {
        (name, k): (partial(_counts_after, size), (keys.name, k), (name, k - 1) if k else 0)
        for k in range(keys.numblocks[0])
    }
    counts = array_of(name, tasks, [keys], keys.chunks)
    results = (_one_key(key, keys, counts, call) for key in range(size))
    return [da.concatenate(arrays, call.axis) for arrays in zip(*results, strict=True)]


def _selected(
    axis: int, offset: int, wanted: range, size: int, blocks: Blocks, keys: Any
) -> tuple[Any, ...]:
    """The places of a block that have some keys, those keys less the first, and the operands."""
    keys = integers_on_host(keys, "keys")
    _require_below(size, keys)
    keys = keys.astype(np.int64)
    places = np.flatnonzero((keys >= wanted.start) & (keys < wanted.stop))
    return places + offset, keys[places] - wanted.start, *(b.take(places, axis) for b in blocks)


def _reduce_selected(each: BlockCall, axis: int, size: int, pieces: Blocks) -> list[Any]:
    places, keys, *operands = zip(*pieces, strict=True)
    blocks = [joined(axis, operand) for operand in operands]
    return perform_at(each, joined(0, places), blocks, integers=joined(0, keys), size=size)


def _tasks_for(call: ChunkedCall) -> int:
    """How many tasks have room for all the places along the axis."""
    return max(math.ceil(call.shape[call.axis] * call.breadth([call.axis]) / call.capacity), 1)


def _by_ranges_of_keys(call: ChunkedCall, keys: da.Array, size: int) -> list[da.Array]:
    """Nothing tells how many values a lazy key has, so each group has equally many keys."""
    axis = call.axis
    sizes = even_chunks(size, math.ceil(size / _tasks_for(call)))
    rows = math.ceil(call.shape[axis] / len(sizes))
    if rows > max(call.chunks[axis]):  # The other axes make room for a group's places.
        narrow = call.widened({axis: even_chunks(call.shape[axis], rows)}).chunks
        call = call.rechunked({k: lengths for k, lengths in enumerate(narrow) if k != axis})
    firsts, offsets, count = starts_of(sizes), starts_of(call.chunks[axis]), keys.numblocks[0]

    def piece_at(index: Index) -> tuple[Any, ...]:
        group, k = divmod(index[axis], count)
        block = with_entry(index, axis, k)
        work = partial(_selected, axis, offsets[k], range(*firsts[group : group + 2]), size)
        task = partial(on_broadcast, work, call.shape_at(block))
        return task, call.keys_at(block), (keys.name, k)

    chunks = with_entry(call.chunks, axis, (1,) * (len(sizes) * count))
    pieces = layer("piece", (call, sizes), [*call.operands, keys], chunks, piece_at)

    def group_at(index: Index) -> tuple[Any, ...]:
        own = range(index[axis] * count, (index[axis] + 1) * count)
        work = partial(_reduce_selected, call.each, axis, sizes[index[axis]])
        return work, [(pieces.name, *with_entry(index, axis, k)) for k in own]

    return call.results(layer("keys", (), [pieces], with_entry(call.chunks, axis, sizes), group_at))


def _by_known_keys(call: ChunkedCall, keys: NDArray[Any], size: int) -> list[da.Array]:
    index, keys = KeyIndex(keys, size), keys.astype(np.intp)
    offsets, order = np.asarray(index._offsets.memory, np.int64), np.asarray(index._places.memory)

    def group_of(first: int, end: int) -> Group:
        places = np.sort(order[offsets[first] : offsets[end]]).astype(np.intp)
        return Group(places, keys[places] - first, end - first)

    return by_groups(call, offsets, group_of)


def _direct(each: BlockCall, blocks: Blocks, keys: Any) -> list[Any]:
    return each.perform(blocks, integers=keys)


def over_keys(call: ChunkedCall, given: Any) -> list[da.Array]:
    axis = call.axis
    keys, size = _checked_keys(given, call.each.request.size, call.shape[axis])
    call, is_lazy = call.changed(size=size), isinstance(keys, da.Array)
    lengths = call.chunks[axis]
    is_masked = any(isinstance(each._meta, np.ma.MaskedArray) for each in call.operands)
    # With more keys than a chunk has places, a block's states would be larger than the block.
    has_states = is_order_free(call.each) and 0 < size <= max(lengths) and not is_masked
    if len(lengths) > 1 and not (has_states or is_lazy):
        return _by_known_keys(call, keys, size)
    keys = _keys_in_chunks(keys, lengths)
    if len(lengths) == 1:

        def task_at(index: Index) -> tuple[Any, ...]:
            work = partial(on_broadcast, partial(_direct, call.each), call.shape_at(index))
            return work, call.keys_at(index), (keys.name, 0)

        chunks = with_entry(call.chunks, axis, (size,))
        return call.results(layer("keys", call, [*call.operands, keys], chunks, task_at))
    if 0 in call.shape:
        return _by_ranges_of_keys(call, keys, size)
    if has_states:
        reduce = partial(_by_keyed_states, keys)
        return with_min_count(call, reduce(call), reduce)
    if 0 < size < _tasks_for(call):
        return [_by_few_keys(call.alone(k), keys, is_masked) for k in range(len(call.samples))]
    return _by_ranges_of_keys(call, keys, size)


def _by_few_keys(call: ChunkedCall, keys: da.Array, is_masked: bool) -> da.Array:
    """One operator, where a lazy key has on average too many values for a task."""
    gives_position = call.each.operators[0].gives_position
    if gives_position and is_masked:
        return _by_ranges_of_keys(call, keys, call.each.request.size)[0]
    reduce = partial(_by_keyed_states if gives_position else _key_by_key, keys)
    return with_min_count(call, reduce(call), reduce)[0]


def _keys_in_chunks(keys: Any, lengths: tuple[int, ...]) -> da.Array:
    return (
        keys.rechunk((lengths,)) if isinstance(keys, da.Array) else da.from_array(keys, (lengths,))
    )
