"""A masked array's result is masked where it has too few values, as numpy.ma's is."""

import lanefold as lf
import numpy as np
import pytest
from reference import assert_same_bits
from samples import values

pytestmark = pytest.mark.filterwarnings("ignore")

#: Row k has k values left.
ROWS = np.ma.array(np.arange(16.0).reshape(4, 4) ** 2, mask=np.triu(np.ones((4, 4), bool)))


@pytest.mark.parametrize("name", ["var", "std", "nanvar", "nanstd"])
@pytest.mark.parametrize("dtype", ["float32", "int16", "complex128"])
@pytest.mark.parametrize("ddof", [-1, 0, 1, 1.5, 2])
def test_a_spread_with_no_degrees_of_freedom(name, dtype, ddof):
    x = ROWS.astype(dtype)
    expected = getattr(x, name.removeprefix("nan"))(axis=1, ddof=ddof)
    fused = lf.reduce(x, ("mean", name), 1, ddof=ddof)
    assert fused[0].mask.tolist() == [True, False, False, False]
    segments = lf.reduce_segments(x.ravel(), range(0, 17, 4), name, ddof=ddof)
    for found in (getattr(lf, name)(x, 1, ddof=ddof), fused[1], segments):
        assert found.mask.tolist() == expected.mask.tolist()
        np.testing.assert_allclose(found.filled(0), expected.filled(0), rtol=1e-6)
    for row, hidden in zip(x, expected.mask, strict=True):
        total = lf.Accumulator(("count_nonzero", name), ddof=ddof)
        total.add(row[:1])
        total.add(row[1:])
        assert (total.result()[1] is np.ma.masked) == hidden
        assert (getattr(lf, name)(row, ddof=ddof) is np.ma.masked) == hidden


def test_where_and_skipped_nans_take_freedom_away():
    assert lf.std(ROWS[2], ddof=1, where=[True, False, True, True]) is np.ma.masked
    assert lf.nanstd(np.ma.array([1, np.nan, 2], mask=[0, 0, 1]), ddof=1) is np.ma.masked


def test_other_nans_stay_in_sight():
    assert np.isnan(lf.var(np.ma.array([1, np.nan, 2], mask=[0, 0, 1]), ddof=1))
    total = lf.Accumulator("var", ddof=1)
    total.add(np.ma.array([1.0]))  # With no mask, numpy.ma gives NaN too.
    assert np.isnan(total.result())
    assert np.isnan(lf.var(np.ma.array([1.0]), ddof=1))


def test_an_accumulator_refuses_unmasked_nans_as_one_call_does():
    x, total = np.ma.array([np.nan, 1], mask=[0, 1]), lf.Accumulator("nanargmax")
    total.add(x)
    for call in (lambda: lf.nanargmax(x), total.result):
        with pytest.raises(ValueError, match="All-NaN"):
            call()


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 2, 0)], ids=str)
@pytest.mark.parametrize("where_shape", [(30,), (20, 1), (10, 1, 30), (10, 20, 30)], ids=str)
def test_a_mask_and_where_have_the_bits_of_their_union(order, where_shape):
    def laid_out(a):
        return a.transpose(order).copy().transpose(np.argsort(order)) if a.ndim == 3 else a

    data, hidden = laid_out(values((10, 20, 30))), laid_out(~values((10, 20, 30), bool, 1))
    for where in (values(where_shape, bool), laid_out(values(where_shape, bool))):
        x, joined = np.ma.array(data, mask=hidden), np.ma.array(data, mask=hidden | ~where)
        for axis in (None, 1, (0, 2), (2, 1)):
            for op in ("sum", "var"):
                found, expected = lf.reduce(x, op, axis, where=where), lf.reduce(joined, op, axis)
                assert_same_bits(np.ma.filled(found, 7), np.ma.filled(expected, 7))
