"""The matrix: every operator, on every element type, on every kind of shape."""

from __future__ import annotations

import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import lanefold as lf
import torch
from timing import Call

TYPES = ("float32", "bfloat16", "float64")


def _fused(x: Any, axis: int) -> tuple[Any, ...]:
    return (*torch.aminmax(x, dim=axis), *reversed(torch.var_mean(x, axis, correction=0)))


def _variance_without_nans(x: Any, axis: int) -> Any:
    return (x - x.nanmean(axis, keepdim=True)).square().nanmean(axis)


@dataclass(frozen=True)
class Operator:
    #: As `lf.reduce` takes it.
    op: str | tuple[str, ...]
    #: PyTorch's way to the same result, from a tensor and an axis.
    formula: Callable[[Any, int], Any]
    #: Whether PyTorch has a function for it, so that the formula is a fair peer.
    has_peer: bool = True
    exact: bool = False
    skips_nans: bool = False


OPERATORS = {
    "sum": Operator("sum", torch.sum),
    "mean": Operator("mean", torch.mean),
    "var": Operator("var", partial(torch.var, correction=0)),
    "max": Operator("max", torch.amax),
    "argmax": Operator("argmax", torch.argmax),
    "logsumexp": Operator("logsumexp", torch.logsumexp),
    "norm": Operator("norm", lambda x, axis: torch.linalg.vector_norm(x, dim=axis)),
    "nanmean": Operator("nanmean", torch.nanmean, skips_nans=True),
    "nanvar": Operator("nanvar", _variance_without_nans, has_peer=False, skips_nans=True),
    "fused": Operator(("min", "max", "mean", "var"), _fused),
    "exact sum": Operator("sum", torch.sum, has_peer=False, exact=True),
}


@dataclass(frozen=True)
class Layout:
    """A shape with -1 for the extent that takes the rest of the values, and the axis to reduce."""

    shape: tuple[int, ...]
    axis: int = 0
    #: If it is not 0, the one axis is cut into ragged segments of this mean length.
    mean_length: int = 0


def layouts(seed: int) -> dict[str, Layout]:
    draw = random.Random(seed).randrange
    return {
        "whole": Layout((-1,)),
        "rows of a few": Layout((-1, draw(3, 9)), 1),
        "rows of tens": Layout((-1, draw(20, 100)), 1),
        "rows of hundreds": Layout((-1, draw(201, 1000, 2)), 1),
        "rows past a power of two": Layout((-1, 2 ** draw(7, 11) + draw(1, 4)), 1),
        "rows of thousands": Layout((-1, draw(2000, 10000)), 1),
        "narrow columns": Layout((-1, draw(3, 13))),
        "wide columns": Layout((-1, draw(1000, 10000))),
        "short columns": Layout((draw(4, 25), -1)),
        "a middle axis": Layout((-1, draw(100, 1000), draw(30, 300)), 1),
        "segments of a few": Layout((-1,), mean_length=draw(3, 9)),
        "segments of tens": Layout((-1,), mean_length=draw(20, 100)),
        "segments of hundreds": Layout((-1,), mean_length=draw(200, 1000)),
    }


class Problem:
    """As much of a tensor of one dimension as fits a layout, and of its copy with NaNs."""

    def __init__(self, pool: Any, with_nans: Any, layout: Layout) -> None:
        unit = -math.prod(layout.shape)
        size = len(pool) // unit * unit
        self.axis = layout.axis
        self.offsets = None
        if mean := layout.mean_length:
            lengths = torch.randint(1, 2 * mean, (len(pool) // mean,), device=pool.device)
            ends = torch.cat([lengths.new_zeros(1), lengths.cumsum(0)])
            self.offsets = ends[ends <= len(pool)]
            size = int(self.offsets[-1])
        self._plain, self._with_nans = (x[:size].view(layout.shape) for x in (pool, with_nans))

    def values(self, operator: Operator) -> Any:
        return self._with_nans if operator.skips_nans else self._plain

    def ours(self, operator: Operator) -> Call:
        values = self.values(operator)
        if self.offsets is None:
            return partial(lf.reduce, values, operator.op, self.axis, exact=operator.exact)
        return partial(lf.reduce_segments, values, self.offsets, operator.op, exact=operator.exact)

    def run_once(self, operator: Operator) -> None:
        self.ours(operator)()

    def peer(self, operator: Operator) -> Call | None:
        values = self.values(operator)
        if not operator.has_peer:
            return None
        if self.offsets is None:
            return partial(operator.formula, values, self.axis)
        if operator.op not in ("sum", "mean", "max"):
            return None
        return partial(torch.segment_reduce, values, operator.op, offsets=self.offsets, unsafe=True)

    def checked_bytes(self, operator: Operator) -> int:
        """The bytes that our call reads and writes, once a sample of its results has been checked.

        The sample is the first and last results, and a few at random.
        """
        results = _as_tuple(self.ours(operator)())
        count = results[0].numel()
        for k in {0, count - 1, *torch.randint(count, (6 if count > 100 else 0,)).tolist()}:
            values = self._values_of(self.values(operator), k).double()
            expected = _as_tuple(operator.formula(values, 0))
            for result, wanted in zip(results, expected, strict=True):
                tolerance = 1e-2 if result.dtype == torch.bfloat16 else 1e-4
                torch.testing.assert_close(
                    result.flatten()[k].to(wanted.dtype),
                    wanted,
                    rtol=tolerance if result.is_floating_point() else 0,
                    atol=1e-6 * math.sqrt(len(values)),
                    equal_nan=True,
                )
        arrays = (self.values(operator), self.offsets, *results)
        return sum(each.nbytes for each in arrays if each is not None)

    def _values_of(self, values: Any, output: int) -> Any:
        if self.offsets is not None:
            return values[self.offsets[output] : self.offsets[output + 1]]
        lines = values.movedim(self.axis, -1)
        if lines.ndim == 1:
            return lines
        return lines[torch.unravel_index(torch.tensor(output), lines.shape[:-1])]


def _as_tuple(results: Any) -> tuple[Any, ...]:
    return results if isinstance(results, tuple) else (results,)
