"""A slice is an array that is part of a longer sequence: a stream's chunk, or a rank's share."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from . import _core
from ._libraries import CPU
from ._libraries.base import PLAIN
from ._masks import masks_of
from ._operators import Inits, require_initial
from ._programs import Part, Signature, cpu_program, gpu_program
from ._types import INT64, TYPES, Type

if TYPE_CHECKING:
    from ._call import Reduction

#: The range [begin, end) of a sequence, and the states of its largest subtrees.
Forest = tuple[int, int, bytes]

# What some slices have had, as bits. NumPy's rules for the result depend on them.
_WHERE, _MASKED_ARRAY, _SOME_VALUE = 1, 2, 4
ALL_SEEN = _WHERE | _MASKED_ARRAY | _SOME_VALUE


def keeper_of(cast: Type, parts: tuple[Part, ...], counts: bool = False) -> _core.CpuProgram:
    """The masked program, whose states can stand for those of any slice, on any device."""
    return cpu_program(Signature(cast, PLAIN, cast, True, False, parts, counts=counts))


@lru_cache(maxsize=1024)
def forests_of(cast: Type, parts: tuple[Part, ...], counts: bool = False) -> _core.Forests:
    """What keeps the states of these parts."""
    return _core.Forests(keeper_of(cast, parts, counts))


class Slice:
    """The array of a checked call."""

    def __init__(self, call: Reduction, parts: tuple[Part, ...]) -> None:
        self.x = x = call.x
        self.size = math.prod(x.shape)
        with call.scope:
            self.masks = masks = masks_of(x, call.where)
        self.forests = forests_of(call.cast, parts)
        self._signature = Signature(
            x.type, x.form, call.cast, bool(masks.arrays), bool(masks.hidden), parts
        )
        self.on_cpu = cpu_program(self._signature)
        has_value = self.size > 0 and not (
            masks.hidden and masks.leave_nothing(x.shape, None, None, ())
        )
        self.seen = (
            _WHERE * (call.where is not True)
            + _MASKED_ARRAY * bool(masks.hidden)
            + _SOME_VALUE * has_value
        )

    def forest(self, offset: int) -> Forest:
        """Reduce it where it lies. On a GPU this waits."""
        x, mask = self.x, self.masks.memory
        if x.device == CPU:
            states = self.on_cpu.slice(x.memory, mask, offset)
        else:
            on_gpu = gpu_program(on_kernels(self._signature), x.device)
            states = on_gpu.slice(x.memory, mask, offset, self.forests.is_one_state, x.stream)
        return self.forests.adopt(self.on_cpu, states, offset, self.size)


@lru_cache(maxsize=1024)
def on_kernels(call: Signature) -> Signature:
    """The call whose kernels give the states that the CPU's program would."""
    return call._replace(
        states_of=tuple(TYPES[code.name] for code in cpu_program(call).value_types())
    )


def results_of(
    cast: Type,
    parts: tuple[Part, ...],
    whole: Forest,
    seen: int,
    correction: float,
    inits: Inits,
) -> list[tuple[bytes, bool]]:
    """Each result's bytes, and whether it is masked, by the rules of a single call."""
    results = forests_of(cast, parts).finish(whole, correction, inits)
    operators = [part.operator for part in parts]
    if whole[1] == 0:
        require_initial("a zero-size array has", operators, inits)
    if seen & _WHERE:
        require_initial("where may leave nothing, which has", operators, inits, positions=False)
    nothing = seen & (_MASKED_ARRAY | _SOME_VALUE) == _MASKED_ARRAY
    masked = []
    for k, (operator, init) in enumerate(zip(operators, inits, strict=True)):
        hidden = nothing and init is None and operator.name != "count_nonzero"
        if operator.refuses_all_nan and not hidden:
            # An output may be too narrow to tell -1 from an index.
            wide = tuple(part._replace(output=part.result) for part in parts)
            if forests_of(cast, wide).finish(whole, correction, inits)[k] == INT64.encode(-1):
                raise ValueError("All-NaN slice encountered")
        if seen & _MASKED_ARRAY and operator.is_spread and correction > 0:
            count = forests_of(cast, parts, counts=True).finish(whole, correction, inits)[k]
            hidden = bool(np.frombuffer(count)[0] <= correction)
        masked.append(hidden)
    return list(zip(results, masked, strict=True))
