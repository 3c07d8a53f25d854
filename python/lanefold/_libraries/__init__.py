"""Finds the library of an array. A library is imported only once one of its arrays is seen."""

from __future__ import annotations

import array
import importlib
import numbers
from functools import cache
from typing import Any

import numpy as np

from .base import CPU, Array, Library, handle_of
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
_CONVERTIBLE = (list, tuple, range, memoryview, bytearray, array.array, numbers.Number, np.generic)
#: Subclasses of NumPy's array that give its values no other meaning, or one that is honoured.
_PLAIN = {"ndarray", "memmap", "recarray", "MaskedArray", "MaskedConstant"}
_ADVICE = {
    "pandas": "x.to_numpy(), with a nan* function to skip missing values",
    "xarray": "x.data, with axis=x.get_axis_num(dim)",
    "dask": "x.compute()",
    "scipy": "x.toarray()",
}


def named(adapter: str) -> Library:
    """The library that a module of this package adapts."""
    library: Library = importlib.import_module(f".{adapter}", __name__).LIBRARY
    return library


@cache
def _adapter_of(kind: type) -> str | None:
    classes = ((base.__module__.partition(".")[0], base.__name__) for base in kind.__mro__)
    return next(filter(None, map(_ADAPTERS.get, classes)), None)


def is_known(values: Any) -> bool:
    """Whether it is an array of PyTorch, CuPy, JAX or Numba."""
    kind: type = type(values)
    return _adapter_of(kind) is not None


@cache
def _library_for(kind: type) -> Library:
    if adapter := _adapter_of(kind):
        return named(adapter)
    package = kind.__module__.partition(".")[0]
    if issubclass(kind, _CONVERTIBLE) or (package == "numpy" and kind.__name__ in _PLAIN):
        return NUMPY
    advice = _ADVICE.get(package, "numpy.asarray(x)")
    if hasattr(kind, "__cuda_array_interface__"):
        advice = "cupy.asarray(x)"
    raise TypeError(
        f"lanefold does not reduce a {kind.__name__}, whose meaning could be lost; write {advice}"
    )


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
    library = _library_of(values)
    found = library.describe(values, None if like.device == CPU else like.stream)
    if found.hidden is not None:
        raise TypeError(f"{name} is a masked array; write {name}.filled() or {name}.data")
    if upload and library is NUMPY:
        dtype = found.owner.dtype.newbyteorder("=")
        host = np.require(found.owner, dtype, "A" if like.device == CPU else "C")
        return NUMPY.describe(host, None) if like.device == CPU else like.library.upload(like, host)
    if found.device != like.device:
        raise ValueError(f"{name} is not on the device of the array")
    return found
