"""Values that JAX is tracing, under `jit`, `grad` and `vmap`.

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
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.buffer_callback import buffer_callback

from .. import _core, _types
from .._core import Call
from .._general import by_name, operation_in
from .._keys import KeyIndex
from .._libraries import CPU, NUMPY, Array, Library, describe
from .._libraries.jax import NO_64_BITS, type_rules
from .._min_count import counted_call
from .._request import DIRECT, Request
from .._types import TYPES, Type
from .gradients import Copies, pull_back, sum_to_shape

_Shape = tuple[int, ...]
_NARROWED = {"int64": "int32", "uint64": "uint32", "float64": "float32", "complex128": "complex64"}
#: DLPack's numbers for the devices.
_DLPACK_CPU, _DLPACK_CUDA = 1, 2
#: The one value of every stand-in.
_ZERO = np.zeros(1, np.complex128)


class _Form(NamedTuple):
    """An operand or a result, less the axes that `vmap` adds."""

    shape: _Shape
    type: Type


class _Operands(NamedTuple):
    """An entry for each array of a request, or None where it has none."""

    arrays: tuple[Any, ...]
    weights: Any
    where: Any
    integers: Any

    def map(self, function: Any, *others: _Operands) -> _Operands:
        def apply(first: Any, *rest: Any) -> Any:
            return None if first is None else function(first, *rest)

        arrays, *singles = zip(self, *others, strict=True)
        return _Operands(tuple(map(apply, *arrays)), *(apply(*each) for each in singles))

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

    def array(self, address: int, shape: _Shape, strides: _Shape | None, element: Type) -> Array:
        memory = address, shape, strides, element.size
        return Array(
            self, None, memory, shape, element, self.device, self.stream, type_rules=self.rules
        )

    def describe(self, array: Any, stream: int | None) -> Array:
        raise NotImplementedError

    def empty(self, like: Array, shape: _Shape, element: Type) -> Array:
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

    def empty(self, like: Array, shape: _Shape, element: Type) -> Array:
        self.results.append(_Form(tuple(shape), element))
        if len(self.results) == self.count:
            raise _Stop
        return self.stand_in(self.results[-1])


def _scalars(request: Request) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    """Each operator's `initial` and `fill_value`, in its own type.

    They are cast while JAX traces, because XLA's threads flush subnormal numbers to zero.
    """
    r = request
    checked = counted_call(
        operation_in(r),
        lambda each: Call(each, r.arrays, r.dtype, None, r.initial, r.where, None, 0, r.weights),
        r.min_count,
        r.fill_value,
    )
    parts = checked.prepared.parts

    def decoded(encoded: bytes | None, element: Type) -> Any:
        return None if encoded is None else np.frombuffer(encoded, element.dtype)[0]

    return (
        tuple(map(decoded, checked.inits or (), (part.result for part in parts))),
        tuple(map(decoded, checked.fills if r.min_count else (), (part.output for part in parts))),
    )


def _strides(shape: _Shape) -> _Shape:
    """Row-major, and 0 for an axis that may be broadcast."""
    return tuple(0 if n == 1 else math.prod(shape[k + 1 :]) for k, n in enumerate(shape))


def _address(buffer: Any) -> int:
    return int(_core.dlpack_memory(buffer.__dlpack__())[0])


@dataclass(frozen=True)
class _Callback:
    """What XLA calls. Outside `jit`, JAX compiles once for all callbacks that are equal."""

    #: It has no operands, and its axes count from 0.
    request: Request = field(compare=False)
    #: Equal only for requests that give the same bits.
    identity: object
    operands: _Operands
    results: tuple[_Form, ...]
    #: That of the values, once they are broadcast together.
    shape: _Shape
    rules: int

    def __call__(self, context: Any, results: Sequence[Any], buffers: _Operands) -> None:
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
        buffers: _Operands,
        mapped: _Shape,
        index: _Shape,
    ) -> None:
        """Do the one entry of the mapped axes at `index`, or with no index, all of them."""
        front = () if index else mapped

        def start(form: _Form, buffer: Any) -> int:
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
        axis, shift = self.request.axis, len(front)
        axis = tuple(k + shift for k in axis) if isinstance(axis, tuple) else axis + shift
        DIRECT[self.request.verb](found.into(self.request)._replace(axis=axis))

    def apply(self, operands: _Operands) -> tuple[Any, ...]:
        """The traced results, with no gradient."""
        results = [jax.ShapeDtypeStruct(each.shape, each.type.dtype) for each in self.results]
        # NumPy's arrays travel as bytes, since JAX would round those of 64 bits.
        sent = operands.map(lambda x: x if _is_jax(x) else x.reshape(-1).view(np.uint8))
        found = buffer_callback(self, results, vmap_method="expand_dims")(sent)
        return tuple(_varying_with(each, operands) for each in found)


def _is_jax(value: object) -> bool:
    return isinstance(value, jax.Array)


def _varying_with(array: Any, others: object) -> Any:
    """Mark an array as differing over each axis of `shard_map` that any of the others does.

    JAX takes a callback's results to be alike on all devices, and would sum their gradients.
    """

    def axes(tree: object) -> set[Any]:
        types = (jax.typeof(x) for x in jax.tree.leaves(tree) if _is_jax(x))
        return {name for each in types for name in each.manual_axis_type.varying}

    missing = axes(others) - axes(array)
    return jax.lax.pcast(array, tuple(missing), to="varying") if missing else array


def _operand(value: Any) -> Any:
    """An array of JAX, or a row-major copy in NumPy that later writes do not reach."""
    if isinstance(value, jax.core.Tracer):
        return value
    if _is_jax(value):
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


def _operands_of(request: Request) -> _Operands:
    where, integers = request.where, request.integers
    if where is True:
        where = None
    elif not hasattr(where, "shape") or isinstance(where, np.generic):
        where = _operand(where).astype(bool)
    if isinstance(integers, KeyIndex):
        if integers._places.device != CPU:
            raise TypeError("a KeyIndex on a GPU does not go with tracing; pass its keys and size")
        integers = None
    elif isinstance(integers, (list, tuple)) and not integers:
        integers = np.empty(0, np.int32)
    return _Operands(request.arrays, request.weights, where, integers).map(_operand)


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
    keys = np.asarray(keys)
    return int(keys.max()) + 1 if keys.dtype.kind in "iu" and (keys >= 0).any() else 0


def _shape_of(operands: _Operands) -> _Shape:
    values = *operands.arrays, operands.weights
    return np.broadcast_shapes(*(each.shape for each in values if each is not None))


def _callback_for(request: Request, operands: _Operands) -> _Callback:
    r, rules = request, type_rules()
    forms = operands.map(lambda x: _Form(tuple(x.shape), _types.of_dtype(x.dtype)))
    library = _StandIns(rules, len(operation_in(r).operators))
    trial = forms.map(library.stand_in).into(r)
    with suppress(_Stop):
        DIRECT[r.verb](trial)
    shape = _shape_of(operands)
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
    return _Callback(plain, identity, forms, tuple(library.results), shape, rules)


@partial(jax.custom_vjp, nondiff_argnums=(2, 3))
def _take(values: Any, indices: Any, axis: int, size: int) -> Any:
    return jnp.take(values, indices, axis, mode="clip")


def _take_back(axis: int, size: int, indices: Any, cotangent: Any) -> tuple[Any, None]:
    return perform(Request("keys", "sum", (cotangent,), axis, integers=indices, size=size)), None


@partial(jax.custom_vjp, nondiff_argnums=(1, 2))
def _broadcast(values: Any, own: _Shape, shape: _Shape) -> Any:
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
def _gradients(callback: _Callback, operands: _Operands, results: Any, cotangents: Any) -> Any:
    """Compiled apart, so that XLA fuses and rounds its formulas alike in and out of `jit`."""
    apart = jax.lax.optimization_barrier
    operands, results, cotangents = apart((operands, results, cotangents))
    found = pull_back(jnp, operands.into(callback.request), results, cotangents, _COPIES)
    return apart(jax.tree.map(lambda x: _varying_with(x, operands), found))


def _differentiable(callback: _Callback, operands: _Operands) -> tuple[Any, ...]:
    """The traced results, whose gradients are traced calls too."""
    constants = operands.map(lambda x: False if _is_jax(x) else x)

    def with_constants(traced: _Operands) -> _Operands:
        return constants.map(lambda constant, x: constant if x is None else x, traced)

    def primal(traced: _Operands) -> tuple[Any, ...]:
        return callback.apply(with_constants(traced))

    def forward(traced: _Operands) -> tuple[Any, Any]:
        results = reduction(traced)
        return results, (traced, results)

    def backward(kept: tuple[_Operands, Any], cotangents: tuple[Any, ...]) -> tuple[_Operands]:
        traced, results = kept
        given = with_constants(traced)
        if isinstance(given.integers, np.ndarray) and given.integers.dtype == np.int64:
            # Where JAX has no 64-bit integers, a negative key could wrap into the range.
            given = given._replace(integers=given.integers.clip(-1, None))
        cotangents = tuple(None if x.dtype == jax.dtypes.float0 else x for x in cotangents)
        of_arrays, of_weights = _gradients(callback, given, results, cotangents)
        found = _Operands(of_arrays, of_weights, None, None)
        return (traced.map(lambda _, gradient: gradient, found),)

    reduction = jax.custom_vjp(primal)
    reduction.defvjp(forward, backward)
    traced = operands.map(lambda x: _varying_with(x, operands) if _is_jax(x) else None)
    return tuple(reduction(traced))


def _flattened(operands: _Operands) -> _Operands:
    shape = _shape_of(operands)
    return operands.map(lambda x: (jnp if _is_jax(x) else np).broadcast_to(x, shape).reshape(-1))


def _perform_on(request: Request, operands: _Operands) -> tuple[Any, ...]:
    callback = _callback_for(request, operands)
    if any(each.type.is_inexact for each in callback.results):
        return _differentiable(callback, operands)
    return callback.apply(operands.map(lambda x: jax.lax.stop_gradient(x) if _is_jax(x) else x))


def perform(request: Request) -> Any:
    """What the caller gets, where some array of the request is a tracer."""
    _require_traceable(request)
    operation, operands = operation_in(request), _operands_of(request)
    if request.verb == "keys" and request.size is None and operands.integers is not None:
        request = request._replace(size=_count_of_keys(operands.integers))
    rank = len(_shape_of(operands))
    gives_position = request.verb == "axes" and any(x.gives_position for x in operation.operators)
    if request.verb == "prefixes" and request.axis is None:
        results = _perform_on(request._replace(axis=0), _flattened(operands))
    elif gives_position and (request.axis is None or rank == 0):
        # A position counts along one axis or along all, and `vmap` may add more.
        results = _perform_on(request, _flattened(operands))
        results = tuple(each.reshape((1,) * rank if request.keepdims else ()) for each in results)
    else:
        results = _perform_on(request, operands)
    return results if operation.several else results[0]
