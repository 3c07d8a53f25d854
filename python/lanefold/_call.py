"""The one path of a call: the native module checks its arguments, and does it."""

from __future__ import annotations

import operator
from typing import Any, SupportsIndex

from ._core import Call, axes_of, call, connect
from ._function import Function
from ._integers import integers_of, native
from ._libraries import describe, input_beside, new_result, out_beside, where_beside
from ._masks import Run, masked_over_axes, masked_results
from ._needs_adapter import NeedsAdapter
from ._operation import Operation, inits_of
from ._operators import require_initial
from ._programs import sorting_cubin
from ._ranks import over_ranks
from ._request import Request, adapt, is_compiling, perform
from ._types import type_of_argument

__all__ = [
    "call",
    "one_axis",
    "over_segments",
    "require_result_of_nothing",
    "results_of",
    "traceable_call",
]


def _request_of(
    operation: Operation,
    arrays: tuple[object, ...],
    axis: object,
    keepdims: bool,
    dtype: object,
    out: object,
    initial: object,
    where: object,
    stream: object,
    comm: object,
    order: object,
    weights: object = None,
    correction: float = 0.0,
) -> Request:
    """That of a `call` of built-ins."""
    return Request(
        "axes", operation.op, arrays, axis, None, weights, where, dtype, out, initial, correction,
        operation.is_exact, stream, keepdims, order,
    )  # fmt: skip


def traceable_call(*arguments: Any) -> Any:
    """`call` of built-ins, in a form that torch.compile can follow."""
    has_comm = arguments[9] is not None  # Such a call is made outside the graph.
    return perform(_request_of(*arguments)) if is_compiling() and not has_comm else call(*arguments)


def _adapted(needed: NeedsAdapter, *arguments: Any) -> Any:
    """What `call` does with built-ins, once an argument has needed an adapter."""
    return adapt(_request_of(*arguments), needed.adapter)


connect(
    needs_adapter=NeedsAdapter,
    adapted=_adapted,
    describe=describe,
    input_beside=input_beside,
    where_beside=where_beside,
    out_beside=out_beside,
    new_result=new_result,
    type_of_argument=type_of_argument,
    inits_of=inits_of,
    require_initial=require_initial,
    masked_over_axes=masked_over_axes,
    over_ranks=over_ranks,
    sorting_cubin=sorting_cubin,
)


def results_of(checked: Call, run: Run) -> Any:
    """What the caller gets for a cut in which a result may have no values."""
    results = masked_results(checked, run, False) if checked.is_masked_array else run(checked)
    return tuple(results) if checked.operation.several else results[0]


def one_axis(checked: Call, axis: SupportsIndex) -> int:
    """The `axis` argument of a call that goes along one."""
    return axes_of(operator.index(axis), len(checked.shape))[0]


def require_result_of_nothing(checked: Call, situation: str) -> None:
    """Refuse a function that has no `initial`."""
    if isinstance(checked.operation.operators[0], Function):
        require_initial(situation, checked.operation.operators, checked.inits)


def over_segments(checked: Call, offsets: object, axis: SupportsIndex) -> Any:
    """Reduce the segments between offsets."""
    require_result_of_nothing(checked, "a segment may be empty, and then has")
    along = one_axis(checked, axis)
    found = integers_of(offsets, "offsets", checked.arrays[0])
    if found.shape == (0,):
        raise ValueError("offsets needs one entry more than the segments")
    if len(checked.shape) == 1:
        return results_of(checked, lambda each: each.over_segments(found))
    found = native(found)
    return results_of(checked, lambda each: each.over_segments_along(along, found))
