"""Means, spreads, norms and logsumexp."""

from __future__ import annotations

import math
from collections.abc import Hashable
from numbers import Real

import numpy as np
from numpy import ndarray

from ._call import call, traceable_call
from ._hints import (
    ArrayLike,
    Axis,
    Communicator,
    DType,
    Order,
    Result,
    Shaped,
    Stream,
)
from ._named import Named
from ._operation import ALONE, EXACT_ALONE, Operation
from ._operators import OPERATORS
from ._ranks import shared

_NORMS = {
    1: Operation((OPERATORS["norm1"],)),
    2: ALONE["norm"],
    None: ALONE["norm"],
    math.inf: Operation((OPERATORS["norm_inf"],)),
}


def correction_of(ddof: float, correction: float | None, comm: Communicator | None = None) -> float:
    """The one number that NumPy's `ddof` and the array API's `correction` give."""
    if correction is not None and ddof != 0:
        raise shared(comm, ValueError("ddof and correction can't be provided simultaneously"))
    chosen = ddof if correction is None else correction
    if isinstance(chosen, np.ndarray):
        chosen = chosen[()]
    if type(chosen) is not int and not isinstance(chosen, Real):
        text = f"ddof or correction must be a real number, not {type(chosen).__name__}"
        raise shared(comm, TypeError(text))
    return float(chosen)


class _Mean(Named):
    def __call__(
        self,
        a: ArrayLike,
        axis: Axis = None,
        dtype: DType = None,
        out: Shaped | None = None,
        keepdims: bool = False,
        *,
        where: ArrayLike = True,
        exact: bool = False,
        weights: ArrayLike | None = None,
        order: Order = "K",
        stream: Stream = None,
        comm: Communicator | None = None,
    ) -> Result:
        operation = EXACT_ALONE[self.__name__] if exact else self._operation
        return (call if type(a) is ndarray else traceable_call)(
            operation, (a,), axis, keepdims, dtype, out, None, where, stream, comm, order, weights
        )


class _Spread(Named):
    def __call__(
        self,
        a: ArrayLike,
        axis: Axis = None,
        dtype: DType = None,
        out: Shaped | None = None,
        ddof: float = 0,
        keepdims: bool = False,
        *,
        where: ArrayLike = True,
        correction: float | None = None,
        weights: ArrayLike | None = None,
        order: Order = "K",
        stream: Stream = None,
        comm: Communicator | None = None,
    ) -> Result:
        correction = correction_of(ddof, correction, comm)
        return (call if type(a) is ndarray else traceable_call)(
            self._operation,
            (a,),
            axis,
            keepdims,
            dtype,
            out,
            None,
            where,
            stream,
            comm,
            order,
            weights,
            correction,
        )


class _Norm(Named):
    def __call__(
        self,
        a: ArrayLike,
        *,
        ord: float | None = 2,
        axis: Axis = None,
        dtype: DType = None,
        out: Shaped | None = None,
        keepdims: bool = False,
        where: ArrayLike = True,
        order: Order = "K",
        stream: Stream = None,
        comm: Communicator | None = None,
    ) -> Result:
        operation = _NORMS.get(ord) if isinstance(ord, Hashable) else None
        if operation is None:
            raise shared(comm, ValueError(f"ord must be 1, 2 or inf, not {ord!r}"))
        return (call if type(a) is ndarray else traceable_call)(
            operation, (a,), axis, keepdims, dtype, out, None, where, stream, comm, order
        )


class _LogSumExp(Named):
    def __call__(
        self,
        a: ArrayLike,
        axis: Axis = None,
        *,
        dtype: DType = None,
        out: Shaped | None = None,
        keepdims: bool = False,
        where: ArrayLike = True,
        weights: ArrayLike | None = None,
        order: Order = "K",
        stream: Stream = None,
        comm: Communicator | None = None,
    ) -> Result:
        return (call if type(a) is ndarray else traceable_call)(
            self._operation,
            (a,),
            axis,
            keepdims,
            dtype,
            out,
            None,
            where,
            stream,
            comm,
            order,
            weights,
        )


mean, nanmean = _Mean("mean"), _Mean("nanmean")
var, nanvar = _Spread("var"), _Spread("nanvar")
std, nanstd = _Spread("std"), _Spread("nanstd")
norm = _Norm("norm")
logsumexp = _LogSumExp("logsumexp")
