"""The arguments that hold integers: offsets and keys."""

from __future__ import annotations

import numpy as np

from ._libraries import Array, beside, describe


def integers_of(given: object, name: str, like: Array | None = None) -> Array:
    """An array of one dimension, on the device of `like` if that is given."""
    if given is None:
        raise TypeError(f"{name} must be integers, not None")
    if isinstance(given, (list, tuple)) and not given:
        given = np.empty(0, np.int32)
    found = beside(like or describe(given), given, name)
    if len(found.shape) != 1:
        raise ValueError(f"{name} needs one dimension, not shape {tuple(found.shape)}")
    if found.type.kind not in "iu" or found.form.negated:
        raise TypeError(f"{name} must hold plain integers, not {found.type.name}")
    return found


def native(integers: Array) -> Array:
    """The array, or an aligned copy of it in this machine's byte order."""
    memory = integers.memory
    if not isinstance(memory, np.ndarray) or (memory.dtype.isnative and memory.flags.aligned):
        return integers
    return describe(memory.astype(memory.dtype.newbyteorder("=")))
