"""A call on Dask arrays, and the call that each of its tasks makes.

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

import dask.array as da
import numpy as np
from dask.base import tokenize

from .. import _core, _request
from .._general import checked_call, operation_in, per_operator, unpacked
from .._operators import Operator
from .._request import Request
from .dask_layers import (
    Blocks,
    Chunks,
    Index,
    Places,
    Shape,
    even_chunks,
    layer,
    meta_of,
    on_broadcast,
    taken_from,
    with_entry,
    with_mask,
)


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

    def changed(self, **fields: Any) -> BlockCall:
        return replace(self, request=self.request._replace(**fields))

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
        return [*unpacked(_request.perform(self._request_on(blocks)._replace(**fields)))]

    def checked(self, blocks: Blocks | None = None) -> _core.Call:
        """The native call. With no blocks, it tells only the types."""
        request = self._request_on(blocks or [np.empty(0, dtype) for dtype in self.dtypes])
        return checked_call(request._replace(min_count=0), operation_in(request))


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
        operands = tuple(each.rechunk(own_chunks(each, chunks)) for each in self.operands)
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
        operands = tuple(
            taken_from(each, axis, groups) if each.shape[axis] == self.shape[axis] else each
            for each in self.operands
        )
        chunks = with_entry(self.chunks, axis, tuple(map(len, groups)))
        return replace(self, operands=operands, chunks=chunks)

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
            initial=per_operator(request.op, request.initial)[k],
            fill_value=per_operator(request.op, request.fill_value)[k],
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
                meta_of(sample, lists.ndim),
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


def _picking_task(name: str, k: int, index: Index) -> tuple[Any, ...]:
    return operator.itemgetter(k), (name, *index)


def own_chunks(operand: Any, chunks: Chunks) -> Chunks:
    pairs = zip(operand.shape, chunks, strict=True)
    return tuple(lengths if extent == sum(lengths) else (1,) for extent, lengths in pairs)
