"""One call: NumPy's checks of its arguments, then a native program."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any

import numpy as np

from . import _core
from ._function import Function
from ._libraries import CPU, NUMPY, Array, beside, describe
from ._libraries.base import PLAIN
from ._libraries.conversion import converted
from ._operators import BUILTINS, Operator, require_initial
from ._outputs import Outputs
from ._programs import Part, Signature, cpu_program, gpu_program
from ._promotion import STATISTICS, types_of
from ._ranks import over_ranks, shared
from ._types import BOOL

#: The operators that one pass takes.
_MAX_PARTS = 8


def one_axis(axis: Any, comm: Any = None) -> Any:
    """The axis of an argmin or an argmax."""
    if isinstance(axis, tuple):
        raise shared(comm, TypeError("argmin and argmax take one axis or None, not a tuple"))
    return axis


def encoded_initial(parts: Sequence[Part], initial: Any) -> bytes:
    """The bytes of `initial`, in the result's type."""
    (operator, result, _), *others = parts
    if others or not operator.takes_initial:
        raise TypeError("initial goes with one operator: a sum, product, min, max or function")
    return result.encode(initial)


def call(
    operator: Operator,
    a: Any,
    axis: Any,
    keepdims: Any,
    dtype: Any = None,
    out: Any = None,
    initial: Any = None,
    where: Any = True,
    stream: Any = None,
    comm: Any = None,
    correction: float = 0.0,
) -> Any:
    """Reduce with one operator."""
    if comm is not None:
        check = partial(Reduction, [operator], a, dtype, out, initial, where, stream, correction)
        return over_ranks(comm, axis, keepdims, check)[0]
    plain = dtype is None and out is None and initial is None and where is True and stream is None
    if plain and (shortcut := operator.shortcuts.get((type(a), getattr(a, "dtype", None)))):
        result = shortcut(a, axis, bool(keepdims), correction)
        if result is not None:
            return result
    reduction = Reduction([operator], a, dtype, out, initial, where, stream, correction)
    (result,) = reduction.over_axes(axis, keepdims)
    if plain and hasattr(a, "dtype") and (shortcut := reduction.shortcut()):
        operator.shortcuts[type(a), a.dtype] = shortcut
    return result


class Reduction:
    """The checked arguments of a call. Nothing is written until all of them have passed."""

    def __init__(
        self,
        operators: Sequence[Operator],
        a: Any,
        dtype: Any = None,
        out: Any = None,
        initial: Any = None,
        where: Any = True,
        stream: Any = None,
        correction: float = 0.0,
    ) -> None:
        self.operators = operators
        self.x = x = describe(a, stream)
        self.correction = correction
        self.where = where
        self.outputs = Outputs(x, out, len(operators))
        self.cast, self.parts = types_of(operators, x, dtype, self.outputs.outs)
        self.init = None if initial is None else encoded_initial(self.parts, initial)
        self.scope = nullcontext() if stream is None else x.library.on_stream(x)
        self._last: tuple[_core.CpuProgram | _core.GpuProgram, Array] | None = None

    def over_axes(self, axis: Any, keepdims: Any) -> list[Any]:
        """The results along some axes."""
        x = self.x
        if not x.shape and (type(axis) is int or isinstance(axis, np.integer)) and axis in (0, -1):
            # NumPy lets a scalar pass for one value along an axis, except in its statistics.
            axis = axis if any(op.name in STATISTICS for op in self.operators) else None
        shape = _core.result_shape(x.shape, axis, bool(keepdims))
        if 0 in x.shape:
            kept = _core.result_shape(x.shape, axis, True)
            if x.shape.count(0) > kept.count(0):
                self._require_initial("a zero-size array has", self.operators)
        return self._run(axis, None, shape)

    def over_segments(self, offsets: Any) -> list[Any]:
        """The results of the segments between offsets."""
        self._require_initial(
            "a segment may be empty, and then has",
            [op for op in self.operators if isinstance(op, Function)],
        )
        if len(self.x.shape) != 1:
            raise ValueError(f"segments need an array of one dimension, not shape {self.x.shape}")
        if offsets is None:
            raise TypeError("offsets must be integers, not None")
        return self._run(None, offsets, ())

    def shortcut(self) -> Any:
        """A quicker way to repeat the last run with other axes, if there is one."""
        operator = self.operators[0]
        checks_result = operator.positional and operator.skips_nan
        if self._last is None or self.x.hidden is not None or checks_result:
            return None
        return self.x.library.shortcut(self.x, *self._last)

    def _require_initial(
        self, case: str, operators: Sequence[Operator], positions: bool = True
    ) -> None:
        if self.init is None:
            require_initial(case, operators, positions)

    def mask(self) -> tuple[Array | None, bool]:
        """The mask, and whether it marks the values to leave out."""
        x, where = self.x, self.where
        if where is True:
            hides = x.hidden is not None and (x.hidden.ndim > 0 or bool(x.hidden))
            return (NUMPY.describe(x.hidden, None) if hides else None), hides
        if not hasattr(where, "shape") or isinstance(where, np.generic):
            where = converted(where).astype(bool)
        mask = beside(x, where, "where")
        if mask.type is not BOOL:
            raise TypeError(f"where must hold bools, not {mask.type.name}; write where != 0")
        if x.hidden is not None:
            return NUMPY.describe(x.hidden | ~np.asarray(mask.owner), None), True
        return mask, False

    def _offsets(self, offsets: Any) -> Array:
        found = beside(self.x, offsets, "offsets")
        if len(found.shape) != 1 or found.shape == (0,):
            raise ValueError("offsets needs one dimension, and one entry more than the segments")
        if found.type.kind not in "iu" or found.form != PLAIN:
            raise TypeError(f"offsets must hold plain integers, not {found.type.name}")
        return found

    def _run(self, axis: Any, offsets: Any, shape: tuple[int, ...]) -> list[Any]:
        x = self.x
        if self.where is not True:
            self._require_initial("where may leave nothing, which has", self.operators, False)
        with self.scope:
            mask, hides = self.mask()
            cuts = None if offsets is None else self._offsets(offsets)
            if cuts:
                shape = (cuts.shape[0] - 1,)
            used = [array for array in (x, mask, cuts) if array]
            targets = self.outputs.targets(self.parts, shape, used)
        common = (
            x.memory,
            mask and mask.memory,
            cuts.memory if cuts else axis,
            cuts.type.code if cuts else None,
            self.correction,
            self.init,
        )
        for first in range(0, len(targets), _MAX_PARTS):
            batch = slice(first, first + _MAX_PARTS)
            parts = tuple(self.parts[batch])
            signature = Signature(x.type, x.form, self.cast, mask is not None, hides, parts)
            outputs = tuple(target.memory for target in targets[batch])
            if x.device == CPU:
                self._last = (on_cpu := cpu_program(signature)), targets[0]
                on_cpu.run(*common, outputs)
            else:
                self._last = (on_gpu := gpu_program(signature, x.device)), targets[0]
                on_gpu.run(*common, outputs, x.stream)

        if x.hidden is not None:
            self._mask_results(targets, mask, axis, cuts)
        if x.device == CPU and not cuts:
            self._refuse_all_nan(targets)
        return self.outputs.deliver(targets, used)

    def _refuse_all_nan(self, targets: list[Array]) -> None:
        for operator, target in zip(self.operators, targets, strict=True):
            if operator.positional and operator.skips_nan and target.on_host().min(initial=0) < 0:
                raise ValueError("All-NaN slice encountered")

    def _mask_results(
        self, targets: list[Array], mask: Array | None, axis: Any, cuts: Array | None
    ) -> None:
        """Hide each result of a masked array that has no values, as NumPy does."""
        hidden = np.broadcast_to(mask.owner if mask and self.init is None else False, self.x.shape)
        every = Reduction([BUILTINS["all"]], hidden)
        (empty,) = every.over_segments(cuts.owner) if cuts else every.over_axes(axis, False)
        has_mask = self.x.hidden is not None and self.x.hidden.shape == self.x.shape
        empty = np.reshape(empty, targets[0].shape) & (
            self.init is None and (has_mask or bool(mask))
        )
        for operator, target in zip(self.operators, targets, strict=True):
            if operator.name != "count_nonzero" and (not operator.positional or empty.any()):
                target.owner[empty] = 0
                target.hidden = np.array(empty)
