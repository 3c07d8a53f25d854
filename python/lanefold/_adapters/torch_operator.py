"""`torch.ops.lanefold.reduce`, the one operator that stands for any request in PyTorch's graphs.

It has a kernel, a fake kernel that gives only shapes and types, a rule for vmap, and a gradient.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from .._general import operation_in
from .._keys import KeyIndex
from .._libraries import describe
from .._libraries.torch import LIBRARY
from .._promotion import common_type, types_of
from .._request import DIRECT, Request
from .._types import of_dtype
from .gradients import pull_back, require_gradient
from .torch_copies import DIFFERENTIABLE_COPIES, FINAL_COPIES, keys_behind


class Arguments(NamedTuple):
    """Those of the operator. The tensors come first."""

    x: Any
    #: The weights if `weighted`, or else the second array.
    other: Any
    where: Any
    #: Keys or offsets; or with `places`, the two arrays of a KeyIndex.
    integers: Any
    places: Any
    verb: Any
    #: The operators' names, with commas between.
    names: str
    #: Each is 0 or more.
    axes: Sequence[int]
    size: Any
    min_count: int
    dtype: Any
    correction: float
    #: Each operator's `initial`, then each one's `fill_value`. Those that are not `given` are None.
    scalars: Sequence[Any]
    given: Sequence[bool]
    weighted: bool
    exact: bool
    keepdims: bool
    row_major: bool
    center: bool
    exclusive: bool
    reverse: bool


_TENSORS = 5
_SCHEMA = (
    "(Tensor x, Tensor? other, Tensor? where, Tensor? integers, Tensor? places, str verb,"
    " str names, int[] axes, SymInt size, int min_count, ScalarType? dtype, float correction,"
    " Scalar[] scalars, bool[] given, bool weighted, bool exact, bool keepdims, bool row_major,"
    " bool center, bool exclusive, bool reverse) -> Tensor[]"
)


def _request_of(a: Arguments) -> Request:
    names = tuple(a.names.split(","))
    scalars = tuple(s if given else None for s, given in zip(a.scalars, a.given, strict=True))
    initial, fill_value = scalars[: len(names)], scalars[len(names) :]
    return Request(
        a.verb,
        names,
        (a.x,) if a.weighted or a.other is None else (a.x, a.other),
        a.axes[0] if len(a.axes) == 1 else tuple(a.axes),
        weights=a.other if a.weighted else None,
        where=True if a.where is None else a.where,
        dtype=a.dtype,
        initial=initial if any(a.given[: len(names)]) else None,
        correction=a.correction,
        exact=a.exact,
        keepdims=a.keepdims,
        order="C" if a.row_major else "K",
        integers=a.integers,
        size=a.size,
        center=a.center,
        exclusive=a.exclusive,
        reverse=a.reverse,
        min_count=a.min_count,
        fill_value=fill_value,
    )


def _shape_of_values(a: Arguments) -> Any:
    return a.x.shape if a.other is None else torch.broadcast_shapes(a.x.shape, a.other.shape)


def _refuse_forward_mode() -> None:
    # PyTorch would take the tangent of a custom operator's result to be zero.
    if torch.autograd.forward_ad._current_level >= 0:
        raise TypeError("lanefold has no forward-mode derivatives; use backward, grad or jacrev")


def _kernel(*arguments: Any) -> list[Any]:
    _refuse_forward_mode()
    a = Arguments(*arguments)
    request = _request_of(a)
    if a.places is not None:
        index = object.__new__(KeyIndex)
        index._offsets, index._places = describe(a.integers), describe(a.places)
        request = request._replace(integers=index)
    if a.verb == "axes" and len(a.axes) == max(a.x.ndim, 0 if a.other is None else a.other.ndim):
        request = request._replace(axis=None)  # Positions take None, and no tuple.
    return list(DIRECT[a.verb](request))


reduce = torch.library.custom_op("lanefold::reduce", _kernel, mutates_args=(), schema=_SCHEMA)


def _fake_kernel(*arguments: Any) -> list[Any]:
    _refuse_forward_mode()
    a = Arguments(*arguments)
    operation = operation_in(_request_of(a))
    operators = (operation.with_weights if a.weighted else operation).operators
    stored = [of_dtype(each.dtype) for each in (a.x, a.other) if each is not None]
    dtype = None if a.dtype is None else of_dtype(a.dtype)
    values = common_type(stored, a.weighted)
    _, parts = types_of(operators, LIBRARY, values, dtype, [None] * len(operators))
    shape = list(_shape_of_values(a))
    if a.verb == "axes":
        kept = [k for k in range(len(shape)) if a.keepdims or k not in a.axes]
        shape = [1 if k in a.axes else shape[k] for k in kept]
    elif a.verb in ("keys", "segments"):
        shape[a.axes[0]] = a.size if a.verb == "keys" else a.integers.shape[0] - 1
    return [a.x.new_empty(shape, dtype=getattr(torch, part.output.name)) for part in parts]


def _mapped(info: Any, dims: Sequence[Any], *arguments: Any) -> tuple[list[Any], list[int]]:
    """The batch becomes a first axis that is not reduced."""
    a, count = Arguments(*arguments)._replace(row_major=True), info.batch_size
    batched = Arguments(*dims)
    pairs: list[tuple[Any, Any]] = list(zip(a[:_TENSORS], dims, strict=False))
    if batched.integers is not None:  # Keys serve a whole call, so each entry needs its own.
        each = [
            reduce(*(t if dim is None else t.select(dim, k) for t, dim in pairs), *a[_TENSORS:])
            for k in range(count)
        ]
        results = [torch.stack(column) for column in zip(*each, strict=True)]
        return results, [0] * len(results)
    rank = max(t.ndim - (dim is not None) for t, dim in pairs[:2] if t is not None)

    def batch_first(tensor: Any, dim: int | None) -> Any:
        if tensor is None:
            return None
        moved = tensor.expand(count, *tensor.shape) if dim is None else tensor.movedim(dim, 0)
        return moved[(slice(None),) + (None,) * (rank + 1 - moved.ndim)]

    x, other, where = (batch_first(*pair) for pair in pairs[:3])
    a = a._replace(x=x, other=other, where=where, axes=[k + 1 for k in a.axes])
    if len(a.axes) == rank != 1 and "arg" in a.names:  # A position counts through all the axes.
        shape = _shape_of_values(a)
        where = None if where is None else where.expand(shape).unsqueeze(-1).flatten(1)
        flat = a._replace(x=x.unsqueeze(-1).flatten(1), where=where, axes=[1])
        results = [each.reshape([count] + [1] * (rank * a.keepdims)) for each in reduce(*flat)]
    else:
        results = reduce(*a)
    return results, [0] * len(results)


def _save(ctx: Any, inputs: Sequence[Any], output: Sequence[Any]) -> None:
    a = Arguments(*inputs)
    require_gradient(_request_of(a))
    ctx.set_materialize_grads(False)
    ctx.settings, ctx.shape, ctx.dtype = a[_TENSORS:], a.x.shape, a.x.dtype
    # As with PyTorch's own sums, the values may then be freed, and the results overwritten.
    ctx.is_linear = a.names in ("sum", "mean") and a.other is None
    ctx.save_for_backward(*((None, *a[1:_TENSORS]) if ctx.is_linear else (*a[:_TENSORS], *output)))


def _is_empty_list(setting: Any) -> bool:
    return isinstance(setting, list) and not setting


def _backward(ctx: Any, cotangents: Sequence[Any]) -> tuple[Any, ...]:
    # PyTorch takes an empty list for one of tensors, and wants a list of their gradients.
    of_settings: list[Any] = [[] if _is_empty_list(each) else None for each in ctx.settings]
    nothing = (*[None] * _TENSORS, *of_settings)
    if all(each is None for each in cotangents):
        return nothing
    saved = ctx.saved_tensors
    a, results = Arguments(*saved[:_TENSORS], *ctx.settings), saved[_TENSORS:]
    if ctx.is_linear:  # Only the shapes and the types of these are used.
        x = torch.zeros((), dtype=ctx.dtype, device=cotangents[0].device).expand(ctx.shape)
        a, results = a._replace(x=x), tuple(cotangents)
    if a.places is not None:
        a = a._replace(integers=keys_behind(a.integers, a.places))
    copies = DIFFERENTIABLE_COPIES if torch.is_grad_enabled() else FINAL_COPIES
    of_arrays, of_weights = pull_back(torch, _request_of(a), results, tuple(cotangents), copies)
    return (*of_arrays, of_weights)[:2] + nothing[2:]


reduce.register_fake(_fake_kernel)
reduce.register_vmap(_mapped)
reduce.register_autograd(_backward, setup_context=_save)


class UnderFuncGrad(torch.autograd.Function):  # type: ignore[misc]
    """The operator for `torch.func.grad` and its kin, which do not take `register_autograd`."""

    generate_vmap_rule = True

    @staticmethod
    def forward(settings: Any, *tensors: Any) -> Any:
        return tuple(reduce(*tensors, *settings()))

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        _save(ctx, (*inputs[1:], *inputs[0]()), output)

    @staticmethod
    def backward(ctx: Any, *cotangents: Any) -> Any:
        return None, *_backward(ctx, cotangents)[:_TENSORS]

    @classmethod
    def call(cls, a: Arguments) -> Any:
        # The settings go inside a function, where the transforms do not take their lists apart.
        return cls.apply(lambda: a[_TENSORS:], *a[:_TENSORS])
