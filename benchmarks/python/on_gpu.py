"""The GPU's cases, beside PyTorch, CuPy, JAX and Numba."""

from __future__ import annotations

import itertools
import math
import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import cupy
import jax
import lanefold as lf
import numpy as np
import torch
from lanefold.numba import Reduce
from numba import cuda
from on_cpu import torch_call
from timing import AxisCase, Bench, Call

AXIS_CASES = [
    AxisCase("sum", (16384, 16384), 0),
    AxisCase("sum", (16384, 16384), 1),
    AxisCase("sum", (1 << 26, 3), 0),
    AxisCase("sum", (1 << 26, 3), 1),
    AxisCase("sum", (4, 1 << 26), 1),
    AxisCase("sum", (1 << 22, 50), 1),
    AxisCase("sum", (256, 4096, 256), 1),
    AxisCase("argmax", (1 << 22, 50), 1),
    AxisCase("argmax", (16384, 16384), 0),
    AxisCase("var", (1 << 18, 768), 1),
    AxisCase("var", (256, 64, 112, 112), (0, 2, 3)),
]

SCAN_CASES = [
    AxisCase("cumsum", (1 << 28,), 0),
    AxisCase("cumsum", (16384, 16384), 1),
    AxisCase("cumsum", (16384, 16384), 0),
    AxisCase("cumsum", (1 << 22, 50), 1),
]

FIRST_CALL = """
import time, torch, lanefold as lf
x = torch.ones(1 << 20, device="cuda")
x[0].item()
start = time.perf_counter()
assert lf.sum(x).item() == 1 << 20
print(time.perf_counter() - start)
"""


def _in_turn(make: Callable[[Any], Call], inputs: Sequence[Any]) -> Call:
    """Takes turns over copies of the input, so that none is still in L2."""
    calls = itertools.cycle([make(x) for x in inputs])
    return lambda: next(calls)()


def _wait(result: Any) -> None:
    jax.block_until_ready(result)
    torch.cuda.synchronize()


def _axis_case(bench: Bench, case: AxisCase, pools: Sequence[Any]) -> None:
    tensors = [pool[: math.prod(case.shape)].view(case.shape) for pool in pools]
    ours, cupys = getattr(lf, case.operator), getattr(cupy, case.operator)
    jaxs = jax.jit(partial(getattr(jax.numpy, case.operator), axis=case.axis))
    case.check(
        ours(tensors[0], case.axis).cpu(), torch_call(case, tensors[0].double())().cpu().numpy()
    )
    calls = {
        "lanefold": _in_turn(lambda x: partial(ours, x, case.axis), tensors),
        "PyTorch": _in_turn(partial(torch_call, case), tensors),
        "CuPy": _in_turn(lambda x: partial(cupys, cupy.asarray(x), case.axis), tensors),
        "JAX": _in_turn(lambda x: partial(jaxs, jax.dlpack.from_dlpack(x)), tensors),
    }
    bench.compare("GPU axes", case.name, calls, tensors[0].nbytes, 0.98, _wait)


def _reduce_case(bench: Bench, name: str, tensors: Sequence[Any], size: int) -> None:
    def add(a: Any, b: Any) -> Any:
        return a + b

    arrays = [cuda.as_cuda_array(x) for x in tensors]
    ours, theirs = Reduce(add), cuda.Reduce(add)
    assert ours(arrays[0]) == lf.sum(tensors[0].cpu().numpy())
    calls = {
        "lanefold": _in_turn(partial(partial, ours), arrays),
        "Numba": _in_turn(partial(partial, theirs), arrays),
    }
    bench.compare("GPU Reduce", name, calls, size, 10)


def _small_calls(bench: Bench, x: Any) -> None:
    array = cupy.asarray(x)
    assert lf.sum(x).item() == lf.sum(array).item() == lf.sum(x.cpu().numpy())
    calls: dict[str, Call] = {"lanefold": partial(lf.sum, x), "PyTorch": partial(torch.sum, x)}
    bench.compare("calls", "sum of a tensor of 1,024 values, not waiting", calls, 0, 1, _wait)
    calls = {"lanefold": partial(lf.sum, array), "CuPy": partial(cupy.sum, array)}
    bench.compare("calls", "sum of a CuPy array of 1,024 values, not waiting", calls, 0, 1, _wait)
    held = jax.numpy.asarray(np.asarray(x.cpu()))
    calls = {"lanefold": partial(lf.sum, held), "JAX": partial(jax.numpy.sum, held)}
    bench.compare("calls", "sum of a JAX array of 1,024 values, not waiting", calls, wait=_wait)
    compiled = {"lanefold": jax.jit(lf.sum), "JAX": jax.jit(jax.numpy.sum)}
    assert compiled["lanefold"](held) == lf.sum(held)
    calls = {who: partial(function, held) for who, function in compiled.items()}
    bench.compare("calls", "the same under jit", calls, wait=_wait)


def _small_calls_with_keywords(bench: Bench, x: Any) -> None:
    cases: dict[str, tuple[Call, Call]] = {
        "axis": (partial(lf.sum, x, axis=0), partial(torch.sum, x, dim=0)),
        "keepdims": (
            partial(lf.sum, x, axis=1, keepdims=True),
            partial(torch.sum, x, dim=1, keepdim=True),
        ),
        "dtype": (partial(lf.sum, x, dtype=np.float64), partial(torch.sum, x, dtype=torch.float64)),
        "min and max fused": (partial(lf.reduce, x, ("min", "max")), partial(torch.aminmax, x)),
    }
    for name, (ours, torchs) in cases.items():
        torch.testing.assert_close(ours(), torchs())
        title = f"a tensor of 1,024 values, with {name}, not waiting"
        bench.compare("calls", title, {"lanefold": ours, "PyTorch": torchs}, 0, 1 / 1.1, _wait)


def _two_arrays(bench: Bench, pools: Sequence[Any]) -> None:
    pairs = [tuple(pool.abs().view(2, -1)) for pool in pools]

    def squared_difference(a: Any, b: Any) -> Any:
        return (a - b) * (a - b)

    cases: dict[str, tuple[Callable[..., Any], Callable[..., Any]]] = {
        "vecdot": (lf.vecdot, torch.dot),
        "weighted mean": (lambda x, y: lf.mean(x, weights=y), lambda x, y: x.dot(y) / y.sum()),
        "covariance": (lf.covariance, lambda x, y: (x - x.mean()).dot(y - y.mean()) / len(x)),
        "map_reduce of a squared difference": (
            partial(lf.map_reduce, squared_difference, "sum"),
            partial(torch.nn.functional.mse_loss, reduction="sum"),
        ),
    }

    def on_pair(function: Callable[..., Any], pair: Sequence[Any]) -> Call:
        return partial(function, *pair)

    for name, (ours, torchs) in cases.items():
        expected = torchs(*(x.double() for x in pairs[0]))
        np.testing.assert_allclose(ours(*pairs[0]).item(), expected.item(), 1e-3)
        calls = {
            "lanefold": _in_turn(partial(on_pair, ours), pairs),
            "PyTorch": _in_turn(partial(on_pair, torchs), pairs),
        }
        bench.compare("GPU two arrays", name, calls, pools[0].nbytes, wait=_wait)


def _scan_case(bench: Bench, case: AxisCase, pools: Sequence[Any]) -> None:
    axis = case.axis
    assert isinstance(axis, int)
    inputs = [pool[: math.prod(case.shape)].view(case.shape) for pool in pools]
    expected = inputs[0].double().cumsum(axis).flatten()[::9973]
    case.check(lf.cumsum(inputs[0], axis).flatten()[::9973].cpu(), expected.cpu().numpy())
    calls = {
        "lanefold": _in_turn(lambda x: partial(lf.cumsum, x, axis), inputs),
        "PyTorch": _in_turn(lambda x: partial(torch.cumsum, x, axis), inputs),
    }
    bench.compare("GPU scans", case.name, calls, inputs[0].nbytes, wait=_wait)


def _first_calls(bench: Bench) -> None:
    with tempfile.TemporaryDirectory() as folder:
        # The driver's own cache would serve NVRTC too.
        settings = {**os.environ, "LANEFOLD_CACHE_DIR": folder, "CUDA_CACHE_DISABLE": "1"}
        for name, limit in (("compiling its kernel", 2), ("from the disk cache", 0.1)):
            seconds = subprocess.check_output([sys.executable, "-c", FIRST_CALL], env=settings)
            bench.report(
                "first", f"a first GPU call, {name}", {"lanefold": float(seconds)}, 0, limit
            )


def run(bench: Bench) -> None:
    warnings.filterwarnings("ignore", ".*Grid size")  # Numba's, of its own Reduce.
    torch.manual_seed(0)
    pools = [torch.randn(1 << 28, device="cuda") for _ in range(2)]
    for case in AXIS_CASES:
        if bench.wants(f"GPU axes: {case.name}"):
            _axis_case(bench, case, pools)
    for case in SCAN_CASES:
        if bench.wants(f"GPU scans: {case.name}"):
            _scan_case(bench, case, pools)
    if bench.wants("GPU two arrays:"):
        _two_arrays(bench, pools)
    if bench.wants("GPU Reduce:"):
        _reduce_case(bench, "sum of 1 GiB, to the host", pools, pools[0].nbytes)
        _reduce_case(bench, "sum of 1,024 values, to the host", [pools[0][:1024]], 0)
    if bench.wants("calls: on the GPU"):
        _small_calls(bench, pools[0][:1024])
        _small_calls_with_keywords(bench, pools[0][:1024].view(32, 32))
    if bench.wants("first:"):
        _first_calls(bench)
