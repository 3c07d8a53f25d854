"""The call that XLA makes for a traced request.

A traced call becomes a `buffer_callback`, which makes the direct call on XLA's own buffers and
stream. While JAX traces, the same call is made on stand-ins, and is stopped once it has asked for
its results. So the traced call has the checks, shapes and types of the eager one.

Under `vmap` the callback gets buffers with more axes in front. With x of shape (3, 5) and weights
of shape (5,), mapped over 7 sets of weights, it gets (1, 3, 5) and (7, 5). It reads both as
(7, 3, 5), with strides of 0, and reduces axis 2 where the caller asked for axis 1.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.experimental.buffer_callback import buffer_callback

from .. import _core, _types
from .._general import by_name, checked_call, operation_in
from .._libraries import CPU, Array, Library
from .._libraries.jax import NO_64_BITS, type_rules
from .._request import DIRECT, Request
from .._types import TYPES, Type

Shape = tuple[int, ...]
_NARROWED = {"int64": "int32", "uint64": "uint32", "float64": "float32", "complex128": "complex64"}
#: DLPack's numbers for the devices.
_DLPACK_CPU, _DLPACK_CUDA = 1, 2
#: The one value of every stand-in.
_ZERO = np.zeros(1, np.complex128)


class _Form(NamedTuple):
    """An operand or a result, less the axes that `vmap` adds."""

    shape: Shape
    type: Type


class Operands(NamedTuple):
    """An entry for each array of a request, or None where it has none."""

    arrays: tuple[Any, ...]
    weights: Any
    where: Any
    integers: Any

    def map(self, function: Any, *others: Operands) -> Operands:
        def apply(first: Any, *rest: Any) -> Any:
            return None if first is None else function(first, *rest)

        arrays, *singles = zip(self, *others, strict=True)
        return Operands(tuple(map(apply, *arrays)), *(apply(*each) for each in singles))

    def into(self, request: Request) -> Request:
        return request._replace(
            arrays=self.arrays,
            weights=self.weights,
            where=True if self.where is None else self.where,
            integers=request.integers if self.integers is None else self.integers,
        )


class _Buffers(Library):
    """XLA's buffers, for one direct call. XLA keeps them until its stream has used them."""

    def __init__(self, rules: int, device: int = CPU, stream: int = 0) -> None:
        self.rules, self.device, self.stream = rules, device, stream
        #: The addresses of the results that the call has yet to ask for.
        self.addresses: list[int] = []

    def array(self, address: int, shape: Shape, strides: Shape | None, element: Type) -> Array:
        memory = address, shape, strides, element.size
        return Array(
            self, None, memory, shape, element, self.device, self.stream, type_rules=self.rules
        )

    def describe(self, array: Any, stream: int | None) -> Array:
        raise NotImplementedError

    def empty(self, like: Array, shape: Shape, element: Type) -> Array:
        return self.array(self.addresses.pop(0), shape, None, element)

    def result_type(self, natural: Type, widened: bool) -> Type:
        # XLA's threads do not see a `jax.enable_x64` block, so JAX cannot be asked.
        narrows = self.rules == NO_64_BITS
        return TYPES[_NARROWED.get(natural.name, natural.name)] if narrows else natural


class _Stop(Exception):
    """A call on stand-ins has asked for its last result."""


class _StandIns(_Buffers):
    """Notes the results that a call asks for, and stops the call before it reads a value."""

    def __init__(self, rules: int, count: int) -> None:
        super().__init__(rules)
        self.count = count
        self.results: list[_Form] = []

    def stand_in(self, form: _Form) -> Array:
        return self.array(_ZERO.ctypes.data, form.shape, (0,) * len(form.shape), form.type)

    def empty(self, like: Array, shape: Shape, element: Type) -> Array:
        self.results.append(_Form(tuple(shape), element))
        if len(self.results) == self.count:
            raise _Stop
        return self.stand_in(self.results[-1])


def _scalars(request: Request) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    """Each operator's `initial` and `fill_value`, in its own type.

    They are cast while JAX traces, because XLA's threads flush subnormal numbers to zero.
    """
    checked = checked_call(request, operation_in(request))
    parts = checked.prepared.parts

    def decoded(encoded: bytes | None, element: Type) -> Any:
        return None if encoded is None else np.frombuffer(encoded, element.dtype)[0]

    return (
        tuple(map(decoded, checked.inits or (), (part.result for part in parts))),
        tuple(map(decoded, checked.fills, (part.output for part in parts))),
    )


@lru_cache(maxsize=1024)
def _strides(shape: Shape) -> Shape:
    """Row-major, and 0 for an axis that may be broadcast."""
    return tuple(0 if n == 1 else math.prod(shape[k + 1 :]) for k, n in enumerate(shape))


def _address(buffer: Any) -> int:
    return int(_core.dlpack_memory(buffer.__dlpack__())[0])


@dataclass(frozen=True)
class Callback:
    """What XLA calls. Outside `jit`, JAX compiles once for all callbacks that are equal."""

    #: It has no operands, and its axes count from 0.
    request: Request = field(compare=False)
    #: Equal only for requests that give the same bits.
    identity: object
    operands: Operands
    results: tuple[_Form, ...]
    #: That of the values, once they are broadcast together.
    shape: Shape
    rules: int

    def __call__(self, context: Any, results: Sequence[Any], buffers: Operands) -> None:
        kind, number = results[0].__dlpack_device__()
        if kind == _DLPACK_CPU:
            library = _Buffers(self.rules)
        elif kind == _DLPACK_CUDA:
            library = _Buffers(self.rules, number, context.stream)
        else:
            raise TypeError("lanefold runs a traced call only on a CPU or an NVIDIA GPU")
        mapped = tuple(results[0].shape[: results[0].ndim - len(self.results[0].shape)])
        # One call has one array of keys or offsets, so mapped ones take a call each.
        integers = buffers.integers
        is_looped = integers is not None and math.prod(integers.shape[: len(mapped)]) != 1
        for index in np.ndindex(mapped) if is_looped else [()]:
            self._reduce(library, results, buffers, mapped, index)

    def _reduce(
        self,
        library: _Buffers,
        results: Sequence[Any],
        buffers: Operands,
        mapped: Shape,
        index: Shape,
    ) -> None:
        """Do the one entry of the mapped axes at `index`, or with no index, all of them."""
        front = () if index else mapped

        def start(form: _Form, buffer: Any) -> int:
            if not index:
                return _address(buffer)
            entry = sum(map(operator.mul, index, _strides(buffer.shape[: len(index)])))
            return _address(buffer) + entry * math.prod(form.shape) * form.type.size

        def broadcast(form: _Form, buffer: Any) -> Array:
            ones = (1,) * (len(self.shape) - len(form.shape))
            strides = _strides((*buffer.shape[: len(front)], *ones, *form.shape))
            return library.array(start(form, buffer), front + self.shape, strides, form.type)

        found = self.operands._replace(integers=None).map(broadcast, buffers)
        if form := self.operands.integers:
            address = start(form, buffers.integers)
            found = found._replace(integers=library.array(address, form.shape, None, form.type))
        library.addresses = list(map(start, self.results, results))
        request = found.into(self.request)
        if shift := len(front):
            axis = request.axis
            axis = tuple(k + shift for k in axis) if isinstance(axis, tuple) else axis + shift
            request = request._replace(axis=axis)
        DIRECT[request.verb](request)

    def apply(self, operands: Operands) -> tuple[Any, ...]:
        """The traced results, with no gradient."""
        results = [jax.ShapeDtypeStruct(each.shape, each.type.dtype) for each in self.results]
        # NumPy's arrays travel as bytes, since JAX would round those of 64 bits.
        sent = operands.map(lambda x: x if is_jax(x) else x.reshape(-1).view(np.uint8))
        found = buffer_callback(self, results, vmap_method="expand_dims")(sent)
        return tuple(varying_with(each, operands) for each in found)


def is_jax(value: object) -> bool:
    return isinstance(value, jax.Array)


def varying_with(array: Any, others: object) -> Any:
    """Mark an array as differing over each axis of `shard_map` that any of the others does.

    JAX takes a callback's results to be alike on all devices, and would sum their gradients.
    """

    def axes(tree: object) -> set[Any]:
        types = (jax.typeof(x) for x in jax.tree.leaves(tree) if is_jax(x))
        return {name for each in types for name in each.manual_axis_type.varying}

    missing = axes(others) - axes(array)
    return jax.lax.pcast(array, tuple(missing), to="varying") if missing else array


def shape_of(operands: Operands) -> Shape:
    values = *operands.arrays, operands.weights
    return np.broadcast_shapes(*(each.shape for each in values if each is not None))


def callback_for(request: Request, operands: Operands) -> Callback:
    r, rules = request, type_rules()
    forms = operands.map(lambda x: _Form(tuple(x.shape), _types.of_dtype(x.dtype)))
    library = _StandIns(rules, len(operation_in(r).operators))
    trial = forms.map(library.stand_in).into(r)
    with suppress(_Stop):
        DIRECT[r.verb](trial)
    shape = shape_of(operands)
    # NumPy lets a scalar pass for one value along an axis.
    axes = _core.axes_of(r.axis, len(shape)) if shape else ()
    plain = Request(
        r.verb,
        by_name(r.op),
        (),
        axes[0] if len(axes) == 1 else axes,
        r.f,
        dtype=None if r.dtype is None else _types.type_of_argument(r.dtype).name,
        correction=r.correction,
        exact=bool(r.exact),
        keepdims=bool(r.keepdims),
        order="C",
        integers=r.integers if operands.integers is None else None,
        size=None if r.size is None else operator.index(r.size),
        center=bool(r.center),
        exclusive=bool(r.exclusive),
        reverse=bool(r.reverse),
        min_count=operator.index(r.min_count),
    )
    initial, fill = _scalars(trial)
    # Their bytes tell 0.0 from -0.0, and make a NaN equal to itself.
    identity = plain, *(None if each is None else each.tobytes() for each in (*initial, *fill))
    plain = plain._replace(initial=initial or None, fill_value=fill or None)
    return Callback(plain, identity, forms, tuple(library.results), shape, rules)
