"""Kernels compile, link and are cached. None of it needs a GPU."""

import os
import re
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from lanefold import _core
from lanefold._cache import cached
from lanefold._function import operator_of
from lanefold._libraries import NUMPY, Array
from lanefold._operation import Operation
from lanefold._operators import BUILTINS, EXACT
from lanefold._programs import cpu_program, cubin, facts, on_kernels
from lanefold._types import TYPES, Form
from lanefold._user_code import code_of

FLOAT32 = TYPES["float32"]


def signature(names, stored, cast=None, masked=False, form=Form(), others=(), function=None):  # noqa: B008
    """`others` are the types of more arrays: weights, unless something else takes them."""
    named = BUILTINS | {"exact_sum": EXACT["sum"]}
    operators = tuple(named.get(name) or operator_of(name) for name in names)
    operation = Operation(operators, function=function and code_of(function))
    if others and operation.is_plain:
        operation = operation.with_weights
    arrays = [Array(NUMPY, None, (), (), TYPES[name], form=form) for name in (stored, *others)]
    return operation.prepare(arrays, TYPES.get(cast), [None] * len(names), 0, masked).signature


@pytest.fixture
def nvrtc():
    pytest.importorskip("cuda.bindings.nvrtc")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("LANEFOLD_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.mark.parametrize(
    ("kernel", "call"),
    [
        ("whole", signature(["exact_sum"], "bfloat16")),
        ("rows", signature(["sum"], "complex128", "float32", form=Form(False, True, True))),
        ("columns", signature(["nanmin"], "float32", masked=True)),
        ("pieces", signature(["argmax", "var", "logsumexp"], "float64")),
        ("half_pieces", signature(["any", "count_nonzero"], "float16")),
        ("threads", signature(["prod", "norm", "mean"], "int32")),
        ("segments", signature(["max"], "uint64")),
        ("prefixes", signature(["sum"], "bfloat16")),
        ("exclusive_prefixes", signature(["argmax", "mean"], "float64", masked=True)),
        (
            "windows",
            signature(["nanmean", "nansum"], "float32", others=["int8"])._replace(counts=True),
        ),
        ("long_windows", signature(["exact_sum"], "float64")),
        ("buckets", signature(["exact_sum"], "float32")),
        ("placed_buckets", signature(["argmin", "mean"], "float16", masked=True)),
        *[(name, None) for name in ("digit_counts", "digit_starts", "scatter", "key_offsets")],
        ("whole", signature(["nanvar", "logsumexp"], "float16", others=["int8"])),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_kernel_compiles(nvrtc, kernel, call):
    code = cubin(call, 80, kernel)
    assert code.startswith(b"\x7fELF")
    assert b"lanefold_reduce" in code
    if call:  # The kernels that sort keys belong to no program.
        _core.GpuProgram(0, facts(call, 80), bytes)


@pytest.mark.parametrize(
    ("kernel", "call"),
    [
        ("straight_forest", signature(["prod", "argmin"], "complex64", "float16", masked=True)),
        ("joins", signature(["max", "any"], "int8")),
        ("joined_states", signature(["exact_sum"], "float16")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_kernels_of_slices_compile_with_the_states_of_the_cpu(nvrtc, kernel, call):
    assert b"lanefold_reduce" in cubin(on_kernels(call), 80, kernel)
    state_bytes = np.frombuffer(facts(on_kernels(call), 80), "int32")[3]
    assert cpu_program(call).state_offsets()[-1] == state_bytes


@pytest.fixture
def numba_cuda(nvrtc, monkeypatch):
    """Numba asks for a device's architecture when one function calls another."""
    pytest.importorskip("numba_cuda")
    dispatcher = pytest.importorskip("numba.cuda.dispatcher")
    device = SimpleNamespace(compute_capability=(9, 0))
    monkeypatch.setattr(dispatcher, "get_current_device", lambda: device)


def test_a_function_is_inlined(numba_cuda):
    code = cubin(signature([lambda a, b: max(a, b)], "float32"), 90, "whole")
    assert b"lanefold_reduce" in code
    assert b"lanefold_step" not in code


def test_a_mapped_function_is_inlined(numba_cuda):
    call = signature(
        ["sum"], "float16", others=["bool", "int8"], function=lambda a, b, c: a if b else c
    )
    code = cubin(call, 90, "whole")
    assert b"lanefold_reduce" in code
    assert b"lanefold_map" not in code


def test_a_missing_extra_is_named(folder):
    script = """if True:
        import sys
        sys.modules["cuda.bindings.nvrtc"] = None
        from lanefold._compiler import compiled
        compiled("", 90, "PTX")"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    extra = {0: "cuda", 12: "cu12"}.get(_core.driver_version() // 1000, "cu13")
    assert f"pip install 'lanefold[{extra}]'" in done.stderr


@pytest.mark.parametrize("major", [12, 13])
def test_each_cuda_has_an_extra(major):
    project = (Path(__file__).parents[2] / "pyproject.toml").read_text()
    assert re.search(
        rf'^cu{major} = .*cuda-bindings.*>={major}[.0-9]*,<{major + 1}"', project, re.M
    )


@pytest.mark.skipif(_core.has_gpu(), reason="there is a driver")
def test_a_missing_driver_is_named():
    with pytest.raises(RuntimeError, match="driver"):
        _core.architecture(0)


def test_an_entry_is_built_once(folder):
    assert cached(b"key", lambda: b"first") == cached(b"key", lambda: b"second") == b"first"
    assert cached(b"other key", lambda: b"second") == b"second"


@pytest.mark.parametrize("damage", [lambda e: b"", lambda e: e[:-1], lambda e: e[:-1] + b"?"])
def test_a_damaged_entry_is_rebuilt(folder, damage):
    cached(b"key", lambda: b"first")
    (entry,) = folder.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert cached(b"key", lambda: b"second") == cached(b"key", lambda: b"third") == b"second"


def test_a_home_that_cannot_be_written(tmp_path, monkeypatch):
    # Permissions do not stop root, but a file where a folder should be does.
    (tmp_path / "home").touch()
    monkeypatch.setattr(os, "environ", {"HOME": str(tmp_path / "home")})
    assert [cached(b"key", lambda n=n: n) for n in (b"1", b"2")] == [b"1", b"2"]


def _use_cache(_):
    keys = [bytes([k]) for k in range(40)]
    return all(cached(key, lambda key=key: key * 200_000) == key * 200_000 for key in keys)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_processes_share_the_cache(folder):
    with ProcessPoolExecutor(6, get_context("fork")) as pool:
        assert all(pool.map(_use_cache, range(6)))
    assert len(list(folder.iterdir())) == 40
