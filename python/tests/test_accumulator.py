"""Chunks of any sizes, from any library, give the bits of one call."""

import copy
import pickle
from itertools import pairwise
from pathlib import Path

import lanefold as lf
import libraries
import numpy as np
import pytest
from lanefold._operators import BUILTINS
from reference import BFLOAT16, assert_same_bits
from samples import LAYOUTS, NAMES, TYPES, cuts, keywords_for, values

SEVERAL = ("sum", "argmin", "var", "max")


def assert_same_results(actual, expected):
    for a, b in zip(actual, expected, strict=True):
        assert_same_bits(a, b.astype("float32") if b.dtype == BFLOAT16 else b)


def uneven(a, b):
    """Not associative, so it shows every bracket."""
    return 3 * a + b


@pytest.mark.parametrize("dtype", TYPES, ids=str)
def test_every_operator_on_plain_and_masked_chunks(dtype):
    for seed, name in enumerate(NAMES):
        if dtype.kind == "c" and BUILTINS[name].real_only:
            continue
        x = values(300, dtype, seed, specials=name.startswith("nan"))
        bounds = list(pairwise(cuts(len(x), 6, seed)))
        keep = np.ones(len(x), bool)
        for begin, end in bounds[1::2]:
            keep[begin:end] = values(end - begin, bool, seed)
        for exact in {False, name.endswith("sum")}:
            plain, mixed = (lf.Accumulator([name], **keywords_for([name], exact)) for _ in range(2))
            for k, (begin, end) in enumerate(bounds):
                plain.add(x[begin:end])
                mixed.add(
                    np.ma.array(x[begin:end], mask=~keep[begin:end]) if k % 2 else x[begin:end]
                )
            assert_same_results(plain.result(), lf.reduce(x, [name], **keywords_for([name], exact)))
            masked = np.ma.array(x, mask=~keep)
            assert_same_results(
                mixed.result(), lf.reduce(masked, [name], **keywords_for([name], exact))
            )


@pytest.mark.parametrize("seed", range(8))
def test_a_result_at_every_point_and_merges_in_any_order(seed):
    x, random = values(4 ** (seed + 3), seed=seed), np.random.default_rng(seed)
    total, parts = lf.Accumulator(SEVERAL), []
    for begin, end in pairwise(cuts(len(x), 7, seed)):
        total.add(x[begin:end])
        if end > 0:
            assert_same_results(total.result(), lf.reduce(x[:end], SEVERAL))
        parts.append(lf.Accumulator(SEVERAL, offset=begin))
        parts[-1].add(x[begin:end])
    while len(parts) > 1:
        left, side = random.integers(len(parts) - 1), random.integers(2)
        other = parts.pop(left + side)
        parts[left].merge(pickle.loads(pickle.dumps(other)))
    assert (parts[0].offset, parts[0].size) == (0, len(x))
    assert_same_results(parts[0].result(), total.result())


def test_any_layout_goes_in_row_major_order():
    x = values((len(LAYOUTS), 37, 101))
    total = lf.Accumulator("sum")
    for layout, chunk in zip(LAYOUTS.values(), x, strict=True):
        total.add(layout(chunk.copy()))
    assert_same_bits(total.result(), lf.sum(x))


def test_a_function_with_where_and_initial():
    pytest.importorskip("numba")
    x, keep = values(5000, "int64"), values(5000, bool)
    keep[:1234] = True
    total = lf.Accumulator(uneven)
    total.add(x[:1001])
    total.add(x[1001:1234])
    assert_same_bits(total.result(), lf.reduce(x[:1234], uneven))
    total.add(x[1234:], where=keep[1234:])
    assert_same_bits(total.result(initial=7), lf.reduce(x, uneven, where=keep, initial=7))
    with pytest.raises(ValueError, match="where may leave nothing"):
        total.result()


@pytest.mark.parametrize("name", [*libraries.ON_CPU, *libraries.ON_GPU])
def test_chunks_of_a_library_mix_with_numpys(name):
    library, x = libraries.load(name), values(300_000)
    for op in (SEVERAL, ("argmax", "min")):
        total = lf.Accumulator(op)
        for k, (begin, end) in enumerate(pairwise([0, 1, 4001, 4100, 250_000, 250_000, 300_000])):
            total.add(x[begin:end] if k == 2 else library.put(x[begin:end]))
        assert_same_results(total.result(), lf.reduce(x, op))


@pytest.mark.parametrize(
    ("dtype", "op"),
    [
        ("int8", ("min", "argmax", "any", "count_nonzero", "sum")),
        ("float16", ("max", "nanargmin", "nanmin", "mean", "std", "norm")),
        ("complex64", ("prod", "var", "sum")),
        ("int64", uneven),
    ],
)
def test_transposed_and_masked_chunks_on_a_gpu(dtype, op):
    library, x = libraries.load("cupy"), values((3, 70, 300), dtype)
    exact = not callable(op) and "sum" in op
    total = lf.Accumulator(op, exact=exact)
    total.add(x[0])
    total.add(library.put(x[1].T.copy()).T)
    actual, expected = total.result(), lf.reduce(x[:2], op, exact=exact)
    assert_same_results(*(([actual], [expected]) if callable(op) else (actual, expected)))

    op = op if callable(op) else op[0]  # An initial goes with one operator.
    keep = values(x.shape, bool)
    keep[[0, 2]] = True
    total = lf.Accumulator(op)
    total.add(x[0])
    total.add(library.put(x[1]), where=library.put(keep[1]))
    total.add(library.put(x[2]))
    assert_same_bits(total.result(3), lf.reduce(x, op, where=keep, initial=3))


def test_results_of_nothing():
    assert_same_bits(lf.Accumulator("sum").result(), np.float64(0))
    assert_same_bits(lf.Accumulator("max", dtype="int8").result(initial=-3), np.int8(-3))
    with pytest.raises(ValueError, match="zero-size"):
        lf.Accumulator("max").result()
    hidden, nans = lf.Accumulator(("mean", "count_nonzero")), lf.Accumulator("nanargmax")
    hidden.add(np.ma.array([1.0, 2.0], mask=True))
    assert hidden.result()[0] is np.ma.masked
    assert hidden.result()[1] == 0
    nans.add([np.nan, np.nan])
    with pytest.raises(ValueError, match="All-NaN"):
        nans.result()
    nans.add([1.0])
    assert nans.result() == 2


def test_a_dtype_lets_chunks_differ():
    total = lf.Accumulator("sum", dtype="float64")
    for chunk in (np.float32([0.5]), [1, 2], 3, []):
        total.add(chunk)
    assert_same_bits(total.result(), np.float64(6.5))


def started(op="sum", chunk=(1.0, 2.0), **keywords):
    total = lf.Accumulator(op, **keywords)
    total.add(chunk)
    return total


@pytest.mark.parametrize(
    ("misuse", "kind", "text"),
    [
        (lambda a: a.merge(started(offset=3)), ValueError, r"\[3, 5\), which are not neighbours"),
        (lambda a: a.merge(a), ValueError, "not neighbours"),
        (lambda a: a.merge(started("prod", offset=2)), ValueError, "another operator"),
        (lambda a: a.merge(started(offset=2, exact=True)), ValueError, "another operator"),
        (lambda a: a.merge(started(chunk=[1], offset=2)), TypeError, "int64"),
        (lambda a: a.merge(3), TypeError, "must be an Accumulator"),
        (lambda a: a.add(np.float32([1])), TypeError, "give the Accumulator a dtype"),
        (lambda a: a.add(["x"]), TypeError, "does not reduce"),
        (lambda a: a.add([1.0], where=[True, True]), ValueError, "broadcast"),
        (lambda _: started(offset=1).result(), ValueError, "needs the values from 0"),
        (lambda _: started(offset=-1), ValueError, "offset"),
        (lambda _: started(offset=2**63 - 2), ValueError, "ends past"),
        (lambda _: started("mean").result(initial=1), TypeError, "initial"),
    ],
)
def test_misuse_is_named_and_changes_nothing(misuse, kind, text):
    total = started()
    with pytest.raises(kind, match=text):
        misuse(total)
    assert (total.size, total.result()) == (2, 3)


def test_copies_are_apart():
    total = started()
    for clone in (copy.copy(total), copy.deepcopy(total)):
        clone.merge(started(offset=2))
        assert (clone.result(), total.result()) == (6, 3)


@pytest.mark.parametrize("number", [1, 2])
def test_a_pickle_of_each_format_opens(number):
    """It holds, for every operator, an accumulator of the first three of these values."""
    path = Path(__file__).parent / "stored" / f"accumulators-{number}.pickle"
    for (dtype, names, exact), total in pickle.loads(path.read_bytes()).items():
        x = (np.arange(7) * 1.5 + 1).astype(dtype)
        total.add(x[3:])
        for name, result in zip(names, total.result(), strict=True):
            expected = lf.reduce(x, name, exact=exact)
            if name == "logsumexp" and number == 1:  # Its state was rounded in another form.
                np.testing.assert_allclose(result, expected, rtol=1e-6)
            else:
                assert_same_bits(result, expected)
