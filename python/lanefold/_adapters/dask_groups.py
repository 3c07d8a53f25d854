"""Keys and segments.

Consecutive results form a *group*, whose values one task gathers and reduces directly. With room
for 100 places in a task, keys that have 40, 50, 30 and 700 form the groups {0, 1}, {2} and {3}.
The last is too large to gather, so its values are cut into chunks of 64, which give states.
"""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.base import tokenize
from numpy.typing import NDArray

from .._integers import integers_of
from .._keys import KeyIndex, size_for
from .._libraries import CPU, describe
from .dask_blocks import (
    BlockCall,
    Blocks,
    ChunkedCall,
    Index,
    Places,
    array_of,
    checked_array,
    even_chunks,
    joined,
    layer,
    on_broadcast,
    starts_of,
    with_entry,
)
from .dask_states import States, by_states, finished, is_order_free, states_of, tree_of


class _Group(NamedTuple):
    places: Places
    #: The keys or the offsets of the direct call on those places.
    integers: Any
    results: int


def _placed(result: Any, places: Places) -> Any:
    """Positions among some places, as positions along the whole axis."""
    result = result.copy()
    data = np.ma.getdata(result)
    found = (data >= 0) & ~np.ma.getmaskarray(result)
    data[found] = data[found] + places.start if isinstance(places, range) else places[data[found]]
    return result


def perform_at(each: BlockCall, places: Places, blocks: Blocks, **fields: Any) -> list[Any]:
    """The direct call on the values of some places, whose positions count along the whole axis."""
    request, operators = each.request, each.operators
    fills = each.per_operator(request.fill_value)
    if request.min_count:  # A fill_value could pass for a position, so it is written last.
        pairs = zip(operators, fills, strict=True)
        own = tuple(-1 if op.gives_position else fill for op, fill in pairs)
        fields["fill_value"] = own if isinstance(request.op, tuple) else own[0]
    results = each.perform(blocks, **fields)
    for k, op in enumerate(operators):
        if op.gives_position:
            results[k] = _placed(results[k], places)
            if request.min_count:
                data = np.ma.getdata(results[k])
                data[data < 0] = fills[k]
    return results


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


def _with_min_count(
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
    fills = each.per_operator(each.request.fill_value)
    return [
        da.map_blocks(
            partial(_filled, least, fill), result, counts[op.skips_nan], meta=result._meta
        )
        for op, fill, result in zip(each.operators, fills, results, strict=True)
    ]


def _large_group(call: ChunkedCall, places: Places, room: int) -> list[da.Array]:
    """One result of too many values for a task."""
    length = 1 << (room.bit_length() - 1)  # Such a chunk is one subtree, and so has one state.
    call = call.taken(call.axis, [places[k : k + length] for k in range(0, len(places), length)])
    reduce = partial(by_states, axes=(call.axis,), keepdims=True, is_strict=False)
    results = reduce(call)
    for k, op in enumerate(call.each.operators):
        if op.gives_position and call.each.request.verb == "keys":
            place = partial(_placed, places=places)
            results[k] = results[k].map_blocks(place, meta=results[k]._meta)
    return _with_min_count(call, results, reduce)


def _small_groups(call: ChunkedCall, groups: Sequence[_Group]) -> list[da.Array]:
    axis, each = call.axis, call.each
    has_places = each.request.verb == "keys" and any(op.gives_position for op in each.operators)

    def work_at(index: Index) -> Any:
        places, integers, size = groups[index[axis]]
        work = partial(perform_at, each, places) if has_places else each.perform
        return partial(work, integers=integers, size=size)

    chunks = with_entry(call.chunks, axis, tuple(group.results for group in groups))
    taken = call.taken(axis, [group.places for group in groups])
    return taken.mapped(each.request.verb, [tuple(group) for group in groups], chunks, work_at)


def _by_groups(
    call: ChunkedCall, offsets: NDArray[np.int64], group_of: Callable[[int, int], _Group]
) -> list[da.Array]:
    """Result k has `offsets[k + 1] - offsets[k]` places. `group_of` takes a range of results."""
    room, bounds = max(call.capacity // call.breadth([call.axis]), 1), [0]
    while (first := bounds[-1]) < len(offsets) - 1:
        end = int(np.searchsorted(offsets, offsets[first] + room, "right")) - 1
        bounds.append(max(end, first + 1))
    groups = [*itertools.starmap(group_of, itertools.pairwise(bounds))] or [group_of(0, 0)]
    has_states = call.each.has_states and 0 not in call.shape
    parts = []
    for is_large, alike in itertools.groupby(groups, lambda g: has_states and len(g.places) > room):
        if is_large:
            parts += [_large_group(call, group.places, room) for group in alike]
        else:
            parts.append(_small_groups(call, list(alike)))
    return [
        da.concatenate(arrays, call.axis) if len(arrays) > 1 else arrays[0]
        for arrays in zip(*parts, strict=True)
    ]


def _integers_on_host(given: Any, name: str) -> NDArray[Any]:
    if not (isinstance(given, (list, tuple)) and not given) and given is not None:
        given = checked_array(given, name)
    return np.asarray(integers_of(given, name, describe(np.empty(0))).memory)


def over_segments(call: ChunkedCall, given: Any) -> list[da.Array]:
    if isinstance(given, da.Array):
        raise TypeError("offsets decide the tasks, so they cannot be lazy; write offsets.compute()")
    offsets = _integers_on_host(given, "offsets").astype(np.int64)
    if len(offsets) == 0:
        raise ValueError("offsets needs one entry more than the segments")
    extent = call.shape[call.axis]
    if offsets[0] < 0 or offsets[-1] > extent or (offsets[1:] < offsets[:-1]).any():
        raise ValueError(f"offsets must never fall, and must be from 0 to {extent}")

    def group_of(first: int, end: int) -> _Group:
        own = offsets[first : end + 1]
        return _Group(range(own[0], own[-1]), own - own[0], end - first)

    return _by_groups(call, offsets, group_of)


def _require_below(size: int, keys: NDArray[Any]) -> None:
    if len(keys) and int(keys.max()) >= size:
        raise ValueError(f"there is a key {keys.max()}, and size is {size}")


def _keys_in(index: KeyIndex) -> NDArray[np.intp]:
    if index._places.device != CPU:
        raise ValueError("the KeyIndex is not on the device of the array")
    offsets, places = np.asarray(index._offsets.memory), np.asarray(index._places.memory)
    keys = np.full(len(index), -1, np.intp)
    keys[places[offsets[0] : offsets[-1]]] = np.repeat(np.arange(index.size), np.diff(offsets))
    return keys


def _checked_keys(given: Any, size: Any, extent: int) -> tuple[Any, int]:
    """The keys as a Dask or NumPy array, and the number of results."""
    if isinstance(given, KeyIndex):
        if size is not None and operator.index(size) != given.size:
            raise ValueError(f"size is {size}, and that of the KeyIndex is {given.size}")
        keys, size = _keys_in(given), given.size
    elif isinstance(given, da.Array):
        keys = checked_array(given, "keys")
        if size is None:
            raise TypeError("lazy keys need a size, since finding the largest would compute them")
        size = size_for(integers_of(np.empty((0,) * keys.ndim, keys.dtype), "keys"), size)
    else:
        keys = _integers_on_host(given, "keys")
        size = size_for(describe(keys), size)
        _require_below(size, keys)
    if len(keys) != extent:
        raise ValueError(f"keys has length {len(keys)}, and that axis of the array has {extent}")
    return keys, size


def _by_keyed_states(keys: da.Array, call: ChunkedCall) -> list[da.Array]:
    """Each block gives a state for every key."""
    axis, each, offsets = call.axis, call.each, starts_of(call.chunks[call.axis])

    def states_at(index: Index) -> tuple[Any, ...]:
        work = partial(states_of, each, axis, offsets[index[axis]])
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
    keys = _integers_on_host(keys, "keys")
    _require_below(size, keys)
    return before + np.bincount(keys[keys >= 0].astype(np.intp), minlength=size)


def _states_of_key(
    each: BlockCall, axis: int, key: int, blocks: Blocks, keys: Any, counts: Any
) -> States:
    places = np.flatnonzero(keys == key)
    offset = int(counts[key]) - len(places)
    return states_of(each, axis, offset, [block.take(places, axis) for block in blocks])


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
    keys = _integers_on_host(keys, "keys")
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

    def group_of(first: int, end: int) -> _Group:
        places = np.sort(order[offsets[first] : offsets[end]]).astype(np.intp)
        return _Group(places, keys[places] - first, end - first)

    return _by_groups(call, offsets, group_of)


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
    if 0 in call.shape or not call.each.has_states:
        return _by_ranges_of_keys(call, keys, size)
    if has_states:
        reduce = partial(_by_keyed_states, keys)
        return _with_min_count(call, reduce(call), reduce)
    if 0 < size < _tasks_for(call):
        return [_by_few_keys(call.alone(k), keys, is_masked) for k in range(len(call.samples))]
    return _by_ranges_of_keys(call, keys, size)


def _by_few_keys(call: ChunkedCall, keys: da.Array, is_masked: bool) -> da.Array:
    """One operator, where a lazy key has on average too many values for a task."""
    gives_position = call.each.operators[0].gives_position
    if gives_position and is_masked:
        return _by_ranges_of_keys(call, keys, call.each.request.size)[0]
    reduce = partial(_by_keyed_states if gives_position else _key_by_key, keys)
    return _with_min_count(call, reduce(call), reduce)[0]


def _keys_in_chunks(keys: Any, lengths: tuple[int, ...]) -> da.Array:
    return (
        keys.rechunk((lengths,)) if isinstance(keys, da.Array) else da.from_array(keys, (lengths,))
    )
