"""The one path of a call: the native module checks its arguments, and does it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from ._core import AxisOrder, Call
from ._function import Function
from ._libraries import beside
from ._masks import choose_order, masked_results
from ._operation import Operation
from ._operators import require_initial
from ._ranks import failing_together, over_ranks, shared


def call(
    operation: Operation,
    arrays: tuple[object, ...],
    axis: Any,
    keepdims: object,
    dtype: object = None,
    out: object = None,
    initial: object = None,
    where: object = True,
    stream: object = None,
    comm: Any = None,
    order: object = "K",
    weights: object = None,
    correction: float = 0.0,
) -> Any:
    """Reduce along axes."""
    if operation.gives_position and isinstance(axis, tuple):
        raise shared(comm, TypeError("argmin and argmax take one axis or None, not a tuple"))
    if order not in ("K", "C"):
        raise shared(comm, ValueError(f"order must be 'K' or 'C', not {order!r}"))
    if weights is not None:
        with failing_together(comm):
            operation, arrays = operation.with_weights, (*arrays, weights)
    if comm is not None:
        check = partial(Call, operation, arrays, dtype, out, initial, where, stream, correction)
        results = over_ranks(comm, axis, bool(keepdims), check)
    else:
        checked = Call(operation, arrays, dtype, out, initial, where, stream, correction)
        if order == "C":
            checked.order = AxisOrder.row_major
        elif checked.is_masked_array:
            choose_order(checked, axis)
        if checked.is_masked_array:
            results = masked_results(checked, _over_axes(axis, bool(keepdims)), True)
        else:
            results = checked.over_axes(axis, bool(keepdims))
    return tuple(results) if operation.several else results[0]


def _over_axes(axis: object, keepdims: bool) -> Callable[[Call], list[Any]]:
    return lambda checked: checked.over_axes(axis, keepdims)


def over_segments(checked: Call, offsets: object) -> Any:
    """Reduce the segments between offsets."""
    operation = checked.operation
    if isinstance(operation.operators[0], Function):
        require_initial("a segment may be empty, and then has", operation.operators, checked.inits)
    if len(checked.shape) != 1:
        raise ValueError(f"segments need an array of one dimension, not shape {checked.shape}")
    if offsets is None:
        raise TypeError("offsets must be integers, not None")
    found = beside(checked.arrays[0], offsets, "offsets")
    if len(found.shape) != 1 or found.shape == (0,):
        raise ValueError("offsets needs one dimension, and one entry more than the segments")
    if found.type.kind not in "iu" or found.form.negated:
        raise TypeError(f"offsets must hold plain integers, not {found.type.name}")
    if checked.is_masked_array:
        results = masked_results(checked, lambda each: each.over_segments(found), False)
    else:
        results = checked.over_segments(found)
    return tuple(results) if operation.several else results[0]
