"""Means, spreads, norms and logsumexp."""

from __future__ import annotations

from numbers import Real
from typing import Any

import numpy as np

from ._call import call
from ._named import Named
from ._ranks import shared


def correction_of(ddof: float, correction: float | None, comm: Any = None) -> float:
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
        a: Any,
        axis: Any = None,
        dtype: Any = None,
        out: Any = None,
        keepdims: bool = False,
        *,
        where: Any = True,
        stream: Any = None,
        comm: Any = None,
    ) -> Any:
        return call(self._operation, (a,), axis, keepdims, dtype, out, None, where, stream, comm)


class _Spread(Named):
    def __call__(
        self,
        a: Any,
        axis: Any = None,
        dtype: Any = None,
        out: Any = None,
        ddof: float = 0,
        keepdims: bool = False,
        *,
        where: Any = True,
        correction: float | None = None,
        stream: Any = None,
        comm: Any = None,
    ) -> Any:
        correction = correction_of(ddof, correction, comm)
        return call(
            self._operation, (a,), axis, keepdims, dtype, out, None, where, stream, comm, correction
        )


class _Norm(Named):
    def __call__(
        self,
        a: Any,
        *,
        axis: Any = None,
        dtype: Any = None,
        out: Any = None,
        keepdims: bool = False,
        where: Any = True,
        stream: Any = None,
        comm: Any = None,
    ) -> Any:
        return call(self._operation, (a,), axis, keepdims, dtype, out, None, where, stream, comm)


class _LogSumExp(Named):
    def __call__(
        self,
        a: Any,
        axis: Any = None,
        *,
        dtype: Any = None,
        out: Any = None,
        keepdims: bool = False,
        where: Any = True,
        stream: Any = None,
        comm: Any = None,
    ) -> Any:
        return call(self._operation, (a,), axis, keepdims, dtype, out, None, where, stream, comm)


mean, nanmean = _Mean("mean"), _Mean("nanmean")
var, nanvar = _Spread("var"), _Spread("nanvar")
std, nanstd = _Spread("std"), _Spread("nanstd")
norm = _Norm("norm")
logsumexp = _LogSumExp("logsumexp")
