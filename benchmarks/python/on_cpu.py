"""The CPU's cases, beside NumPy, PyTorch and bottleneck. Each library uses the threads it likes."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

import lanefold as lf
import numpy as np
from timing import AxisCase, Bench, Call

AXIS_CASES = [
    AxisCase("sum", (8192, 8192), 0),
    AxisCase("sum", (8192, 8192), 1),
    AxisCase("sum", (1 << 24, 3), 0),
    AxisCase("sum", (1 << 24, 3), 1),
    AxisCase("sum", (4, 1 << 24), 1),
    AxisCase("sum", (1 << 20, 50), 1),
    AxisCase("sum", (64, 4096, 256), 1),
    AxisCase("argmax", (1 << 20, 50), 1),
    AxisCase("argmax", (8192, 8192), 0),
    AxisCase("var", (1 << 16, 768), 1),
    AxisCase("var", (83, 64, 112, 112), (0, 2, 3)),
]
WHOLE_CASES = [AxisCase(operator, (1 << 26,), None) for operator in ("sum", "max", "argmax", "var")]


def torch_call(case: AxisCase, x: Any) -> Call:
    """PyTorch's way to do a case on a tensor."""
    extra = {"correction": 0} if case.operator == "var" else {}
    axis = () if case.axis is None else (case.axis,)
    name = "amax" if case.operator == "max" and axis else case.operator
    return partial(getattr(x, name), *axis, **extra)


def calls_for(case: AxisCase, x: Any) -> dict[str, Call]:
    calls: dict[str, Call] = {
        "lanefold": partial(getattr(lf, case.operator), x, case.axis),
        "NumPy": partial(getattr(np, case.operator), x, case.axis),
    }
    # A tensor has no negative strides, and must be writable.
    if find_spec("torch") and min(x.strides) > 0:
        import torch

        calls["PyTorch"] = torch_call(case, torch.from_numpy(x))
    if find_spec("bottleneck") and not isinstance(case.axis, tuple):
        import bottleneck

        calls["bottleneck"] = partial(getattr(bottleneck, f"nan{case.operator}"), x, axis=case.axis)
    return calls


def run(bench: Bench) -> None:
    pool = np.random.default_rng(0).standard_normal(1 << 26, "float32")
    for group, cases, target in (("CPU whole", WHOLE_CASES, None), ("CPU axes", AXIS_CASES, 0.95)):
        for case in cases:
            if bench.wants(f"{group}: {case.name}"):
                x = pool[: np.prod(case.shape)].reshape(case.shape)
                calls = calls_for(case, x)
                precise = {"dtype": "float64"} if case.operator in ("sum", "var") else {}
                case.check(calls["lanefold"](), getattr(np, case.operator)(x, case.axis, **precise))
                bench.compare(group, case.name, calls, x.nbytes, target)

    if bench.wants("CPU whole: a Python function") and find_spec("numba"):
        larger = partial(lf.reduce, pool, lambda a, b: a if abs(a) > abs(b) else b)
        assert abs(larger()) == np.abs(pool).max()
        calls = {"lanefold": larger, "NumPy": lambda: pool[np.abs(pool).argmax()]}
        bench.compare("CPU whole", "a Python function: the larger magnitude", calls, pool.nbytes)

    _run_mid_sizes(bench, pool)
    _run_early_stops(bench)
    _run_exact_among_nans(bench, pool)
    if find_spec("numba"):
        _run_two_arrays(bench, *pool.reshape(2, -1))

    if bench.wants("calls: sum of 100 values on the CPU"):
        case, x = AxisCase("sum", (100,), None), pool[:100]
        case.check(lf.sum(x), x.sum(dtype="float64"))
        bench.compare("calls", "sum of 100 values on the CPU", calls_for(case, x), target=2)
    _run_small_calls(bench, pool[:100].reshape(10, 10))


def _run_mid_sizes(bench: Bench, pool: Any) -> None:
    for power in range(18, 23):
        if bench.wants(f"mid-sized: {(name := f'sum of 2^{power} values')}") and find_spec("torch"):
            case, x = AxisCase("sum", (1 << power,), None), pool[: 1 << power]
            calls = calls_for(case, x)
            case.check(calls["lanefold"](), x.sum(dtype="float64"))
            chosen = {who: calls[who] for who in ("lanefold", "PyTorch")}
            bench.compare("mid-sized", name, chosen, target=0.9)


def _run_early_stops(bench: Bench) -> None:
    flags = np.random.default_rng(0).integers(2, size=1 << 26, dtype=bool)
    for operator in ("any", "all", "argmax"):
        name = f"{operator} of 2^26 random bools on the CPU"
        if bench.wants(f"calls: {name}"):
            calls: dict[str, Call] = {
                "lanefold": partial(getattr(lf, operator), flags),
                "NumPy": partial(getattr(np, operator), flags),
            }
            assert calls["lanefold"]() == calls["NumPy"]()
            bench.compare("calls", name, calls)


def _run_exact_among_nans(bench: Bench, pool: Any) -> None:
    name = "exact nansum of 2^26 values on the CPU, 1% of them NaN"
    if bench.wants(f"calls: {name}"):
        x = np.where(np.random.default_rng(1).random(pool.size) < 0.01, np.nan, pool)
        calls: dict[str, Call] = {
            "lanefold": partial(lf.nansum, x, exact=True),
            "our plain sum": partial(lf.sum, pool),
        }
        np.testing.assert_allclose(calls["lanefold"](), np.nansum(x, dtype="float64"), 1e-6)
        bench.compare("calls", name, calls, target=0.5)


def _only_reading(x: Any, y: Any) -> Call:
    """A loop over both arrays, on every core, that does the least that it can with them."""
    import numba

    def read(x: Any, y: Any) -> Any:
        total = np.uint64(0)
        for i in numba.prange(x.size):
            total += x[i] ^ y[i]
        return total

    return partial(numba.njit(read, parallel=True), x.view(np.uint64), y.view(np.uint64))


def _run_two_arrays(bench: Bench, x: Any, y: Any) -> None:
    y = np.abs(y)
    reading = _only_reading(x, y)
    cases: dict[str, tuple[Callable[..., Any], Callable[..., Any]]] = {
        "vecdot": (lf.vecdot, np.dot),
        "weighted mean": (lambda x, y: lf.mean(x, weights=y), lambda x, y: np.average(x, None, y)),
        "covariance": (lf.covariance, lambda x, y: np.dot(x - x.mean(), y - y.mean()) / x.size),
        "map_reduce of a squared difference": (
            partial(lf.map_reduce, lambda a, b: (a - b) * (a - b), "sum"),
            lambda x, y: np.square(x - y).sum(),
        ),
    }
    for name, (ours, numpys) in cases.items():
        if bench.wants(f"CPU two arrays: {name}"):
            np.testing.assert_allclose(ours(x, y), numpys(x.astype(float), y.astype(float)), 1e-3)
            calls: dict[str, Call] = {
                "lanefold": partial(ours, x, y),
                "NumPy": partial(numpys, x, y),
                "a read": reading,
            }
            bench.compare("CPU two arrays", name, calls, x.nbytes + y.nbytes, 0.7)


def _run_small_calls(bench: Bench, x: Any) -> None:
    keywords = {"axis": 0, "keepdims": True, "dtype": np.float64, "where": x > 0, "initial": 1}
    for keyword, value in keywords.items():
        name = f"sum of 100 values on the CPU, with {keyword}"
        if bench.wants(f"calls: {name}"):
            functions: dict[str, Callable[..., Any]] = {"lanefold": lf.sum, "NumPy": np.sum}
            calls: dict[str, Call] = {
                who: partial(f, x, **{keyword: value}) for who, f in functions.items()
            }
            np.testing.assert_allclose(calls["lanefold"](), calls["NumPy"](), atol=1e-4)
            bench.compare("calls", name, calls, target=1)
    if bench.wants(f"calls: {(name := 'min and max of 100 values on the CPU')}"):
        calls = {
            "lanefold": partial(lf.reduce, x, ("min", "max")),
            "NumPy": lambda: (np.min(x), np.max(x)),
        }
        assert calls["lanefold"]() == calls["NumPy"]()
        bench.compare("calls", name, calls, target=1)
