"""Shapes, result types and errors are NumPy's, and values are the reference's."""

import math

import lanefold as lf
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import BFLOAT16, assert_same_bits, is_inexact, reduce_row
from samples import LAYOUTS, NUMPY_TYPES, TYPES, values

pytestmark = pytest.mark.filterwarnings("ignore")

KEYWORDS = {
    **dict.fromkeys(("sum", "prod"), ("dtype", "out", "where", "initial")),
    **dict.fromkeys(("min", "max"), ("out", "where", "initial")),
    **dict.fromkeys(("argmin", "argmax"), ("out",)),
    **dict.fromkeys(("var", "std"), ("dtype", "out", "where", "ddof", "correction")),
    "mean": ("dtype", "out", "where"),
}
KEYWORDS |= {f"nan{name}": keywords for name, keywords in KEYWORDS.items()}
KEYWORDS |= {"any": ("out", "where"), "all": ("out", "where"), "count_nonzero": ()}
KEYWORDS |= {"norm": ("dtype", "out", "where")}


def numpy_function(name):
    return np.std if name == "norm" else getattr(np, name)


@st.composite
def arrays(draw, name):
    ordered = "min" in name or "max" in name
    dtype = draw(st.sampled_from([t for t in TYPES if not (ordered and t.kind == "c")]))
    shape = draw(st.lists(st.sampled_from([3, 1, 2, 5, 17, 0, 4, 40]), min_size=1, max_size=4))
    while math.prod(shape) > 900:
        shape.pop()
    x = values(shape, dtype, draw(st.integers(0, 999)), draw(st.booleans()))
    x = LAYOUTS[draw(st.sampled_from(list(LAYOUTS)))](x)
    if draw(st.integers(0, 9)) == 9:
        x = np.broadcast_to(x, (3, *x.shape))
    return x


@st.composite
def keywords(draw, name, x):
    axis = st.integers(-x.ndim, x.ndim - 1)
    sound = st.none() | axis | st.lists(axis, unique_by=lambda k: k % x.ndim).map(tuple)
    bad = st.sampled_from([x.ndim, -x.ndim - 1, (0, 0), (0, x.ndim), 1.0, "0"])
    chosen = {"axis": draw(bad if draw(st.integers(0, 11)) == 11 else sound)}
    chosen["keepdims"] = draw(st.booleans())
    statistic = name.removeprefix("nan") in ("mean", "var", "std", "norm")
    # A cast that drops the imaginary part, or takes NaN to an integer, has no one meaning.
    casts = [
        t
        for t in NUMPY_TYPES
        if (is_inexact(t) or not (statistic or is_inexact(x.dtype)))
        and (t.kind == "c") == (x.dtype.kind == "c")
    ]
    extents = [draw(st.sampled_from([extent, 1])) for extent in x.shape]
    options = {
        "dtype": st.sampled_from(casts),
        "where": st.integers(0, x.ndim).map(lambda k: values(extents[k:], bool, k)),
        "initial": st.sampled_from([0, 3, 1.5, 100]),
        "ddof": st.sampled_from([1, 0.5, 7]),
        "correction": st.sampled_from([1, 2.5]),
    }
    for keyword, strategy in options.items():
        if keyword in KEYWORDS[name] and draw(st.integers(0, 2)) == 2:
            chosen[keyword] = draw(strategy)
    return chosen


def rows_of(name, x, mask, axis):
    """The values and the masks of each output, in the order of the tree."""
    axes = range(x.ndim) if axis is None else sorted(np.atleast_1d(axis).astype(int) % x.ndim)
    full = np.broadcast_to(mask, x.shape)
    long = [k for k in axes if x.shape[k] > 1]
    shared = mask is True or all(x.strides[k] == full.strides[k] * x.itemsize for k in long)
    if "arg" not in name and shared and (mask is True or x.flags.aligned):
        axes = sorted(axes, key=lambda k: -abs(x.strides[k]))
    kept = [k for k in range(x.ndim) if k not in axes]
    shape = math.prod(x.shape[k] for k in kept), math.prod(x.shape[k] for k in axes)
    return zip(*(a.transpose(*kept, *axes).reshape(shape) for a in (x, full)), strict=True)


def expected_values(name, x, chosen, like):
    cast = np.dtype(chosen.get("dtype", x.dtype)).newbyteorder("=")
    initial = chosen.get("initial")
    if initial is not None:
        initial = np.array(initial).astype(like.dtype)
    correction = chosen.get("correction", chosen.get("ddof", 0))
    results = [
        np.asarray(reduce_row(name, row.astype(cast), keep, initial, correction)).astype(like.dtype)
        for row, keep in rows_of(name, x, chosen.get("where", True), chosen["axis"])
    ]
    return np.array(results, like.dtype).reshape(like.shape)


def numpy_result(name, x, chosen):
    """What NumPy gives for a clean copy. float16 stands in for bfloat16, which it lacks."""
    clean = x.astype(np.float16 if x.dtype == BFLOAT16 else x.dtype.newbyteorder("="))
    result = numpy_function(name)(clean, **chosen)
    if x.dtype == BFLOAT16 and "dtype" not in chosen and result.dtype == np.float16:
        return result.astype(BFLOAT16)
    return result


@pytest.mark.parametrize("name", KEYWORDS)
@settings(max_examples=120)
@given(data=st.data())
def test_functions(name, data):
    x = data.draw(arrays(name))
    chosen = data.draw(keywords(name, x))
    before = x.tobytes()
    try:
        like = numpy_result(name, x, chosen)
    except (TypeError, ValueError) as error:
        # Where a call has two faults, either may be the one that is raised.
        twice = {"ddof", "correction"} <= chosen.keys()
        twice |= "arg" in name and not isinstance(chosen["axis"], int | None)
        with pytest.raises((TypeError, ValueError) if twice else type(error)):
            getattr(lf, name)(x, **chosen)
        return
    expected = expected_values(name, x, chosen, np.asarray(like))
    for _ in range(2):  # The second call finds its program prepared.
        result = getattr(lf, name)(x, **chosen)
        assert isinstance(result, np.ndarray) == isinstance(like, np.ndarray)
        assert_same_bits(result, expected)
    assert x.tobytes() == before

    if "out" in KEYWORDS[name]:
        layout = data.draw(st.sampled_from([key for key in LAYOUTS if key != "read-only"]))
        out = LAYOUTS[layout](np.full_like(expected, 77))
        assert getattr(lf, name)(x, out=out, **chosen) is out
        assert_same_bits(out.astype(expected.dtype), expected)


@pytest.mark.parametrize("name", [name for name in KEYWORDS if "out" in KEYWORDS[name]])
@pytest.mark.parametrize(
    "out",
    [np.full(4, 7), np.full((3, 1), 7), np.full((), 7), np.broadcast_to(7, 3), [7, 7, 7], 7],
    ids=["long", "two dimensions", "scalar", "read-only", "list", "number"],
)
def test_a_bad_out_raises_what_numpy_raises(name, out):
    x = values((2, 3), "int16")
    with pytest.raises((TypeError, ValueError)) as numpys:
        numpy_function(name)(x, axis=0, out=out)
    with pytest.raises(numpys.type):
        getattr(lf, name)(x, axis=0, out=out)
    assert np.all(np.equal(out, 7))


@pytest.mark.parametrize(
    ("name", "chosen"),
    [
        ("sum", {"axis": True}),
        ("sum", {"axis": [0]}),
        ("sum", {"axis": 2**70}),
        ("sum", {"dtype": "no such type"}),
        ("sum", {"where": np.ones(3, int)}),
        ("sum", {"where": np.ones(4, bool)}),
        ("sum", {"where": np.ones((2, 2, 3), bool)}),
        ("sum", {"initial": "seven"}),
        ("sum", {"initial": 1j}),
        ("sum", {"initial": [1, 2]}),
        ("sum", {"initial": 300, "dtype": "int8"}),
        ("argmax", {"axis": 0, "out": np.zeros(3)}),
        ("nanmean", {"dtype": int}),
        ("var", {"ddof": "1"}),
    ],
    ids=str,
)
def test_a_bad_keyword_raises_what_numpy_raises(name, chosen):
    x = values((2, 3))
    getattr(lf, name)(x)
    with pytest.raises((TypeError, ValueError, OverflowError)) as numpys:
        getattr(np, name)(x, **chosen)
    kind = next(k for k in (TypeError, ValueError, OverflowError) if issubclass(numpys.type, k))
    with pytest.raises(kind):
        getattr(lf, name)(x, **chosen)


@pytest.mark.parametrize("name", [name for name in KEYWORDS if name != "norm"])
@pytest.mark.parametrize("scalar", [3, 2.5, True, np.float32(2), np.array(7, "u1")], ids=repr)
def test_scalars(name, scalar):
    assert_same_bits(getattr(lf, name)(scalar), getattr(np, name)(scalar))


def test_a_scalar_has_an_axis_where_numpy_gives_it_one():
    assert lf.sum(3, axis=0) == lf.max(3, axis=-1) == 3
    with pytest.raises(np.exceptions.AxisError):
        lf.mean(3, axis=0)


def test_out_widens_the_accumulator():
    x = np.array([2**24, 1, 1, 1], "float32")
    assert lf.sum(x, out=np.zeros((), "float64")) == 2**24 + 3
    assert lf.sum(np.full(4, 100, "int8"), out=np.zeros((), "int8")) == np.int8(-112)
    assert lf.mean(np.array([1, 2]), out=np.zeros((), "float32")) == 1.5


def test_out_may_overlap_the_input():
    x = np.arange(12.0).reshape(3, 4)
    assert lf.sum(x, axis=0, out=x[0]).tolist() == [12, 15, 18, 21]


def test_an_all_nan_slice_leaves_out_alone():
    out = np.full(2, 7)
    with pytest.raises(ValueError, match="All-NaN"):
        lf.nanargmax([[1, 2], [np.nan, np.nan]], axis=1, out=out)
    assert out.tolist() == [7, 7]


def test_an_all_nan_slice_is_told_from_an_index_that_out_cannot_hold():
    x = np.arange(201.0)
    assert lf.nanargmax(x, out=np.zeros((), "int8")) == np.int8(-56)
    for nans, out in [
        ([np.nan], np.zeros((), "uint8")),
        (np.ma.array([np.nan, 2], mask=[0, 1]), None),
    ]:
        with pytest.raises(ValueError, match="All-NaN"):
            lf.nanargmax(nans, out=out)


@pytest.mark.parametrize("dtype", [t for t in TYPES if t.kind != "c"], ids=str)
def test_logsumexp(dtype):
    x = values((7, 300), dtype) if is_inexact(dtype) else values((7, 300), "int8").astype(dtype)
    keep = values(300, bool)
    result = lf.logsumexp(x, axis=1, where=keep)
    assert result.dtype == (dtype if is_inexact(dtype) else np.float64)
    expected = np.logaddexp.reduce(x[:, keep].astype(float), axis=1)
    tolerance = {2: 2**-8, 4: 1e-6, 8: 1e-14}[result.itemsize]
    np.testing.assert_allclose(result.astype(float), expected, rtol=tolerance)
