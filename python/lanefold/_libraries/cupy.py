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
from .base import Array, Library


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
        if like.device != cupy.cuda.runtime.getDevice():
            with like.owner.device:
                return self.empty(like, shape, element)
        array = cupy.ndarray(shape, element.dtype)
        memory = array.data.ptr, shape, None, element.size
        return Array(self, array, memory, shape, element, like.device, like.stream)

    def upload(self, like: Array, host: NDArray[Any]) -> Array:
        with like.owner.device:
            return self.describe(cupy.asarray(host), like.stream)

    @contextmanager
    def on_stream(self, like: Array) -> Iterator[None]:
        with like.owner.device, cupy.cuda.Stream.from_external(_Stream(like.stream)):
            yield


LIBRARY = Cupy()
