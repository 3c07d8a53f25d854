"""Reductions of CPU and GPU arrays with the same bits on any hardware.

The functions take NumPy, PyTorch, CuPy, JAX and Numba arrays with no copy, work where the array
lives, and give an array of its library. Keywords, result types and errors are NumPy's. On a GPU,
`stream` names a stream to use in place of the library's current one. With `comm`, an mpi4py
communicator or a PyTorch process group, a call reduces all the ranks' arrays as one.
"""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from ._accumulator import Accumulator
from ._core import __version__ as __version__
from ._general import map_reduce, reduce, reduce_async, reduce_segments
from ._installed import get_cmake_dir, get_include
from ._keys import KeyIndex, reduce_by_key
from ._pairs import average, correlation, covariance, vecdot
from ._ranks import Pending
from ._reductions import (
    all,
    any,
    argmax,
    argmin,
    bit_and,
    bit_or,
    bit_xor,
    count,
    count_nonzero,
    first,
    last,
    max,
    max_abs,
    min,
    nanargmax,
    nanargmin,
    nancount,
    nanfirst,
    nanlast,
    nanmax,
    nanmin,
    nanprod,
    nansum,
    prod,
    sum,
    sum_squares,
)
from ._reductions import remaining_functions as _remaining_functions
from ._scans import cumprod, cumsum, nancumprod, nancumsum, reduce_windows, scan
from ._statistics import logsumexp, mean, nanmean, nanstd, nanvar, norm, std, var
from ._threads import get_num_threads, set_num_threads

__all__ = [
    "Accumulator",
    "KeyIndex",
    "Pending",
    "all",
    "any",
    "argmax",
    "argmin",
    "average",
    "bit_and",
    "bit_or",
    "bit_xor",
    "correlation",
    "count",
    "count_nonzero",
    "covariance",
    "cumprod",
    "cumsum",
    "first",
    "get_cmake_dir",
    "get_include",
    "get_num_threads",
    "last",
    "logsumexp",
    "map_reduce",
    "max",
    "max_abs",
    "mean",
    "min",
    "nanargmax",
    "nanargmin",
    "nancount",
    "nancumprod",
    "nancumsum",
    "nanfirst",
    "nanlast",
    "nanmax",
    "nanmean",
    "nanmin",
    "nanprod",
    "nanstd",
    "nansum",
    "nanvar",
    "norm",
    "prod",
    "reduce",
    "reduce_async",
    "reduce_by_key",
    "reduce_segments",
    "reduce_windows",
    "scan",
    "set_num_threads",
    "std",
    "sum",
    "sum_squares",
    "var",
    "vecdot",
]

# A row of the table of operators needs no line above. Naming it there only tells type checkers.
_remaining = _remaining_functions()
globals().update(_remaining)
__all__ += sorted(_remaining)

if _TYPE_CHECKING:
    from ._named import Named as _Named

    def __getattr__(name: str) -> _Named:
        return _remaining[name]
