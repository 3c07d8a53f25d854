"""Tensors that need a gradient, or are under torch.compile, export or a torch.func transform.

A request becomes one call of `torch.ops.lanefold.reduce`. torch.compile reads this module's code,
so it keeps to plain Python, and leaves sizes symbolic.
"""

from __future__ import annotations

import operator
from typing import Any

import numpy as np
import torch

from .. import _request
from .._general import by_name, names_of, operation_in, packed, per_operator
from .._keys import KeyIndex
from .._libraries.torch import STAND_INS, is_recording
from .._request import Request
from .._types import type_of_argument
from .torch_copies import tensors_of
from .torch_operator import Arguments, UnderFuncGrad, reduce

_HERE = "with a tensor that needs a gradient, is traced or is mapped"


def _tensor(values: Any, name: str, device: Any, dtype: Any = None) -> Any:
    if values is None or isinstance(values, torch.Tensor):
        return values
    if isinstance(values, np.ma.MaskedArray):
        raise TypeError(f"{name} cannot be a masked array {_HERE}; pass where")
    # A copy, which has NumPy's type, and which later changes to the values do not reach.
    return torch.as_tensor(np.array(values), dtype=dtype, device=device)


def _names(request: Request) -> tuple[str, ...]:
    op = by_name(request.op)
    if request.f is not None or callable(op):
        name = getattr(request.f or op, "__name__", "")
        raise TypeError(f"lanefold has no gradient or graph for the function {name}, {_HERE}")
    if not torch.compiler.is_compiling():  # There the fake kernel checks the names.
        operation_in(request)
    return names_of(op)


def _axes(request: Request, rank: int) -> list[int]:
    if request.axis is None and request.verb == "axes":
        return list(range(rank))
    is_tuple = isinstance(request.axis, tuple) and request.verb == "axes"
    axes = [operator.index(k) for k in (request.axis if is_tuple else (request.axis,))]
    if rank == 0 and request.verb == "axes" and not is_tuple and axes[0] in (0, -1):
        return []  # NumPy lets a scalar pass for one value along an axis.
    for axis in axes:
        if not -rank <= axis < rank:
            raise np.exceptions.AxisError(axis, rank)
    axes = [k % rank for k in axes]
    if len(set(axes)) < len(axes):
        raise ValueError("duplicate value in 'axis'")
    return axes


def _scalars(given: Any, name: str, count: int) -> list[Any]:
    """A Python number or None for each operator."""
    if not isinstance(given, tuple) and (given is None or count == 1 or name == "fill_value"):
        given = (given,) * count
    if not isinstance(given, tuple) or len(given) != count:
        raise TypeError(
            f"{name} must be a tuple, with a value or None for each of {count} operators"
        )
    if any(isinstance(each, torch.Tensor) for each in given):
        raise TypeError(f"{name} must be a number, not a tensor, {_HERE}")
    return [each.item() if isinstance(each, (np.generic, np.ndarray)) else each for each in given]


def _integers_and_size(request: Request, device: Any, is_traced: bool) -> tuple[Any, Any, Any]:
    """The operator's `integers`, `places` and `size`."""
    given, size = request.integers, request.size
    if isinstance(given, KeyIndex):
        offsets, places = tensors_of(given)
        return offsets, places, offsets.shape[0] - 1 if size is None else size
    is_empty = isinstance(given, (list, tuple)) and not given
    integers = _tensor(given, "keys or offsets", device, torch.int64 if is_empty else None)
    if request.verb == "keys" and size is None:
        if is_traced:
            raise TypeError("reduce_by_key needs size or a KeyIndex when it is traced")
        # `size_for` cannot read keys that torch.func has wrapped.
        size = max(int(integers.long().max()) + 1, 0) if integers.numel() else 0
    if size is not None and not isinstance(size, (int, torch.SymInt)):
        size = operator.index(size)
    return integers, None, 0 if size is None else size


def _dtype(given: Any) -> Any:
    if given is None or isinstance(given, torch.dtype):
        return given
    return getattr(torch, type_of_argument(given).name)


def _is_under_func_grad() -> bool:
    functorch = torch._C._functorch
    levels = functorch.get_interpreter_stack() or ()
    return any(level.key() == functorch.TransformType.Grad for level in levels)


def _fits_a_graph(r: Request) -> bool:
    lacks_size = r.verb == "keys" and r.size is None and not isinstance(r.integers, KeyIndex)
    has_function = r.f is not None or callable(by_name(r.op))
    scalars = *per_operator(r.op, r.initial), *per_operator(r.op, r.fill_value)
    if lacks_size or has_function or any(isinstance(each, torch.Tensor) for each in scalars):
        return False
    return isinstance(r.arrays[0], torch.Tensor) and r.out is None and r.stream is None


#: It keeps torch.compile from reading on, into the code that handles addresses.
_perform_outside_graph = torch.compiler.disable(
    _request.perform,
    reason="in a graph, lanefold needs a tensor, a named operator, a size for keys, "
    "numbers as initial and fill_value, and neither out nor stream",
)


def perform(request: Request) -> Any:
    if torch.compiler.is_dynamo_compiling() and not _fits_a_graph(request):
        return _perform_outside_graph(request)
    r, is_compiling = request, torch.compiler.is_compiling()
    names = _names(r)
    if r.out is not None or r.stream is not None:
        raise TypeError(f"{'stream' if r.out is None else 'out'} does not work {_HERE}")
    if r.order not in ("K", "C"):
        raise ValueError(f"order must be 'K' or 'C', not {r.order!r}")
    x = r.arrays[0]
    if not isinstance(x, torch.Tensor):
        raise TypeError(f"the first array must be a tensor too, {_HERE}")
    if not is_compiling and torch._C._is_tracing():
        raise TypeError("lanefold does not work in torch.jit.trace; use torch.export")
    is_traced = is_compiling or isinstance(x, STAND_INS) or is_recording()
    if r.verb == "prefixes" and r.axis is None:
        x, r = x.reshape(-1), r._replace(axis=0)
    other = _tensor(r.arrays[1] if len(r.arrays) > 1 else r.weights, "an input", x.device)
    where = None if r.where is True else _tensor(r.where, "where", x.device, torch.bool)
    scalars = _scalars(r.initial, "initial", len(names))
    scalars += _scalars(r.fill_value if r.min_count else None, "fill_value", len(names))
    integers, places, size = _integers_and_size(r, x.device, is_traced)
    arguments = Arguments(
        x,
        other,
        where,
        integers,
        places,
        r.verb,
        ",".join(names),
        _axes(r, x.ndim if other is None else max(x.ndim, other.ndim)),
        size,
        operator.index(r.min_count),
        _dtype(r.dtype),
        r.correction,
        [0 if each is None else each for each in scalars],
        [each is not None for each in scalars],
        weighted=r.weights is not None,
        exact=bool(r.exact),
        keepdims=bool(r.keepdims),
        row_major=is_traced or r.order == "C",
        center=bool(r.center),
        exclusive=bool(r.exclusive),
        reverse=bool(r.reverse),
    )
    if not is_compiling and _is_under_func_grad():
        results = UnderFuncGrad.call(arguments)
    else:
        results = reduce(*arguments)
    return packed(r.op, results)
