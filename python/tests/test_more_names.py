"""Norms, ends, counts and bit operations, and row-major order on request."""

import lanefold as lf
import numpy as np
import pytest
from reference import assert_same_bits
from samples import INTEGERS, NUMPY_TYPES, values


@pytest.mark.parametrize("dtype", NUMPY_TYPES)
@pytest.mark.parametrize("ord", [1, 2, np.inf])
def test_norms(ord, dtype):
    x = values((9, 70), dtype)
    found = lf.norm(x, ord=ord, axis=1)
    assert found.dtype == np.linalg.norm(x, ord, 1).dtype
    expected = np.linalg.norm(x.astype(complex), ord, 1)
    np.testing.assert_allclose(found, expected, 8 * np.finfo(found.dtype).eps)


@pytest.mark.parametrize("ord", [0, 3, -np.inf, "fro", [1]])
def test_other_norms_are_refused(ord):
    with pytest.raises(ValueError, match="ord must be 1, 2 or inf"):
        lf.norm([1.0], ord=ord)


@pytest.mark.parametrize("dtype", [*INTEGERS, bool])
@pytest.mark.parametrize("name", ["and", "or", "xor"])
def test_bit_operations(name, dtype):
    x, function, numpys = (
        values((70, 3), dtype),
        getattr(lf, f"bit_{name}"),
        getattr(np, f"bitwise_{name}"),
    )
    for extra in ({}, {"initial": 1}, {"where": values((70, 3), bool, 1)}):
        assert_same_bits(function(x, 1, **extra), numpys.reduce(x, 1, **extra))
    total = lf.Accumulator(function)
    total.add(x[0])
    total.add(x[1], where=[True, False, True])
    assert_same_bits(total.result(), numpys.reduce([*x[0], *x[1, ::2]], dtype=dtype))


def test_ends_and_counts_see_only_what_is_kept():
    x = np.ma.array([[np.nan, 2, 3, 4], [1, 2, 3, 4]], mask=[[0, 0, 0, 1], [1, 1, 1, 1]])
    found = lf.reduce(x, ("nanfirst", "last", "count", "nancount"), 1)
    assert [each.tolist() for each in found] == [[2, None], [3, None], [3, 0], [2, 0]]
    assert np.isnan(lf.first([1.0], where=False))
    assert lf.last([1j, 2j]) == 2j
    with pytest.raises(ValueError, match="zero-size array has no first"):
        lf.first([])


def test_squares_of_complex_values_are_real():
    assert lf.sum_squares(np.complex64([3 + 4j, 1j])) == 26


@pytest.mark.parametrize("name", ["sum", "mean", "var", "norm", "logsumexp"])
def test_row_major_order_makes_every_form_agree(name):
    x, function = values((77, 301)).T, getattr(lf, name)
    total = lf.Accumulator(name)
    total.add(x)
    for found in (function(x, order="C"), lf.reduce(x, (name, "argmax"))[0], total.result()):
        assert_same_bits(found, function(x.copy()))
    assert lf.sum(x) != lf.sum(x, order="C")


def test_a_function_in_a_class_is_a_method():
    class Values(list):
        total = lf.sum

    assert Values([1, 2]).total() == 3


@pytest.mark.parametrize("dtype", [*INTEGERS, "float16", "float32", "float64"])
def test_ptp_is_numpys(dtype):
    x = values((70, 5), dtype, specials=True)
    with np.errstate(invalid="ignore"):
        assert_same_bits(lf.ptp(x, 1), np.ptp(x, 1))
    nothing = np.nan if x.dtype.kind == "f" else 0
    assert_same_bits(lf.ptp(x, where=False), x.dtype.type(nothing))
