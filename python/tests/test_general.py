"""`reduce` and `reduce_segments` with named operators."""

import itertools

import lanefold as lf
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import HAS_REFERENCE, assert_same_bits, reduce_row
from samples import INTEGERS, LAYOUTS, NAMES, TYPES, keywords_for, values

pytestmark = pytest.mark.filterwarnings("ignore")

REAL_TYPES = [t for t in TYPES if t.kind != "c"]


@settings(max_examples=150)
@given(
    names=st.lists(st.sampled_from(NAMES), min_size=1, max_size=11),
    dtype=st.sampled_from(REAL_TYPES),
    shape=st.sampled_from([(5, 3), (70, 300), (9000, 3), (2, 20_001)]),
    axis=st.sampled_from([None, 0, 1]),
    exact=st.booleans(),
)
def test_each_fused_part_has_its_bits_alone(names, dtype, shape, axis, exact):
    x = values(shape, dtype)
    results = lf.reduce(x, names, axis, **keywords_for(names, exact))
    assert isinstance(results, tuple)
    for name, result in zip(names, results, strict=True):
        assert_same_bits(result, getattr(lf, name)(x, axis=axis, **keywords_for([name], exact)))


def test_fused_parts_write_to_their_own_outs():
    x, least, at = np.array([[3.0, 1], [2, 5]]), np.zeros(2, "float32"), np.zeros(2, "int32")
    results = lf.reduce(x, ("min", "sum", "argmax"), axis=1, out=(least, None, at))
    assert results[0] is least
    assert [each.tolist() for each in results] == [[1, 2], [4, 7], [0, 1]]


@settings(max_examples=200)
@given(
    name=st.sampled_from([name for name in NAMES if name in HAS_REFERENCE]),
    dtype=st.sampled_from(REAL_TYPES),
    layout=st.sampled_from(list(LAYOUTS)),
    lengths=st.lists(st.sampled_from([1, 2, 3, 3, 3, 17, 70, 300]), max_size=9),
    offset_type=st.sampled_from([t for t in INTEGERS if t.itemsize > 1]),
    masked=st.booleans(),
)
def test_each_segment_has_the_references_bits(name, dtype, layout, lengths, offset_type, masked):
    offsets = np.cumsum([2, *lengths]).astype(offset_type)
    size = int(offsets[-1]) + 3
    x, keep = values(size, dtype, specials=True), values(size, bool) | (not masked)
    extra = {"where": keep} if masked else {}
    if name.endswith(("min", "max")) and "arg" not in name:
        extra["initial"] = 1
    result = lf.reduce_segments(LAYOUTS[layout](x), LAYOUTS[layout](offsets), name, **extra)
    assert result.dtype == lf.reduce(np.ones(1, dtype), name).dtype
    expected = [
        np.asarray(reduce_row(name, x[a:b], keep[a:b], extra.get("initial"))).astype(result.dtype)
        for a, b in itertools.pairwise(offsets)
    ]
    assert_same_bits(result, np.array(expected, result.dtype))


def test_an_empty_segment_gives_the_result_of_nothing():
    names = ("sum", "min", "argmax", "mean", "all")
    results = lf.reduce_segments(np.float32([2, 4]), [0, 0, 2], names)
    np.testing.assert_equal(results, ([0, 6], [np.inf, 2], [-1, 1], [np.nan, 3], [True, True]))


@pytest.mark.parametrize(
    ("x", "offsets", "error"),
    [
        (np.ones(5), [0, 3, 2], ValueError),
        (np.ones(5), [0, 3, 6], ValueError),
        (np.ones(5), [-1, 3, 5], ValueError),
        (np.ones(5), [], ValueError),
        (np.ones(5), [[0, 3, 5]], ValueError),
        (np.ones(5), [0, 3], ValueError),
        (np.ones(5), [0.0, 3.0, 5.0], TypeError),
        (np.ones(5), None, TypeError),
        (np.ones((5, 1)), [0, 3, 5], ValueError),
    ],
)
def test_bad_segments_write_nothing(x, offsets, error):
    out = np.full(2, 7.0)
    with pytest.raises(error):
        lf.reduce_segments(x, offsets, "sum", out=out)
    assert out.tolist() == [7, 7]


@pytest.mark.parametrize(
    ("op", "extra", "error"),
    [
        ("median", {}, ValueError),
        ("sum, 0>; int x", {}, ValueError),
        ((), {}, ValueError),
        (3, {}, TypeError),
        (("sum", max), {}, TypeError),
        ("mean", {"initial": 1}, TypeError),
        ("var", {"exact": True}, TypeError),
        ("vecdot", {}, ValueError),
        ("bit_or", {}, TypeError),
        ("max", {"weights": [1, 2, 3]}, TypeError),
        ("sum", {"order": "F"}, ValueError),
        ("sum", {"ddof": 1}, TypeError),
        ("nanprod", {"dtype": int}, TypeError),
        (("sum", "max"), {"out": (np.zeros((), complex), None)}, TypeError),
        (("sum", "max"), {"initial": 1}, TypeError),
        (("sum", "argmax"), {"axis": (0,)}, TypeError),
        (("sum", "max"), {"out": np.zeros(())}, ValueError),
    ],
)
def test_bad_operators(op, extra, error):
    with pytest.raises(error):
        lf.reduce(np.ones(3), op, **extra)
