"""What `op` and `initial` may be."""

import pickle
import warnings

import lanefold as lf
import libraries
import numpy as np
import pytest
from reference import assert_same_bits
from samples import values

NAMES, INITIAL = ("min", "mean", "max", "sum"), (-1.25, None, 1.5, 3)


def each_alone(x, axis, keep):
    pairs = zip(NAMES, INITIAL, strict=True)
    return [lf.reduce(x, name, axis, where=keep, initial=start) for name, start in pairs]


@pytest.mark.parametrize("name", ["numpy", "cupy"])
def test_each_part_of_a_fuse_has_its_initial(name):
    library = libraries.load(name)
    x, keep = values((30, 700)), values((30, 700), bool)
    keep[3] = False
    theirs, keywords = library.put(x), {"where": keep, "initial": INITIAL}
    total = lf.Accumulator(NAMES)
    total.add(theirs, where=keep)
    assert_same_bits(total.result(INITIAL), each_alone(x, None, keep))
    found = lf.reduce(theirs, NAMES, 1, **keywords)
    assert_same_bits([library.get(each) for each in found], each_alone(x, 1, keep))
    found = lf.reduce_segments(theirs[0], [0, 0], NAMES, initial=INITIAL)
    assert_same_bits([library.get(each) for each in found], each_alone(x[:1, :0], 1, True))


def test_initials_over_two_passes_and_of_a_masked_array():
    assert lf.reduce([1, 2], ["sum"] * 10, initial=tuple(range(10))) == tuple(range(3, 13))
    least, most = lf.reduce(np.ma.array([1], mask=True), ("min", "max"), initial=(4, None))
    assert least == 4
    assert most is np.ma.masked


@pytest.mark.parametrize(
    ("op", "initial", "kind", "text"),
    [
        (("min", "max"), None, ValueError, "no min; pass initial as a tuple"),
        (("min", "max"), (0, None), ValueError, "no max; pass initial as a tuple"),
        (("min", "max"), (0,), TypeError, "each of 2"),
        (("min", "mean"), (0, 0), TypeError, "not mean"),
    ],
)
def test_a_wrong_initial_is_named(op, initial, kind, text):
    with pytest.raises(kind, match=text):
        lf.reduce([1], op, where=[True], initial=initial)


def test_our_functions_count_as_their_names():
    x = values(100)
    assert_same_bits(lf.reduce(x, lf.sum, exact=True), lf.sum(x, exact=True))
    assert lf.reduce(x, [lf.nanvar, "max"], ddof=1) == (lf.nanvar(x, ddof=1), lf.max(x))
    assert lf.reduce_segments(x, [0, 0, 100], lf.argmin).tolist() == [-1, lf.argmin(x)]
    total = lf.Accumulator((lf.mean, lf.any))
    total.add(x)
    total.merge(lf.Accumulator(("mean", "any"), offset=100))
    assert pickle.loads(pickle.dumps(total)).result() == (lf.mean(x), True)


def test_many_captured_values_bring_one_warning():
    def shifted(k):
        return lambda a, b: a + b + k

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(100):
            lf.Accumulator(shifted(0))
        assert not caught
        for k in range(100):
            lf.Accumulator(shifted(k))
    (warning,) = caught
    assert "captured values" in str(warning.message)
    assert warning.filename == __file__
