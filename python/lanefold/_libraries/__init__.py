"""Finds the library of an array. A library is imported only once one of its arrays is seen."""

from __future__ import annotations

import importlib
from contextlib import nullcontext
from functools import cache
from typing import Any

import numpy as np

from .._needs_adapter import NeedsAdapter
from .._types import BOOL, PLAIN, Type, without_advice
from .base import CPU, Array, Library, handle_of
from .conversion import converted, package_of, require_convertible
from .numpy import LIBRARY as NUMPY

__all__ = [
    "CPU",
    "NUMPY",
    "Array",
    "Library",
    "beside",
    "describe",
    "handle_of",
    "input_beside",
    "is_known",
    "named",
    "new_result",
    "out_beside",
    "require_constant",
    "where_beside",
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
    require_convertible(kind, may_adapt=True)
    return NUMPY


def _described(values: Any, stream: int | None) -> Array:
    kind: type = type(values)
    return values if kind is Array else _library_for(kind).describe(values, stream)


def describe(values: object, stream: object = None) -> Array:
    """Any array, list or scalar. `stream` is the caller's argument."""
    if stream is None:
        return _described(values, None)
    found = _described(values, handle_of(stream))
    if found.device == CPU:
        raise ValueError("stream is given, and the array is not on a GPU")
    found.names_stream = True
    return found


def require_constant(scalar: Any, name: str) -> None:
    """Refuse an argument that is read once as a number, if it is more than one."""
    kind: type = type(scalar)
    if adapter := _adapter_of(kind):
        named(adapter).require_constant(scalar, name)
    elif hasattr(scalar, "__dask_graph__") and scalar.__dask_graph__() is not None:
        raise TypeError(f"{name} must be a number, not a lazy array; write {name}.compute()")


def new_result(like: Array, shape: tuple[int, ...], element: Type) -> Array:
    """An array for results of a call on `like`."""
    if not like.names_stream:
        return like.library.empty(like, shape, element)
    with like.library.on_stream(like):
        return like.library.empty(like, shape, element)


def _other_argument(like: Array, values: object, name: str) -> Array:
    try:
        return _described(values, None if like.device == CPU else like.stream)
    except TypeError as error:
        if isinstance(error, NeedsAdapter) and name != "out":
            raise
        raise without_advice(name, error) from None


def beside(like: Array, values: object, name: str, upload: bool = True) -> Array:
    """Another argument of a call on `like`, with no mask. NumPy's is copied to its GPU."""
    found = _other_argument(like, values, name)
    if found.hidden is not None:
        advice = "; to leave out its masked places, write where.filled(False)"
        raise TypeError(f"{name} is a masked array{advice if name == 'where' else ''}")
    return _on_device_of(like, found, name, upload, found is values)


def input_beside(like: Array, values: object, name: str) -> Array:
    """Another array of values. Only a list or a scalar is copied to the GPU of `like`."""
    found = _other_argument(like, values, name)
    is_array = isinstance(values, (np.ndarray, Array)) or found.hidden is not None
    return _on_device_of(like, found, name, not is_array, found is values)


def _on_device_of(like: Array, found: Array, name: str, upload: bool, is_checked: bool) -> Array:
    if upload and found.library is NUMPY and like.device != CPU:
        host = np.require(found.owner, found.owner.dtype.newbyteorder("="), "C")
        with like.library.on_stream(like) if like.names_stream else nullcontext():
            return like.library.upload(like, host)
    if found.device != like.device:
        raise ValueError(f"{name} is not on the device of the array")
    if like.device != CPU and found.library is not like.library and not is_checked:
        # Each library has streams of its own, and nothing would order them.
        raise TypeError(f"{name} is of another library than the array; convert it with from_dlpack")
    return found


def where_beside(like: Array, where: object) -> Array:
    """The `where` argument of a call on `like`."""
    if not hasattr(where, "shape") or isinstance(where, np.generic):
        where = converted(where).astype(bool)
    kept = beside(like, where, "where")
    if kept.type is not BOOL:
        raise TypeError(f"where must hold bools, not {kept.type.name}; write where != 0")
    return kept


def out_beside(like: Array, out: object) -> Array:
    """An entry of the `out` argument of a call on `like`."""
    if not hasattr(out, "shape") or isinstance(out, np.generic):
        raise TypeError(f"out must be an array, not {type(out).__name__}")
    found = beside(like, out, "out", upload=False)
    if found.library is not NUMPY and found.form != PLAIN:
        raise TypeError("out is a lazily conjugated or negated view, which cannot be written")
    return found
