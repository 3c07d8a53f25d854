"""Where a call's results go: the caller's `out`, or new arrays of the input's library."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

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
        raise TypeError("out is a lazy view; write out.resolve_conj().resolve_neg()")
    if x.hidden is not None:
        raise TypeError("out cannot hold the mask of a masked array's result; leave it out")
    return found


def _refuse_shared_elements(out: Array) -> None:
    data = out.on_host()
    axes = zip(data.strides, data.shape, strict=True)
    if data.size and any(stride == 0 and extent > 1 for stride, extent in axes):
        raise ValueError("out has several elements in one place; pass a copy of it")


def _can_write(part: Part, out: Array, used: list[Array]) -> bool:
    """Whether a program on the CPU may write to `out` itself, and will then not fail."""
    data = out.on_host()
    return (
        not (part.operator.positional or isinstance(part.operator, Function))
        and out.form == PLAIN
        and data.flags.aligned
        and not any(stride % data.itemsize for stride in data.strides)
        and not any(np.may_share_memory(data, each.on_host()) for each in used)
    )


def _draft(part: Part, shape: tuple[int, ...]) -> Array:
    """An array for a result that is then copied to `out`."""
    data = np.empty(shape, "u2" if part.output is BFLOAT16 else part.output.name)
    return Array(NUMPY, data, data, shape, part.output)


class Outputs:
    """The `out` argument of a call on `x`, with an entry for each of `count` operators."""

    def __init__(self, x: Array, out: Any, count: int) -> None:
        self._x = x
        self._given = (None,) * count if out is None else out if isinstance(out, tuple) else (out,)
        if len(self._given) != count:
            raise ValueError(f"out needs one entry for each of {count} operators")
        self.outs = [None if each is None else _checked(x, each) for each in self._given]

    def targets(
        self, parts: Sequence[Part], shape: tuple[int, ...], used: list[Array]
    ) -> list[Array]:
        """The arrays that a program on `used` writes."""
        targets = []
        for part, out in zip(parts, self.outs, strict=True):
            if out is None:
                targets.append(self._x.library.empty(self._x, shape, part.output))
            elif out.shape != shape:
                raise ValueError(f"out has shape {out.shape}, and the result has shape {shape}")
            elif out.device != CPU:
                targets.append(out)
            else:
                _refuse_shared_elements(out)
                targets.append(out if _can_write(part, out, used) else _draft(part, shape))
        return targets

    def deliver(self, targets: list[Array], used: list[Array]) -> list[Any]:
        """What the caller gets, once the program has run or is queued."""
        library = self._x.library
        library.hold([*used, *targets])
        results = []
        for target, out, given in zip(targets, self.outs, self._given, strict=True):
            if out and out is not target:
                out.on_host()[...] = target.on_host()
            if out:
                out.library.wrote(out)
            results.append(given if out else library.deliver(target, self._x))
        return results
