"""From what a call reads and computes to the native program that does it."""

from __future__ import annotations

import re
from functools import lru_cache, partial
from typing import NamedTuple

from . import _core
from ._compiler import compiled, linked
from ._function import Function
from ._libraries import require_constant
from ._map import Map
from ._operators import Operator
from ._types import PLAIN, TYPES, Form, Type
from ._user_code import value_type


class Part(NamedTuple):
    """An operator, whose result is rounded to `result` and then stored as `output`."""

    operator: Operator
    result: Type
    output: Type

    def encode_initial(self, value: object) -> bytes | None:
        if value is None:
            return None
        if not self.operator.takes_initial:
            name = self.operator.name
            raise TypeError(f"initial goes with a sum, product, min, max or function, not {name}")
        require_constant(value, "initial")
        return self.result.encode(value)


class Input(NamedTuple):
    """An array of values: how it is stored, and the type to which it is cast."""

    stored: Type
    form: Form
    cast: Type

    @property
    def cxx(self) -> str:
        flip = f"flip<{self.form.negated:d}, {self.form.conjugated:d}>"
        return f"one_input<{self.stored.cxx}, {flip}, {self.cast.cxx}>"


class Signature(NamedTuple):
    """All of a call that chooses code. It holds no text of the caller's."""

    inputs: tuple[Input, ...]
    #: The type of the values that the operators take.
    cast: Type
    #: The number of masked arrays' masks, which mark the values to leave out.
    hiding_masks: int
    has_where: bool
    parts: tuple[Part, ...]
    #: What makes one value of one from each input.
    map: Map | None = None
    #: For kernels that stop at a slice's states: the type of each part's values, and the same in
    #: the masked program that keeps the states.
    states_of: tuple[Type, ...] = ()
    kept_as: tuple[Type, ...] = ()
    #: Whether each part also counts its values.
    counts: bool = False


def _skips_nan(part: Part, values: Type) -> bool:
    return part.operator.skips_nan and values.is_inexact


@lru_cache(maxsize=1024)
def cpu_program(call: Signature) -> _core.CpuProgram:
    """The program for the CPU. A function's code lives as long as `call` does."""
    program, cast = _core.CpuProgram(call.hiding_masks, call.has_where), call.cast
    for each in call.inputs:
        program.add_input(each.stored.code, *each.form, each.cast.code)
    if call.map:
        loop = call.map.cpu_loop(call.hiding_masks > 0 or call.has_where)
        program.map_inputs(loop, call.map.result.code, cast.code)
    for operator, result, output in call.parts:
        types = cast.code, result.code, output.code
        if isinstance(operator, Function):
            values = value_type(cast)
            program.add_function(*operator.cpu_loops(values), values.code, *types)
        else:
            program.add_builtin(*operator.recipe(cast), *types)
    for k, part in enumerate(call.parts if call.counts else ()):
        program.add_counter(k, _skips_nan(part, cast), part.operator.is_weighted, cast.code)
    return program


def keeper_of(cast: Type, parts: tuple[Part, ...]) -> _core.CpuProgram:
    """The masked program, whose states can stand for those of any slice, on any device."""
    return cpu_program(Signature((Input(cast, PLAIN, cast),), cast, 0, True, parts))


@lru_cache(maxsize=1024)
def forests_of(cast: Type, parts: tuple[Part, ...]) -> _core.Forests:
    """What keeps the states of these parts."""
    return _core.Forests(keeper_of(cast, parts))


def on_kernels(call: Signature) -> Signature:
    """The call whose kernels give the states that the CPU's program would."""
    made, kept = (
        tuple(TYPES[code.name] for code in program.value_types())
        for program in (cpu_program(call), keeper_of(call.cast, call.parts))
    )
    return call._replace(states_of=made, kept_as=kept)


def _program_of(call: Signature) -> str:
    """The C++ type of the call's program."""

    def recipe(operator: Operator) -> str:
        if isinstance(operator, Function):
            return f"folding<{value_type(call.cast).cxx}>"
        return "named<row{{{}}}, {:d}, {:d}>".format(*operator.recipe(call.cast))

    recipes = [recipe(part.operator) for part in call.parts]
    for k, values in enumerate(call.states_of):
        recipes[k] = f"casting<{values.cxx}, {recipes[k]}>"
    parts = [
        f"part<{each}, {part.result.cxx}, {part.output.cxx}>"
        for each, part in zip(recipes, call.parts, strict=True)
    ]
    for k, part in enumerate(call.parts if call.counts else ()):
        parts[k] = f"counted<{parts[k]}, {_skips_nan(part, call.cast):d}>"
    inputs = call.inputs[-1].cxx
    for earlier in reversed(call.inputs[:-1]):
        inputs = f"zipped_inputs<{earlier.cxx}, {inputs}>"
    if call.map:
        inputs = f"mapped_inputs<{inputs}, {call.map.result.cxx}, {call.cast.cxx}>"
    arguments = ", ".join((inputs, f"{call.has_where:d}", *parts))
    return f"program<{arguments}>"


def _kernels_of(call: Signature) -> str:
    """The C++ type that has the call's kernels."""
    if not call.states_of:
        return f"kernels_of<{_program_of(call)}>"
    keeper = call._replace(has_where=True, states_of=call.kept_as)
    return f"slice_kernels_of<{_program_of(call)}, {_program_of(keeper)}>"


def _source(call: Signature | None, definition: str) -> str:
    """Source in which `chosen` has the call's kernels, or with no call those that sort keys."""
    return (
        "#include <kernel/program.hpp>\n"
        "namespace lanefold::detail::python {\n"
        f"using chosen = {_kernels_of(call) if call else 'sorting_kernels'};\n"
        f"{definition}\n"
        "}\n"
    )


def facts(call: Signature, architecture: int) -> bytes:
    """The bytes of the call's `program_facts`, as the compiler lays them out."""
    definition = 'extern "C" { __device__ program_facts lanefold_facts = chosen::facts; }'
    ptx = compiled(_source(call, definition), architecture, "PTX")
    size, values = re.findall(rb"lanefold_facts\[(\d+)\] = \{([^}]*)\}", ptx)[0]
    return bytes(map(int, values.split(b","))).ljust(int(size), b"\0")


def cubin(call: Signature | None, architecture: int, kernel: str) -> bytes:
    """One of the call's kernels."""
    source = _source(call, f"LF_DETAIL_ENTRY(chosen::{kernel})")
    functions = [call.map.lto_ir(architecture)] if call and call.map else []
    if call and isinstance(operator := call.parts[0].operator, Function):
        functions.append(operator.lto_ir(value_type(call.cast), architecture))
    if not functions:
        return compiled(source, architecture, "CUBIN")
    return linked((compiled(source, architecture, "LTOIR"), *functions), architecture)


def sorting_cubin(device: int, kernel: str) -> bytes:
    """One of the kernels that sort keys."""
    return cubin(None, _core.architecture(device), kernel)


@lru_cache(maxsize=1024)
def gpu_program(call: Signature, device: int) -> _core.GpuProgram:
    """The program for a GPU. It compiles each kernel when a shape first needs it."""
    architecture = _core.architecture(device)
    return _core.GpuProgram(device, facts(call, architecture), partial(cubin, call, architecture))
