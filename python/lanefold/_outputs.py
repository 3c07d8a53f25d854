"""Where a call's results go: the caller's `out`, or new arrays of the input's library."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _core
from ._batches import is_readable
from ._function import Function
from ._libraries import CPU, NUMPY, Array, beside
from ._libraries.base import PLAIN
from ._programs import Part
from ._types import BFLOAT16


def _checked(x: Array, out: Any) -> Array:
    if not hasattr(out, "shape") or isinstance(out, np.generic):
        raise TypeError(f"out must be an array, not {type(out).__name__}")
    found = beside(x, out, "out", upload=False)
    if not found.writable:
        raise ValueError("out is read-only")
    if found.library is not NUMPY and found.form != PLAIN:
        raise TypeError("out is a lazily conjugated or negated view, which cannot be written")
    if x.hidden is not None:
        raise TypeError("out cannot hold the mask of a masked array's result; leave it out")
    return found


def _refuse_overlap(outputs: list[Array], inputs: list[Array]) -> None:
    """Raise ValueError if an output shares memory with itself, another, or an input."""
    written = [(array.memory, array.type.code) for array in outputs]
    _core.refuse_overlap(written, [(array.memory, array.type.code) for array in inputs])


def _overlaps(outs: list[Array], used: list[Array]) -> bool:
    try:
        _refuse_overlap(outs, used)
    except ValueError:
        return True
    return False


def draft(part: Part, shape: tuple[int, ...]) -> Array:
    """An array for results that are then copied to `out`."""
    data = np.empty(shape, "u2" if part.output is BFLOAT16 else part.output.name)
    return Array(NUMPY, data, data, shape, part.output)


class Outputs:
    """The `out` argument of a call on `x`, with an entry for each of `count` operators."""

    def __init__(self, x: Array, out: Any, count: int, names_stream: bool) -> None:
        self._names_stream = names_stream
        self._x = x
        self._given = (None,) * count if out is None else out if isinstance(out, tuple) else (out,)
        if len(self._given) != count:
            raise ValueError(f"out needs one entry for each of {count} operators")
        self.outs = [None if each is None else _checked(x, each) for each in self._given]
        #: For each target, whether a program must write a draft in its place.
        self.drafted = [False] * count
        #: Whether an `out` on the CPU overlaps an input, and so is written after all is read.
        self.overlap_input = False
        #: Whether the call may raise once it has some results, which `out` must then not get.
        self.may_fail = False

    def targets(
        self, parts: Sequence[Part], shape: tuple[int, ...], used: list[Array]
    ) -> list[Array]:
        """The arrays that end up with the results of a call that reads `used`."""
        if any(self.outs):
            self._check(parts, shape, used)
        return [
            out or self._x.library.empty(self._x, shape, part.output)
            for part, out in zip(parts, self.outs, strict=True)
        ]

    def _check(self, parts: Sequence[Part], shape: tuple[int, ...], used: list[Array]) -> None:
        outs = [out for out in self.outs if out]
        for out in outs:
            if out.shape != shape:
                raise ValueError(f"out has shape {out.shape}, and the result has shape {shape}")
        if self._x.device != CPU:
            _refuse_overlap(outs, used)
            return
        if _overlaps(outs, used):
            _refuse_overlap(outs, [])
            self.overlap_input = True
        for operator, _, _ in parts:
            self.may_fail |= operator.refuses_all_nan or isinstance(operator, Function)
        drafts_all = self.overlap_input or self.may_fail
        self.drafted = [bool(out and (drafts_all or not is_readable(out))) for out in self.outs]

    def deliver(self, targets: list[Array], used: list[Array]) -> list[Any]:
        """What the caller gets, once the targets are written or the program is queued."""
        library = self._x.library
        if self._x.device != CPU:
            library.hold(used, targets, self._names_stream)
        results = []
        for target, out, given in zip(targets, self.outs, self._given, strict=True):
            if out:
                out.library.wrote(out)
            results.append(given if out else library.deliver(target, self._x))
        return results
