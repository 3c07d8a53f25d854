"""The rules that give a traced call its first and second derivatives."""

from __future__ import annotations

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from .._request import Request, perform
from .gradients import Copies, pull_back, sum_to_shape
from .jax_callback import Callback, Operands, Shape, is_jax, varying_with


@partial(jax.custom_vjp, nondiff_argnums=(2, 3))
def _take(values: Any, indices: Any, axis: int, size: int) -> Any:
    return jnp.take(values, indices, axis, mode="clip")


def _take_back(axis: int, size: int, indices: Any, cotangent: Any) -> tuple[Any, None]:
    return perform(Request("keys", "sum", (cotangent,), axis, integers=indices, size=size)), None


@partial(jax.custom_vjp, nondiff_argnums=(1, 2))
def _broadcast(values: Any, own: Shape, shape: Shape) -> Any:
    return jnp.broadcast_to(values, shape)


_take.defvjp(lambda x, indices, *rest: (_take(x, indices, *rest), indices), _take_back)
_broadcast.defvjp(
    lambda *arguments: (_broadcast(*arguments), None),
    lambda own, shape, _, cotangent: (sum_to_shape(cotangent, own),),
)

#: With these, lanefold does the sums of a second derivative too, where JAX would use atomics.
_COPIES = Copies(
    lambda x, indices, axis: _take(x, indices, axis, x.shape[axis]),
    lambda x, shape: x if x.shape == shape else _broadcast(x, x.shape, tuple(shape)),
)


@partial(jax.jit, static_argnums=0)
def _gradients(callback: Callback, operands: Operands, results: Any, cotangents: Any) -> Any:
    """Compiled apart, so that XLA fuses and rounds its formulas alike in and out of `jit`."""
    apart = jax.lax.optimization_barrier
    operands, results, cotangents = apart((operands, results, cotangents))
    found = pull_back(jnp, operands.into(callback.request), results, cotangents, _COPIES)
    return apart(jax.tree.map(lambda x: varying_with(x, operands), found))


def differentiable(callback: Callback, operands: Operands) -> tuple[Any, ...]:
    """The traced results, whose gradients are traced calls too."""
    constants = operands.map(lambda x: False if is_jax(x) else x)

    def with_constants(traced: Operands) -> Operands:
        return constants.map(lambda constant, x: constant if x is None else x, traced)

    def primal(traced: Operands) -> tuple[Any, ...]:
        return callback.apply(with_constants(traced))

    def forward(traced: Operands) -> tuple[Any, Any]:
        results = reduction(traced)
        return results, (traced, results)

    def backward(kept: tuple[Operands, Any], cotangents: tuple[Any, ...]) -> tuple[Operands]:
        traced, results = kept
        given = with_constants(traced)
        if isinstance(given.integers, np.ndarray) and given.integers.dtype == np.int64:
            # Where JAX has no 64-bit integers, a negative key could wrap into the range.
            given = given._replace(integers=given.integers.clip(-1, None))
        cotangents = tuple(None if x.dtype == jax.dtypes.float0 else x for x in cotangents)
        of_arrays, of_weights = _gradients(callback, given, results, cotangents)
        found = Operands(of_arrays, of_weights, None, None)
        return (traced.map(lambda _, gradient: gradient, found),)

    reduction = jax.custom_vjp(primal)
    reduction.defvjp(forward, backward)
    traced = operands.map(lambda x: varying_with(x, operands) if is_jax(x) else None)
    return tuple(reduction(traced))
