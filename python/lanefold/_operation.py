"""A call's operators, and what is decided for them once for each combination of types."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, lru_cache

from . import _core
from ._function import Function
from ._libraries import CPU, Array, describe, new_result, out_beside, where_beside
from ._operators import BUILTINS, EXACT, Inits, Operator, require_initial
from ._programs import Part, Signature, cpu_program, forests_of, gpu_program, on_kernels
from ._promotion import types_of
from ._types import Type, type_of_argument

#: The operators that one program takes.
_MAX_PARTS = 8


class Prepared:
    """The types and the programs of a call. A program is made when it is first needed."""

    def __init__(self, signature: Signature, device: int) -> None:
        self.signature, self.device = signature, device
        self.cast, self.parts = signature.cast, signature.parts

    def _program(self, signature: Signature) -> _core.Program:
        return cpu_program(signature) if self.device == CPU else gpu_program(signature, self.device)

    @cached_property
    def programs(self) -> tuple[_core.Program, ...]:
        """Each takes the next eight operators."""
        return tuple(
            self._program(self.signature._replace(parts=self.parts[first : first + _MAX_PARTS]))
            for first in range(0, len(self.parts), _MAX_PARTS)
        )

    @cached_property
    def slice_programs(self) -> tuple[_core.Program, _core.CpuProgram]:
        """The program that gives the states of a slice, and the CPU's whose states they are."""
        on_cpu = cpu_program(self.signature)
        return on_cpu if self.device == CPU else self._program(on_kernels(self.signature)), on_cpu

    @cached_property
    def forests(self) -> _core.Forests:
        return forests_of(self.cast, self.parts)

    @cached_property
    def type_names(self) -> tuple[str, ...]:
        """Of the values and of each result."""
        return self.cast.name, *(part.result.name for part in self.parts)


class Operation:
    """The operators of a call. With `several`, the caller gets a tuple."""

    def __init__(self, operators: tuple[Operator, ...], several: bool = False) -> None:
        self.operators, self.several = operators, several
        self.needs_values = any(each.needs_values for each in operators)
        self.gives_position = any(each.gives_position for each in operators)
        self.takes_correction = any(each.takes_correction for each in operators)
        self.has_statistic = any(each.statistic and not each.skips_nan for each in operators)
        #: Whether a call on the CPU may raise once it has some results.
        self.may_raise = any(op.refuses_all_nan or isinstance(op, Function) for op in operators)
        #: What `prepare` has given. The native module fills it.
        self.prepared: dict[bytes, Prepared] = {}

    def prepare(
        self,
        arrays: Sequence[Array],
        dtype: Type | None,
        outs: Sequence[Type | None],
        hiding_masks: int,
        has_where: bool,
    ) -> Prepared:
        """It may go only by the arrays' types, forms, device and `type_rules`."""
        cast, parts = types_of(self.operators, arrays, dtype, outs)
        inputs = tuple((array.type, array.form) for array in arrays)
        return Prepared(Signature(inputs, cast, hiding_masks, has_where, parts), arrays[0].device)


operation_of = lru_cache(maxsize=1024)(Operation)

#: The operations of lanefold's own functions.
ALONE = {name: Operation((operator,)) for name, operator in BUILTINS.items()}
EXACT_ALONE = {name: Operation((operator,)) for name, operator in EXACT.items()}


def inits_of(parts: Sequence[Part], initial: object) -> Inits:
    """What an `initial` argument gives each operator."""
    if initial is None:
        return None
    values = initial if isinstance(initial, tuple) else (initial,)
    if len(values) != len(parts):
        raise TypeError(
            f"initial must be a tuple, with a value or None for each of {len(parts)} operators"
        )
    return tuple(map(Part.encode_initial, parts, values))


_core.connect(
    describe=describe,
    where_beside=where_beside,
    out_beside=out_beside,
    new_result=new_result,
    type_of_argument=type_of_argument,
    inits_of=inits_of,
    require_initial=require_initial,
)
