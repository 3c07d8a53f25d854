"""The function of a `map_reduce`, compiled for the types of its arrays."""

from __future__ import annotations

from collections.abc import Hashable
from functools import lru_cache
from typing import Any

from ._extras import import_extra
from ._types import BOOL, TYPES, Type
from ._user_code import Jit, UserCode, cpu_jit, cpu_loop, gpu_jit, lto_ir, pointer_to

#: The compiled forms always have this many pointers to inputs.
MAX_INPUTS = 4


def _load(pointer: Any, i: int) -> Any:
    return pointer[i]


def _load_bool(pointer: Any, i: int) -> Any:
    return pointer[i] != 0


class Map:
    """A function of one value of each of some types."""

    def __init__(self, code: UserCode, arguments: tuple[Type, ...]) -> None:
        self._code, self._arguments = code, arguments
        self._pointees = (*arguments, *[BOOL] * (MAX_INPUTS - len(arguments)))
        self._words = ", ".join(each.name for each in arguments)
        self._compiled: dict[Hashable, Any] = {}
        self._on_cpu = self._at_index(cpu_jit())
        #: The type that Numba finds for the CPU. A GPU's result is converted to it.
        self.result = self._find_result()

    def cpu_loop(self, masked: bool) -> int:
        """The address of the loop that cpu/map_loop.hpp describes."""
        if masked not in self._compiled:
            self._compiled[masked] = self._compile_loop(masked)
        return int(self._compiled[masked].address)

    def lto_ir(self, architecture: int) -> bytes:
        """`lanefold_map`, as kernel/program.hpp declares it."""
        if architecture not in self._compiled:
            self._compiled[architecture] = self._compile_for_gpu(architecture)
        return bytes(self._compiled[architecture])

    def _at_index(self, jit: Jit) -> Any:
        """The function of an index and four pointers."""
        f = self._code.jitted(jit)
        p, q, r, s = (jit(_load_bool if each is BOOL else _load) for each in self._pointees)
        forms = (
            lambda i, a, b, c, d: f(p(a, i)),
            lambda i, a, b, c, d: f(p(a, i), q(b, i)),
            lambda i, a, b, c, d: f(p(a, i), q(b, i), r(c, i)),
            lambda i, a, b, c, d: f(p(a, i), q(b, i), r(c, i), s(d, i)),
        )
        return jit(forms[len(self._arguments) - 1])

    def _find_result(self) -> Type:
        numba = import_extra("numba", "numba")
        with self._code.compiling("CPU", self._words):
            self._on_cpu.compile((numba.int64, *map(pointer_to, self._pointees)))
        found = str(numba.types.unliteral(self._on_cpu.nopython_signatures[0].return_type))
        if found not in TYPES:
            raise TypeError(f"{self._code.name} must give one number or bool, and gives {found}")
        return TYPES[found]

    def _compile_loop(self, masked: bool) -> Any:
        at = self._on_cpu

        def loop(out: Any, a: Any, b: Any, c: Any, d: Any, keep: Any, count: int) -> bool:
            try:
                for i in range(count):
                    if not masked or keep[i]:
                        out[i] = at(i, a, b, c, d)
                    else:
                        out[i] = 0
            except Exception:
                return True
            return False

        with self._code.compiling("CPU", self._words):
            return cpu_loop(loop, self.result, *self._pointees, BOOL)

    def _compile_for_gpu(self, architecture: int) -> bytes:
        at = self._at_index(gpu_jit())

        def one(out: Any, a: Any, b: Any, c: Any, d: Any) -> None:
            out[0] = at(0, a, b, c, d)

        with self._code.compiling("GPU", self._words):
            return lto_ir(one, "lanefold_map", architecture, self.result, *self._pointees)


map_of = lru_cache(maxsize=256)(Map)
