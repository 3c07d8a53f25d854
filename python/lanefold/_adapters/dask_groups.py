"""Segments, and keys whose places are known.

Consecutive results form a *group*, whose values one task gathers and reduces directly. With room
for 100 places in a task, keys that have 40, 50, 30 and 700 form the groups {0, 1}, {2} and {3}.
The last is too large to gather, so its values are cut into chunks of 64, which give states.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from numpy.typing import NDArray

from .._general import per_operator
from .._integers import integers_of
from .._libraries import describe
from .dask_blocks import BlockCall, ChunkedCall
from .dask_checks import checked_array
from .dask_layers import (
    Blocks,
    Index,
    Places,
    with_entry,
)
from .dask_min_count import with_min_count
from .dask_states import by_states


class Group(NamedTuple):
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
    fills = per_operator(request.op, request.fill_value)
    if request.min_count:  # A fill_value could pass for a position, so it is written last.
        pairs = zip(operators, fills, strict=True)
        fields["fill_value"] = tuple(-1 if op.gives_position else fill for op, fill in pairs)
    results = each.perform(blocks, **fields)
    for k, op in enumerate(operators):
        if op.gives_position:
            results[k] = _placed(results[k], places)
            if request.min_count:
                data = np.ma.getdata(results[k])
                data[data < 0] = fills[k]
    return results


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
    return with_min_count(call, results, reduce)


def _small_groups(call: ChunkedCall, groups: Sequence[Group]) -> list[da.Array]:
    axis, each = call.axis, call.each
    has_places = each.request.verb == "keys" and any(op.gives_position for op in each.operators)

    def work_at(index: Index) -> Any:
        places, integers, size = groups[index[axis]]
        work = partial(perform_at, each, places) if has_places else each.perform
        return partial(work, integers=integers, size=size)

    chunks = with_entry(call.chunks, axis, tuple(group.results for group in groups))
    taken = call.taken(axis, [group.places for group in groups])
    return taken.mapped(each.request.verb, [tuple(group) for group in groups], chunks, work_at)


def by_groups(
    call: ChunkedCall, offsets: NDArray[np.int64], group_of: Callable[[int, int], Group]
) -> list[da.Array]:
    """Result k has `offsets[k + 1] - offsets[k]` places. `group_of` takes a range of results."""
    room, bounds = max(call.capacity // call.breadth([call.axis]), 1), [0]
    while (first := bounds[-1]) < len(offsets) - 1:
        end = int(np.searchsorted(offsets, offsets[first] + room, "right")) - 1
        bounds.append(max(end, first + 1))
    groups = [*itertools.starmap(group_of, itertools.pairwise(bounds))] or [group_of(0, 0)]
    has_states = 0 not in call.shape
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


def integers_on_host(given: Any, name: str) -> NDArray[Any]:
    if not (isinstance(given, (list, tuple)) and not given) and given is not None:
        given = checked_array(given, name)
    return np.asarray(integers_of(given, name, describe(np.empty(0))).memory)


def over_segments(call: ChunkedCall, given: Any) -> list[da.Array]:
    if isinstance(given, da.Array):
        raise TypeError("offsets decide the tasks, so they cannot be lazy; write offsets.compute()")
    offsets = integers_on_host(given, "offsets").astype(np.int64)
    if len(offsets) == 0:
        raise ValueError("offsets needs one entry more than the segments")
    extent = call.shape[call.axis]
    if offsets[0] < 0 or offsets[-1] > extent or (offsets[1:] < offsets[:-1]).any():
        raise ValueError(f"offsets must never fall, and must be from 0 to {extent}")

    def group_of(first: int, end: int) -> Group:
        own = offsets[first : end + 1]
        return Group(range(own[0], own[-1]), own - own[0], end - first)

    return by_groups(call, offsets, group_of)
