"""CuPy arrays."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import cupy
from numpy.typing import NDArray

from .. import _core, _types
from .._operators import Shortcut
from .._types import Type
from .base import Array, Library
from .numpy import dtype_of


@dataclass
class _Stream:
    handle: int

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.handle


class Cupy(Library):
    def describe(self, array: Any, stream: int | None) -> Array:
        device = array.data.device_id
        if stream is None:
            stream = cupy.cuda.get_current_stream(device).ptr
        memory = array.data.ptr, array.shape, array.strides, 1
        return Array(self, array, memory, array.shape, _types.of_dtype(array.dtype), device, stream)

    def empty(self, like: Array, shape: tuple[int, ...], element: Type) -> Array:
        with like.owner.device:
            return self.describe(cupy.empty(shape, dtype_of(element)), like.stream)

    def upload(self, like: Array, host: NDArray[Any]) -> Array:
        with like.owner.device:
            return self.describe(cupy.asarray(host), like.stream)

    @contextmanager
    def on_stream(self, like: Array) -> Iterator[None]:
        with like.owner.device, cupy.cuda.Stream.from_external(_Stream(like.stream)):
            yield

    def shortcut(
        self, like: Array, program: _core.CpuProgram | _core.GpuProgram, result: Array
    ) -> Shortcut | None:
        assert isinstance(program, _core.GpuProgram)
        device, dtype, run, empty = like.device, result.owner.dtype, program.run, cupy.ndarray
        current_device, current_stream = cupy.cuda.runtime.getDevice, cupy.cuda.get_current_stream

        def call(x: Any, axis: Any, keepdims: bool, correction: float) -> Any:
            shape, data = x.shape, x.data
            if not shape or 0 in shape or not data.device_id == device == current_device():
                return None
            out = empty(_core.result_shape(shape, axis, keepdims), dtype)
            memory, stream = (data.ptr, shape, x.strides, 1), current_stream(device).ptr
            run(memory, None, axis, None, correction, None, (out.data.ptr,), stream)
            return out

        return call


LIBRARY = Cupy()
