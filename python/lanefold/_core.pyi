import enum
from collections.abc import Callable, Sequence
from typing import Any

# An object with a buffer, or (address, shape, strides or None, bytes in a stride's unit).
_Memory = Any

__version__: str

class Element(enum.Enum): ...  # type: ignore[misc]
class Name(enum.Enum): ...  # type: ignore[misc]

class CpuProgram:
    def __init__(
        self,
        stored: Element,
        byte_swapped: bool,
        negated: bool,
        conjugated: bool,
        cast: Element,
        mask_hides: bool,
        /,
    ) -> None: ...
    def add_builtin(
        self,
        name: Name,
        skip_nan: bool,
        masked: bool,
        cast: Element,
        result: Element,
        output: Element,
        /,
    ) -> None: ...
    def add_function(
        self,
        halve: int,
        absorb: int,
        masked: bool,
        value: Element,
        result: Element,
        output: Element,
        /,
    ) -> None: ...
    def run(
        self,
        values: _Memory,
        mask: _Memory | None,
        axis_or_offsets: Any,
        offset_type: Element | None,
        correction: float,
        init: bytes | None,
        outputs: tuple[_Memory | int, ...],
        /,
    ) -> None: ...
    def value_types(self) -> list[Element]: ...
    def slice(self, values: _Memory, mask: _Memory | None, offset: int, /) -> bytes: ...

# (begin, end, the states of the largest subtrees)
_Forest = tuple[int, int, bytes]

class Forests:
    def __init__(self, masked_program: CpuProgram, /) -> None: ...
    @property
    def is_one_state(self) -> bool: ...
    def adopt(self, maker: CpuProgram, states: bytes, offset: int, length: int, /) -> _Forest: ...
    def merge(self, one: _Forest, other: _Forest, /) -> _Forest: ...
    def finish(self, whole: _Forest, correction: float, init: bytes | None, /) -> list[bytes]: ...
    def pack(self, rank: int, forest: _Forest, /) -> bytes: ...
    def join(self, left: bytes, right: bytes, /) -> bytes: ...
    @staticmethod
    def unpack(packet: bytes, /) -> _Forest: ...

class NumpyCall:
    def __init__(self, program: CpuProgram, empty: Callable[..., Any], dtype: Any, /) -> None: ...
    def run(self, array: Any, axis: Any, keepdims: bool, correction: float, /) -> Any: ...

class GpuProgram:
    def __init__(
        self,
        device: int,
        facts: bytes,
        stored: Element,
        outputs: Sequence[Element],
        cubin_of: Callable[[str], bytes],
        /,
    ) -> None: ...
    def run(
        self,
        values: _Memory,
        mask: _Memory | None,
        axis_or_offsets: Any,
        offset_type: Element | None,
        correction: float,
        init: bytes | None,
        outputs: tuple[_Memory | int, ...],
        stream: int,
        /,
    ) -> None: ...
    def slice(
        self, values: _Memory, mask: _Memory | None, offset: int, is_one_state: bool, stream: int, /
    ) -> bytes: ...
    def run_to_host(self, values: _Memory, init: bytes | None, stream: int, /) -> bytes: ...

class Marker:
    def __init__(self, device: int, stream: int, /) -> None: ...
    def has_passed(self) -> bool: ...
    def precede(self, stream: int, /) -> None: ...

def result_shape(shape: tuple[int, ...], axis: Any, keepdims: bool, /) -> tuple[int, ...]: ...
def from_double(value: float, element: Element, /) -> bytes: ...
def set_thread_limit(threads: int, /) -> None: ...
def thread_limit() -> int: ...
def dlpack_memory(capsule: object, /) -> _Memory: ...
def store(array: _Memory, value: bytes, device: int, stream: int, /) -> None: ...
def has_gpu() -> bool: ...
def architecture(device: int, /) -> int: ...
def device_of(address: int, /) -> int: ...
