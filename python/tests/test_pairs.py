"""Weights, and the functions of two arrays."""

import itertools
import math
import tracemalloc
from fractions import Fraction

import lanefold as lf
import libraries
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import assert_same_bits, exact_sum, nearest, reduce_pairs
from samples import LAYOUTS, NUMPY_TYPES, values

pytestmark = pytest.mark.filterwarnings("ignore")

WEIGHTED = ["sum", "mean", "var", "std", "nansum", "nanmean", "nanvar", "nanstd", "logsumexp"]
LIBRARIES = [*libraries.ON_CPU, *libraries.ON_GPU]


def of_two(name, x, y, **keywords):
    function = getattr(lf, name)
    return function(x, weights=y, **keywords) if name in WEIGHTED else function(x, y, **keywords)


@settings(max_examples=200)
@given(
    name=st.sampled_from(["sum", "mean", "var", "nanmean", "nanvar", "vecdot", "covariance"]),
    dtype=st.sampled_from(["float32", "float64"]),
    shape=st.sampled_from([(1, 1), (5, 3), (3, 130), (67, 9), (2, 1100)]),
    axis=st.sampled_from([0, 1, (0, 1)]),
    layouts=st.tuples(*[st.sampled_from(list(LAYOUTS))] * 2),
    repeated=st.sampled_from([None, 0, 1]),
    masked=st.booleans(),
)
def test_the_references_bits(name, dtype, shape, axis, layouts, repeated, masked):
    if name == "vecdot" and repeated == axis:
        repeated = None
    x = values(shape, dtype, 1)
    y = abs(values([1 if k == repeated else n for k, n in enumerate(shape)], dtype, 2))
    keep = values(shape, bool, 3) | (not masked)
    keep[0, :] = keep[:, 0] = True
    extra = {"where": keep} if masked else {}
    if name.startswith("nan"):
        x[1:, 1:][values(shape, bool, 4)[1:, 1:]] = np.nan
    found = of_two(
        name, LAYOUTS[layouts[0]](x), LAYOUTS[layouts[1]](y), axis=axis, order="C", **extra
    )

    def rows(each):
        each = np.broadcast_to(each, shape)
        return {0: each.T, 1: each}.get(axis, each.reshape(1, -1))

    triples = zip(rows(x), rows(y), rows(keep & (x == x)), strict=True)
    expected = [reduce_pairs(name.removeprefix("nan"), *each) for each in triples]
    assert_same_bits(found, np.array(expected, dtype).reshape(found.shape))


@pytest.mark.parametrize("name", [*WEIGHTED, "vecdot", "covariance", "correlation"])
@pytest.mark.parametrize("library", LIBRARIES)
def test_every_library_gives_numpys_bits(library, name):
    library = libraries.load(library)
    x, y, keep = values((70, 300)), abs(values(300, seed=1)), values((70, 300), bool)
    for axis in (-1, None):
        found = of_two(name, library.put(x), library.put(y), axis=axis, where=library.put(keep))
        assert_same_bits(library.get(found), of_two(name, x, y, axis=axis, where=keep))
    found = lf.average(library.put(x), 0, library.put(y[:70]))
    assert_same_bits(library.get(found), lf.average(x, 0, y[:70]))


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        *itertools.product(WEIGHTED, ["float64", "int8"]),
        *((name, "complex128") for name in WEIGHTED[:-1]),
    ],
)
def test_whole_weights_repeat_values(name, dtype):
    x, counts = values(5000, dtype), values(5000, "uint8") % 4
    extra = {"ddof": 1} if name.endswith(("var", "std")) else {}
    found, expected = of_two(name, x, counts, **extra), getattr(lf, name)(x.repeat(counts), **extra)
    assert found.dtype == expected.dtype
    np.testing.assert_allclose(found, expected, 1e-12)


@pytest.mark.parametrize(("left", "right"), list(itertools.product(NUMPY_TYPES, repeat=2))[::3])
def test_types_and_values_are_numpys(left, right):
    x, y = values((4, 9), left), values(9, right, 1)
    found, expected = lf.vecdot(x, y), np.vecdot(x, y)
    assert found.dtype == expected.dtype
    if found.dtype.kind in "fc":
        scale = np.vecdot(abs(x.astype(complex)), abs(y.astype(complex)))
        np.testing.assert_array_less(
            abs(found - expected)[np.isfinite(expected)],
            (9 * np.finfo(found.dtype).eps * scale)[np.isfinite(expected)],
        )
    else:
        assert found.tolist() == expected.tolist()
    if right.kind != "c":
        weights = np.arange(9).astype(right)
        found, expected = lf.average(x, 1, weights), np.average(x, 1, weights)
        assert found.dtype == expected.dtype
        np.testing.assert_allclose(
            found, expected, 0, 9 * float(np.finfo(found.dtype).eps) * abs(x.astype(complex)).max()
        )


@pytest.mark.parametrize(
    ("left", "right", "axis"),
    [
        ((4, 5), (4,), 0),
        ((5,), (3, 4, 5), -1),
        ((2, 3, 4), (4, 3), 1),
        ((3, 1, 4), (5, 1, 4), 2),
        ((3, 4), (2, 3, 4), -2),
    ],
)
def test_vecdot_takes_each_arrays_own_axis(left, right, axis):
    x, y = values(left, "int32"), values(right, "int32")
    try:
        expected = np.vecdot(x, y, axis=axis)
    except ValueError:
        with pytest.raises(ValueError, match="broadcast"):
            lf.vecdot(x, y, axis=axis)
    else:
        assert lf.vecdot(x.tolist(), y, axis=axis, dtype="int32").tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("axis", "shape"), [(None, (3, 4, 5)), (1, (4,)), ((2, 0), (5, 3)), (-1, None)]
)
def test_average_is_numpys(axis, shape):
    x, weights = values((3, 4, 5), "float64"), shape and abs(values(shape, "float64"))
    found = lf.average(x, axis, weights, True, keepdims=True)
    for mine, numpys in zip(found, np.average(x, axis, weights, True, keepdims=True), strict=True):
        np.testing.assert_allclose(mine, numpys, 1e-13, strict=True)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_exact_products_and_means(dtype):
    x, y = values(999, dtype), values(999, dtype, 1)
    wide = np.promote_types(dtype, "float32")
    products = x.astype(wide) * y.astype(wide)
    expected = nearest(sum(map(Fraction, products.tolist())), x.dtype)
    assert lf.vecdot(x, y, exact=True) == lf.sum(x, weights=y, exact=True) == expected
    mean = (exact_sum(x.astype(wide)) / wide.type(999)).astype(dtype)
    assert lf.mean(x, exact=True) == lf.reduce(x, "nanmean", exact=True) == mean
    assert lf.mean(x, weights=np.ones(1, dtype), exact=True) == mean


def test_exact_leaves_a_mean_beside_a_sum_as_it_was_released():
    x = [2**60, 1, -(2**60), 1]
    assert lf.reduce(np.float64(x), ("sum", "mean"), exact=True) == (2, 0)
    assert lf.reduce(x, ("max", "mean"), exact=True) == (2**60, 0.5)


def test_covariance_holds_beside_a_large_common_part():
    x, y = (np.round(values((2, 20_001), "float64", seed) * 2**20) / 2**20 for seed in (1, 2))
    y += x
    expected = [np.cov(a, b)[0, 1] for a, b in zip(x, y, strict=True)]
    np.testing.assert_allclose(lf.covariance(x + 1e8, y - 1e8, 1, ddof=1), expected, 1e-13)
    assert math.isclose(
        lf.correlation(x + 1e8, y), np.corrcoef(x.ravel(), y.ravel())[0, 1], rel_tol=1e-13
    )


def test_the_masks_of_both_arrays_count():
    x = np.ma.array([[1.0, 2, 4], [1, 2, 4]], mask=[[0, 0, 0], [1, 0, 1]])
    weights = np.ma.array([3, 9, 1], mask=[0, 1, 0])
    assert lf.mean(x, 1, weights=weights).tolist() == [1.75, None]
    assert lf.average(x.data, 1, weights).tolist() == [1.75, 1.75]
    assert lf.vecdot(x, weights, where=[False, True, True]).tolist() == [4, None]


def test_several_weighted_operators_and_segments():
    x, w, offsets = values(900), abs(values(900, seed=1)), [0, 0, 5, 900]
    names = ("sum", "mean", "std")
    assert lf.reduce(x, names, weights=w) == tuple(of_two(name, x, w) for name in names)
    expected = [np.nan, lf.mean(x[:5], weights=w[:5]), lf.mean(x[5:], weights=w[5:])]
    assert_same_bits(lf.reduce_segments(x, offsets, "mean", weights=w), np.float32(expected))


@pytest.mark.parametrize("rows", [2, 300_000])
@pytest.mark.parametrize(("name", "extra"), [("mean", {}), ("mean", {"exact": True}), ("std", {})])
def test_weights_that_sum_to_zero_write_nothing(name, extra, rows):
    weights, out = np.ones((rows, 2)), np.full(rows, 7.0)
    weights[-1] = 0
    with pytest.raises(ZeroDivisionError, match="Weights sum to zero"):
        of_two(name, [1.0, 2.0], weights, axis=1, out=out, **extra)
    assert (out == 7).all()
    assert np.isnan(of_two(f"nan{name}", [1.0, 2.0], weights[-1], **extra))
    assert np.isnan(of_two(name, [np.nan, 2.0], weights[0], **extra))


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda x, out: lf.sum(x, weights=[1, 2], out=out), ValueError, r"\(2, 3\), \(2,\)"),
        (lambda x, out: lf.sum(x, weights=1j, out=out), TypeError, "weights must be real"),
        (lambda x, out: lf.sum(x, weights=["a"], out=out), TypeError, "weights is refused"),
        (lambda x, out: lf.vecdot(x[0], [1], out=out), ValueError, "x has 3 values and y has 1"),
        (lambda x, out: lf.vecdot(x[0], 1, out=out), np.exceptions.AxisError, "out of bounds"),
        (lambda x, out: lf.covariance(x, x * 1j, out=out), TypeError, "needs real values"),
        (lambda x, out: lf.average(x, weights=[1, 2]), TypeError, "Axis must be specified"),
        (lambda x, out: lf.average(x, 1, [1, 2]), ValueError, "Shape of weights"),
        (lambda x, out: lf.average([], weights=[]), ZeroDivisionError, "sum to zero"),
    ],
)
def test_bad_inputs_write_nothing(call, error, text):
    out = np.full((), 7.0)
    with pytest.raises(error, match=text):
        call(np.ones((2, 3)), out)
    assert out == 7


def test_no_temporary_is_made():
    x, weights = np.ones((2000, 2000), "float16"), np.ones(2000, ">i4")
    lf.var(x[:1], weights=weights)
    tracemalloc.start()
    try:
        assert lf.var(x, weights=weights) == 0
        assert tracemalloc.get_traced_memory()[1] < 1 << 16
    finally:
        tracemalloc.stop()
