"""Layers of Dask's graph, and the cutting and joining of blocks. No reduction is known here."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph
from numpy.typing import NDArray

Shape = tuple[int, ...]
#: A block's number along each axis.
Index = tuple[int, ...]
Chunks = tuple[tuple[int, ...], ...]
Blocks = Sequence[Any]
#: Rising places along an axis.
Places = range | NDArray[np.intp]


def layer(
    label: str,
    terms: object,
    sources: Sequence[da.Array],
    chunks: Chunks,
    task_at: Callable[[Index], tuple[Any, ...]],
    meta: Any = None,
) -> da.Array:
    """An array with a task for each block. With no `meta`, its blocks are any objects.

    `terms` holds whatever the tasks depend on, apart from `sources` and `chunks`.
    """
    name = f"lanefold-{label}-{tokenize(terms, [each.name for each in sources], chunks)}"
    tasks = {(name, *index): task_at(index) for index in indices_of(chunks)}
    return array_of(name, tasks, sources, chunks, meta)


def array_of(
    name: str,
    tasks: Mapping[Any, Any],
    sources: Sequence[da.Array],
    chunks: Chunks,
    meta: Any = None,
) -> da.Array:
    graph = HighLevelGraph.from_collections(name, tasks, dependencies=sources)
    meta = np.empty((0,) * len(chunks), object) if meta is None else meta
    return da.Array(graph, name, chunks, meta=meta)


def indices_of(chunks: Chunks) -> list[Index]:
    return list(itertools.product(*(range(len(lengths)) for lengths in chunks)))


def with_entry(entries: tuple[Any, ...], axis: int, entry: Any) -> tuple[Any, ...]:
    return *entries[:axis], entry, *entries[axis + 1 :]


def along(axis: int, index: Any) -> tuple[Any, ...]:
    """What indexes one axis."""
    return *[slice(None)] * axis, index


def starts_of(lengths: Sequence[int]) -> list[int]:
    """Where each chunk starts, and then where the last ends."""
    return [0, *itertools.accumulate(lengths)]


def even_chunks(extent: int, length: int) -> tuple[int, ...]:
    count, rest = divmod(extent, length := max(length, 1))
    return (length,) * count + (rest,) * (rest > 0 or count == 0)


def with_mask(change: Callable[[Any], Any], block: Any) -> Any:
    """Apply a change of layout to an array, and to its mask if it has one."""
    if not isinstance(block, np.ma.MaskedArray):
        return change(block)
    return np.ma.MaskedArray(change(block.data), change(np.ma.getmaskarray(block)))


def on_broadcast(work: Callable[..., Any], shape: Shape, blocks: Blocks, *others: Any) -> Any:
    spread = partial(np.broadcast_to, shape=shape)
    return work([b if np.shape(b) == shape else with_mask(spread, b) for b in blocks], *others)


def joined(axis: int, pieces: Blocks) -> Any:
    if len(pieces) == 1:
        return pieces[0]
    is_masked = any(isinstance(each, np.ma.MaskedArray) for each in pieces)
    library: Any = np.ma if is_masked else np
    return library.concatenate(pieces, axis)


def meta_of(sample: Any, rank: int) -> Any:
    meta = np.empty((0,) * rank, sample.dtype)
    return np.ma.MaskedArray(meta) if isinstance(sample, np.ma.MaskedArray) else meta


def _cuts_of(places: Places, starts: list[int]) -> list[tuple[int, Any]]:
    """The number of each chunk that has some of the places, and what indexes them in it."""
    if len(places) == 0:
        return [(0, slice(0))]
    cuts: list[tuple[int, Any]] = []
    first, last = np.searchsorted(starts, [places[0], places[-1]], "right") - 1
    for k in range(first, last + 1):
        start, end = starts[k : k + 2]
        if isinstance(places, range):
            own: Places = range(max(places.start, start), min(places.stop, end))
        else:
            own = places[slice(*np.searchsorted(places, [start, end]))]
        if len(own) and own[-1] - own[0] + 1 == len(own):
            cuts.append((k, slice(int(own[0]) - start, int(own[-1]) + 1 - start)))
        elif len(own):
            cuts.append((k, np.asarray(own) - start))
    return cuts


def _piece(axis: int, cut: Any, block: Any) -> Any:
    if not isinstance(cut, slice):
        return block.take(cut, axis)
    piece = block[along(axis, cut)]
    # A small view would keep its whole block in memory.
    return piece.copy() if 2 * piece.size < block.size else piece


def taken_from(operand: da.Array, axis: int, groups: Sequence[Places]) -> da.Array:
    """Some places along an axis, with a chunk for each group of them.

    Pieces are tasks of their own, so that only they travel between workers.
    """
    cuts = [_cuts_of(places, starts_of(operand.chunks[axis])) for places in groups]
    lengths, token = tuple(map(len, groups)), tokenize(axis, groups)
    every, starts = list(itertools.chain(*cuts)), starts_of(list(map(len, cuts)))

    def piece_at(index: Index) -> tuple[Any, ...]:
        k, cut = every[index[axis]]
        return partial(_piece, axis, cut), (operand.name, *with_entry(index, axis, k))

    chunks = with_entry(operand.chunks, axis, (1,) * len(every))
    pieces = layer("piece", token, [operand], chunks, piece_at)

    def group_at(index: Index) -> tuple[Any, ...]:
        own = range(*starts[index[axis] : index[axis] + 2])
        return partial(joined, axis), [(pieces.name, *with_entry(index, axis, k)) for k in own]

    chunks = with_entry(operand.chunks, axis, lengths)
    return layer("group", token, [pieces], chunks, group_at, operand._meta)
