"""The formats of a pickled Accumulator, which holds its operators' states as bytes.

A change to a state needs a new number, a migration here, and a stored fixture.

1. `logsumexp` keeps its greatest value, and the sum of exp(x - greatest) over all values.
2. That sum leaves out the greatest value's own 1.
"""

from __future__ import annotations

import numpy as np

from ._programs import Part, keeper_of
from ._types import Type

FORMAT = 2


def migrated(states: bytes, number: int, cast: Type, parts: tuple[Part, ...]) -> bytes:
    """The states of a pickle of format `number`, in the present format."""
    if number == FORMAT:
        return states
    program = keeper_of(cast, parts)
    *starts, size = program.state_offsets()
    rows = np.frombuffer(states, np.uint8).reshape(-1, size).copy()
    for part, start, values in zip(parts, starts, program.value_types(), strict=True):
        if part.operator.name == "logsumexp":
            width = np.dtype(values.name).itemsize
            sums = rows[:, start + width : start + 2 * width].view(values.name)
            # A state of no values has the sum 0, and one whose greatest is NaN may have NaN.
            sums[...] = np.fmax(sums - 1, 0)
    return rows.tobytes()
