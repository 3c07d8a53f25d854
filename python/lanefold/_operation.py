"""A call's operators, and what is decided for them once for each combination of types."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, lru_cache

from . import _core
from ._function import Function
from ._libraries import CPU, Array
from ._map import map_of
from ._operators import BUILTINS, EXACT, Inits, Operator, weighted
from ._programs import Input, Part, Signature, cpu_program, forests_of, gpu_program, on_kernels
from ._promotion import common_type, types_of
from ._types import Type
from ._user_code import UserCode, value_type

#: The operators that one program takes, and the arrays that it reads and writes.
_MAX_PARTS, _MAX_ARRAYS = 8, 16


class Prepared:
    """The types and the programs of a call. A program is made when it is first needed."""

    def __init__(self, signature: Signature, device: int) -> None:
        self.signature, self.device = signature, device
        self.cast, self.parts = signature.cast, signature.parts

    def _program(self, signature: Signature) -> _core.Program:
        return cpu_program(signature) if self.device == CPU else gpu_program(signature, self.device)

    @cached_property
    def programs(self) -> tuple[_core.Program, ...]:
        """Each takes as many of the next operators as it can."""
        call = self.signature
        most = min(_MAX_PARTS, _MAX_ARRAYS - len(call.inputs) - call.hiding_masks - call.has_where)
        return tuple(
            self._program(call._replace(parts=self.parts[first : first + most]))
            for first in range(0, len(self.parts), most)
        )

    @cached_property
    def slice_program(self) -> _core.Program:
        """The program that gives the states of a slice."""
        return self._program(self.signature if self.device == CPU else on_kernels(self.signature))

    @cached_property
    def forests(self) -> _core.Forests:
        return forests_of(self.cast, self.parts)

    @cached_property
    def type_names(self) -> tuple[str, ...]:
        """Of the values and of each result."""
        return self.cast.name, *(part.result.name for part in self.parts)


class Operation(_core.OperationBase):
    """The operators of a call. With `several`, the caller gets a tuple.

    With `function`, they reduce what it makes of one value of each array. With `counts`, each
    also counts its values, for `min_count`.
    """

    def __init__(
        self,
        operators: tuple[Operator, ...],
        several: bool = False,
        function: UserCode | None = None,
        counts: bool = False,
    ) -> None:
        refuses = any(each.refuses_all_nan or each.refuses_zero_weights for each in operators)
        super().__init__(
            count=len(operators),
            several=several,
            gives_position=any(each.gives_position for each in operators),
            needs_values=any(each.needs_values for each in operators),
            has_statistic=any(each.statistic and not each.skips_nan for each in operators),
            may_raise=refuses or function is not None or isinstance(operators[0], Function),
        )
        self.operators, self.function, self.counts = operators, function, counts
        self.is_weighted = operators[0].is_weighted
        #: The `op` and `exact` of a request for it, if it has built-ins with no weights.
        names = tuple(each.name.removeprefix("exact ") for each in operators)
        self.op, self.is_exact = names if several else names[0], any(e.is_exact for e in operators)
        #: What messages call the arrays after the first.
        self.name_of_others = "weights" if self.is_weighted else "another input"
        #: Whether the operators see the values of one array as they are.
        self.is_plain = function is None and not operators[0].takes_pairs
        self.takes_correction = any(each.takes_correction for each in operators)

    @cached_property
    def with_weights(self) -> Operation:
        return Operation(tuple(map(weighted, self.operators)), self.several, None, self.counts)

    @cached_property
    def counting(self) -> Operation:
        return Operation(self.operators, self.several, self.function, True)

    def prepare(
        self,
        arrays: Sequence[Array],
        dtype: Type | None,
        outs: Sequence[Type | None],
        hiding_masks: int,
        has_where: bool,
    ) -> Prepared:
        """It may go only by the arrays' types, forms, device and `type_rules`."""
        stored = [array.type for array in arrays]
        casts = [value_type(each) for each in stored]
        mapped = map_of(self.function, tuple(casts)) if self.function else None
        values = mapped.result if mapped else common_type(stored, self.is_weighted)
        cast, parts = types_of(self.operators, arrays[0].library, values, dtype, outs)
        if not mapped:
            casts = [cast, cast.real] if self.is_weighted else [cast] * len(arrays)
        inputs = tuple(map(Input, stored, (array.form for array in arrays), casts))
        signature = Signature(
            inputs, cast, hiding_masks, has_where, parts, mapped, counts=self.counts
        )
        return Prepared(signature, arrays[0].device)


operation_of = lru_cache(maxsize=1024)(Operation)

#: The operations of lanefold's own functions.
ALONE = {name: Operation((operator,)) for name, operator in BUILTINS.items()}
EXACT_ALONE = {name: Operation((operator,)) for name, operator in EXACT.items()}


def inits_of(parts: Sequence[Part], initial: object) -> Inits:
    """What an `initial` argument gives each operator."""
    if initial is None:
        return None
    if len(parts) == 1 and not isinstance(initial, tuple):
        return (parts[0].encode_initial(initial),)
    if not isinstance(initial, tuple) or len(initial) != len(parts):
        raise TypeError(
            f"initial must be a tuple, with a value or None for each of {len(parts)} operators"
        )
    return tuple(map(Part.encode_initial, parts, initial))
