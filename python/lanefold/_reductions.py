"""NumPy's sums, products, extremes and logical reductions."""

from __future__ import annotations

from typing import Any

from ._call import call
from ._named import Named
from ._operation import EXACT_ALONE


class _Sum(Named):
    def __call__(
        self,
        a: Any,
        axis: Any = None,
        dtype: Any = None,
        out: Any = None,
        keepdims: bool = False,
        initial: Any = None,
        where: Any = True,
        *,
        exact: bool = False,
        stream: Any = None,
        comm: Any = None,
    ) -> Any:
        operation = EXACT_ALONE[self.__name__] if exact else self._operation
        return call(operation, (a,), axis, keepdims, dtype, out, initial, where, stream, comm)


class _Product(Named):
    def __call__(
        self,
        a: Any,
        axis: Any = None,
        dtype: Any = None,
        out: Any = None,
        keepdims: bool = False,
        initial: Any = None,
        where: Any = True,
        *,
        stream: Any = None,
        comm: Any = None,
    ) -> Any:
        return call(self._operation, (a,), axis, keepdims, dtype, out, initial, where, stream, comm)


class _Extreme(Named):
    def __call__(
        self,
        a: Any,
        axis: Any = None,
        out: Any = None,
        keepdims: bool = False,
        initial: Any = None,
        where: Any = True,
        *,
        stream: Any = None,
        comm: Any = None,
    ) -> Any:
        return call(self._operation, (a,), axis, keepdims, None, out, initial, where, stream, comm)


class _Position(Named):
    def __call__(
        self,
        a: Any,
        axis: Any = None,
        out: Any = None,
        *,
        keepdims: bool = False,
        stream: Any = None,
        comm: Any = None,
    ) -> Any:
        return call(self._operation, (a,), axis, keepdims, None, out, None, True, stream, comm)


class _Truth(Named):
    def __call__(
        self,
        a: Any,
        axis: Any = None,
        out: Any = None,
        keepdims: bool = False,
        *,
        where: Any = True,
        stream: Any = None,
        comm: Any = None,
    ) -> Any:
        return call(self._operation, (a,), axis, keepdims, None, out, None, where, stream, comm)


class _Count(Named):
    def __call__(
        self,
        a: Any,
        axis: Any = None,
        *,
        keepdims: bool = False,
        out: Any = None,
        where: Any = True,
        stream: Any = None,
        comm: Any = None,
    ) -> Any:
        return call(self._operation, (a,), axis, keepdims, None, out, None, where, stream, comm)


sum, nansum = _Sum("sum"), _Sum("nansum")
prod, nanprod = _Product("prod"), _Product("nanprod")
min, nanmin = _Extreme("min"), _Extreme("nanmin")
max, nanmax = _Extreme("max"), _Extreme("nanmax")
argmin, nanargmin = _Position("argmin"), _Position("nanargmin")
argmax, nanargmax = _Position("argmax"), _Position("nanargmax")
any, all = _Truth("any"), _Truth("all")
count_nonzero = _Count("count_nonzero")
