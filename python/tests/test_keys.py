"""Each key, and each segment along an axis, has the bits of `reduce` over its own values."""

import pickle

import lanefold as lf
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lanefold._operators import BUILTINS
from libraries import ON_CPU, ON_GPU, load
from reference import BFLOAT16, assert_same_bits
from samples import INTEGERS, LAYOUTS, keywords_for, values
from test_scans import alone, check_samples, problems


def keys_for(length, count, seed):
    """Evenly spread or mostly 0, with some dropped."""
    random = np.random.default_rng(seed)
    spread = random.random(length) ** (1 if seed % 2 else 8)
    return np.where(random.random(length) < 0.1, -1, (count * spread).astype(int))


@settings(max_examples=400)
@given(problems(), st.sampled_from([1, 3, 40, 700]), st.sampled_from(["keys", "index", "segments"]))
def test_keys_and_segments(problem, count, cut):
    x, names, axis, keep, exact, seed = problem
    keys = keys_for(x.shape[axis], count, seed)
    keywords = keywords_for(names, exact) | ({} if keep is None else {"where": keep})
    if cut == "segments":
        keys.sort()
        offsets = np.searchsorted(keys, np.arange(count + 1))
        results = lf.reduce_segments(x, offsets, names, axis=axis, **keywords)
    else:
        by = lf.KeyIndex(keys, count) if cut == "index" else keys
        results = lf.reduce_by_key(x, by, names, axis, size=count, **keywords)
    for name, found in zip(names, results, strict=True):

        def result_at(line, index, k, name=name):
            kept = None if keep is None else np.moveaxis(keep, axis, -1)[index]
            places = np.flatnonzero(keys == k)
            result = alone(line, name, places, kept, **keywords_for([name], exact))
            counts_from_start = cut == "segments" and BUILTINS[name].gives_position and result >= 0
            return result - places[0] if counts_from_start else result

        assert found.shape[axis] == count
        check_samples(found, x, axis, result_at, seed)


@pytest.mark.parametrize("shape", [(300_000,), (60_000, 3), (9000, 40), (40, 9000)])
@pytest.mark.parametrize("count", [3, 5000])
def test_large_inputs_on_threads(shape, count):
    x, keys = values(shape), keys_for(shape[0], count, 0)
    total, at = lf.reduce_by_key(x, keys, ("sum", "argmax"), size=count)
    assert_same_bits(lf.reduce_by_key(x, lf.KeyIndex(keys, count), "sum"), total)
    for k in np.unique(keys[keys >= 0])[[0, 1, -1]]:
        places = np.flatnonzero(keys == k)
        assert_same_bits(total[k], lf.sum(x[places], 0))
        assert_same_bits(at[k], places[lf.argmax(x[places], 0)])


@pytest.mark.parametrize("name", ["sum", "mean", "max", "var", "count"])
def test_like_pandas(name):
    x, keys = values(500, "f8"), keys_for(500, 12, 1)
    x[::7] = np.nan
    expected = pd.Series(x[keys >= 0]).groupby(keys[keys >= 0]).agg(name)
    found = lf.reduce_by_key(x, keys, f"nan{name}", **keywords_for([name], False))
    np.testing.assert_allclose(found, expected)


def test_the_calls_that_stand_for_those_of_other_libraries():
    n, x, rows = 9, values(200, "f8"), values((200, 3), "f8")
    keys = abs(keys_for(200, n, 1))
    close = np.testing.assert_allclose
    close(lf.reduce_by_key(x, keys, "sum"), np.bincount(keys, x))
    close(lf.reduce_by_key(keys, keys, "count", size=n), np.bincount(keys, minlength=n))
    close(lf.reduce_by_key(x, keys, "nanmean"), pd.Series(x).groupby(keys).mean())
    sums = lf.reduce_by_key(rows, keys, "sum", size=n)
    close(sums, load("jax-cpu").module.ops.segment_sum(rows, keys, n))
    torch = load("torch-cpu").module
    close(sums, torch.zeros(n, 3).double().index_add(0, torch.tensor(keys), torch.tensor(rows)))


def test_hard_cases():
    ones = np.broadcast_to(np.float32(1), 1 << 25)
    assert lf.reduce_by_key(ones, np.zeros(1 << 25, "i1"), "mean").tolist() == [1]
    assert lf.reduce_by_key(np.ones(1000, BFLOAT16), [0] * 1000, "sum").tolist() == [1000]
    near = np.random.default_rng(0).normal(300, 0.1, 20_000).astype("f4")
    np.testing.assert_allclose(
        lf.reduce_by_key(near, [0] * len(near), "var"), near.var(dtype="f8"), rtol=1e-5
    )
    assert lf.reduce_by_key([-0.1, -0.2, -0.3], [0, 1, 0], "max").tolist() == [-0.1, -0.2]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", INTEGERS)
def test_keys_and_offsets_in_any_form(layout, dtype):
    x, form = np.array([[1, 10], [2, 20], [4, 40]]), LAYOUTS[layout]
    keys, expected = form(np.array([2, 0, 2], dtype)), [[2, 20], [0, 0], [5, 50]]
    assert lf.reduce_by_key(x, keys, "sum").tolist() == expected
    assert lf.reduce_by_key(x, lf.KeyIndex(keys), "sum").tolist() == expected
    offsets = form(np.array([0, 2, 3], dtype))
    assert lf.reduce_segments(x, offsets, "sum").tolist() == [[3, 30], [4, 40]]


def test_the_size_is_the_largest_key_and_one():
    assert lf.reduce_by_key([], [], "sum").shape == (0,)
    assert lf.reduce_by_key([1], [-4], "sum").shape == (0,)
    assert lf.reduce_by_key(np.ones((0, 2)), [], "prod", size=1).tolist() == [[1, 1]]
    index = lf.KeyIndex(np.array([127, 0], "i1"))
    assert (index.size, len(index)) == (128, 2)


def test_an_index_does_not_follow_its_keys():
    keys = np.array([0, 1])
    index = lf.KeyIndex(keys)
    keys[:] = 0
    assert lf.reduce_by_key([3, 4], index, "sum").tolist() == [3, 4]
    with pytest.raises(TypeError, match="cannot be pickled"):
        pickle.dumps(index)


def test_weights_functions_counts_and_masked_arrays():
    x, keys = np.array([1.0, 2, np.nan, 4]), [1, 0, 1, 0]
    assert lf.reduce_by_key(x, keys, "nanmean", weights=[1, 1, 1, 3]).tolist() == [3.5, 1]
    assert lf.reduce_by_key(x, keys, "nansum", min_count=2, fill_value=-1).tolist() == [6, -1]
    digits = lf.reduce_by_key([1, 2, 3, 4], keys, lambda a, b: 10 * a + b, size=3, initial=0)
    assert digits.tolist() == [24, 13, 0]
    masked = np.ma.array([1, 2, 3, 4], mask=[1, 0, 1, 0])
    assert lf.reduce_by_key(masked, keys, "max").tolist() == [4, None]
    filled = lf.reduce_segments(np.ones((3, 1)), [0, 1, 3], "sum", min_count=2)
    assert_same_bits(filled, np.array([[np.nan], [2]]))


@pytest.mark.parametrize(
    ("keys", "keywords", "error", "text"),
    [
        ([0, 1], {}, ValueError, "keys has length 2, and axis 0 of the array has 3"),
        (lf.KeyIndex([0, 1]), {}, ValueError, "the KeyIndex has length 2"),
        (lf.KeyIndex([0, 1, 0]), {"size": 3}, ValueError, "that of the KeyIndex is 2"),
        ([0.0, 1, 0], {}, TypeError, "must hold plain integers, not float64"),
        ([True, False, True], {}, TypeError, "not bool"),
        (None, {}, TypeError, "not None"),
        ([[0, 1, 0]], {}, ValueError, "one dimension"),
        (np.ma.array([0, 1, 0]), {}, TypeError, "masked array"),
        ([0, 2, 0], {"size": 2}, ValueError, r"keys\[1\] is 2, past the end"),
        ([0, 1, 0], {"size": -1}, ValueError, "size is -1"),
        ([0, 2**62, 0], {}, ValueError, "must be from 0 to 4294967295"),
        ([0, 1, 0], {"axis": 1}, np.exceptions.AxisError, "axis 1"),
        ([0, 1, 2], {}, ValueError, "out has shape"),
    ],
)
def test_refusals_write_nothing(keys, keywords, error, text):
    out = np.full(2, 7.0)
    with pytest.raises(error, match=text):
        lf.reduce_by_key(np.ones(3), keys, "sum", out=out, **keywords)
    assert out.tolist() == [7, 7]


def test_results_that_cannot_be_allocated():
    with pytest.raises(MemoryError):
        lf.reduce_by_key(np.broadcast_to(1.0, (1, 1 << 20)), [0], "sum", size=2**32 - 1)


@pytest.mark.parametrize("name", [*ON_CPU, *ON_GPU])
def test_each_library(name):
    library = load(name)
    for shape, count in [((100_000,), 70_000), ((100_000,), 5), ((3000, 70), 300)]:
        x, keys = values(shape), keys_for(shape[0], count, 0)
        theirs, their_keys = library.put(x), library.put(keys)
        for op in ("sum", ("var", "argmin")):
            expected = lf.reduce_by_key(x, keys, op)
            for by in (their_keys, keys, lf.KeyIndex(their_keys)):
                found = lf.reduce_by_key(theirs, by, op)
                for pair in (
                    [(found, expected)] if op == "sum" else zip(found, expected, strict=True)
                ):
                    assert_same_bits(library.get(pair[0]), pair[1])
    offsets = [0, 0, 9, 3000]
    found = lf.reduce_segments(theirs, offsets, "sum")
    assert_same_bits(library.get(found), lf.reduce_segments(x, offsets, "sum"))


def test_a_gpu_drops_keys_past_the_end_and_is_captured():
    library = load("torch")
    torch, x, keys = library.module, values(50_000), keys_for(50_000, 400, 1)
    theirs, their_keys, out = library.put(x), library.put(keys), library.put(np.zeros(300, "f4"))
    with pytest.raises(ValueError, match="KeyIndex is not on the device"):
        lf.reduce_by_key(theirs, lf.KeyIndex(keys), "sum")
    lf.reduce_by_key(theirs, their_keys, "sum", size=300)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        lf.reduce_by_key(theirs, their_keys, "sum", size=300, out=out)
    for shift in (0, 1):
        their_keys += shift
        graph.replay()
        assert_same_bits(library.get(out), lf.reduce_by_key(x, keys + shift, "sum")[:300])
