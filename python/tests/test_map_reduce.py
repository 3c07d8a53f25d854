"""`map_reduce`: a function of several arrays, compiled into the pass."""

import lanefold as lf
import libraries
import numpy as np
import pytest
from reference import assert_same_bits
from samples import LAYOUTS, values

pytest.importorskip("numba")


def loss(a, b):
    return (a - b) * (a - b)


def choice(flag, a, b, c):
    return a * b if flag else c


@pytest.mark.parametrize("layout", LAYOUTS)
def test_it_has_the_bits_of_the_temporary(layout):
    names = ("mean", "argmax", "var", "min")
    for shape, other in [((70, 300), (300,)), ((9000, 3), (9000, 1)), ((2, 40_001), (2, 40_001))]:
        x, y = values(shape), values(other, seed=1)
        for axis in (None, 0, 1):
            found = lf.map_reduce(loss, names, LAYOUTS[layout](x), y, axis=axis, order="C")
            for each, expected in zip(found, lf.reduce(loss(x, y), names, axis), strict=True):
                assert_same_bits(each, expected)


@pytest.mark.parametrize("name", [*libraries.ON_CPU, *libraries.ON_GPU])
def test_every_library(name):
    library, x, y = libraries.load(name), values((70, 300)), values(300, seed=1)
    found = lf.map_reduce(loss, "sum", library.put(x), library.put(y), axis=0)
    assert_same_bits(library.get(found), lf.sum(loss(x, y), 0))


def test_four_masked_arrays_of_unlike_types_and_many_operators():
    types = ("bool", "float16", "int8", "float64")
    arrays = [values((50, 40), dtype, seed) for seed, dtype in enumerate(types)]
    hidden = [~values((50, 40), bool, seed) for seed in range(4, 9)]
    masked = map(np.ma.MaskedArray, arrays, hidden)
    flag, a, b, c = arrays
    temporary = np.ma.array(np.where(flag, a.astype(float) * b, c), mask=np.any(hidden, 0))
    names = ("sum", "count", "first") * 3
    found = lf.map_reduce(choice, names, *masked, axis=1, where=~hidden[4])
    assert [each.tolist() for each in found] == [
        each.tolist() for each in lf.reduce(temporary, names, 1)
    ]


def test_a_function_as_the_operator_and_a_cast():
    assert lf.map_reduce(lambda a: a > 1, "sum", [1, 2, 3]) == 2
    found = lf.map_reduce(loss, lambda a, b: a * b, [1, 2], [3, 5], dtype="float32", initial=2)
    assert_same_bits(found, np.float32(72))


def test_the_function_sees_no_masked_value_and_may_raise():
    def checked(a):
        if a < 0:
            raise ValueError
        return a

    x, out = np.array([[1, 2], [3, -1]]), np.full(2, 7)
    assert lf.map_reduce(checked, "sum", x, where=x > 0) == 6
    with pytest.raises(RuntimeError, match="raised"):
        lf.map_reduce(checked, "sum", x, axis=1, out=out)
    assert out.tolist() == [7, 7]


@pytest.mark.parametrize(
    ("f", "arrays", "error", "text"),
    [
        (loss, ([1],), TypeError, "Numba cannot compile loss.*int64 values"),
        (lambda a: open(a), ([1],), TypeError, "Numba cannot compile"),  # noqa: SIM115
        (lambda a: (a, a), ([1],), TypeError, "one number"),
        ("a + b", ([1], [1]), TypeError, "must be a function"),
        (loss, ([1],) * 5, TypeError, "at most 4"),
        (loss, ([1, 2], [1, 2, 3]), ValueError, "broadcast"),
    ],
)
def test_bad_calls_write_nothing(f, arrays, error, text):
    out = np.full((), 7)
    with pytest.raises(error, match=text):
        lf.map_reduce(f, "sum", *arrays, out=out)
    assert out == 7
