import enum
from collections.abc import Callable
from typing import Any

from ._communicators import Communicator
from ._libraries.base import Array, Memory
from ._operation import Operation, Prepared
from ._operators import Inits

__version__: str

class Element(enum.IntEnum): ...  # type: ignore[misc]

class AxisOrder(enum.Enum):
    shared_strides = ...
    row_major = ...
    last_strides = ...

#: The bit of each trait in lanefold/operators.hpp.
TRAITS: dict[str, int]
#: Its table: name, summary, example, traits, whether it takes an init, and the results' types.
OPERATORS: list[tuple[str, str, str, int, bool, dict[Element, Element]]]

class Program: ...

class CpuProgram(Program):
    def __init__(self, hiding_masks: int, has_where: bool, /) -> None: ...
    def add_input(
        self, stored: Element, byte_swapped: bool, negated: bool, conjugated: bool, cast: Element, /
    ) -> None: ...
    def map_inputs(self, loop: int, mapped: Element, cast: Element, /) -> None: ...
    def add_builtin(
        self,
        row: int,
        skip_nan: bool,
        weighted: bool,
        cast: Element,
        result: Element,
        output: Element,
        /,
    ) -> None: ...
    def add_function(
        self,
        halve: int,
        absorb: int,
        value: Element,
        cast: Element,
        result: Element,
        output: Element,
        /,
    ) -> None: ...
    def add_counter(self, part: int, skip_nan: bool, weighted: bool, cast: Element, /) -> None: ...
    def value_types(self) -> list[Element]: ...
    def state_offsets(self) -> list[int]: ...

class GpuProgram(Program):
    def __init__(self, device: int, facts: bytes, cubin_of: Callable[[str], bytes], /) -> None: ...

class OperationBase:
    """What every call asks of an `Operation`. It also keeps what `prepare` has given."""

    several: bool

    def __init__(
        self,
        *,
        count: int,
        several: bool,
        gives_position: bool,
        needs_values: bool,
        has_statistic: bool,
        may_raise: bool,
    ) -> None:
        """`may_raise`: whether a call on the CPU may raise once it has some results."""

class Call:
    """The checked arguments of a call. It gives its results once, and masks none."""

    operation: Operation
    prepared: Prepared
    inits: Inits
    correction: float
    is_masked_array: bool
    hiding_masks: int
    has_where: bool
    order: AxisOrder
    #: For an operation that counts: the bytes of each output's `fill_value`.
    min_count: int
    fills: tuple[bytes, ...]
    shape: tuple[int, ...]
    #: The arrays of values, then `where` if there is one.
    arrays: list[Array]

    def __init__(
        self,
        operation: Operation,
        arrays: tuple[object, ...],
        dtype: object,
        out: object,
        initial: object,
        where: object,
        stream: object,
        correction: float,
        /,
        weights: object = None,
    ) -> None: ...
    def over_axes(self, axis: object, keepdims: bool, /) -> list[Any]: ...
    def over_segments(self, offsets: Array, /) -> list[Any]: ...
    def over_segments_along(self, axis: int, offsets: Array, /) -> list[Any]: ...
    def over_keys(self, axis: int, integers: tuple[Array, ...], count: int, /) -> list[Any]:
        """`integers` are the keys, or the offsets and the places of their index."""
    def over_prefixes(self, axis: int, reverse: bool, exclusive: bool, /) -> list[Any]: ...
    def over_windows(self, axis: int, size: int, ahead: int, /) -> list[Any]: ...
    def result_on_host(self, program: Program, size: int, /) -> bytes:
        """The one result of all the values on a GPU. It waits."""
    def make_results(self, shape: tuple[int, ...], /) -> list[bool]:
        """Check or make an array for each result. Tell whether each is an `out`."""
    def store_results(self, values: list[bytes], /) -> list[Any]: ...

# (begin, end, the states of the largest subtrees)
_Forest = tuple[int, int, bytes]

class Forests:
    def __init__(self, masked_program: CpuProgram, /) -> None: ...
    @property
    def is_one_state(self) -> bool: ...
    @property
    def packet_capacity(self) -> int: ...
    def reduce(self, call: Call, code: Program, offset: int, /) -> _Forest: ...
    def merge(self, one: _Forest, other: _Forest, /) -> _Forest: ...
    def finish(
        self, whole: _Forest, correction: float, inits: Inits, requires_defined: bool, /
    ) -> list[bytes]: ...
    def pack(self, rank: int, forest: _Forest, /) -> bytes: ...
    def join(self, left: bytes, right: bytes, /) -> bytes: ...
    @staticmethod
    def unpack(packet: bytes, /) -> _Forest: ...

class Home:
    """Where arrays of states lie. `joiner` is the masked program, or a GPU's for slices."""

    def __init__(
        self, masked_program: CpuProgram, joiner: Program, device: int, stream: int, /
    ) -> None: ...

class AxesForests:
    """`axes_forests` of the library. A `count` of -1 stands for no keys."""

    offset: int
    rows: int
    row_values: int
    shape: tuple[int, ...]

    def __init__(
        self, masked_program: CpuProgram, axes: tuple[int, ...], offset: int, /
    ) -> None: ...
    def copy(self) -> AxesForests: ...
    def add(
        self, home: Home, call: Call, code: Program, integers: tuple[Array, ...], count: int, /
    ) -> None: ...
    def merge(self, other: AxesForests, /) -> None: ...
    def move_to(self, home: Home, /) -> None: ...
    def states(self, host: Home, /) -> bytes: ...
    def restore(self, host: Home, shape: tuple[int, ...], count: int, states: bytes, /) -> None: ...
    def finish_into(
        self,
        home: Home,
        arrays: list[Array],
        correction: float,
        inits: Inits,
        requires_defined: bool,
        /,
    ) -> None: ...
    def finish_call(self, home: Home, call: Call, requires_defined: bool, /) -> list[Any]: ...
    def join_ranks(self, host: Home, ranks: Communicator, bounds: list[int], /) -> None: ...

class Marker:
    def __init__(self, device: int, stream: int, /) -> None: ...
    def has_passed(self) -> bool: ...
    def precede(self, stream: int, /) -> None: ...

def call(
    operation: Operation,
    arrays: tuple[object, ...],
    axis: object,
    keepdims: object,
    dtype: object,
    out: object,
    initial: object,
    where: object,
    stream: object,
    comm: object,
    order: object,
    /,
    weights: object = None,
    correction: float = 0.0,
) -> Any:
    """Reduce along axes with built-ins. An argument that needs an adapter gets it."""

#: The same with any operation. It raises `NeedsAdapter`.
direct_call = call

MAX_KEY_COUNT: int

def index_entry_size(keys: int, /) -> int: ...
def sort_keys(keys: Array, offsets: Array, places: Array, /) -> None: ...
def connect(**functions: Callable[..., object]) -> None: ...
def result_shape(shape: tuple[int, ...], axis: Any, keepdims: bool, /) -> tuple[int, ...]: ...
def axes_of(axis: object, rank: int, /) -> tuple[int, ...]: ...
def from_double(value: float, element: Element, /) -> bytes: ...
def set_thread_limit(threads: int, /) -> None: ...
def thread_limit() -> int: ...
def default_threads() -> int: ...
def dlpack_memory(capsule: object, /) -> Memory: ...
def has_gpu() -> bool: ...
def ignore_captures() -> None: ...
def driver_version() -> int: ...
def is_capturing(device: int, stream: int, /) -> bool: ...
def architecture(device: int, /) -> int: ...
def device_of(address: int, /) -> int: ...
