"""A Python function as an operator, compiled by Numba."""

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
from ._digests import Token, digest_of, tokens_of
from ._extras import import_extra
from ._operators import Operator
from ._types import BOOL, FLOAT32, TYPES, Type

Binary = Callable[[Any, Any], Any]

#: For how many sets of captured values each function has been compiled, and how many get a warning.
_versions: WeakKeyDictionary[CodeType, int] = WeakKeyDictionary()
_MANY_VERSIONS = 32


def value_type(values: Type) -> Type:
    """The type that a function takes and gives. Half types are rounded once, at the end."""
    return FLOAT32 if values.is_half else values


@dataclass(frozen=True, eq=False)
class Function(Operator):
    """The fold of a binary function."""

    function: Binary = field(kw_only=True)
    tokens: list[Token] = field(kw_only=True)
    _compiled: dict[Hashable, Any] = field(default_factory=dict)

    @property
    def description(self) -> str:
        return f"{self.name} (digest {digest_of(self.tokens)} of its code and captured values)"

    def cpu_loops(self, values: Type) -> tuple[int, int]:
        """The addresses of `halve` and `absorb`, as cpu/part.hpp describes them."""
        if values not in self._compiled:
            self._compiled[values] = self._compile_loops(values)
        halve, absorb = self._compiled[values]
        return halve.address, absorb.address

    def lto_ir(self, values: Type, architecture: int) -> bytes:
        """`lanefold_step`, as kernel/program.hpp declares it."""
        if (values, architecture) not in self._compiled:
            self._compiled[values, architecture] = self._compile_step(values, architecture)
        return bytes(self._compiled[values, architecture])

    def _inner(self, jit: Callable[[Binary], Binary], values: Type) -> Binary:
        inner: Binary = rebuilt(self.function, jit, helpers=True)
        return jit(lambda a, b: bool(inner(a != 0, b != 0))) if values is BOOL else inner

    def _compile_loops(self, values: Type) -> tuple[Any, Any]:
        numba = import_extra("numba", "numba")
        combine = self._inner(numba.njit(error_model="numpy"), values)

        def halve(out: Any, level: Any, count: int) -> bool:
            try:
                for i in range(count):
                    out[i] = combine(level[2 * i], level[2 * i + 1])
            except Exception:
                return True
            return False

        def absorb(left: Any, right: Any, count: int) -> bool:
            try:
                for i in range(count):
                    left[i] = combine(left[i], right[i])
            except Exception:
                return True
            return False

        pointer = numba.types.CPointer(getattr(numba.types, _stored_as(values)))
        jit = numba.cfunc(numba.boolean(pointer, pointer, numba.int64), error_model="numpy")
        with self._explained(values, "CPU"):
            return jit(halve), jit(absorb)

    def _compile_step(self, values: Type, architecture: int) -> Any:
        import_extra("numba_cuda", "numba")
        cuda = import_extra("numba.cuda", "numba")
        types = import_extra("numba.types", "numba")
        combine = self._inner(cuda.jit(device=True), values)

        def step(out: Any, left: Any, right: Any) -> None:
            out[0] = combine(left[0], right[0])

        pointer = types.CPointer(getattr(types, _stored_as(values)))
        with self._explained(values, "GPU"):
            code, _ = cuda.compile(
                step,
                types.void(pointer, pointer, pointer),
                cc=divmod(architecture, 10),
                abi="c",
                abi_info={"abi_name": "lanefold_step"},
                output="ltoir",
            )
        return code

    @contextmanager
    def _explained(self, values: Type, processor: str) -> Iterator[None]:
        try:
            yield
        except MemoryError:
            raise
        except Exception as error:  # Numba's have no one base.
            raise TypeError(
                f"Numba cannot compile {self.name} for the {processor}. It must take two "
                f"{values.name} values, give one, and use only arithmetic, `math` and functions "
                f"that Numba has compiled. Numba says: {error}"
            ) from error


def _stored_as(values: Type) -> str:
    """Numba cannot load a bool through a pointer."""
    return "uint8" if values is BOOL else values.name


@dataclass(frozen=True)
class _Identity:
    """Makes a lambda that is written in a loop the same function each time round."""

    fingerprint: Hashable
    function: Binary = field(compare=False)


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
def _operator(identity: _Identity) -> Function:
    if code := getattr(identity.function, "__code__", None):
        _count_version(code)
    function = rebuilt(identity.function, lambda copy: copy)
    name = getattr(function, "__name__", "the function")
    return Function(
        name,
        {values: values for values in TYPES.values()},
        takes_initial=True,
        needs_values=True,
        function=function,
        tokens=tokens_of(function),
    )


def operator_of(function: Binary) -> Function:
    """The operator of a function, as its globals and its closure now stand."""
    function = getattr(function, "py_func", function)
    return _operator(_Identity(fingerprint(function), function))
