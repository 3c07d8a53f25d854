"""CuPy arrays."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import cupy
from numpy.typing import NDArray

from .. import _types
from .._types import Type
from .base import Array, EagerLibrary


@dataclass
class _Stream:
    handle: int

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.handle


class Cupy(EagerLibrary):
    def describe(self, array: Any, stream: int | None) -> Array:
        data, shape = array.data, array.shape
        device = data.device_id
        if stream is None:
            stream = cupy.cuda.get_current_stream(device).ptr
        memory = data.ptr, shape, array.strides, 1
        return Array(self, array, memory, shape, _types.of_dtype(array.dtype), device, stream)

    def allocate(self, like: Array, shape: tuple[int, ...], element: Type) -> tuple[Any, int]:
        if like.device != cupy.cuda.runtime.getDevice():
            with like.owner.device:
                return self.allocate(like, shape, element)
        array = cupy.ndarray(shape, element.dtype)
        return array, array.data.ptr

    def upload(self, like: Array, host: NDArray[Any]) -> Array:
        with like.owner.device:
            return self.describe(cupy.asarray(host), like.stream)

    @contextmanager
    def on_stream(self, like: Array) -> Iterator[None]:
        with like.owner.device, cupy.cuda.Stream.from_external(_Stream(like.stream)):
            yield


LIBRARY = Cupy()
