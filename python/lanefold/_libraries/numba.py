"""Numba's device arrays, which are read through the CUDA array interface."""

from __future__ import annotations

from typing import Any

import numpy as np
from numba import cuda
from numpy.typing import NDArray

from .. import _core, _types
from .._types import Type
from .base import Array, Library


class Numba(Library):
    def describe(self, array: Any, stream: int | None) -> Array:
        interface = array.__cuda_array_interface__
        if interface.get("mask") is not None:
            raise TypeError("lanefold does not read a CUDA array's mask")
        dtype = np.dtype(getattr(array, "dtype", interface["typestr"]))
        if not dtype.isnative:
            raise TypeError(
                "lanefold does not reduce a byte-swapped array on a GPU; write "
                "x.astype(x.dtype.newbyteorder('=')) before you copy it there"
            )
        (address, read_only), shape = interface["data"], tuple(interface["shape"])
        device = _core.device_of(address) if address else cuda.get_current_device().id
        own = interface.get("stream")
        if stream is None:
            stream = own or 0
        elif own and own != stream:
            _core.Marker(device, own).precede(stream)
        # Numba's interface calls a broadcast array contiguous, so its own strides come first.
        is_numbas = getattr(array, "__cuda_ndarray__", False)
        strides = array.strides if is_numbas else interface.get("strides")
        memory = (
            address,
            shape,
            tuple(strides) if strides else None,
            1 if strides else dtype.itemsize,
        )
        element = _types.of_dtype(dtype)
        return Array(self, array, memory, shape, element, device, stream, writable=not read_only)

    def empty(self, like: Array, shape: tuple[int, ...], element: Type) -> Array:
        with cuda.gpus[like.device]:
            array = cuda.device_array(shape, element.dtype, stream=self.stream(like.stream))
        return self.describe(array, like.stream)

    def upload(self, like: Array, host: NDArray[Any]) -> Array:
        with cuda.gpus[like.device]:
            array = cuda.to_device(np.array(host, order="C"), stream=self.stream(like.stream))
        return self.describe(array, like.stream)

    def wrote(self, out: Array) -> None:
        own = out.owner.__cuda_array_interface__.get("stream")
        if own and own != out.stream:
            _core.Marker(out.device, out.stream).precede(own)

    @staticmethod
    def stream(handle: int) -> Any:
        """Numba's object for a stream."""
        return cuda.external_stream(handle) if handle else 0


LIBRARY = Numba()
