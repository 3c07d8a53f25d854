"""JAX arrays. JAX shows no stream, so DLPack orders the work before and after ours."""

from __future__ import annotations

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from .. import _core, _types
from .._types import Type
from .base import CPU, Array, Library
from .numpy import dtype_of

#: DLPack's number for CUDA's legacy default stream, which is also the driver's.
_DEFAULT_STREAM = 1


@dataclass
class _Held:
    """An array, and the capsule that keeps JAX from moving or donating its memory."""

    array: Any
    capsule: object = None


@dataclass
class _Written:
    """An array that is ready once a marker has passed."""

    array: Any
    marker: _core.Marker

    def __dlpack_device__(self) -> Any:
        return self.array.__dlpack_device__()

    def __dlpack__(self, *, stream: int | None = None, **options: Any) -> Any:
        self.marker.precede(stream or _DEFAULT_STREAM)
        return self.array.__dlpack__(stream=stream, **options)


@lru_cache(maxsize=256)
def _maker(shape: tuple[int, ...], element: Type, device: Any) -> Any:
    """Makes new arrays, in a fraction of the time that `jax.numpy.empty` takes."""
    there = jax.sharding.SingleDeviceSharding(device)
    return jax.jit(lambda: jax.numpy.zeros(shape, dtype_of(element)), out_shardings=there)


def _hold_until(marker: _core.Marker, arrays: list[Array]) -> None:
    while not marker.has_passed():
        time.sleep(0.001)
    arrays.clear()


class Jax(Library):
    def __init__(self) -> None:
        self._holder = ThreadPoolExecutor(1, "lanefold")

    def describe(self, array: Any, stream: int | None) -> Array:
        if isinstance(array, jax.core.Tracer):
            raise TypeError(
                "lanefold does not reduce a value that JAX is tracing; call it outside jit, grad "
                "and vmap, or write jax.pure_callback(lf.sum, result_shape, x)"
            )
        device, *others = array.devices()
        if others:
            raise TypeError(
                "lanefold does not reduce an array on several devices; write "
                "jax.device_put(x, jax.devices()[0])"
            )
        element = _types.of_dtype(array.dtype)
        if device.platform == "cpu":
            return Array(
                self, _Held(array), np.asarray(array), array.shape, element, writable=False
            )
        kind, number = array.__dlpack_device__()
        if kind.name != "kDLCUDA":
            raise TypeError(f"lanefold cannot read {device}; write numpy.asarray(x)")
        stream = stream or _DEFAULT_STREAM
        held = _Held(array, array.__dlpack__(stream=stream))
        memory = _core.dlpack_memory(held.capsule)
        return Array(self, held, memory, array.shape, element, number, stream, writable=False)

    def empty(self, like: Array, shape: tuple[int, ...], element: Type) -> Array:
        if like.device == CPU:
            data = np.empty(shape, dtype_of(element))
            return Array(self, data, data, shape, element)
        with jax.ensure_compile_time_eval():
            blank = _maker(shape, element, like.owner.array.device)()
        return self.describe(blank, like.stream)

    def upload(self, like: Array, host: NDArray[Any]) -> Array:
        # Where JAX has no 64-bit integers, it would wrap large offsets.
        with jax.enable_x64(True):
            return self.describe(jax.device_put(host, like.owner.array.device), like.stream)

    def result_type(self, natural: Type, widened: bool) -> Type:
        return _types.of_dtype(jax.dtypes.canonicalize_dtype(dtype_of(natural)))

    def hold(self, arrays: list[Array]) -> None:
        # JAX knows nothing of our stream, and would reuse memory that a kernel has yet to touch.
        first = arrays[0]
        if first.device != CPU:
            self._holder.submit(_hold_until, _core.Marker(first.device, first.stream), arrays)

    def deliver(self, result: Array, like: Array) -> Any:
        if result.device == CPU:
            return jax.device_put(result.owner, like.owner.array.device)
        marker = _core.Marker(result.device, result.stream)
        return jax.dlpack.from_dlpack(_Written(result.owner.array, marker))


LIBRARY = Jax()
