"""Faults that users have reported against other libraries."""

import ctypes
import ctypes.util
import os
import platform

import lanefold as lf
import numpy as np
import pytest
from reference import BFLOAT16, assert_same_bits, exact_sum
from samples import values

inf, nan = np.inf, np.nan


def test_counts_have_64_bits():
    assert lf.count_nonzero(np.broadcast_to(True, 2**32 + 5)) == 2**32 + 5


@pytest.mark.parametrize(
    ("function", "x", "expected"),
    [
        (lf.min, [inf, inf], inf),
        (lf.argmax, [-inf], 0),
        (lf.nanmin, [nan, nan], nan),
        (lf.nanargmax, [nan, -inf], 1),
        (lf.argmax, [nan, inf], 0),
        (lf.argmax, [inf, nan], 1),
        (lf.max, [-0.0, 0.0], 0.0),
        (lf.max, [0.0, -0.0], 0.0),
        (lf.min, [-0.0, 0.0], -0.0),
        (lf.min, [0.0, -0.0], -0.0),
        (lf.argmax, np.ones(20), 0),
        (lf.argmax, np.broadcast_to(np.float32(1), 20_000_000), 0),
        (lf.sum, np.ones(512, BFLOAT16), BFLOAT16.type(512)),
        (lf.sum, np.ones(4096, "float16"), np.float16(4096)),
        (lf.sum, np.full(4, 2**30, "int32"), 2**32),
        (lf.min, [3, 4, 5], 3),
        (lf.min, np.array([5] * 15 + [-1], "int16"), np.int16(-1)),
        (lf.min, np.array([10, 8])[::-1], 8),
        (lf.sum, np.broadcast_to(1, 1000), 1000),
        (lf.var, np.float32([10000, 10001, 10002]), np.float32(2) / 3),
        (lf.var, [1, inf], nan),
        (lf.nanstd, [1, nan, 2, 3, -inf], nan),
        (lf.var, np.float16([1, inf, 2, 3]), np.float16(nan)),
        (lf.var, [-1.5e308, 1.5e308], inf),
        (lf.mean, [inf, 1, 2], inf),
        (lf.logsumexp, [-inf, -inf], -inf),
        (lf.sum, np.ones(10, ">f4"), np.float32(10)),
        (lf.sum, np.ma.array([1, 2, 1e20], mask=[0, 0, 1]), 3.0),
        (lf.sum, np.frombuffer(bytes([0, 2, 255]), bool), 2),
    ],
)
def test_values(function, x, expected):
    assert_same_bits(function(x), expected)


def test_the_accumulator_does_not_stall():
    assert lf.mean(np.ones((2 * 10**7, 2), "float32"), axis=0).tolist() == [1, 1]


def test_initial_counts_once_and_does_not_pick_the_type():
    assert lf.sum(np.arange(1, 10**6 + 1), initial=100) == 500_000_500_100
    assert lf.sum([0.5, 0.5, 0.5], initial=0) == 1.5


def test_an_initial_that_is_nan_is_skipped_as_in_numpy():
    for name in ("nanmin", "nanmax", "nansum", "nanprod"):
        for x in (np.array([1, nan, 3]), np.float16([1, nan, 3])):
            assert_same_bits(getattr(lf, name)(x, initial=nan), getattr(np, name)(x, initial=nan))
    assert np.isnan(lf.nanmax([nan], initial=nan))


def test_logsumexp_keeps_what_is_far_below_its_largest():
    assert lf.logsumexp([0, -40]) == pytest.approx(4.248354255291589e-18, rel=1e-15, abs=0)


def test_no_result_is_stale():
    out = np.zeros((), int)
    assert lf.sum(np.arange(1, 1002), out=out) == 501_501
    assert lf.sum(np.arange(0), out=out) == 0


def test_a_strided_out_leaves_the_other_slots_alone():
    out = np.full(6, -1.0)
    lf.sum(np.ones((4, 3)), axis=0, out=out[::2])
    assert out.tolist() == [4, -1, 4, -1, 4, -1]


def test_alignment_changes_no_bit():
    x = values(70_001)
    for offset in range(16):
        moved = np.frombuffer(bytes(offset) + x.tobytes(), x.dtype, offset=offset)
        assert_same_bits(lf.sum(moved), lf.sum(x))


@pytest.mark.parametrize("scale", [1e200, 1e-200])
def test_the_norm_neither_overflows_nor_underflows(scale):
    np.testing.assert_array_max_ulp(lf.norm([3 * scale, 4 * scale]), 5 * scale)


@pytest.mark.parametrize(
    ("x", "expected"),
    [
        ([1e308, 1e308, -1e308], 1e308),
        ([1, 2**-53, 2**-200], 1 + 2**-52),
        # Rounded to float32 first, these would be ties, and would round down.
        (np.float16([2048, 1, 2**-24]), np.float16(2050)),
        (np.array([256, 1, 2**-100], BFLOAT16), BFLOAT16.type(258)),
        (np.float16([2048, 3, -(2**-24)]), np.float16(2050)),
        ([1e308 + 1j, 1e308, -1e308], 1e308 + 1j),
        (np.int8([100, 100]), 200),
    ],
)
def test_exact_sums(x, expected):
    assert_same_bits(lf.sum(x, exact=True), expected)


@pytest.mark.parametrize("dtype", ["float16", BFLOAT16, "float32", "float64"], ids=str)
def test_exact_sums_of_rows_are_the_true_sums(dtype):
    x = (values((40, 70), "float64") ** 7).astype(dtype)
    assert_same_bits(lf.sum(x, axis=1, exact=True), [exact_sum(row) for row in x])
    x[:, 3] = nan
    expected = [exact_sum(np.delete(row, 3)) for row in x]
    assert_same_bits(lf.nansum(x, axis=1, exact=True), expected)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_finishes():
    x = values(1 << 22)
    expected = lf.sum(x)
    child = os.fork()
    if child == 0:
        os._exit(0 if lf.sum(x) == expected else 1)
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.skipif(platform.machine() != "x86_64", reason="sets the mode through x86's MXCSR")
def test_flush_to_zero_left_on_by_another_library():
    libm = ctypes.CDLL(ctypes.util.find_library("m"))
    saved, flushing = (ctypes.c_uint32 * 8)(), (ctypes.c_uint32 * 8)()
    libm.fegetenv(saved)
    flushing[:] = [*saved[:7], saved[7] | 0x8040]
    x = np.uint32([1, 1]).view("float32")
    libm.fesetenv(flushing)
    try:
        total, still_flushes = lf.sum(x), (x + x).tobytes() == bytes(8)
    finally:
        libm.fesetenv(saved)
    assert total.view("uint32") == 2
    assert still_flushes
