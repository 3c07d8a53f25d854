"""A call on Dask arrays, the call that each of its tasks makes, and the layers of its graph.

The *operands* of a call are its arrays of values, then its weights, then its `where`. Along each
axis an operand has the call's chunks, or an extent of 1, which only a task broadcasts.
"""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph
from dask.utils import parse_bytes
from numpy.typing import NDArray

from .. import _core, _request
from .._general import by_name, operation_in
from .._libraries import NUMPY, Array
from .._libraries.conversion import converted, require_convertible
from .._operators import Operator
from .._request import Request

Shape = tuple[int, ...]
#: A block's number along each axis.
Index = tuple[int, ...]
Chunks = tuple[tuple[int, ...], ...]
Blocks = Sequence[Any]
#: Rising places along an axis.
Places = range | NDArray[np.intp]

#: A task that gathers values takes at most this share of the array, unless a block is larger.
_LEAST_TASKS = 8


@dataclass(frozen=True)
class BlockCall:
    """What a task needs to know of a call. It pickles, and holds no operand."""

    request: Request
    #: The number of arrays of values.
    inputs: int
    has_weights: bool
    has_where: bool
    #: Those of the operands.
    dtypes: tuple[np.dtype[Any], ...]

    def __dask_tokenize__(self) -> object:
        return tokenize(*self.request, self.inputs, self.has_weights, self.has_where, self.dtypes)

    @property
    def operators(self) -> tuple[Operator, ...]:
        return operation_in(self.request).operators

    @property
    def has_states(self) -> bool:
        """Whether native code takes the operands as they are. Dates need their adapter."""
        return all(dtype.kind not in "mM" for dtype in self.dtypes)

    def changed(self, **fields: Any) -> BlockCall:
        return replace(self, request=self.request._replace(**fields))

    def per_operator(self, argument: Any) -> tuple[Any, ...]:
        """An argument that is one value, or a tuple with one for each operator."""
        return argument if isinstance(argument, tuple) else (argument,) * len(self.operators)

    def _request_on(self, blocks: Blocks) -> Request:
        # NumPy drops a mask that hides nothing, and a result of no values would then lack its own.
        blocks = [with_mask(np.asarray, block) for block in blocks]
        return self.request._replace(
            arrays=tuple(blocks[: self.inputs]),
            weights=blocks[self.inputs] if self.has_weights else None,
            where=blocks[-1] if self.has_where else self.request.where,
        )

    def perform(self, blocks: Blocks, **fields: Any) -> list[Any]:
        """The results of the direct call."""
        results = _request.perform(self._request_on(blocks)._replace(**fields))
        return list(results) if isinstance(results, tuple) else [results]

    def checked(self, blocks: Blocks | None = None) -> _core.Call:
        """The native call. With no blocks, it tells only the types."""
        r = self._request_on(blocks or [np.empty(0, dtype) for dtype in self.dtypes])
        operation = operation_in(r)
        return _core.Call(
            operation, r.arrays, r.dtype, None, r.initial, r.where, None, r.correction, r.weights
        )


@dataclass(frozen=True)
class ChunkedCall:
    """A checked call, with its lazy operands."""

    each: BlockCall
    operands: tuple[da.Array, ...]
    chunks: Chunks
    #: The results of the call on a small sample, which tell their types.
    samples: tuple[Any, ...]
    #: The most values that a task should gather.
    capacity: int

    def __dask_tokenize__(self) -> object:
        return tokenize(self.each, [each.name for each in self.operands], self.chunks)

    @property
    def shape(self) -> Shape:
        return tuple(map(sum, self.chunks))

    @property
    def axis(self) -> int:
        """That of a verb which goes along one."""
        return _core.axes_of(operator.index(self.each.request.axis), len(self.chunks))[0]

    def changed(self, **fields: Any) -> ChunkedCall:
        return replace(self, each=self.each.changed(**fields))

    def keys_at(self, index: Index) -> list[Any]:
        """The graph's keys of the operands' blocks."""
        return [
            (each.name, *(i if n > 1 else 0 for i, n in zip(index, each.numblocks, strict=True)))
            for each in self.operands
        ]

    def shape_at(self, index: Index) -> Shape:
        return tuple(lengths[i] for lengths, i in zip(self.chunks, index, strict=True))

    def breadth(self, axes: Sequence[int]) -> int:
        """The most values of a block at one place of some axes."""
        others = (max(lengths) for k, lengths in enumerate(self.chunks) if k not in axes)
        return max(math.prod(others), 1)

    def rechunked(self, changes: Mapping[int, tuple[int, ...]]) -> ChunkedCall:
        chunks = tuple(changes.get(k, lengths) for k, lengths in enumerate(self.chunks))
        operands = tuple(each.rechunk(_own_chunks(each, chunks)) for each in self.operands)
        return replace(self, operands=operands, chunks=chunks)

    def widened(self, changes: Mapping[int, tuple[int, ...]]) -> ChunkedCall:
        """`rechunked`, with the other axes cut finer until a block is within the capacity."""
        chunks = [changes.get(k, lengths) for k, lengths in enumerate(self.chunks)]
        for k, extent in enumerate(self.shape):
            size = math.prod(map(max, chunks))
            if k not in changes and size > self.capacity:
                chunks[k] = even_chunks(extent, max(chunks[k]) * self.capacity // size)
        return self.rechunked(dict(enumerate(chunks)))

    def whole_along(self, axes: Sequence[int]) -> ChunkedCall:
        return self.widened({k: (self.shape[k],) for k in axes})

    def in_row_major_order(self, axes: Sequence[int]) -> ChunkedCall:
        """Rechunked so that each block has consecutive values of the rising `axes`."""
        shape, breadth = self.shape, self.breadth(axes)
        outer = list(itertools.dropwhile(lambda k: max(self.chunks[k]) == 1, axes))
        if all(len(self.chunks[k]) == 1 for k in outer[1:]):
            return self
        changes: dict[int, tuple[int, ...]] = {}
        for n, k in enumerate(axes):
            inner = axes[n + 1 :]
            rows = self.capacity // (breadth * math.prod(shape[each] for each in inner))
            keeps_chunks = n == 0 and max(self.chunks[k]) <= rows
            changes[k] = self.chunks[k] if keeps_chunks else even_chunks(shape[k], rows)
            if rows:
                changes |= {each: (shape[each],) for each in inner}
                break
        return self.rechunked(changes)

    def taken(self, axis: int, groups: Sequence[Places]) -> ChunkedCall:
        """The call on some places along an axis, with a chunk for each group of them."""
        cuts = [_cuts_of(places, starts_of(self.chunks[axis])) for places in groups]
        lengths, token = tuple(map(len, groups)), tokenize(axis, groups)
        operands = tuple(
            _taken(each, axis, cuts, lengths, token)
            if each.shape[axis] == self.shape[axis]
            else each
            for each in self.operands
        )
        return replace(self, operands=operands, chunks=with_entry(self.chunks, axis, lengths))

    def alone(self, k: int) -> ChunkedCall:
        """The call of one of its operators."""
        each, request = self.each, self.each.request
        if not isinstance(request.op, tuple):
            return self
        chosen = each.operators[k]
        return replace(self, samples=(self.samples[k],)).changed(
            op=request.op[k],
            exact=chosen.is_exact,
            correction=request.correction if chosen.takes_correction else 0.0,
            initial=each.per_operator(request.initial)[k],
            fill_value=each.per_operator(request.fill_value)[k],
        )

    def results(self, lists: da.Array) -> list[da.Array]:
        """An array for each operator, from a layer whose tasks give lists of results."""
        return [
            layer(
                "result",
                (k,),
                [lists],
                lists.chunks,
                partial(_picking_task, lists.name, k),
                _meta_of(sample, lists.ndim),
            )
            for k, sample in enumerate(self.samples)
        ]

    def mapped(
        self, label: str, terms: object, chunks: Chunks, work_at: Callable[[Index], Any]
    ) -> list[da.Array]:
        """The results of `work_at(index)(blocks)`, which has as many blocks as the operands."""

        def task_at(index: Index) -> tuple[Any, ...]:
            work = partial(on_broadcast, work_at(index), self.shape_at(index))
            return work, self.keys_at(index)

        return self.results(layer(label, (self, terms), self.operands, chunks, task_at))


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


def _picking_task(name: str, k: int, index: Index) -> tuple[Any, ...]:
    return operator.itemgetter(k), (name, *index)


def _meta_of(sample: Any, rank: int) -> Any:
    meta = np.empty((0,) * rank, sample.dtype)
    return np.ma.MaskedArray(meta) if isinstance(sample, np.ma.MaskedArray) else meta


def _own_chunks(operand: Any, chunks: Chunks) -> Chunks:
    pairs = zip(operand.shape, chunks, strict=True)
    return tuple(lengths if extent == sum(lengths) else (1,) for extent, lengths in pairs)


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


def _taken(
    operand: da.Array,
    axis: int,
    cuts: list[list[tuple[int, Any]]],
    lengths: tuple[int, ...],
    token: str,
) -> da.Array:
    """Pieces are tasks of their own, so that only they travel between workers."""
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


def checked_array(given: Any, name: str) -> Any:
    """A Dask array that lanefold can take, or else a NumPy array."""
    if isinstance(given, da.Array):
        if any(map(math.isnan, given.shape)):
            raise ValueError(
                f"{name} has chunks of unknown size, and a result depends on where each value "
                "lies; call its compute_chunk_sizes() first"
            )
        if not isinstance(given._meta, (np.ndarray, np.generic)):
            kind = type(given._meta).__name__
            raise TypeError(f"the blocks of {name} must be NumPy arrays, not {kind}")
        return given
    if isinstance(given, Array):  # `vecdot` and `average` have aligned its axes.
        if given.library is not NUMPY:
            raise TypeError(f"beside a Dask array, {name} must be a Dask or NumPy array")
        data = np.asarray(given.memory)
        return data if given.hidden is None else np.ma.MaskedArray(data, given.hidden)
    require_convertible(type(given))
    return converted(given)


def _sample_of(operand: Any) -> Any:
    """It broadcasts as the operand does, and is empty if that is."""
    sample = np.ones([min(extent, 2) for extent in operand.shape], operand.dtype)
    is_masked = isinstance(getattr(operand, "_meta", operand), np.ma.MaskedArray)
    return np.ma.MaskedArray(sample, False) if is_masked else sample


def _results_of_sample(each: BlockCall, operands: Sequence[Any], shape: Shape) -> tuple[Any, ...]:
    """Raises what the direct call would for these types, axes and keywords."""
    request = each.request
    fields: dict[str, Any] = {}
    if request.verb == "axes":  # A scalar result would not show that it may be masked.
        fields = {"keepdims": True}
    elif request.verb == "segments":
        fields = {"integers": [0, 0]}
    elif request.verb == "keys":
        (axis,) = _core.axes_of(operator.index(request.axis), len(shape))
        fields = {"integers": np.zeros(min(shape[axis], 2), np.intp), "size": 1}
    return tuple(each.perform([*map(_sample_of, operands)], **fields))


def _shared_chunks(operands: Sequence[Any], shape: Shape) -> Chunks:
    """Along each axis, those of the first Dask array that spans it. None is empty."""
    lazy = [each for each in operands if isinstance(each, da.Array)]
    found = (
        next((each.chunks[k] for each in lazy if each.shape[k] == extent), (extent,))
        for k, extent in enumerate(shape)
    )
    return tuple(tuple(filter(None, lengths)) or (0,) for lengths in found)


def chunked_call(request: Request) -> ChunkedCall:
    """Check a request, apart from its keys or offsets."""
    if request.out is not None:
        raise TypeError("out does not go with a Dask array, whose results are lazy; use da.store")
    if request.stream is not None:
        raise TypeError("stream does not go with a Dask array, whose tasks run later, on CPUs")
    named = [("the array", each) for each in request.arrays]
    if has_weights := request.weights is not None:
        named.append(("weights", request.weights))
    where = request.where
    if has_where := not isinstance(where, (bool, np.bool_)):
        is_list = not hasattr(where, "shape") or isinstance(where, np.generic)
        named.append(("where", checked_array(where, "where").astype(bool) if is_list else where))
    operands = [checked_array(given, name) for name, given in named]
    shape = np.broadcast_shapes(*(each.shape for each in operands))
    bare = request._replace(
        op=by_name(request.op),
        arrays=(),
        weights=None,
        where=True if has_where else where,
        integers=None,
    )
    dtypes = tuple(each.dtype for each in operands)
    each = BlockCall(bare, len(request.arrays), has_weights, has_where, dtypes)
    samples = _results_of_sample(each, operands, shape)

    operands = [x[(None,) * (len(shape) - x.ndim)] if x.ndim < len(shape) else x for x in operands]
    chunks = _shared_chunks(operands, shape)
    for k, operand in enumerate(operands):
        if not isinstance(operand, da.Array):
            operands[k] = da.from_array(operand, _own_chunks(operand, chunks), asarray=False)
    limit = parse_bytes(dask.config.get("array.chunk-size")) // max(t.itemsize for t in dtypes)
    capacity = max(math.prod(map(max, chunks)), min(limit, math.prod(shape) // _LEAST_TASKS), 1)
    call = ChunkedCall(each.changed(order="C"), tuple(operands), chunks, samples, capacity)
    return call.rechunked({})
