"""Finds the library of an array. A library is imported only once one of its arrays is seen."""

from __future__ import annotations

import importlib
from functools import cache
from typing import Any

import numpy as np

from .._types import without_advice
from .base import CPU, Array, Library, handle_of
from .conversion import package_of, require_convertible
from .numpy import LIBRARY as NUMPY
from .numpy import dtype_of

__all__ = [
    "CPU",
    "NUMPY",
    "Array",
    "beside",
    "describe",
    "dtype_of",
    "handle_of",
    "is_known",
    "named",
]

#: By the package and the name of a class that an array's derives from.
_ADAPTERS = {
    ("torch", "Tensor"): "torch",
    ("cupy", "ndarray"): "cupy",
    ("jax", "Array"): "jax",
    ("jax", "Tracer"): "jax",
    ("jaxlib", "ArrayImpl"): "jax",
    ("numba", "DeviceNDArrayBase"): "numba",
    ("numba_cuda", "DeviceNDArrayBase"): "numba",
}


def named(adapter: str) -> Library:
    """The library that a module of this package adapts."""
    library: Library = importlib.import_module(f".{adapter}", __name__).LIBRARY
    return library


@cache
def _adapter_of(kind: type) -> str | None:
    classes = ((package_of(base), base.__name__) for base in kind.__mro__)
    return next(filter(None, map(_ADAPTERS.get, classes)), None)


def is_known(values: Any) -> bool:
    """Whether it is an array of PyTorch, CuPy, JAX or Numba."""
    kind: type = type(values)
    return _adapter_of(kind) is not None


@cache
def _library_for(kind: type) -> Library:
    if adapter := _adapter_of(kind):
        return named(adapter)
    require_convertible(kind)
    return NUMPY


def _library_of(values: Any) -> Library:
    kind: type = type(values)
    return _library_for(kind)


def describe(values: Any, stream: Any = None) -> Array:
    """Any array, list or scalar. `stream` is the caller's argument."""
    handle = None if stream is None else handle_of(stream)
    found = _library_of(values).describe(values, handle)
    if handle is not None and found.device == CPU:
        raise ValueError("stream is given, and the array is not on a GPU")
    return found


def beside(like: Array, values: Any, name: str, upload: bool = True) -> Array:
    """Another argument of a call on `like`. One in NumPy's form is copied to its GPU."""
    try:
        library = _library_of(values)
        found = library.describe(values, None if like.device == CPU else like.stream)
    except TypeError as error:
        raise without_advice(name, error) from None
    if found.hidden is not None:
        advice = "; to leave out its masked places, write where.filled(False)"
        raise TypeError(f"{name} is a masked array{advice if name == 'where' else ''}")
    if upload and library is NUMPY and like.device != CPU:
        host = np.require(found.owner, found.owner.dtype.newbyteorder("="), "C")
        return like.library.upload(like, host)
    if found.device != like.device:
        raise ValueError(f"{name} is not on the device of the array")
    if like.device != CPU and library is not like.library:
        # Each library has streams of its own, and nothing would order them.
        raise TypeError(f"{name} is of another library than the array; convert it with from_dlpack")
    return found
