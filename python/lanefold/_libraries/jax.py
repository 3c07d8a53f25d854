"""JAX arrays. JAX shows no stream, so DLPack orders the work before and after ours."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from .. import _core, _lifetimes, _types
from .._needs_adapter import needs_adapter
from .._types import BOOL, PLAIN, Type
from .base import CPU, Array, Library, Memory

#: DLPack's number for CUDA's legacy default stream, which is also the driver's.
_DEFAULT_STREAM = 1
#: An array's `type_rules`, unless 64 bits are enabled.
NO_64_BITS = 2


def type_rules() -> int:
    """Those of JAX's arrays, as this thread has JAX configured."""
    return 0 if jax.config.jax_enable_x64 else NO_64_BITS


@dataclass
class _Held:
    """An array, and the capsule that keeps JAX from moving or donating its memory."""

    array: Any
    capsule: object = None
    #: Of a result, once the work that writes it is queued.
    view: Any = None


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


_all_on = lru_cache(maxsize=256)(jax.sharding.SingleDeviceSharding)


def _from_host(data: NDArray[Any], device: Any) -> Any:
    """`jax.device_put`, in less than half its time."""
    with jax.transfer_guard_host_to_device("allow"):  # A guard is meant for the caller's own.
        return jax.make_array_from_callback(data.shape, _all_on(device), lambda _: data)


@lru_cache(maxsize=256)
def _maker(shape: tuple[int, ...], element: Type, device: Any) -> Any:
    """Makes new arrays, in a fraction of the time that `jax.numpy.empty` takes."""
    zeros = jax.jit(lambda: jax.numpy.zeros(shape, element.dtype), out_shardings=_all_on(device))
    # Traced under `ensure_compile_time_eval`, the zeros would be a constant that JAX keeps.
    return zeros.lower().compile()


#: JAX's stream waits for this function's argument, and so does all that JAX runs later.
_wait_for = jax.jit(lambda _: False, keep_unused=True)


class Jax(Library):
    def describe(self, array: Any, stream: int | None) -> Array:
        if isinstance(array, jax.core.Tracer):
            raise needs_adapter(
                "jax",
                "an Accumulator, a KeyIndex or a call with comm takes no value that JAX is "
                "tracing; use it outside jit, grad and vmap",
            )
        device, *others = array.devices()
        if others:
            raise TypeError(
                "lanefold does not reduce an array on several devices; write "
                "jax.device_put(x, jax.devices()[0])"
            )
        element = _types.of_dtype(array.dtype)
        rules = type_rules()
        if device.platform == "cpu":
            memory: Memory = np.asarray(array)
            return Array(
                self, _Held(array), memory, array.shape, element, CPU, 0, PLAIN, rules, False
            )
        kind, number = array.__dlpack_device__()
        if kind.name != "kDLCUDA":
            raise TypeError(f"lanefold cannot read {device}; write numpy.asarray(x)")
        stream = stream or _DEFAULT_STREAM
        held = _Held(array, array.__dlpack__(stream=stream))
        memory = _core.dlpack_memory(held.capsule)
        return Array(self, held, memory, array.shape, element, number, stream, PLAIN, rules, False)

    def require_constant(self, scalar: Any, name: str) -> None:
        if isinstance(scalar, jax.core.Tracer):
            raise TypeError(f"{name} must be a constant, not a value that JAX is tracing")

    def empty(self, like: Array, shape: tuple[int, ...], element: Type) -> Array:
        if like.device == CPU:
            data = np.empty(shape, element.dtype)
            return Array(self, data, data, shape, element)
        return self.describe(_maker(shape, element, like.owner.array.device)(), like.stream)

    def upload(self, like: Array, host: NDArray[Any]) -> Array:
        # Where JAX has no 64-bit integers, it would wrap large offsets.
        with jax.enable_x64(True):
            return self.describe(jax.device_put(host, like.owner.array.device), like.stream)

    def result_type(self, natural: Type, widened: bool) -> Type:
        return _types.of_dtype(jax.dtypes.canonicalize_dtype(natural.dtype))

    def hold(self, read: list[Array], written: list[Array]) -> None:
        # JAX knows nothing of our stream. It refuses to donate an array while a capsule has it, so
        # the capsules go, and JAX's own stream waits for ours before it can write to the memory.
        first = read[0]
        ours = written and written[0].library is self
        result = written[0] if ours else self.empty(first, (), BOOL)
        with jax.ensure_compile_time_eval():
            _wait_for(self._ready(result))
        owners = [a.owner.array if a.library is self else a for a in (*read, *written)]
        _lifetimes.hold(first.device, first.stream, owners)

    def deliver(self, result: Array, like: Array) -> Any:
        if result.device == CPU:
            return _from_host(result.owner, like.owner.array.device)
        return self._ready(result)

    @staticmethod
    def _ready(result: Array) -> Any:
        """A view of a new array, which JAX reads only after the work now on our stream."""
        held = result.owner
        if held.view is None:
            marker = _core.Marker(result.device, result.stream)
            held.view = jax.dlpack.from_dlpack(_Written(held.array, marker))
        return held.view


LIBRARY = Jax()
