"""One call: NumPy's checks of its arguments, then a native program."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any

import numpy as np

from . import _core
from ._batches import (
    Batch,
    batches_of,
    is_readable,
    most_results,
    offsets_rise,
    readable,
    reduced_axes,
)
from ._function import Function
from ._libraries import CPU, Array, beside, describe
from ._masks import masks_of
from ._operators import Inits, Operator, require_initial
from ._outputs import Outputs, draft
from ._programs import Part, Signature, cpu_program, gpu_program
from ._promotion import STATISTICS, types_of
from ._ranks import over_ranks, shared

#: The operators that one pass takes.
_MAX_PARTS = 8
#: What it takes to mask one result of a masked array: a count, and a few bools.
_MASKING_BYTES = 12
#: Of a native program's `run`, up to its outputs.
_Arguments = tuple[Any, Any, Any, Any, float, Inits, tuple[Any, ...]]


def one_axis(axis: Any, comm: Any = None) -> Any:
    """The axis of an argmin or an argmax."""
    if isinstance(axis, tuple):
        raise shared(comm, TypeError("argmin and argmax take one axis or None, not a tuple"))
    return axis


def inits_of(parts: Sequence[Part], initial: Any) -> Inits:
    """What an `initial` argument gives each operator."""
    if initial is None:
        return (None,) * len(parts)
    values = initial if isinstance(initial, tuple) else (initial,)
    if len(values) != len(parts):
        raise TypeError(
            f"initial must be a tuple, with a value or None for each of {len(parts)} operators"
        )
    inits = []
    for (operator, result, _), value in zip(parts, values, strict=True):
        if value is not None and not operator.takes_initial:
            raise TypeError(
                f"initial goes with a sum, product, min, max or function, not {operator.name}"
            )
        inits.append(None if value is None else result.encode(value))
    return tuple(inits)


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
        self.outputs = Outputs(x, out, len(operators), stream is not None)
        self.cast, self.parts = types_of(operators, x, dtype, self.outputs.outs)
        self.inits = inits_of(self.parts, initial)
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
                require_initial("a zero-size array has", self.operators, self.inits)
        return self._run(axis, None, shape)

    def over_segments(self, offsets: Any) -> list[Any]:
        """The results of the segments between offsets."""
        if isinstance(self.operators[0], Function):
            require_initial("a segment may be empty, and then has", self.operators, self.inits)
        if len(self.x.shape) != 1:
            raise ValueError(f"segments need an array of one dimension, not shape {self.x.shape}")
        if offsets is None:
            raise TypeError("offsets must be integers, not None")
        return self._run(None, offsets, ())

    def shortcut(self) -> Any:
        """A quicker way to repeat the last run with other axes, if there is one."""
        checks_result = self.operators[0].refuses_all_nan
        if self._last is None or self.x.hidden is not None or checks_result:
            return None
        return self.x.library.shortcut(self.x, *self._last)

    def _offsets(self, offsets: Any) -> Array:
        found = beside(self.x, offsets, "offsets")
        if len(found.shape) != 1 or found.shape == (0,):
            raise ValueError("offsets needs one dimension, and one entry more than the segments")
        if found.type.kind not in "iu" or found.form.negated:
            raise TypeError(f"offsets must hold plain integers, not {found.type.name}")
        return found

    def _run(self, axis: Any, offsets: Any, shape: tuple[int, ...]) -> list[Any]:
        x, outputs = self.x, self.outputs
        if self.where is not True:
            require_initial("where may leave nothing, which has", self.operators, self.inits, False)
        with self.scope:
            masks = masks_of(x, self.where, None if x.hidden is None else reduced_axes(x, axis))
            used = [x, *masks.arrays]
            cuts = None if offsets is None else self._offsets(offsets)
            if cuts:
                shape = (cuts.shape[0] - 1,)
                used.append(cuts)
            targets = outputs.targets(self.parts, shape, used)
        cut, offset_type = (cuts.memory, cuts.type.code) if cuts else (axis, None)
        whole = Batch(x.memory, x.shape, masks, cut, offset_type, shape)

        # The bytes that the call needs for each result, beside the result itself.
        extra = _MASKING_BYTES if x.hidden is not None else 0
        if any(outputs.drafted):
            extra += sum(part.output.size for part in self.parts)
        if cuts and x.device == CPU and not is_readable(cuts):
            extra += cuts.type.size
        if extra:
            self._run_batches(whole._replace(cut=cuts.on_host()) if cuts else whole, targets, extra)
        else:
            self._compute(whole, targets)
        return outputs.deliver(targets, used)

    def _run_batches(self, whole: Batch, targets: list[Array], extra: int) -> None:
        x, outputs, most = self.x, self.outputs, most_results(self.x, extra)
        has_offsets = whole.offset_type is not None
        if (
            math.prod(whole.shape) <= most
            or outputs.overlap_input
            or (has_offsets and not offsets_rise(whole, x, most))  # The program names the fault.
        ):
            self._fill(whole._replace(cut=readable(whole.cut)) if has_offsets else whole, targets)
            return
        if outputs.may_fail:
            for batch in batches_of(whole, x, most):
                self._compute(batch, [draft(part, batch.shape) for part in self.parts])
        for batch in batches_of(whole, x, most):
            self._fill(batch, targets)

    def _fill(self, batch: Batch, targets: list[Array]) -> None:
        """Write a batch's share of the targets, on the CPU."""
        drafted = self.outputs.drafted
        shares = [
            draft(part, batch.shape) if is_drafted else target.within(batch.index)
            for part, target, is_drafted in zip(self.parts, targets, drafted, strict=True)
        ]
        self._compute(batch, shares)
        for target, share, is_drafted in zip(targets, shares, drafted, strict=True):
            if is_drafted:
                target.on_host()[batch.index] = share.on_host()
            if share.hidden is not None:
                if target.hidden is None:
                    target.hidden = np.zeros(target.shape, bool)
                target.hidden[batch.index] = share.hidden

    def _compute(self, batch: Batch, targets: list[Array]) -> None:
        x = self.x
        for first in range(0, len(targets), _MAX_PARTS):
            some = slice(first, first + _MAX_PARTS)
            signature = self._signature(batch, self.parts[some])
            outputs = tuple(target.memory for target in targets[some])
            arguments = self._arguments(batch, self.inits[some], outputs)
            if x.device == CPU:
                self._last = (on_cpu := cpu_program(signature)), targets[0]
                on_cpu.run(*arguments)
            else:
                self._last = (on_gpu := gpu_program(signature, x.device)), targets[0]
                on_gpu.run(*arguments, x.stream)
        if x.hidden is not None:
            self._mask_results(batch, targets)
        if x.device == CPU and batch.offset_type is None:
            for operator, target in zip(self.operators, targets, strict=True):
                if operator.refuses_all_nan and target.on_host().min(initial=0) < 0:
                    raise ValueError("All-NaN slice encountered")

    def _signature(self, batch: Batch, parts: Sequence[Part]) -> Signature:
        hidden, where, _ = batch.masks
        x, masked = self.x, bool(hidden or where)
        return Signature(x.type, x.form, self.cast, masked, bool(hidden), tuple(parts))

    def _arguments(self, batch: Batch, inits: Inits, outputs: tuple[Any, ...]) -> _Arguments:
        mask = batch.masks.memory
        return batch.values, mask, batch.cut, batch.offset_type, self.correction, inits, outputs

    def _mask_results(self, batch: Batch, targets: list[Array]) -> None:
        """Hide each result of a masked array that has too few values, as NumPy does."""
        masks = batch.masks
        nothing = np.zeros(batch.shape, bool)
        if masks.hidden and None in self.inits:
            nothing = masks.leave_nothing(
                batch.values_shape, batch.cut, batch.offset_type, batch.shape
            )
        for part, init, target in zip(self.parts, self.inits, targets, strict=True):
            operator, results = part.operator, target.on_host()
            if operator.name == "count_nonzero" or (operator.positional and not nothing.any()):
                continue
            target.hidden = np.array(nothing & (init is None))
            # A variance with no degrees of freedom is not finite, so most need no count.
            may_lack_freedom = masks.hidden and operator.is_spread and self.correction > 0
            if may_lack_freedom and not (results.dtype.kind == "f" and np.isfinite(results).all()):
                counts = np.empty(batch.shape)
                counting = cpu_program(self._signature(batch, [part])._replace(counts=True))
                counting.run(*self._arguments(batch, (None,), (counts,)))
                target.hidden |= counts <= self.correction
            results[target.hidden] = 0
