"""`out`: what is refused, and what writing it costs."""

import tracemalloc

import lanefold as lf
import libraries
import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided
from reference import assert_same_bits
from samples import LAYOUTS, values

ROWS = 1 << 20


@pytest.mark.parametrize("layout", ["plain", "byte-swapped", "unaligned"])
@pytest.mark.parametrize("second", ["argmax", "nanargmax", "min"])
@pytest.mark.parametrize("shift", [0, 2])
def test_outputs_that_overlap_are_refused(layout, second, shift):
    room = LAYOUTS[layout](np.full(6, 7))
    with pytest.raises(ValueError, match="overlaps"):
        lf.reduce(np.eye(3, dtype=int), ("max", second), 0, out=(room[:3], room[shift:][:3]))
    assert (room == 7).all()
    lf.reduce(np.eye(3, dtype=int), ("max", second), 0, out=(room[::2], room[1::2]))
    assert room[::2].tolist() == [1, 1, 1]


def test_an_output_that_overlaps_itself_is_refused():
    out = as_strided(np.zeros(3, int), (2, 2), (8, 8))
    with pytest.raises(ValueError, match="itself"):
        lf.argmax(np.ones((2, 2, 2)), 0, out=out)


@pytest.mark.parametrize("name", ["numpy", "torch", "cupy", "numba"])
def test_outputs_of_two_passes_that_overlap_are_refused(name):
    library = libraries.load(name)
    x, room = library.put(np.eye(3)), library.put(np.full(3, 7.0))
    with pytest.raises(ValueError, match="overlaps"):
        lf.reduce(x, ["max"] * 8 + ["min"], 0, out=(room, *[None] * 7, room))
    assert library.get(room).tolist() == [7, 7, 7]


def extra_bytes(call):
    """The result, and the most that NumPy held beside it."""
    tracemalloc.start()
    try:
        result = call()
        kept, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    return result, peak - kept


def assert_bounded(call, x, expected):
    result, extra = extra_bytes(call)
    assert extra < x.nbytes // 100 + (1 << 19)  # Native scratch may take the other 3.5 MiB.
    assert_same_bits(np.ma.filled(result, 7).astype(expected.dtype), np.ma.filled(expected, 7))


@pytest.mark.parametrize("layout", ["plain", "byte-swapped", "unaligned"])
@pytest.mark.parametrize("name", ["argmax", "nanargmin", "sum"])
def test_out_needs_no_whole_draft(layout, name):
    x, function = values((ROWS // 4, 2, 4)), getattr(lf, name)
    for keepdims in (False, True):
        expected = function(x, 1, keepdims=keepdims)
        out = LAYOUTS[layout](np.zeros_like(expected))
        assert_bounded(lambda o=out, k=keepdims: function(x, 1, out=o, keepdims=k), x, expected)


def test_out_between_the_inputs_values():
    table = values((ROWS, 3))
    x = table[:, :2]
    assert_bounded(lambda: lf.sum(x, 1, out=table[:, 2]), x, lf.sum(x, 1))


def test_a_large_out_may_overlap_the_input():
    x = values((ROWS, 2))
    expected = lf.sum(x, 1)
    assert_same_bits(lf.sum(x, 1, out=x[::-1, 0]), expected)


@pytest.mark.parametrize("axis", [None, 1])
@pytest.mark.parametrize("op", ["sum", "std", "argmax"])
def test_a_masked_array_with_where(axis, op):
    data, hidden, where = values((ROWS, 2)), ~values((ROWS, 2), bool, 1), values((ROWS, 2), bool, 2)
    x, ddof = np.ma.array(data, mask=hidden), int(op == "std")
    expected = lf.reduce(np.ma.array(data, mask=hidden | ~where), op, axis, ddof=ddof)
    assert_bounded(lambda: lf.reduce(x, op, axis, where=where, ddof=ddof), x, expected)
    if axis:
        assert np.array_equal(expected.mask, (where & ~hidden).sum(1) <= ddof)


@pytest.mark.parametrize("layout", ["byte-swapped", "unaligned"])
def test_offsets_need_no_whole_copy(layout):
    x, offsets = values(2 * ROWS), np.arange(0, 2 * ROWS + 1, 2)
    odd = LAYOUTS[layout](offsets)
    assert_bounded(lambda: lf.reduce_segments(x, odd, "sum"), x, lf.sum(x.reshape(-1, 2), 1))


def test_a_late_error_leaves_a_large_out_unwritten():
    x, offsets = values((ROWS, 2)), np.arange(0, 2 * ROWS + 1, 2).astype(">i8")
    x[-1], offsets[-1] = np.nan, 0
    sums, places = np.full(ROWS, 7, "float32"), np.full(ROWS, 7)
    with pytest.raises(ValueError, match="All-NaN"):
        lf.reduce(x, ("sum", "nanargmax"), 1, out=(sums, places))
    with pytest.raises(ValueError, match=rf"offsets\[{ROWS}\]"):
        lf.reduce_segments(x.ravel(), offsets, "sum", out=sums)
    assert (sums == 7).all()
    assert (places == 7).all()
