"""From what a call reads and computes to the native program that does it."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from . import _core
from ._compiler import compiled, linked
from ._function import Function, value_type
from ._operators import Operator
from ._types import Type


class Form(NamedTuple):
    """How an array's bytes differ from its values."""

    byte_swapped: bool = False
    negated: bool = False
    conjugated: bool = False


class Part(NamedTuple):
    """An operator, whose result is rounded to `result` and then stored as `output`."""

    operator: Operator
    result: Type
    output: Type


class Signature(NamedTuple):
    """All of a call that chooses code. It holds no text of the caller's."""

    stored: Type
    form: Form
    cast: Type
    masked: bool
    mask_hides: bool
    parts: tuple[Part, ...]
    #: For kernels that stop at a slice's states: the type of each part's values.
    states_of: tuple[Type, ...] = ()
    #: On the CPU, whether each variance gives the number of its values instead, as a float64.
    counts: bool = False


@lru_cache(maxsize=1024)
def cpu_program(call: Signature) -> _core.CpuProgram:
    """The program for the CPU. A function's code lives as long as `call` does."""
    program = _core.CpuProgram(call.stored.code, *call.form, call.cast.code, call.mask_hides)
    for operator, result, output in call.parts:
        if isinstance(operator, Function):
            values = value_type(call.cast)
            halve, absorb = operator.cpu_loops(values)
            program.add_function(halve, absorb, call.masked, values.code, result.code, output.code)
        elif call.counts and operator.is_spread:
            program.add_count(*operator.recipe(call.cast), call.masked, call.cast.code)
        else:
            name, skip_nan = operator.recipe(call.cast)
            program.add_builtin(
                name, skip_nan, call.masked, call.cast.code, result.code, output.code
            )
    return program


def _source(call: Signature, definition: str) -> str:
    """Source in which `chosen` is the call's `kernels_of`."""

    def recipe(operator: Operator) -> str:
        if isinstance(operator, Function):
            return f"folding<{value_type(call.cast).cxx}>"
        name, skip_nan = operator.recipe(call.cast)
        return f"named<name::{name.name}, {skip_nan:d}>"

    recipes = [recipe(part.operator) for part in call.parts]
    for k, values in enumerate(call.states_of):
        recipes[k] = f"casting<{values.cxx}, {recipes[k]}>"
    parts = (
        f"part<{each}, {part.result.cxx}, {part.output.cxx}>"
        for each, part in zip(recipes, call.parts, strict=True)
    )
    kernels = "slice_kernels_of" if call.states_of else "kernels_of"
    flip = f"flip<{call.form.negated:d}, {call.form.conjugated:d}>"
    arguments = ", ".join((call.stored.cxx, flip, call.cast.cxx, f"{call.masked:d}", *parts))
    return (
        "#include <kernel/program.hpp>\n"
        "namespace lanefold::detail::python {\n"
        f"using chosen = {kernels}<program<{arguments}>>;\n"
        f"{definition}\n"
        "}\n"
    )


def facts(call: Signature, architecture: int) -> bytes:
    """The bytes of the call's `program_facts`, as the compiler lays them out."""
    definition = 'extern "C" { __device__ program_facts lanefold_facts = chosen::facts; }'
    ptx = compiled(_source(call, definition), architecture, "PTX")
    size, values = re.findall(rb"lanefold_facts\[(\d+)\] = \{([^}]*)\}", ptx)[0]
    return bytes(map(int, values.split(b","))).ljust(int(size), b"\0")


def cubin(call: Signature, architecture: int, kernel: str) -> bytes:
    """One of the call's kernels."""
    source = _source(call, f"LF_DETAIL_ENTRY(chosen::{kernel})")
    operator = call.parts[0].operator
    if not isinstance(operator, Function):
        return compiled(source, architecture, "CUBIN")
    step = operator.lto_ir(value_type(call.cast), architecture)
    return linked((compiled(source, architecture, "LTOIR"), step), architecture)


@lru_cache(maxsize=1024)
def gpu_program(call: Signature, device: int) -> _core.GpuProgram:
    """The program for a GPU. It compiles each kernel when a shape first needs it."""
    architecture = _core.architecture(device)
    return _core.GpuProgram(
        device,
        facts(call, architecture),
        call.stored.code,
        [_core.Element["uint8"]] if call.states_of else [part.output.code for part in call.parts],
        lambda kernel: cubin(call, architecture, kernel),
    )
