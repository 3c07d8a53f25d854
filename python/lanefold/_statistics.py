"""Means, spreads, norms and logsumexp."""

from __future__ import annotations

from numbers import Real
from typing import Any

import numpy as np

from ._call import call
from ._operators import BUILTINS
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


def mean(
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
    """The sum over the count."""
    return call(BUILTINS["mean"], a, axis, keepdims, dtype, out, None, where, stream, comm)


def nanmean(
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
    """`mean`, without the NaNs."""
    return call(BUILTINS["nanmean"], a, axis, keepdims, dtype, out, None, where, stream, comm)


def var(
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
    """The variance, in one pass. It divides by the count less `ddof` or `correction`."""
    correction = correction_of(ddof, correction, comm)
    return call(
        BUILTINS["var"], a, axis, keepdims, dtype, out, None, where, stream, comm, correction
    )


def std(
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
    """The square root of `var`."""
    correction = correction_of(ddof, correction, comm)
    return call(
        BUILTINS["std"], a, axis, keepdims, dtype, out, None, where, stream, comm, correction
    )


def nanvar(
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
    """`var`, without the NaNs."""
    correction = correction_of(ddof, correction, comm)
    return call(
        BUILTINS["nanvar"], a, axis, keepdims, dtype, out, None, where, stream, comm, correction
    )


def nanstd(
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
    """`std`, without the NaNs."""
    correction = correction_of(ddof, correction, comm)
    return call(
        BUILTINS["nanstd"], a, axis, keepdims, dtype, out, None, where, stream, comm, correction
    )


def norm(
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
    """The root of the sum of squared magnitudes, with no overflow or underflow on the way."""
    return call(BUILTINS["norm"], a, axis, keepdims, dtype, out, None, where, stream, comm)


def logsumexp(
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
    """`log(sum(exp(a)))`, in one pass and with no overflow on the way."""
    return call(BUILTINS["logsumexp"], a, axis, keepdims, dtype, out, None, where, stream, comm)
