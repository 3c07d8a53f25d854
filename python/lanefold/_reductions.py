"""Sums, products, extremes, logical reductions, and operators that need no keyword of their own."""

from __future__ import annotations

from numpy import ndarray

from ._call import call, traceable_call
from ._hints import (
    ArrayLike,
    Axis,
    Communicator,
    DType,
    OneAxis,
    Order,
    Result,
    Scalar,
    Shaped,
    Stream,
)
from ._named import FUNCTIONS, Named
from ._operation import EXACT_ALONE
from ._operators import BUILTINS


class _Sum(Named):
    def __call__(
        self,
        a: ArrayLike,
        axis: Axis = None,
        dtype: DType = None,
        out: Shaped | None = None,
        keepdims: bool = False,
        initial: Scalar | None = None,
        where: ArrayLike = True,
        *,
        exact: bool = False,
        weights: ArrayLike | None = None,
        order: Order = "K",
        stream: Stream = None,
        comm: Communicator | None = None,
    ) -> Result:
        operation = EXACT_ALONE[self.__name__] if exact else self._operation
        return (call if type(a) is ndarray else traceable_call)(
            operation,
            (a,),
            axis,
            keepdims,
            dtype,
            out,
            initial,
            where,
            stream,
            comm,
            order,
            weights,
        )


class _WithDtype(Named):
    def __call__(
        self,
        a: ArrayLike,
        axis: Axis = None,
        dtype: DType = None,
        out: Shaped | None = None,
        keepdims: bool = False,
        initial: Scalar | None = None,
        where: ArrayLike = True,
        *,
        order: Order = "K",
        stream: Stream = None,
        comm: Communicator | None = None,
    ) -> Result:
        return (call if type(a) is ndarray else traceable_call)(
            self._operation, (a,), axis, keepdims, dtype, out, initial, where, stream, comm, order
        )


class _WithInitial(Named):
    def __call__(
        self,
        a: ArrayLike,
        axis: Axis = None,
        out: Shaped | None = None,
        keepdims: bool = False,
        initial: Scalar | None = None,
        where: ArrayLike = True,
        *,
        order: Order = "K",
        stream: Stream = None,
        comm: Communicator | None = None,
    ) -> Result:
        return (call if type(a) is ndarray else traceable_call)(
            self._operation, (a,), axis, keepdims, None, out, initial, where, stream, comm, order
        )


class _Plain(Named):
    def __call__(
        self,
        a: ArrayLike,
        axis: Axis = None,
        out: Shaped | None = None,
        keepdims: bool = False,
        *,
        where: ArrayLike = True,
        order: Order = "K",
        stream: Stream = None,
        comm: Communicator | None = None,
    ) -> Result:
        return (call if type(a) is ndarray else traceable_call)(
            self._operation, (a,), axis, keepdims, None, out, None, where, stream, comm, order
        )


class _Position(Named):
    def __call__(
        self,
        a: ArrayLike,
        axis: OneAxis | None = None,
        out: Shaped | None = None,
        *,
        keepdims: bool = False,
        order: Order = "K",
        stream: Stream = None,
        comm: Communicator | None = None,
    ) -> Result:
        return (call if type(a) is ndarray else traceable_call)(
            self._operation, (a,), axis, keepdims, None, out, None, True, stream, comm, order
        )


class _Count(Named):
    def __call__(
        self,
        a: ArrayLike,
        axis: Axis = None,
        *,
        keepdims: bool = False,
        out: Shaped | None = None,
        where: ArrayLike = True,
        order: Order = "K",
        stream: Stream = None,
        comm: Communicator | None = None,
    ) -> Result:
        return (call if type(a) is ndarray else traceable_call)(
            self._operation, (a,), axis, keepdims, None, out, None, where, stream, comm, order
        )


sum, nansum = _Sum("sum"), _Sum("nansum")
prod, nanprod = _WithDtype("prod"), _WithDtype("nanprod")
sum_squares = _WithDtype("sum_squares")
min, nanmin = _WithInitial("min"), _WithInitial("nanmin")
max, nanmax = _WithInitial("max"), _WithInitial("nanmax")
bit_and, bit_or, bit_xor = _WithInitial("bit_and"), _WithInitial("bit_or"), _WithInitial("bit_xor")
argmin, nanargmin = _Position("argmin"), _Position("nanargmin")
argmax, nanargmax = _Position("argmax"), _Position("nanargmax")
any, all = _Plain("any"), _Plain("all")
max_abs = _Plain("max_abs")
first, nanfirst = _Plain("first"), _Plain("nanfirst")
last, nanlast = _Plain("last"), _Plain("nanlast")
count, nancount = _Count("count"), _Count("nancount")
count_nonzero = _Count("count_nonzero")


def remaining_functions() -> dict[str, Named]:
    """Make one for each row of the table that no module has named, with the keywords that fit."""
    made: dict[str, Named] = {}
    for name in BUILTINS.keys() - FUNCTIONS.keys():
        operator = BUILTINS[name]
        with_initial = _WithDtype if operator.takes_dtype else _WithInitial
        made[name] = (with_initial if operator.takes_initial else _Plain)(name)
    return made
