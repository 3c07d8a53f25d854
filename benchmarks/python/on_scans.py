"""Scans and moving windows on the CPU, beside a copy and each peer that is installed."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.util import find_spec
from typing import Any

import bottleneck
import lanefold as lf
import numpy as np
from threadpoolctl import threadpool_limits
from timing import AxisCase, Bench, Call

SCANS = [
    AxisCase("cumsum", (1 << 26,), 0),
    AxisCase("cumsum", (8192, 8192), 1),
    AxisCase("cumsum", (8192, 8192), 0),
    AxisCase("cumsum", (1 << 20, 50), 1),
    AxisCase("cumsum", (1 << 24, 3), 0),
]
#: The least speed-up over bottleneck.
WINDOW_TARGETS = {"mean": 1.5, "std": 1, "max": 4}
WINDOW_SIZES = (7, 365)


def _copying(x: Any, out: Any, threads: ThreadPoolExecutor) -> Call:
    count = lf.get_num_threads()
    targets, sources = (np.array_split(each.reshape(-1), count) for each in (out, x))
    return lambda: list(threads.map(np.copyto, targets, sources))


def _scan(bench: Bench, group: str, case: AxisCase, pool: Any, target: float) -> None:
    """Every call writes the same `out`, so none pays for new pages."""
    if not bench.wants(f"{group}: {case.name}"):
        return
    assert isinstance(case.axis, int)
    x = pool[: np.prod(case.shape)].reshape(case.shape)
    out = np.empty_like(x)
    ours = partial(lf.cumsum, x, case.axis, out=out)
    case.check(ours(), np.cumsum(x, case.axis, "float64"))
    calls: dict[str, Call] = {"lanefold": ours, "NumPy": partial(np.cumsum, x, case.axis, out=out)}
    if find_spec("torch"):
        import torch

        tensor, written = torch.from_numpy(x), torch.from_numpy(out)
        calls["PyTorch"] = partial(torch.cumsum, tensor, case.axis, out=written)
    with ThreadPoolExecutor(lf.get_num_threads()) as threads:
        calls["a copy"] = _copying(x, out, threads)
        bench.compare(group, case.name, calls, 2 * x.nbytes, target)


def _windows(
    bench: Bench, group: str, case: AxisCase, x: Any, peer: tuple[str, Any], target: float
) -> None:
    """Like the peers, it skips NaNs, and gives NaN where a window is not full."""
    assert isinstance(case.axis, int)
    who, library = peer
    for size in WINDOW_SIZES:
        name = f"{case.name}, windows of {size}"
        if not bench.wants(f"{group}: {name}"):
            continue
        moving: Callable[..., Any] = getattr(library, f"move_{case.operator}")
        spread: dict[str, Any] = {"ddof": 1} if case.operator == "std" else {}
        theirs = partial(moving, window=size, axis=case.axis, **spread if who != "numbagg" else {})
        ours = partial(
            lf.reduce_windows, x, size, f"nan{case.operator}", case.axis, min_count=size, **spread
        )
        np.testing.assert_allclose(ours(), theirs(x.astype("float64")), atol=1e-4)
        bench.compare(
            group, name, {"lanefold": ours, who: partial(theirs, x)}, 2 * x.nbytes, target
        )


def run(bench: Bench) -> None:
    pool = np.random.default_rng(0).standard_normal(1 << 26, "float32")
    for case in SCANS:
        _scan(bench, "scans", case, pool, 0.7)
    line = pool[: 1 << 24]
    if find_spec("numbagg"):
        import numbagg

        for operator, axis in [("mean", 1), ("mean", 0), ("std", 1), ("std", 0)]:
            case = AxisCase(operator, (4096, 4096), axis)
            _windows(
                bench, "windows", case, line.reshape(case.shape), ("numbagg", numbagg), 2 - axis
            )
    with threadpool_limits(1):
        _scan(bench, "scans on one thread", SCANS[0], pool, 3)
        for operator, target in WINDOW_TARGETS.items():
            case = AxisCase(operator, line.shape, 0)
            _windows(bench, "windows on one thread", case, line, ("bottleneck", bottleneck), target)
