"""Columns of Arrow, polars and pandas; and NumPy's dates and durations."""

import runpy
import subprocess
import sys
import tracemalloc
from functools import partial
from itertools import pairwise
from pathlib import Path

import lanefold as lf
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from reference import assert_same_bits
from samples import NAMES, NUMPY_TYPES, cuts, values


def chunked(x, hidden=None, seed=0):
    """Its chunks start anywhere in their buffers, and some are empty."""
    whole, bounds = pa.array(x, mask=hidden), cuts(len(x), 5, seed)
    return pa.chunked_array([whole[a:b] for a, b in pairwise(bounds)])


KINDS = {
    "array": lambda column: column.combine_chunks(),
    "chunked": lambda column: column,
    "polars": lambda column: pl.from_arrow(column, rechunk=False),
    "pandas": lambda column: column.to_pandas(types_mapper=pd.ArrowDtype),
}


def assert_same(actual, expected):
    assert (np.ma.getmaskarray(actual) == np.ma.getmaskarray(expected)).all()
    assert_same_bits(np.ma.getdata(actual), np.ma.getdata(expected))


@pytest.mark.parametrize("dtype", [each for each in NUMPY_TYPES if each.kind != "c"], ids=str)
def test_every_operator_has_the_bits_of_a_masked_array(dtype):
    for seed, name in enumerate(NAMES):
        x, hidden = values(301, dtype, seed), ~values(301, bool, seed + 1)
        function = getattr(lf, name)
        assert_same(function(chunked(x, None, seed)), function(x))
        assert_same(function(chunked(x, hidden, seed)), function(np.ma.array(x, mask=hidden)))


@pytest.mark.parametrize("kind", KINDS)
def test_every_verb_and_every_argument(kind):
    x, w, keys = values(500), abs(values(500, seed=1)), np.arange(500, dtype="uint8") % 7
    hidden = [~values(500, bool, seed) for seed in range(4)]
    arrays = x, w, keys, x > 0
    columns = [KINDS[kind](chunked(*each)) for each in zip(arrays, hidden, strict=True)]
    plain = [np.ma.array(a, mask=mask) for a, mask in zip(arrays, hidden, strict=True)]
    plain[2:] = plain[2].astype(int).filled(-1), plain[3].filled(False)
    for call in [
        lambda x, w, k, keep: lf.var(x, 0, ddof=1, keepdims=True),
        lambda x, w, k, keep: lf.norm(x, ord=1),
        lambda x, w, k, keep: lf.average(x, weights=w, where=keep),
        lambda x, w, k, keep: lf.vecdot(x, w),
        lambda x, w, k, keep: lf.sum(np.ones(500), weights=w),
        lambda x, w, k, keep: lf.cumsum(x),
        lambda x, w, k, keep: lf.reduce_windows(x, 3, "mean", min_count=2),
        lambda x, w, k, keep: lf.reduce_segments(x, pa.array([0, 1, 1, 500]), "max"),
        lambda x, w, k, keep: lf.reduce_by_key(x, k, "mean", weights=w),
    ]:
        assert_same(call(*columns), call(*plain))


def test_nulls_are_never_numbers():
    assert lf.sum(pa.array([None, None], pa.int8())) is np.ma.masked
    assert lf.count(pl.Series([1.0, None, np.nan])) == 2
    assert np.isnan(lf.sum(pl.Series([1.0, None, np.nan])))
    assert lf.sum(pd.Series([1.0, np.nan, 2.0])) == 3  # There a NaN is a missing value.
    assert lf.max(pd.Series([2**62 + 1, None], dtype="Int64")) == 2**62 + 1
    assert lf.argmax(pd.Index([1, 5, 2])) == 1
    assert lf.sum(pa.chunked_array([], pa.float32())).dtype == "float32"
    assert lf.reduce_by_key([1, 2], pa.array([None, 0], pa.uint64()), "sum").tolist() == [2]


#: Arrow's buffers keep no reference to the pool that they came from.
POOLS = []


def with_peak_bytes(call):
    """Its result, and the most that NumPy and Arrow took for it."""
    before = pa.default_memory_pool()
    POOLS.append(pa.proxy_memory_pool(before))
    pa.set_memory_pool(POOLS[-1])
    tracemalloc.start()
    try:
        return call(), tracemalloc.get_traced_memory()[1] + POOLS[-1].max_memory()
    finally:
        tracemalloc.stop()
        pa.set_memory_pool(before)


def test_a_column_is_read_where_it_lies():
    size = 1 << 24
    whole = pa.array(np.ones(size), mask=np.arange(size) % 5 == 0)
    column, count = pa.chunked_array([whole[:99], whole[99:]]), size - (size + 4) // 5
    lf.sum(column[:200])
    for kind in ("chunked", "polars", "pandas"):
        total, peak = with_peak_bytes(partial(lf.sum, KINDS[kind](column)))
        assert total == count
        assert peak < whole.nbytes / 100 + (4 << 20), kind
    # As the manual says, another verb takes a byte for each value's null, and one copy of chunks.
    for given, copied in (whole, 0), (column, whole.nbytes):
        total, peak = with_peak_bytes(partial(lf.reduce_segments, given, [0, size], "sum"))
        assert total == count
        assert copied <= peak < copied + 2 * size + (4 << 20)


@pytest.mark.parametrize(
    ("call", "kind", "text"),
    [
        (lambda: lf.max(pl.Series(["a"])), TypeError, "column of string"),
        (lambda: lf.max(pd.Series(["a"])), TypeError, "column of .*string"),
        (lambda: lf.reduce_by_key([1], pa.array(["a"]), "sum"), TypeError, "keys is a column"),
        (lambda: lf.sum(pl.DataFrame({"a": [1]})), TypeError, "one of its columns"),
        (lambda: lf.sum(pd.DataFrame({"a": [1]})), TypeError, "one of its columns"),
        (lambda: lf.sum(pa.array([1, None]), 1), ValueError, "out of bounds"),
        (lambda: lf.sum([[1]], 0, out=pl.Series([1])), TypeError, "out is refused"),
        (lambda: lf.reduce_segments([1], pa.array([0, None]), "sum"), TypeError, "masked"),
        (lambda: lf.vecdot(pd.Series([1], [0]), pd.Series([1], [5])), ValueError, "indexes"),
        (lambda: lf.Accumulator("sum").add(pa.array([1])), TypeError, "drop_null"),
    ],
)
def test_what_cannot_be_done_is_named(call, kind, text):
    with pytest.raises(kind, match=text):
        call()


def as_times(x, dtype):
    return np.where(np.isnan(x), np.iinfo(int).min, np.nan_to_num(x).astype(int)).view(dtype)


TIME_NAMES = ["min", "max", "argmin", "argmax", "first", "last", "count", "sum"]


@pytest.mark.parametrize("name", [*TIME_NAMES, *(f"nan{each}" for each in TIME_NAMES)])
def test_nat_acts_as_nan_in_every_verb(name):
    random = np.random.default_rng(0)
    x = random.integers(-50, 50, (40, 6)).astype(float)
    x[random.random(x.shape) < 0.03] = np.nan
    x[7:12, 2] = np.nan
    dtype, keys = "m8[s]" if name.endswith("sum") else "M8[D]", np.arange(40) % 5 * 2
    gives_times = "arg" not in name and "count" not in name
    fewest = {"min_count": 2} | ({} if gives_times else {"fill_value": -7})
    for call in [
        lambda a: lf.reduce(a, name),
        lambda a: lf.reduce(a, name, 0),
        lambda a: lf.scan(a, name, 0, reverse=True),
        lambda a: lf.reduce_windows(a, 3, name, 0, **fewest),
        lambda a: lf.reduce_by_key(a, keys, name, **fewest),
    ]:
        expected = as_times(call(x), dtype)[()] if gives_times else call(x)
        for times in (as_times(x, dtype), as_times(x, dtype).astype(f">{dtype}")):
            found = call(times)
            assert (type(found), found.dtype) == (type(expected), expected.dtype)
            np.testing.assert_array_equal(found, expected)


def test_more_of_times():
    days = np.array(["2020-01-05", "NaT", "2019-03-01"], "M8[D]")
    assert lf.reduce(days, ("nanmax", "nanargmin")) == (days[0], 2)
    assert all(map(np.isnat, lf.reduce(days[1:2], ("nanmin", "nanmax", "nanfirst"))))
    assert lf.nanmin(days, initial="2001-01-01") == np.datetime64("2001-01-01")
    assert np.isnat(lf.reduce_by_key(days, [0, 0, 2], "nanmin")).tolist() == [False, True, False]
    assert lf.min(pa.array(days)) == lf.min(pl.Series(days)) == lf.min(pd.Series(days)) == days[2]
    assert lf.sum(pd.Series(pd.to_timedelta(["1s", None, "2s"]))) == np.timedelta64(3, "s")
    for call, kind, text in [
        (lambda: lf.sum(days), TypeError, "not sum"),
        (lambda: lf.mean(days - days), TypeError, "not mean"),
        (lambda: lf.sum(days - days, weights=2), TypeError, "weights does not go"),
        (lambda: lf.sum([1, 2, 3], weights=days), TypeError, "the one array of values"),
        (lambda: lf.nanargmax(days[1:2]), ValueError, "All-NaT"),
    ]:
        with pytest.raises(kind, match=text):
            call()


def test_the_example():
    runpy.run_path(Path(__file__).parents[2] / "examples/python/group_statistics.py")


def test_importing_lanefold_imports_no_other_library():
    others = {"dask", "jax", "pandas", "polars", "pyarrow", "torch", "xarray"}
    code = f"import sys, lanefold; lanefold.sum([1]); assert not {others} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
