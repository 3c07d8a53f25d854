"""Values that JAX is tracing, under `jit`, `grad` and `vmap`.

jax_callback.py    the call that XLA makes on its own buffers
jax_gradients.py   its rules for `grad`
"""

from __future__ import annotations

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from .._general import operation_in, packed
from .._integers import integers_of
from .._keys import KeyIndex, size_for
from .._libraries import CPU, NUMPY, describe
from .._request import Request
from .cuts import keys_on_host
from .jax_callback import Operands, callback_for, is_jax, shape_of
from .jax_gradients import differentiable


def _operand(value: Any) -> Any:
    """An array of JAX, or a row-major copy in NumPy that later writes do not reach."""
    if isinstance(value, jax.core.Tracer):
        return value
    if is_jax(value):
        is_kept = jax.dtypes.canonicalize_dtype(value.dtype) == value.dtype
        return value if is_kept else np.array(value, order="C")
    found = describe(value)
    if found.hidden is not None:
        raise TypeError("a masked array does not go with a value that JAX is tracing; pass where")
    if found.library is not NUMPY:
        raise TypeError(
            f"a {type(value).__name__} does not go with a value that JAX is tracing; convert it "
            "with jax.numpy.from_dlpack"
        )
    return np.array(found.memory, found.type.dtype, order="C")


def _with_usable_index(request: Request) -> Request:
    """A KeyIndex in host memory becomes its keys if XLA may run the call on a GPU."""
    index = request.integers
    if request.verb != "keys" or not isinstance(index, KeyIndex):
        return request
    if index._places.device != CPU:
        raise TypeError("a KeyIndex on a GPU does not go with tracing; pass its keys and size")
    if jax.default_backend() == "cpu":
        return request
    return request._replace(integers=keys_on_host(index), size=index._size_for(request.size))


def _operands_of(request: Request) -> Operands:
    where, integers = request.where, request.integers
    if where is True:
        where = None
    elif not hasattr(where, "shape") or isinstance(where, np.generic):
        where = _operand(where).astype(bool)
    if isinstance(integers, KeyIndex):
        integers = None
    elif isinstance(integers, (list, tuple)) and not integers:
        integers = np.empty(0, np.int32)
    return Operands(request.arrays, request.weights, where, integers).map(_operand)


def _require_traceable(request: Request) -> None:
    if request.out is not None:
        raise TypeError("out does not go with a value that JAX is tracing; use the result")
    if request.stream is not None:
        raise TypeError("stream does not go with a value that JAX is tracing; XLA chooses it")
    for name in ("axis", "initial", "size", "min_count", "fill_value"):
        if any(isinstance(x, jax.core.Tracer) for x in jax.tree.leaves(getattr(request, name))):
            raise TypeError(f"{name} must be a constant, not a value that JAX is tracing")


def _count_of_keys(keys: Any) -> int:
    if isinstance(keys, jax.core.Tracer):
        raise TypeError("keys that JAX is tracing need size, which sets the shape of the result")
    return size_for(integers_of(np.asarray(keys), "keys"), None)


def _flattened(operands: Operands) -> Operands:
    shape = shape_of(operands)
    return operands.map(lambda x: (jnp if is_jax(x) else np).broadcast_to(x, shape).reshape(-1))


def _perform_on(request: Request, operands: Operands) -> tuple[Any, ...]:
    callback = callback_for(request, operands)
    if any(each.type.is_inexact for each in callback.results):
        return differentiable(callback, operands)
    return callback.apply(operands.map(lambda x: jax.lax.stop_gradient(x) if is_jax(x) else x))


def perform(request: Request) -> Any:
    """What the caller gets, where some array of the request is a tracer."""
    _require_traceable(request)
    request = _with_usable_index(request)
    operation, operands = operation_in(request), _operands_of(request)
    if request.verb == "keys" and request.size is None and operands.integers is not None:
        request = request._replace(size=_count_of_keys(operands.integers))
    rank = len(shape_of(operands))
    gives_position = request.verb == "axes" and any(x.gives_position for x in operation.operators)
    if request.verb == "prefixes" and request.axis is None:
        results = _perform_on(request._replace(axis=0), _flattened(operands))
    elif gives_position and (request.axis is None or rank == 0):
        # A position counts along one axis or along all, and `vmap` may add more.
        results = _perform_on(request, _flattened(operands))
        results = tuple(each.reshape((1,) * rank if request.keepdims else ()) for each in results)
    else:
        results = _perform_on(request, operands)
    return packed(request.op, results)
