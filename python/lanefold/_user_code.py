"""A Python function of the caller's, frozen as it stands, for Numba to compile."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from types import CodeType
from typing import Any
from weakref import WeakKeyDictionary

from ._captures import fingerprint, rebuilt
from ._digests import digest_of, tokens_of
from ._extras import import_extra
from ._hints import ScalarFunction
from ._types import BOOL, FLOAT32, Type

#: Numba's decorator for the CPU or for a GPU.
Jit = Callable[[ScalarFunction], ScalarFunction]

#: For how many sets of captured values each function has been compiled, and how many get a warning.
_versions: WeakKeyDictionary[CodeType, int] = WeakKeyDictionary()
_MANY_VERSIONS = 32


def value_type(values: Type) -> Type:
    """The type in which a function sees values. Half types are rounded once, at the end."""
    return FLOAT32 if values.is_half else values


def pointer_to(values: Type) -> Any:
    """Numba's type. It cannot load a bool through a pointer, so that is a byte."""
    types = import_extra("numba.types", "numba")
    return types.CPointer(getattr(types, "uint8" if values is BOOL else values.name))


def cpu_jit() -> Jit:
    jit: Jit = import_extra("numba", "numba").njit(error_model="numpy")
    return jit


def gpu_jit() -> Jit:
    import_extra("numba_cuda", "numba")
    jit: Jit = import_extra("numba.cuda", "numba").jit(device=True)
    return jit


def cpu_loop(loop: ScalarFunction, *pointees: Type) -> Any:
    """Compile a C function of pointers and a count, which returns whether it raised."""
    numba = import_extra("numba", "numba")
    signature = numba.boolean(*map(pointer_to, pointees), numba.int64)
    return numba.cfunc(signature, error_model="numpy")(loop)


def lto_ir(function: ScalarFunction, name: str, architecture: int, *pointees: Type) -> bytes:
    """Compile a device function of pointers, to be linked under `name`."""
    signature = import_extra("numba.types", "numba").void(*map(pointer_to, pointees))
    code, _ = import_extra("numba.cuda", "numba").compile(
        function,
        signature,
        cc=divmod(architecture, 10),
        abi="c",
        abi_info={"abi_name": name},
        output="ltoir",
    )
    return bytes(code)


class UserCode:
    """There is one object for a function with one set of captured values."""

    def __init__(self, function: ScalarFunction) -> None:
        self._function = rebuilt(function, lambda copy: copy)
        self._tokens = tokens_of(self._function)
        self.name: str = getattr(self._function, "__name__", "the function")

    @property
    def description(self) -> str:
        """What tells it from any other function, in any process."""
        return f"{self.name} (digest {digest_of(self._tokens)} of its code and captured values)"

    def jitted(self, jit: Jit) -> Any:
        return rebuilt(self._function, jit, helpers=True)

    @contextmanager
    def compiling(self, processor: str, arguments: str) -> Iterator[None]:
        """Explain Numba's failure to compile it for some arguments."""
        try:
            yield
        except MemoryError:
            raise
        except Exception as error:  # Numba's have no one base.
            raise TypeError(
                f"Numba cannot compile {self.name} for the {processor}. It must take {arguments} "
                "values, give one, and use only arithmetic, `math` and functions that Numba has "
                f"compiled. Numba says: {error}"
            ) from error


@dataclass(frozen=True)
class _Identity:
    """Makes a lambda that is written in a loop the same function each time round."""

    fingerprint: Hashable
    function: ScalarFunction = field(compare=False)


def _count_version(code: CodeType) -> None:
    _versions[code] = _versions.get(code, 0) + 1
    if _versions[code] == _MANY_VERSIONS:
        warnings.warn_explicit(
            f"lanefold has seen {code.co_name} with {_MANY_VERSIONS} sets of captured values. "
            "Numba compiles it again for each, and keeps about 2 MiB until the process ends. "
            "Keep what changes from call to call out of its globals and its closure",
            RuntimeWarning,
            code.co_filename,
            code.co_firstlineno,
        )


@lru_cache(maxsize=256)
def _code_of(identity: _Identity) -> UserCode:
    if code := getattr(identity.function, "__code__", None):
        _count_version(code)
    return UserCode(identity.function)


def code_of(function: ScalarFunction) -> UserCode:
    """A function, as its globals and its closure now stand."""
    function = getattr(function, "py_func", function)
    return _code_of(_Identity(fingerprint(function), function))
