"""What lanefold needs of an array library."""

from __future__ import annotations

import itertools
import math
import operator
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _lifetimes
from .._types import PLAIN, Form, Type

#: The device of an array in host memory.
CPU = -1

#: An array as the native module takes it: NumPy's own, or (address, shape, strides, bytes in a
#: stride's unit), whose strides may be None for row-major. A tensor's has a fifth field, the bytes
#: that its storage has from the address on.
Memory = NDArray[Any] | tuple[Any, ...]


@dataclass(slots=True)
class Array:
    """An array of any library."""

    library: Library
    #: The library's object, which keeps the memory alive.
    owner: Any
    memory: Memory
    shape: tuple[int, ...]
    type: Type
    device: int = CPU
    #: The stream on which it is ready to be used.
    stream: int = 0
    form: Form = PLAIN
    #: Arrays with the same number get the same result types from their libraries.
    type_rules: int = 0
    writable: bool = True
    #: A masked array's mask, which marks the values to leave out.
    hidden: NDArray[np.bool_] | None = None
    #: Whether the caller named `stream`, so that the library does not know of it.
    names_stream: bool = False

    def placed(self, axes: Sequence[int], rank: int) -> Array:
        """A view with `rank` axes, of which `axes` are this one's. The others have extent 1."""

        def spread(entries: Sequence[int], filler: int) -> tuple[int, ...]:
            given = dict(zip(axes, entries, strict=True))
            return tuple(given.get(k, filler) for k in range(rank))

        def view(array: NDArray[Any]) -> NDArray[Any]:
            return np.moveaxis(array[(..., *[None] * (rank - len(axes)))], range(len(axes)), axes)

        shape = spread(self.shape, 1)
        if isinstance(self.memory, np.ndarray):
            memory: Memory = view(self.memory)
        else:
            address, _, strides, *rest = self.memory
            strides = strides or [math.prod(self.shape[k + 1 :]) for k in range(len(axes))]
            memory = address, shape, spread(strides, 0), *rest
        hidden = view(self.hidden) if self.hidden is not None and self.hidden.ndim else self.hidden
        return replace(self, memory=memory, shape=shape, hidden=hidden)

    def flattened(self) -> Array | None:
        """A view with one axis of an array that is not NumPy's, if its strides allow one."""
        size = math.prod(self.shape)
        if isinstance(self.memory, np.ndarray):
            is_view = self.memory.flags.c_contiguous
            return replace(self, memory=self.memory.ravel(), shape=(size,)) if is_view else None
        address, _, strides, *rest = self.memory
        axes = [axis for axis in zip(self.shape, strides or (), strict=False) if axis[0] > 1]
        if any(outer != extent * step for (_, outer), (extent, step) in itertools.pairwise(axes)):
            return None
        memory = address, (size,), (axes[-1][1],) if axes else None, *rest
        return replace(self, memory=memory, shape=(size,))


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

    is_eager = False

    @abstractmethod
    def describe(self, array: Any, stream: int | None) -> Array:
        """Refuse an array whose meaning would be lost. Without `stream`, use the library's own."""

    @abstractmethod
    def empty(self, like: Array, shape: tuple[int, ...], element: Type) -> Array:
        """A new row-major array."""

    def require_constant(self, scalar: Any, name: str) -> None:  # noqa: B027
        """Refuse an array that would lose a gradient, or its place in a trace, as a number."""

    def upload(self, like: Array, host: NDArray[Any]) -> Array:
        """A copy on the GPU."""
        raise NotImplementedError

    def on_stream(self, like: Array) -> AbstractContextManager[Any]:
        """Have the library allocate and copy on a stream that the caller named."""
        return nullcontext()

    def result_type(self, natural: Type, widened: bool) -> Type:
        """A result's type, where NumPy's is `natural`. With `widened`, the operator chose that."""
        return natural

    def hold(self, read: list[Array], written: list[Array]) -> None:
        """Keep the memory of a GPU call's arrays from reuse until the call has ended.

        A library orders reuse with the work on its own stream, but not on one that is named.
        """
        if read[0].names_stream:
            _lifetimes.hold(read[0].device, read[0].stream, [*read, *written])

    def deliver(self, result: Array, like: Array) -> Any:
        """What the caller gets for a new array, which queued work writes."""
        return result.owner

    def wrote(self, out: Array) -> None:  # noqa: B027
        """Note that an array of the caller's has changed."""


class EagerLibrary(Library):
    """A library whose arrays need no `hold` on its own stream, and no `deliver`.

    There the native module calls only `allocate`, which spares a small call a fifth of its time.
    """

    is_eager = True

    @abstractmethod
    def allocate(self, like: Array, shape: tuple[int, ...], element: Type) -> tuple[Any, int]:
        """A new row-major array, and its address."""

    def empty(self, like: Array, shape: tuple[int, ...], element: Type) -> Array:
        owner, address = self.allocate(like, shape, element)
        memory = address, shape, None, element.size
        return Array(self, owner, memory, shape, element, like.device, like.stream)
