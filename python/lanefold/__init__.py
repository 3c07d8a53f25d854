"""Reductions of CPU and GPU arrays with the same bits on any hardware.

The functions take NumPy, PyTorch, CuPy, JAX and Numba arrays with no copy, work where the array
lives, and give an array of its library. Keywords, result types and errors are NumPy's. On a GPU,
`stream` names a stream to use in place of the library's current one. With `comm`, an mpi4py
communicator, a call reduces all the ranks' arrays as one sequence.
"""

from ._accumulator import Accumulator
from ._core import __version__ as __version__
from ._general import reduce, reduce_segments
from ._reductions import (
    all,
    any,
    argmax,
    argmin,
    count_nonzero,
    max,
    min,
    nanargmax,
    nanargmin,
    nanmax,
    nanmin,
    nanprod,
    nansum,
    prod,
    sum,
)
from ._statistics import logsumexp, mean, nanmean, nanstd, nanvar, norm, std, var
from ._threads import get_num_threads, set_num_threads

__all__ = [
    "Accumulator",
    "all",
    "any",
    "argmax",
    "argmin",
    "count_nonzero",
    "get_num_threads",
    "logsumexp",
    "max",
    "mean",
    "min",
    "nanargmax",
    "nanargmin",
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
    "reduce_segments",
    "set_num_threads",
    "std",
    "sum",
    "var",
]
