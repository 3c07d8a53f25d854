"""Python functions as operators, on the CPU."""

import copy
import itertools
import operator
import pickle
import subprocess
import sys
import types

import lanefold as lf
import numpy as np
import pytest
from reference import assert_same_bits, tree
from samples import LAYOUTS, values

pytest.importorskip("numba")
pytestmark = pytest.mark.filterwarnings("ignore:overflow")


def lopsided(a, b):
    """Not associative, so that any other tree, or a fused multiply-add, gives other bits."""
    return a * a / (a * a + b * b) * b + a


def folded(row, keep=True, initial=None):
    kept = [x if k else None for x, k in zip(row, np.broadcast_to(keep, row.shape), strict=True)]
    return tree(lopsided, [initial, tree(lopsided, kept)])


@pytest.mark.parametrize("size", [1, 2, 3, 15, 17, 1025, 4096, 34_567, 150_001])
def test_whole_arrays_have_the_references_bits(size):
    x = values(size)
    assert_same_bits(lf.reduce(x, lopsided), folded(x))


@pytest.mark.parametrize("shape", [(3, 5), (300, 7), (70, 130), (3, 9000)], ids=str)
@pytest.mark.parametrize("layout", ["plain", "column-major", "byte-swapped", "unaligned"])
def test_axes_and_masks(shape, layout):
    x, keep = values(shape), values(shape, bool)
    other, start = LAYOUTS[layout](x), np.float32(2)
    assert_same_bits(lf.reduce(other, lopsided, axis=1), [folded(row) for row in x])
    expected = [folded(row, kept, start) for row, kept in zip(x, keep, strict=True)]
    assert_same_bits(lf.reduce(other, lopsided, axis=1, where=keep, initial=2), expected)


def test_segments():
    x, offsets = values(30_000), np.cumsum([0, 0, 1, 5, 5, 5, 0, 70, 20_000, 3])
    expected = [folded(x[a:b], True, np.float32(2)) for a, b in itertools.pairwise(offsets)]
    assert_same_bits(lf.reduce_segments(x, offsets, lopsided, initial=2), expected)


def test_operands_keep_their_order():
    assert lf.reduce(np.arange(1, 100_001), lambda a, b: b) == 100_000


@pytest.mark.parametrize("dtype", ["bool", "int8", "float16", "complex64"])
def test_the_result_has_the_arrays_type(dtype):
    x = values(300, dtype)
    function = operator.or_ if dtype == "bool" else operator.add
    assert_same_bits(lf.reduce(x, function), lf.sum(x, dtype=dtype))


def test_a_function_never_sees_a_masked_value():
    def checked(a, b):
        if a < 0 or b < 0:
            raise ValueError
        return a + b

    assert lf.reduce(np.ma.masked_less([1, -1, 2, -1, -1], 0), checked) == 3
    out = np.full(2, 7)
    with pytest.raises(RuntimeError, match="raised"):
        lf.reduce(np.array([[1, 2], [1, -1]]), checked, axis=1, out=out)
    assert out.tolist() == [7, 7]


def test_a_lambda_follows_its_closure_and_is_compiled_once():
    from lanefold._function import operator_of

    def capped(limit):
        return lambda a, b: min(a + b, limit)

    assert [lf.reduce(np.ones(9, int), capped(limit)) for limit in (4, 5, 4)] == [4, 5, 4]
    assert operator_of(capped(4)) is operator_of(capped(4))


def test_a_function_follows_the_modules_and_helpers_that_it_uses():
    numba, settings = pytest.importorskip("numba"), types.ModuleType("settings")
    add = numba.njit(lambda a, b: a + b)
    capped = numba.njit(lambda a, b: min(add(a, b), settings.limit))
    for settings.limit in (4, 5):
        assert lf.reduce(np.ones(9, int), capped) == settings.limit


WEIGHT = 2


def weighted(a, b):
    return WEIGHT * a + b


def test_a_pickled_function_that_has_changed(monkeypatch):
    total = lf.Accumulator(weighted)
    pickled = pickle.dumps(total)
    total.merge(pickle.loads(pickled))
    monkeypatch.setitem(globals(), "WEIGHT", 3)
    with pytest.raises(ValueError, match="pickled with weighted"):
        pickle.loads(pickled)
    total.merge(copy.deepcopy(total))


def test_no_values_need_an_initial():
    for call in (
        lambda: lf.reduce(np.ones(0), max),
        lambda: lf.reduce(np.ones(2), max, where=[True, False]),
        lambda: lf.reduce_segments(np.ones(2), [0, 2], max),
    ):
        with pytest.raises(ValueError, match="initial"):
            call()
    assert lf.reduce(np.ones(0, "float32"), lopsided, initial=5) == 5


@pytest.mark.parametrize("function", [lambda a, b: str(a), lambda a: a, lambda a, b: pytest])
def test_a_function_that_numba_cannot_compile(function):
    with pytest.raises(TypeError, match="must take two float64 values"):
        lf.reduce(np.ones(3), function)


def test_a_missing_extra_is_named():
    script = "import sys, lanefold; sys.modules['numba'] = None; lanefold.reduce([1], max)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "pip install 'lanefold[numba]'" in done.stderr
