"""Stands in for `numba.cuda.Reduce` and `numba.cuda.reduce`, with their behaviour."""

from __future__ import annotations

import functools as _functools
import typing as _typing

import numpy as _np

from . import _core, _extras, _function, _hints, _libraries, _operation

__all__ = ["Reduce", "reduce"]


def _on_device(array: _typing.Any, stream: int) -> _libraries.Array:
    if hasattr(array, "__cuda_array_interface__") and not _libraries.is_known(array):
        return _libraries.named("numba").describe(array, stream)
    return _libraries.describe(array, stream or None)


def _head(x: _libraries.Array, size: int) -> _libraries.Array:
    """`x[:size]`. Not every device array has slices, and Numba's are slow to make."""
    if isinstance(x.memory, _np.ndarray):
        return _libraries.describe(x.memory[:size])
    x.shape = (len(range(x.shape[0])[:size]),)
    x.memory = x.memory[0], x.shape, *x.memory[2:]
    return x


class Reduce:
    """A reduction by an associative function of two values, which is compiled at first use."""

    def __init__(self, functor: _hints.ScalarFunction) -> None:
        if not callable(functor):
            raise TypeError(f"Reduce needs a function of two values, not {type(functor).__name__}")
        self._functor = functor

    def __reduce__(self) -> tuple[type, tuple[_hints.ScalarFunction]]:
        return type(self), (self._functor,)

    @_functools.cached_property
    def _fold(self) -> _operation.Operation:
        return _operation.Operation((_function.operator_of(self._functor),))

    def __call__(
        self,
        arr: _typing.Any,
        size: int | None = None,
        res: _typing.Any = None,
        init: _typing.Any = 0,
        stream: _typing.Any = 0,
    ) -> _typing.Any:
        """Reduce `arr[:size]`, a host or device array of one dimension, in its own type.

        `init` is cast to that type, and combined once. The result is a host scalar; or, with `res`,
        a device array, it goes to `res[0]` with no wait and the call gives None. Host input is
        copied to the GPU, or reduced on the CPU if there is none.
        """
        handle = _libraries.handle_of(0 if stream is None else stream)
        if hasattr(arr, "__cuda_array_interface__"):
            x = _on_device(arr, handle)
        else:
            x = _libraries.describe(arr)
        if len(x.shape) != 1:
            raise TypeError("only support 1D array")
        if x.hidden is not None:
            raise TypeError(
                "Reduce does not take a masked array; write arr[:size].compressed(), with no size"
            )
        if size is not None:
            x = _head(x, size)
        target = None if res is None else self._first_of(res, x.stream or handle)
        if x.library is _libraries.NUMPY and _core.has_gpu():
            x = self._uploaded(x, handle, target)
        dtype = x.type.dtype
        out: object = target
        if target is not None:
            if target.device != x.device:
                raise ValueError("res is not on the device of the array")
            x.names_stream = handle != 0 or target.library is not x.library
        elif x.device == _libraries.CPU:
            out = _np.empty((), dtype)
        call = _core.Call(self._fold, (x,), None, out, dtype.type(init), True, None, 0)
        if out is None:
            (program,) = call.prepared.programs
            return _np.frombuffer(call.result_on_host(program, x.type.size), dtype)[0]
        (result,) = call.over_axes(None, False)
        return result[()] if target is None else None

    @staticmethod
    def _first_of(res: _typing.Any, stream: int) -> _libraries.Array:
        if not hasattr(res, "__cuda_array_interface__"):
            raise TypeError("res must be a device array; leave it out to get a host scalar")
        target = _on_device(res, stream)
        if len(target.shape) != 1 or target.shape == (0,) or not target.writable:
            raise ValueError("res must be writable, with one dimension and at least one element")
        target.shape, target.memory = (), (target.memory[0], (), None, 1)
        return target

    @staticmethod
    def _uploaded(
        x: _libraries.Array, stream: int, target: _libraries.Array | None
    ) -> _libraries.Array:
        cuda = _extras.import_extra("numba.cuda", "numba")
        device = target.device if target else cuda.get_current_device().id
        like = _libraries.Array(
            _libraries.named("numba"), None, x.memory, (), x.type, device, stream
        )
        return _libraries.beside(like, x.owner, "arr")


reduce = Reduce
