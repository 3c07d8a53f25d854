"""The one path of a call: the native module checks its arguments, and does it."""

from __future__ import annotations

from typing import Any

from ._core import Call, call, connect
from ._function import Function
from ._libraries import beside, describe, input_beside, new_result, out_beside, where_beside
from ._masks import Run, masked_over_axes, masked_results
from ._operation import inits_of
from ._operators import require_initial
from ._ranks import over_ranks
from ._types import type_of_argument

__all__ = ["call", "over_segments", "results_of"]

connect(
    describe=describe,
    input_beside=input_beside,
    where_beside=where_beside,
    out_beside=out_beside,
    new_result=new_result,
    type_of_argument=type_of_argument,
    inits_of=inits_of,
    require_initial=require_initial,
    masked_over_axes=masked_over_axes,
    over_ranks=over_ranks,
)


def results_of(checked: Call, run: Run) -> Any:
    """What the caller gets for a cut in which a result may have no values."""
    results = masked_results(checked, run, False) if checked.is_masked_array else run(checked)
    return tuple(results) if checked.operation.several else results[0]


def over_segments(checked: Call, offsets: object) -> Any:
    """Reduce the segments between offsets."""
    operation = checked.operation
    if isinstance(operation.operators[0], Function):
        require_initial("a segment may be empty, and then has", operation.operators, checked.inits)
    if len(checked.shape) != 1:
        raise ValueError(f"segments need an array of one dimension, not shape {checked.shape}")
    if offsets is None:
        raise TypeError("offsets must be integers, not None")
    found = beside(checked.arrays[0], offsets, "offsets")
    if len(found.shape) != 1 or found.shape == (0,):
        raise ValueError("offsets needs one dimension, and one entry more than the segments")
    if found.type.kind not in "iu" or found.form.negated:
        raise TypeError(f"offsets must hold plain integers, not {found.type.name}")
    return results_of(checked, lambda each: each.over_segments(found))
