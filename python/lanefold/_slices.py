"""A slice is an array that lies in a longer sequence: an accumulator's chunk, or a rank's share."""

from __future__ import annotations

from . import _core
from ._masks import has_nothing
from ._operators import Inits, Operator, freedom_test_of, require_initial
from ._programs import Part, forests_of
from ._types import BOOL, Type

#: The range [begin, end) of a sequence, and the states of its largest subtrees.
Forest = tuple[int, int, bytes]

# What some slices have had, as bits. NumPy's rules for the result depend on them.
WHERE, MASKED_ARRAY, _SOME_VALUE = 1, 2, 4
ALL_SEEN = WHERE | MASKED_ARRAY | _SOME_VALUE


def seen_in(call: _core.Call) -> int:
    """Those bits, for the array of a call."""
    hides = call.hiding_masks > 0
    is_empty = 0 in call.shape or (hides and has_nothing(call, lambda c: c.over_axes(None, False)))
    return WHERE * call.has_where + MASKED_ARRAY * hides + _SOME_VALUE * (not is_empty)


def forest_of(call: _core.Call, offset: int) -> Forest:
    """Reduce the array of a call where it lies. On a GPU this waits."""
    prepared = call.prepared
    return prepared.forests.reduce(call, prepared.slice_program, offset)


def require_initial_for(operators: list[Operator], inits: Inits, seen: int, is_empty: bool) -> None:
    """Refuse what one call over all the slices would."""
    if is_empty:
        require_initial("a zero-size array has", operators, inits)
    if seen & WHERE:
        require_initial("where may leave nothing, which has", operators, inits, is_empty=False)


def results_of(
    cast: Type,
    parts: tuple[Part, ...],
    whole: Forest,
    seen: int,
    correction: float,
    inits: Inits,
) -> list[tuple[bytes, bool]]:
    """Each result's bytes, and whether it is masked, by the rules of a single call."""
    results = forests_of(cast, parts).finish(whole, correction, inits, bool(seen & _SOME_VALUE))
    operators = [part.operator for part in parts]
    require_initial_for(operators, inits, seen, is_empty=whole[1] == 0)
    nothing = seen & (MASKED_ARRAY | _SOME_VALUE) == MASKED_ARRAY
    masked = []
    for k, operator in enumerate(operators):
        hidden = nothing and not (inits and inits[k]) and not operator.never_masked
        may_lack_freedom = operator.takes_correction and correction > 0 and not operator.takes_pairs
        if seen & MASKED_ARRAY and may_lack_freedom:
            tests = (*parts[:k], Part(freedom_test_of(operator), BOOL, BOOL), *parts[k + 1 :])
            hidden = any(forests_of(cast, tests).finish(whole, correction, inits, False)[k])
        masked.append(hidden)
    return list(zip(results, masked, strict=True))
