"""What lanefold needs of an array library."""

from __future__ import annotations

import operator
from abc import ABC, abstractmethod
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core, _lifetimes
from .._operators import Shortcut
from .._programs import Form
from .._types import BFLOAT16, Type

#: The device of an array in host memory.
CPU = -1
PLAIN = Form()


@dataclass(slots=True)
class Array:
    """An array of any library."""

    library: Library
    #: The library's object, which keeps the memory alive.
    owner: Any
    #: As the native module takes it.
    memory: Any
    shape: tuple[int, ...]
    type: Type
    device: int = CPU
    #: The stream on which it is ready to be used.
    stream: int = 0
    form: Form = PLAIN
    writable: bool = True
    #: A masked array's mask, which marks the values to leave out.
    hidden: NDArray[np.bool_] | None = None

    def on_host(self) -> NDArray[Any]:
        """A NumPy view of its host memory. Integers stand in for bfloat16, which NumPy may lack."""
        if isinstance(self.memory, np.ndarray):
            return self.memory.view("u2") if self.type is BFLOAT16 else self.memory
        address, shape, strides, unit = self.memory
        interface = {
            "data": (address, False),
            "shape": tuple(shape),
            "strides": strides and tuple(unit * stride for stride in strides),
            "typestr": np.dtype("u2" if self.type is BFLOAT16 else self.type.name).str,
            "version": 3,
        }
        if 0 in shape:  # It may have no address.
            return np.empty(shape, interface["typestr"])
        return np.asarray(SimpleNamespace(__array_interface__=interface, owner=self.owner))

    def within(self, index: Any) -> Array:
        """The part of a host array that slices pick."""
        data = self.on_host()[index]
        return Array(self.library, data, data, data.shape, self.type)


def handle_of(stream: Any) -> int:
    """The driver's handle of a stream of any library."""
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1])
    for attribute in ("cuda_stream", "ptr"):
        if hasattr(stream, attribute):
            return int(getattr(stream, attribute))
    if isinstance(stream, bool) or not hasattr(stream, "__index__"):
        raise TypeError(f"stream must be a CUDA stream or its handle, not {type(stream).__name__}")
    handle = operator.index(stream)
    if handle not in (0, 1, 2) and not 1 << 16 <= handle < 1 << 63:
        raise ValueError(f"stream={handle} is not the handle of a CUDA stream")
    return handle


class Library(ABC):
    """An array library. `like` is an array of it, whose device and stream new arrays take."""

    @abstractmethod
    def describe(self, array: Any, stream: int | None) -> Array:
        """Refuse an array whose meaning would be lost. Without `stream`, use the library's own."""

    @abstractmethod
    def empty(self, like: Array, shape: tuple[int, ...], element: Type) -> Array:
        """A new row-major array."""

    def upload(self, like: Array, host: NDArray[Any]) -> Array:
        """A copy on the GPU."""
        raise NotImplementedError

    def on_stream(self, like: Array) -> AbstractContextManager[Any]:
        """Have the library allocate and copy on a stream that the caller named."""
        return nullcontext()

    def result_type(self, natural: Type, widened: bool) -> Type:
        """A result's type, where NumPy's is `natural`. `widened` marks a sum's or product's own."""
        return natural

    def hold(self, read: list[Array], written: list[Array], names_stream: bool) -> None:
        """Keep the memory of a GPU call's arrays from reuse until the call has ended.

        A library orders reuse with the work on its own stream, but not on one that is named.
        """
        if names_stream:
            _lifetimes.hold(read[0].device, read[0].stream, [*read, *written])

    def deliver(self, result: Array, like: Array) -> Any:
        """What the caller gets for a new array, which queued work writes."""
        return result.owner

    def wrote(self, out: Array) -> None:  # noqa: B027
        """Note that an array of the caller's has changed."""

    def shortcut(
        self, like: Array, program: _core.CpuProgram | _core.GpuProgram, result: Array
    ) -> Shortcut | None:
        """A quicker way to repeat a call on any array of this class and dtype."""
        return None
