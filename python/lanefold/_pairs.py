"""The functions of two arrays."""

from __future__ import annotations

from operator import index
from typing import Any

import numpy as np
from numpy import ndarray

from ._call import call, traceable_call
from ._core import axes_of
from ._docstrings import documented
from ._hints import (
    ArrayLike,
    Axis,
    Communicator,
    DType,
    Order,
    Result,
    Scalar,
    Shaped,
    Stream,
)
from ._libraries import Array, describe, input_beside
from ._named import Named
from ._needs_adapter import NeedsAdapter
from ._operation import ALONE, EXACT_ALONE, Operation
from ._operators import BUILTINS, OPERATORS
from ._ranks import failing_together
from ._request import is_compiling
from ._statistics import correction_of

_MEAN_AND_DIVISOR = Operation((BUILTINS["mean"], OPERATORS["divisor"]), several=True)


def _have_one_shape(x: object, y: object) -> bool:
    return hasattr(x, "shape") and x.shape == getattr(y, "shape", None)


def _described(x: object, y: object, name: str, stream: Stream) -> tuple[Array, Array] | None:
    """Both arrays, unless one needs an adapter."""
    if is_compiling():
        return None
    try:
        first = describe(x, stream)
        return first, input_beside(first, y, name)
    except NeedsAdapter:
        return None


def _require_lengths(axis: int, *lengths: int) -> None:
    if lengths[0] != lengths[1]:
        raise ValueError("along axis {}, x has {} values and y has {}".format(axis, *lengths))


def _aligned_for_dot(x: Any, y: Any, axis: Any, stream: Stream) -> tuple[tuple[object, ...], Any]:
    """The arrays and the axis, once each array's own `axis` lies where the other's does."""
    both = _described(x, y, "another input", stream)
    if both is None:
        if hasattr(x, "dims"):  # Labelled arrays align by name.
            return (x, y), axis
        if axis >= 0 and np.ndim(x) != np.ndim(y):
            raise ValueError("where such arrays differ in their dimensions, axis must be negative")
        _require_lengths(axis, np.shape(x)[axis], np.shape(y)[axis])
        return (x, y), axis
    axis = index(axis)
    rank = max(len(each.shape) for each in both)
    own_axes = [axes_of(axis, len(each.shape))[0] for each in both]
    _require_lengths(axis, *(each.shape[own] for each, own in zip(both, own_axes, strict=True)))
    axis %= rank
    others = [k for k in range(rank) if k != axis]

    def aligned(array: Array, own: int) -> Array:
        places = others[rank - len(array.shape) :]
        return array.placed([*places[:own], axis, *places[own:]], rank)

    return tuple(map(aligned, both, own_axes)), axis


def _spread_along(a: Any, weights: Any, axis: Any) -> Any:
    """The weights of an array that needs an adapter, in a shape that broadcasts to it."""
    if hasattr(a, "dims") or len(getattr(a, "shape", (0,))) < 2:  # Labels, or one column.
        return weights
    if axis is None:
        raise TypeError("Axis must be specified when shapes of a and weights differ.")
    rank, weights = len(a.shape), weights if hasattr(weights, "shape") else np.asarray(weights)
    axes = [k % rank for k in (axis if isinstance(axis, tuple) else (axis,))]
    if axes != sorted(axes) or tuple(weights.shape) != tuple(a.shape[k] for k in axes):
        raise ValueError("weights need the shape of a along axis, whose entries must rise")
    return weights[tuple(slice(None) if k in axes else None for k in range(rank))]


def _aligned_for_average(a: Any, weights: Any, axis: Any, stream: Stream) -> tuple[object, object]:
    """NumPy's `average` takes weights of the array's shape, or of its shape along `axis`."""
    both = _described(a, weights, "weights", stream)
    if both is None:
        return a, _spread_along(a, weights, axis)
    values, found = both
    if tuple(found.shape) == tuple(values.shape):
        return values, found
    if axis is None:
        raise TypeError("Axis must be specified when shapes of a and weights differ.")
    axes = axes_of(axis, len(values.shape))
    if tuple(found.shape) != tuple(values.shape[k] for k in axes):
        raise ValueError(
            "Shape of weights must be consistent with shape of a along specified axis."
        )
    return values, found.placed(axes, len(values.shape))


class _Dot(Named):
    def __call__(
        self,
        x: ArrayLike,
        y: ArrayLike,
        /,
        *,
        axis: Axis = -1,
        dtype: DType = None,
        out: Shaped | None = None,
        keepdims: bool = False,
        initial: Scalar | None = None,
        where: ArrayLike = True,
        exact: bool = False,
        order: Order = "K",
        stream: Stream = None,
        comm: Communicator | None = None,
    ) -> Result:
        operation = EXACT_ALONE[self.__name__] if exact else self._operation
        arrays: tuple[object, ...] = x, y
        if axis is not None and not isinstance(axis, tuple) and not _have_one_shape(x, y):
            with failing_together(comm):
                arrays, axis = _aligned_for_dot(x, y, axis, stream)
        return (call if type(x) is ndarray else traceable_call)(
            operation, arrays, axis, keepdims, dtype, out, initial, where, stream, comm, order
        )


class _Covariance(Named):
    def __call__(
        self,
        x: ArrayLike,
        y: ArrayLike,
        axis: Axis = None,
        *,
        dtype: DType = None,
        out: Shaped | None = None,
        keepdims: bool = False,
        where: ArrayLike = True,
        ddof: float = 0,
        correction: float | None = None,
        order: Order = "K",
        stream: Stream = None,
        comm: Communicator | None = None,
    ) -> Result:
        correction = correction_of(ddof, correction, comm)
        return (call if type(x) is ndarray else traceable_call)(
            self._operation,
            (x, y),
            axis,
            keepdims,
            dtype,
            out,
            None,
            where,
            stream,
            comm,
            order,
            None,
            correction,
        )


class _Correlation(Named):
    def __call__(
        self,
        x: ArrayLike,
        y: ArrayLike,
        axis: Axis = None,
        *,
        dtype: DType = None,
        out: Shaped | None = None,
        keepdims: bool = False,
        where: ArrayLike = True,
        order: Order = "K",
        stream: Stream = None,
        comm: Communicator | None = None,
    ) -> Result:
        return (call if type(x) is ndarray else traceable_call)(
            self._operation, (x, y), axis, keepdims, dtype, out, None, where, stream, comm, order
        )


vecdot = _Dot("vecdot")
covariance = _Covariance("covariance")
correlation = _Correlation("correlation")


@documented
def average(
    a: ArrayLike,
    axis: Axis = None,
    weights: ArrayLike | None = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
    where: ArrayLike = True,
    order: Order = "K",
    stream: Stream = None,
    comm: Communicator | None = None,
) -> Result:
    """The weighted mean, with the arguments of NumPy's `average`.

    `weights` has the array's shape, or its shape along `axis`. If they sum to zero, the CPU raises
    ZeroDivisionError and a GPU gives NaN.

    Examples
    --------
    >>> x = np.array([[1, 1, 7, 7], [4, 0, 0, 4]], float)
    >>> lf.average(x, axis=0, weights=[3, 1]).tolist()
    [1.75, 0.75, 5.25, 6.25]
    """
    arrays: tuple[object, object] = a, weights
    if weights is not None and not _have_one_shape(a, weights):
        with failing_together(comm):
            arrays = _aligned_for_average(a, weights, axis, stream)
    operation = _MEAN_AND_DIVISOR if returned else ALONE["mean"]
    return traceable_call(
        operation,
        arrays[:1],
        axis,
        keepdims,
        None,
        None,
        None,
        where,
        stream,
        comm,
        order,
        arrays[1],
    )
