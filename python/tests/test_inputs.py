"""The forms that an input may take, and those that are refused."""

import array
import subprocess
import sys
import threading

import lanefold as lf
import numpy as np
import pytest
from reference import assert_same_bits
from samples import LAYOUTS, values


@pytest.fixture
def threads():
    yield lf.set_num_threads
    lf.set_num_threads(0)


@pytest.mark.parametrize(
    "x", [[1, 2, 3], (1, 2, 3), range(1, 4), array.array("q", [1, 2, 3]), [[1], [2], [3]]], ids=repr
)
def test_sequences_are_converted(x):
    assert_same_bits(lf.sum(x), 6)


def test_a_read_only_memory_map(tmp_path):
    x = values((300, 70))
    np.save(tmp_path / "x.npy", x)
    assert_same_bits(lf.var(np.load(tmp_path / "x.npy", mmap_mode="r"), 0), lf.var(x, 0))


@pytest.mark.parametrize("layout", ["sliced", "byte-swapped", "unaligned"])
@pytest.mark.parametrize("shape", [(3, 100_003), (100_003, 3), (600, 700)], ids=str)
@pytest.mark.parametrize("dtype", ["float16", "float32", "complex128", "int16"])
def test_large_arrays_in_other_forms_and_threads(layout, shape, dtype, threads):
    x, keep = values(shape, dtype), values(shape, bool)
    other, names = LAYOUTS[layout](x), ("sum", "nanvar", "count_nonzero")
    for axis, where in [(None, True), (0, True), (1, True), (0, keep), (1, keep)]:
        threads(1)
        expected = [getattr(lf, name)(x, axis, where=where) for name in names]
        threads(3)
        for result, alone in zip(lf.reduce(other, names, axis, where=where), expected, strict=True):
            assert_same_bits(result, alone)


@pytest.mark.parametrize("cast", ["float64", "float16", "complex128"])
def test_dtype_is_a_cast_before_the_sum(cast):
    x = values((300, 700))
    for axis in (None, 0, 1):
        assert_same_bits(lf.sum(x, axis, cast), lf.sum(x.astype(cast), axis))


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory in Linux's unit")
def test_no_input_is_copied():
    script = """if True:
        import resource, numpy as np, lanefold as lf
        raw = np.full(2**27 + 1, 1, "u1")
        hidden = np.full(2**25, False)
        aligned = raw[:-1].view("f4")
        inputs = [aligned.view(">f4"), raw[1:].view("f4"), np.ma.array(aligned, mask=hidden)]
        peak = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        lf.set_num_threads(2)
        before = peak()
        for x in inputs:
            lf.sum(x, dtype="f8"), lf.nanvar(x.reshape(-1, 512), axis=0)
        print(peak() - before)"""
    grown = int(subprocess.check_output([sys.executable, "-c", script]))
    assert grown * 1024 < 2**27 // 100 + 4 * 2**20


@pytest.mark.parametrize("name", ["sum", "prod", "min", "max", "mean", "var", "any", "all"])
@pytest.mark.parametrize("axis", [None, 0, 1])
@pytest.mark.parametrize("hide", ["some", "all", "nothing"])
def test_masked_arrays(name, axis, hide):
    data = np.arange(1.0, 13).reshape(3, 4)
    some = [[0, 1, 0, 1], [1, 1, 1, 1], [0, 0, 0, 1]]
    x = np.ma.array(data, mask={"some": some, "all": True, "nothing": np.ma.nomask}[hide])
    result, expected = getattr(lf, name)(x, axis), getattr(x, name)(axis)
    assert np.ma.isMaskedArray(result) == np.ma.isMaskedArray(expected)
    assert np.array_equal(np.ma.getmaskarray(result), np.ma.getmaskarray(expected))
    np.testing.assert_allclose(np.ma.filled(result, 0), np.ma.filled(expected, 0), rtol=1e-15)


def test_a_masked_array_with_other_keywords():
    x = np.ma.array([[1, 9, 3], [4, 5, 6]], mask=[[0, 1, 0], [1, 1, 1]], dtype="int8")
    assert lf.sum(x, where=[True, True, False]) == 1
    assert lf.max(x, axis=1, initial=2).tolist() == [3, 2]
    assert lf.argmax(x, axis=1).tolist() == [2, None]
    assert lf.count_nonzero(x, axis=1).tolist() == [2, 0]
    assert lf.reduce_segments(x.ravel(), [0, 3, 3, 6], "min").tolist() == [1, None, None]
    assert lf.sum(np.ma.array([])) == 0
    with pytest.raises(TypeError, match="masked"):
        lf.sum(x.data, where=[x[0] > 0, x[1] > 0])
    assert lf.sum([x[0], x[1]]) == 4
    assert lf.sum([[x[0]], [x[1]]]) == 4


def foreign(package, name):
    return type(name, (), {"__module__": package, "__array__": lambda *_, **__: np.ones(3)})()


@pytest.mark.filterwarnings("ignore:the matrix subclass")
@pytest.mark.parametrize(
    ("make", "advice"),
    [
        (lambda: foreign("scipy.sparse._csr", "csr_array"), r"x\.toarray\(\)"),
        (lambda: np.matrix([[1, 2]]), r"numpy\.asarray\(x\)"),
        (lambda: np.ones(3).view(type("Quantity", (np.ndarray,), {})), r"numpy\.asarray\(x\)"),
        (lambda: [[np.ones(3).view(type("Quantity", (np.ndarray,), {}))]], r"numpy\.asarray\(x\)"),
        (lambda: np.ma.array(np.matrix([[1, 2]])), r"numpy\.asarray\(x\)"),
        (lambda: np.ma.ones(3).view(type("Column", (np.ma.MaskedArray,), {})), r"mask=x\.mask"),
        (lambda: np.array([1, None]), "type object$"),
        (lambda: [2**70], "type object$"),
        (lambda: ["1"], "type str32$"),
        (lambda: iter([1, 2]), "write"),
        (lambda: None, "write"),
    ],
)
def test_what_would_come_out_different_is_refused(make, advice):
    with pytest.raises(TypeError, match=advice):
        lf.sum(make())


@pytest.mark.parametrize(
    ("make", "advice"),
    [
        (lambda: foreign("pandas.core.series", "Series"), r"x\.dropna\(\)\.to_numpy\(\)"),
        (lambda: foreign("xarray.core.dataarray", "DataArray"), r"x\.data"),
        (lambda: foreign("dask.array.core", "Array"), r"x\.compute\(\)"),
        (lambda: np.array([1, 2], "datetime64[D]"), r"isnat\(x\)"),
        (lambda: np.array([1, 2], "timedelta64[s]"), r"isnat\(x\)"),
    ],
)
def test_an_accumulator_refuses_what_needs_an_adapter(make, advice):
    with pytest.raises(TypeError, match=advice):
        lf.Accumulator("sum").add(make())


@pytest.mark.parametrize("function", [lf.min, lf.nanmax, lf.argmax, lf.logsumexp])
def test_complex_numbers_have_no_order(function):
    with pytest.raises(TypeError, match="real values"):
        function([1j])


def test_the_limit_on_dimensions():
    assert lf.sum(np.ones((1,) * 31 + (5,))) == 5
    with pytest.raises(ValueError, match="32"):
        lf.sum(np.ones((1,) * 33))


def test_a_stream_needs_a_gpu_array():
    with pytest.raises(ValueError, match="not on a GPU"):
        lf.sum([1], stream=0)
    with pytest.raises(TypeError, match="CUDA stream"):
        lf.sum([1], stream="side")


def test_the_thread_count(threads):
    threads(3)
    assert lf.get_num_threads() == 3
    for bad, error in [(-1, ValueError), (10**6, ValueError), (1.5, TypeError)]:
        with pytest.raises(error):
            threads(bad)
    assert lf.get_num_threads() == 3


def test_another_thread_runs_during_a_call():
    """With no switching by the clock, the other thread runs only if the call lets go of the GIL."""
    x, order, go = np.broadcast_to(np.float32(1), 1 << 27), [], threading.Event()
    other = threading.Thread(target=lambda: (go.wait(), order.append("other")))
    lf.sum(x[:9])
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        other.start()
        go.set()
        for _ in range(200):
            if not order:
                lf.sum(x)
        order.append("call")
    finally:
        sys.setswitchinterval(interval)
    other.join()
    assert order == ["other", "call"]


@pytest.mark.parametrize("op", ["names", "function"])
def test_calls_on_a_thread_with_a_small_stack(op):
    """An overflow would end the process, so it is one of its own."""
    if op == "function":
        pytest.importorskip("numba")
    script = """if True:
        import sys, threading, numpy as np, lanefold as lf
        from concurrent.futures import ThreadPoolExecutor

        def calls(dtype):
            x = np.frombuffer(bytes(1 + 8 * 300 * 700), dtype, 300 * 700, 1).reshape(300, 700)
            x = x[::-1] if dtype == "f8" else x
            hidden = np.ma.array(x, mask=x != 0)
            for each in (x, x + 1, hidden):
                for op, keywords in ops:
                    for axis in (None, 0, 1):
                        yield lf.reduce(each, op, axis, **keywords)
                    yield lf.reduce_segments(each.reshape(-1), [0, 5, 90_000], op, **keywords)

        if sys.argv[1] == "function":
            ops = [(lambda a, b: a + b, {"dtype": "f4", "initial": 0})]
        else:
            names = "sum", "nansum", "prod", "nanvar", "argmax", "logsumexp", "norm", "any"
            ops = [(names, {"dtype": "f4"}), (names, {"exact": True})]
            ops += [(("var", "sum"), {"dtype": "f8"}), ("sum", {"exact": True}), ("nanvar", {})]
        results = lambda: [repr(found) for dtype in (">i2", ">f2", "f8") for found in calls(dtype)]
        lf.set_num_threads(1)
        expected = results()
        threading.stack_size(128 << 10)
        assert ThreadPoolExecutor().submit(results).result() == expected"""
    subprocess.run([sys.executable, "-c", script, op], check=True)
