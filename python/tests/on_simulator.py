"""What test_simulated_gpu.py runs beside simulated_driver.cpp. The argument is a scratch folder.

The host's compiler stands in for NVRTC. All else is the road of a call on a GPU: the source, the
plan, the kernel's parameter and the kernel.
"""

import ctypes
import itertools
import os
import pickle
import subprocess
import sys
from pathlib import Path

import lanefold as lf
import numpy as np
import pytest
from lanefold import _compiler, _programs, _types
from lanefold._libraries.base import Array, Library
from reference import assert_same_bits
from samples import values

FOLDER, NUMBERS = Path(sys.argv[1]), itertools.count()
COMPILE = [
    "c++",
    "-std=c++20",
    "-fPIC",
    "-ffp-contract=off",
    "-D__device__=",
    f"-I{_compiler.HEADERS}",
]
#: With `chosen_or_scaled`, as Numba would compile it.
HEADER = """
#include <kernel/program.hpp>
#include <lanefold/sim.hpp>
extern "C" void lanefold_map(void* out, const void* a, const void* b, const void* c, const void*) {
  const float x = *static_cast<const float*>(a);
  const double scale = *static_cast<const double*>(c);
  *static_cast<double*>(out) = *static_cast<const bool*>(b) ? x : x * scale;
}
"""
ENTRY = """
extern "C" void lanefold_reduce(unsigned blocks, unsigned threads, const void* parameter) {
  launcher<sim>::launch_at<32>(sim{}, blocks, threads, *static_cast<const chosen::%s*>(parameter));
}
"""
kernels_run = set()


def chosen_or_scaled(x, is_chosen, scale):
    return x if is_chosen else x * scale


def built(call, definition):
    library = FOLDER / f"{next(NUMBERS)}.so"
    source = _programs._source(call, definition).partition("\n")[2]
    options = ["-include", FOLDER / "all.hpp", "-shared", "-o", library]
    driver = os.environ["LANEFOLD_SIMULATED_DRIVER"]
    command = [*COMPILE, *options, "-xc++", "-", "-xnone", driver, "-Wl,--no-undefined"]
    subprocess.run(command, input=source, text=True, check=True)
    return library


def facts(call, architecture):
    definition = 'extern "C" { program_facts facts = chosen::facts; int size = sizeof(facts); }'
    library = ctypes.CDLL(built(call, definition))
    size = ctypes.c_int.in_dll(library, "size").value
    return bytes((ctypes.c_char * size).in_dll(library, "facts"))


def cubin(call, architecture, kernel):
    kernels_run.add(kernel)
    return bytes(built(call, ENTRY % kernel))


class Simulated(Library):
    describe = None

    def empty(self, like, shape, element):
        return put(np.empty(shape, element.dtype))

    def upload(self, like, host):
        return put(host.copy())

    def deliver(self, result, like):
        return result


def put(x, library=Simulated()):  # noqa: B008
    return Array(
        library, x, (x.ctypes.data, x.shape, x.strides, 1), x.shape, _types.of_dtype(x.dtype), 0
    )


def check(call, *arrays):
    """A call on the simulated GPU gives the CPU's bits."""
    found, expected = call(*map(put, arrays)), call(*arrays)
    for a, b in zip(found, expected, strict=True) if type(found) is tuple else [(found, expected)]:
        assert_same_bits(a.owner if type(a) is Array else a, b)


def accumulated(x, y):
    total = lf.Accumulator(("var", "argmax"))
    total.add(x)
    total.add(y)
    return total.result()


def accumulated_rows(*chunks):
    total = lf.Accumulator(("var", "argmax"), axis=0, ddof=1)
    for chunk in chunks:
        total.add(chunk)
        total = pickle.loads(pickle.dumps(total)) if total.size == 3 else total
    return total.result()


def accumulated_keys(x, keys):
    total = lf.Accumulator(("max", "argmax"), axis=0)
    for _ in range(2):
        total.add(x, keys=keys, size=8)
    return total.result()


(FOLDER / "all.hpp").write_text(HEADER)
subprocess.run([*COMPILE, FOLDER / "all.hpp"], check=True)
_programs.facts, _programs.cubin = facts, cubin

x, keep = values((70, 900)), values((70, 900), bool)
for view, axis in [(x, None), (x, 0), (x, 1), (x.reshape(-1, 3), 1), (x.reshape(-1, 50), 1)]:
    check(lambda x, axis=axis: lf.sum(x, axis, initial=2), view)
check(
    lambda x, w, keep: lf.reduce(x, ("mean", "nanstd"), 1, weights=w, where=keep, ddof=1),
    x,
    abs(x[0]),
    keep,
)
check(lambda x: lf.reduce_segments(x, [0, 0, 7, 5000], "max", initial=-1), values(6000, "int16"))
check(lambda x, k: lf.map_reduce(chosen_or_scaled, "sum", x, k, 3.0), x[:, 0], keep[:, 0])
check(lf.cumsum, x)
check(lambda x: lf.scan(x, ("max", "argmax"), 0, exclusive=True, reverse=True), x)
gaps = values((40, 300), specials=True)
for size in (5, 250):
    check(lambda x, n=size: lf.reduce_windows(x, n, "nansum", 0, min_count=5, initial=2), gaps.T)
check(lambda x: lf.reduce_windows(x, 5000, "nansum", min_count=5, initial=2), gaps.reshape(-1))
keys = np.random.default_rng(0).integers(-1, 300, 900)
check(lambda x, k: lf.reduce_by_key(x, k, "max", initial=-1), values(900, "int16"), keys)
check(lambda x, k: lf.reduce_by_key(x, lf.KeyIndex(k, 300), "sum", 1, initial=2), x[:5], keys)
check(lambda x, k: lf.reduce_by_key(x, k, ("max", "argmax"), size=7), x, keys[:70] % 7)
check(lambda x: lf.reduce_segments(x, [0, 0, 7, 70], "sum", initial=2), x)
check(accumulated, x[0], x[1, :333])
check(accumulated_rows, x[:3], x[3:5], x[5:16])
check(accumulated_keys, x.astype("int8"), keys[:70] % 7)
assert kernels_run >= {
    "whole",
    "rows",
    "columns",
    "threads",
    "segments",
    "straight_forest",
    "prefixes",
    "exclusive_prefixes",
    "windows",
    "long_windows",
    "buckets",
    "placed_buckets",
    "scatter",
    "joins",
    "joined_states",
}, kernels_run

with pytest.raises(ValueError, match="weights is not on the device"):
    lf.mean(put(x), weights=x)
with pytest.raises(ValueError, match="another input is not on the device"):
    lf.vecdot(x, put(x))
