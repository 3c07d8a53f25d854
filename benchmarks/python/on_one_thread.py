"""Arrays of 10^4 to 10^7 values in every common layout, with each library on one thread."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from typing import Any

import lanefold as lf
import numpy as np
from on_cpu import calls_for
from threadpoolctl import threadpool_limits
from timing import AxisCase, Bench, Call

GROUP = "one thread"
#: The least speed-up over the best peer. A norm also guards against overflow.
TARGETS = {"sum": 1 / 1.3, "max": 1 / 1.3, "argmax": 1 / 1.3, "var": 1 / 1.3, "norm": 1 / 2}
Axis = int | tuple[int, ...] | None


def _layouts(size: int) -> Iterator[tuple[str, Any, list[Axis]]]:
    """A name, an array of about `size` values, and the axes to reduce, one at a time."""
    random = np.random.default_rng(0)
    line = random.standard_normal(2 * size, "float32")
    side, edge = math.isqrt(size), round(size ** (1 / 3))
    square = line[: side * side].reshape(side, side)
    image = random.integers(256, size=(math.isqrt(size // 3),) * 2 + (3,), dtype="uint8")
    yield "C order", square, [None, 0, 1]
    yield "Fortran order", square.T, [None, 0, 1]
    yield "x[::2]", line[::2], [None]
    yield "x[::-1]", line[:size][::-1], [None]
    yield "x[1:-1, 1:-1]", square[1:-1, 1:-1], [None, 0, 1]
    yield "a broadcast row", np.broadcast_to(line[:side], square.shape), [None, 0, 1]
    yield "a block", line[: edge**3 - edge].reshape(edge - 1, edge, edge + 1), [(0, 2)]
    yield "a uint8 image", image, [(0, 1), 2]
    yield "a uint8 image in Fortran order", np.asfortranarray(image), [(0, 1), 2]


def _norms(x: Any, axis: Axis) -> dict[str, Call]:
    calls: dict[str, Call] = {
        "lanefold": partial(lf.norm, x, axis=axis),
        "NumPy": partial(np.linalg.norm, x, axis=axis),
    }
    if find_spec("torch") and min(x.strides) > 0:
        import torch

        calls["PyTorch"] = partial(torch.linalg.vector_norm, torch.from_numpy(x), dim=axis)
    return calls


def _run_layouts(bench: Bench) -> None:
    for power in range(4, 8):
        for (layout, x, axes), operator in itertools.product(_layouts(10**power), TARGETS):
            for axis in axes:
                name = f"{operator} of 10^{power} values, {layout}, axis {axis}"
                has_meaning = not (operator == "argmax" and isinstance(axis, tuple))
                if x.dtype == np.uint8:
                    has_meaning &= operator not in ("var", "norm")
                if not has_meaning or not bench.wants(f"{GROUP}: {name}"):
                    continue
                case = AxisCase(operator, x.shape, axis)
                calls = _norms(x, axis) if operator == "norm" else calls_for(case, x)
                formula = np.linalg.norm if operator == "norm" else getattr(np, operator)
                case.check(calls["lanefold"](), formula(x.astype("float64"), axis=axis))
                bench.compare(GROUP, name, calls, x.nbytes, TARGETS[operator])


def run(bench: Bench) -> None:
    if find_spec("torch"):
        import torch  # noqa: F401  Its threads can be limited only once it is loaded.
    with threadpool_limits(1):
        assert lf.get_num_threads() == 1
        _run_layouts(bench)
