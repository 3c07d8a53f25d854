"""NumPy's masked arrays: which of their results are masked, and the order of their values."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._libraries import Array
from ._operation import ALONE, operation_of
from ._operators import Inits, Operator, freedom_test_of

#: Does a call with the cut of the caller's: its axes, or its offsets.
Run = Callable[[_core.Call], list[Any]]


def _where_of(call: _core.Call) -> Array | bool:
    return call.arrays[-1] if call.has_where else True


def has_nothing(call: _core.Call, run: Run) -> NDArray[np.bool_]:
    """Whether each result of a masked array has no value."""
    masks = [array.hidden for array in call.arrays if array.hidden is not None]
    *others, last = (np.broadcast_to(mask, call.shape) for mask in masks)
    # `all` reads only the last array, and the others leave out what they hide.
    arrays = (*(np.ma.MaskedArray(mask, mask) for mask in others), last)
    every = _core.Call(ALONE["all"], arrays, None, None, None, _where_of(call), None, 0)
    return np.asarray(run(every)[0])


def _lacks_freedom(call: _core.Call, spread: Operator, run: Run) -> NDArray[np.bool_]:
    operation, cast = operation_of((freedom_test_of(spread),)), call.prepared.cast.name
    arrays, where = (call.arrays[0],), _where_of(call)
    test = _core.Call(operation, arrays, cast, None, None, where, None, call.correction)
    return np.asarray(run(test)[0])


class Hidden(NamedTuple):
    """What tells which results the masks of masked arrays have left with too few values."""

    #: Gives a new array that marks those with none.
    nothing: Callable[[], NDArray[np.bool_]]
    #: Unless there is no correction, gives the same for a spread's degrees of freedom.
    lacks_freedom: Callable[[int], NDArray[np.bool_]] | None


def with_masks(
    results: list[Any],
    operators: Sequence[Operator],
    inits: Inits,
    hidden: Hidden | None,
    requires_positions: bool,
    is_filled: bool = False,
) -> list[Any]:
    """The results of masked arrays. One that has too few values is masked, as in NumPy."""
    nothing = None
    for k, operator in enumerate(operators):
        data = np.asarray(results[k])
        has_positions = operator.gives_position and not is_filled
        if operator.never_masked or (has_positions and data.min(initial=0) >= 0):
            continue
        is_spread = operator.takes_correction and not operator.takes_pairs
        if hidden is None or (inits and inits[k]):
            mask = np.zeros(data.shape, bool)
        # A variance with no degree of freedom is not finite, so most need no second pass.
        elif (
            is_spread
            and hidden.lacks_freedom
            and not (data.dtype.kind == "f" and np.isfinite(data).all())
        ):
            mask = hidden.lacks_freedom(k)
        else:
            mask = nothing = hidden.nothing() if nothing is None else nothing.copy()
        np.copyto(data, 0, "unsafe", mask)
        if requires_positions and operator.refuses_all_nan and data.min(initial=0) < 0:
            raise ValueError("All-NaN slice encountered")
        if not operator.gives_position or mask.any():
            results[k] = np.ma.MaskedArray(data, mask)[()]
    return results


def masked_results(call: _core.Call, run: Run, requires_positions: bool) -> list[Any]:
    """The same for one call."""
    operators, is_corrected = call.operation.operators, call.correction > 0
    hidden = Hidden(
        lambda: has_nothing(call, run),
        (lambda k: _lacks_freedom(call, operators[k], run))
        if is_corrected and call.operation.is_plain
        else None,
    )
    return with_masks(
        run(call),
        operators,
        call.inits,
        hidden if call.hiding_masks else None,
        requires_positions,
        call.min_count > 0,
    )


def masked_over_axes(call: _core.Call, axis: object, keepdims: bool) -> list[Any]:
    """The same along axes."""
    if call.order is _core.AxisOrder.shared_strides:
        _choose_order(call, axis)
    return masked_results(call, lambda each: each.over_axes(axis, keepdims), True)


def _corner(mask: Any) -> Any:
    return mask[(*[slice(2)] * mask.ndim, ...)]


def _choose_order(call: _core.Call, axis: object) -> None:
    """Give a masked array with a `where` the order that it would have with `mask | ~where`.

    A sum follows the layout of its values only if their mask shares it. The two masks are never
    joined, but their corners show the order in which NumPy would lay out that one's axes.
    """
    if not call.has_where or len(call.shape) < 2 or not call.operation.is_plain:
        return
    x, where = call.arrays[0], call.arrays[-1]
    assert x.hidden is not None
    data, kept = (
        x.memory,
        np.asarray(where.memory if isinstance(where.memory, np.ndarray) else where.owner),
    )
    assert isinstance(data, np.ndarray)
    corner = _corner(x.hidden) | ~_corner(kept)
    extents = np.broadcast_shapes(x.hidden.shape, kept.shape)
    strides, step = {}, data.itemsize
    for k in sorted(range(-corner.ndim, 0), key=corner.strides.__getitem__):
        if extents[k] > 1:
            strides[data.ndim + k], step = step, step * extents[k]
    is_reduced = [extent == 1 for extent in _core.result_shape((2,) * data.ndim, axis, True)]
    shares_layout = all(
        data.strides[k] == strides.get(k, 0)
        for k in range(data.ndim)
        if is_reduced[k] and data.shape[k] > 1
    )
    call.order = _core.AxisOrder.last_strides if shares_layout else _core.AxisOrder.row_major
