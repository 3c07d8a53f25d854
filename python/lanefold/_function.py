"""An associative Python function as an operator."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from ._hints import ScalarFunction
from ._operators import Operator
from ._types import BOOL, TYPES, Type
from ._user_code import Jit, UserCode, code_of, cpu_jit, cpu_loop, gpu_jit, lto_ir


@dataclass(frozen=True, eq=False)
class Function(Operator):
    """The fold of a binary function."""

    code: UserCode = field(kw_only=True)
    _compiled: dict[Hashable, Any] = field(default_factory=dict)

    @property
    def description(self) -> str:
        return self.code.description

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

    def _combine(self, jit: Jit, values: Type) -> ScalarFunction:
        inner: ScalarFunction = self.code.jitted(jit)
        return jit(lambda a, b: bool(inner(a != 0, b != 0))) if values is BOOL else inner

    def _compile_loops(self, values: Type) -> tuple[Any, Any]:
        combine = self._combine(cpu_jit(), values)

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

        with self.code.compiling("CPU", f"two {values.name}"):
            return cpu_loop(halve, values, values), cpu_loop(absorb, values, values)

    def _compile_step(self, values: Type, architecture: int) -> bytes:
        combine = self._combine(gpu_jit(), values)

        def step(out: Any, left: Any, right: Any) -> None:
            out[0] = combine(left[0], right[0])

        with self.code.compiling("GPU", f"two {values.name}"):
            return lto_ir(step, "lanefold_step", architecture, values, values, values)


@lru_cache(maxsize=256)
def _operator(code: UserCode) -> Function:
    results = {values: values for values in TYPES.values()}
    return Function(code.name, results, takes_initial=True, needs_values=True, code=code)


def operator_of(function: ScalarFunction) -> Function:
    """The operator of a function, as its globals and its closure now stand."""
    return _operator(code_of(function))
