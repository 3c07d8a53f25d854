"""Each result of a scan or a window has the bits of `reduce` over its own values."""

import tracemalloc

import lanefold as lf
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lanefold._operators import BUILTINS
from reference import assert_same_bits
from samples import LAYOUTS, NAMES, NUMPY_TYPES, TYPES, keywords_for, values

SHAPES = [(1,), (9,), (70,), (4500,), (3, 40), (40, 3), (33, 70), (300, 5), (4, 35, 18)]


def alone(line, name, places, keep=None, **keywords):
    """The result of some places of a line, in their order. A position counts along the line."""
    picked = {"where": keep[places]} if keep is not None else {}
    if "weights" in keywords:
        keywords["weights"] = keywords["weights"][places]
    result = lf.reduce_segments(line[places], [0, len(places)], name, **picked, **keywords)[0]
    return places[result] if BUILTINS[name].gives_position and result >= 0 else result


def check_samples(found, x, axis, result_at, seed):
    """`result_at(line, index, i)` gives what place i of the line at `index` must hold."""
    random = np.random.default_rng(seed)
    found, x = np.moveaxis(found, axis, -1), np.moveaxis(x, axis, -1)
    length = found.shape[-1]
    for i in {0, length - 1, *random.integers(length, size=6).tolist()}:
        index = tuple(random.integers(x.shape[:-1]))
        assert_same_bits(found[index][i], result_at(x[index], index, i))


@st.composite
def problems(draw):
    dtype, shape = draw(st.sampled_from(TYPES)), draw(st.sampled_from(SHAPES))
    usable = [name for name in NAMES if not (dtype.kind == "c" and BUILTINS[name].real_only)]
    names = tuple(draw(st.lists(st.sampled_from(usable), min_size=1, max_size=3)))
    seed = draw(st.integers(0, 1000))
    x = draw(st.sampled_from(list(LAYOUTS.values())))(values(shape, dtype, seed, seed % 2 == 0))
    may_mask = not any(BUILTINS[name].needs_values for name in names)
    keep = values(shape, bool, seed) if may_mask and draw(st.booleans()) else None
    return x, names, draw(st.integers(-len(shape), len(shape) - 1)), keep, draw(st.booleans()), seed


def check_each_part(call, problem, places_of):
    x, names, axis, keep, exact, seed = problem
    masked = {} if keep is None else {"where": keep}
    results = call(x, names, axis, **masked, **keywords_for(names, exact))
    for name, found in zip(names, results, strict=True):

        def result_at(line, index, i, name=name):
            kept = None if keep is None else np.moveaxis(keep, axis, -1)[index]
            return alone(line, name, places_of(i, len(line)), kept, **keywords_for([name], exact))

        check_samples(found, x, axis, result_at, seed)


@settings(max_examples=400)
@given(problems(), st.booleans(), st.booleans())
def test_scans(problem, exclusive, reverse):
    # Ties go to the lowest index, which a reversed copy would turn round.
    reverse &= not any(BUILTINS[name].gives_position for name in problem[1])

    def places_of(i, length):
        places = np.arange(length - 1, i - 1, -1) if reverse else np.arange(i + 1)
        return places[:-1] if exclusive else places

    def call(*arguments, **keywords):
        return lf.scan(*arguments, exclusive=exclusive, reverse=reverse, **keywords)

    check_each_part(call, problem, places_of)


@settings(max_examples=400)
@given(problems(), st.sampled_from([1, 2, 3, 7, 16, 45, 1000, 10**30]), st.booleans())
def test_windows(problem, size, center):
    def places_of(i, length):
        end = i + 1 + ((size - 1) // 2 if center else 0)
        return np.arange(max(end - size, 0), min(end, length))

    def call(x, *arguments, **keywords):
        return lf.reduce_windows(x, size, *arguments, center=center, **keywords)

    check_each_part(call, problem, places_of)


def test_a_reversed_scan_counts_positions_along_the_axis():
    x = np.tile([1, 5, 2, 5, 3, 0], (20, 1))
    for view, axis in [(x[0], 0), (x, 1), (x.T.copy(), 0)]:
        found = np.moveaxis(lf.scan(view, "argmax", axis, reverse=True), axis, -1)
        assert (found == [1, 1, 3, 3, 4, 5]).all()


@pytest.mark.parametrize("name", ["cumsum", "cumprod", "nancumsum", "nancumprod"])
@pytest.mark.parametrize("dtype", NUMPY_TYPES, ids=str)
def test_numpys_functions_give_numpys_values_and_types(name, dtype):
    ours, theirs = getattr(lf, name), getattr(np, name)
    x = (np.arange(12).reshape(3, 4) % 3 + 1).astype(dtype)
    if dtype.kind in "fc":
        x[1, 2] = np.nan
    calls = [(x,), (x.T,), (x, 0), (x, -1), (x[:0], 0), (x[0, 0],), (x[0, 0], 0), (x, 1, "c16")]
    for arguments in [*calls, (x.tolist(),)]:
        np.testing.assert_array_equal(ours(*arguments), theirs(*arguments), strict=True)


def test_weights_and_initial():
    x, weights = values((5, 300), specials=True), abs(values(300, seed=1))
    found = lf.scan(x, "nanmean", weights=weights)
    check_samples(
        found, x, 1, lambda line, _, i: alone(line, "nanmean", np.arange(i + 1), weights=weights), 0
    )
    assert lf.scan([3, 1, 4], "sum", exclusive=True, initial=100).tolist() == [100, 103, 104]
    assert lf.reduce_windows([3, 1, 4], 2, "min", initial=2).tolist() == [2, 1, 1]


@pytest.mark.parametrize("shape", [(5000,), (70, 40)])
@pytest.mark.parametrize("is_masked", [False, True])
def test_a_function(shape, is_masked):
    pytest.importorskip("numba")

    def leaning(a, b):
        return a * 0.5 + b

    x, keep = values(shape, "float64"), values(shape, bool)

    def check(found, places_of):
        def result_at(line, index, i):
            kept = {"where": np.moveaxis(keep, 0, -1)[index][places_of(i)]} if is_masked else {}
            return lf.reduce(line[places_of(i)], leaning, initial=1, **kept)

        check_samples(found, x, 0, result_at, 0)

    keywords = {"initial": 1} | ({"where": keep} if is_masked else {})
    check(lf.scan(x, leaning, 0, exclusive=True, **keywords), np.arange)
    check(
        lf.reduce_windows(x, 13, leaning, 0, **keywords), lambda i: np.arange(max(i - 12, 0), i + 1)
    )


@pytest.mark.parametrize("threads", [2, 3, 7])
def test_any_number_of_threads(threads):
    x, before = values(600_001), lf.get_num_threads()
    results = []
    try:
        for count in (1, threads):
            lf.set_num_threads(count)
            results.append((*lf.scan(x, ("sum", "argmax")), lf.cumsum(x[1:].reshape(-1, 60), 0)))
    finally:
        lf.set_num_threads(before)
    for pair in zip(*results, strict=True):
        assert_same_bits(*pair)


def test_a_scan_in_place_takes_no_copy_and_other_overlaps_are_safe():
    x = values(1 << 21)
    expected, tail = lf.cumsum(x), x[:100].copy()
    tracemalloc.start()
    assert lf.cumsum(x, out=x) is x
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes // 100
    assert_same_bits(x, expected)
    sums = lf.reduce_windows(tail, 3, "sum")
    assert_same_bits(lf.reduce_windows(tail, 3, "sum", out=tail), sums)


@pytest.mark.parametrize("size", [1, 4, 5])
@pytest.mark.parametrize("center", [False, True])
@pytest.mark.parametrize("name", ["sum", "mean", "max", "std"])
def test_windows_agree_with_pandas_and_bottleneck(name, size, center):
    pandas, bottleneck = pytest.importorskip("pandas"), pytest.importorskip("bottleneck")
    x = values(60, "float64")
    x[[3, 20, 21, 22, 23, 24, 59]] = np.nan
    least, ddof = (size + 1) // 2, {"ddof": 0} if name == "std" else {}
    found = lf.reduce_windows(x, size, f"nan{name}", center=center, min_count=least)
    rolling = pandas.Series(x).rolling(size, least, center)
    np.testing.assert_allclose(found, getattr(rolling, name)(**ddof), atol=1e-7)
    if not center:
        np.testing.assert_allclose(
            found, getattr(bottleneck, f"move_{name}")(x, size, least), atol=1e-7
        )


def test_the_calls_that_stand_for_those_of_pandas():
    x = values(40, "float64")
    x[[3, 20, 21, 22]] = np.nan
    s = pytest.importorskip("pandas").Series(x)
    for theirs, ours in [
        (s.rolling(5).mean(), lf.reduce_windows(x, 5, "nanmean", min_count=5)),
        (s.rolling(4, 2, True).max(), lf.reduce_windows(x, 4, "nanmax", center=True, min_count=2)),
        (s.rolling(5).std(), lf.reduce_windows(x, 5, "nanstd", min_count=5, ddof=1)),
        (s.expanding().mean(), lf.scan(x, "nanmean")),
    ]:
        np.testing.assert_allclose(ours, theirs)


def test_min_count_leaves_out_what_each_operator_leaves_out():
    nan, x = np.nan, np.array([1, np.nan, 2, 4, 8])
    plain, skipping = lf.reduce_windows(
        x, 2, ("count", "nancount"), min_count=2, fill_value=(-1, -2)
    )
    assert (plain.tolist(), skipping.tolist()) == ([-1, 2, 2, 2, 2], [-2, -2, -2, 2, 2])
    found = lf.reduce_windows(
        x, 2, "nansum", min_count=2, where=x != 8, out=np.zeros(10, ">f4")[::2]
    )
    np.testing.assert_array_equal(found, [nan, nan, nan, 6, nan])
    found = lf.reduce_windows(x, 2, "nansum", min_count=2, weights=[1, 1, 1, 2, nan])
    np.testing.assert_array_equal(found, [nan, nan, nan, 10, nan])
    found = lf.reduce_segments(x, [0, 0, 2, 5], "nanmax", min_count=2, fill_value=-1)
    assert found.tolist() == [-1, -1, 8]


@pytest.mark.parametrize("name", NAMES)
def test_min_count_fills_just_the_results_of_too_few_values(name):
    x, size, least = values((3, 200), specials=True), 4, 4
    counter = "nancount" if BUILTINS[name].skips_nan else "count"
    plain, counts = lf.reduce_windows(x, size, (name, counter))
    found = lf.reduce_windows(x, size, name, min_count=least, fill_value=1)
    assert_same_bits(found, np.where(counts < least, plain.dtype.type(1), plain))


def test_a_masked_array_masks_the_results_that_have_no_value():
    x = np.ma.masked_equal([0, 3, 0, 0, 4], 0)
    assert lf.cumsum(x).tolist() == [None, 3, 3, 3, 7]
    assert lf.reduce_windows(x, 2, "max").tolist() == [None, 3, 3, None, 4]
    found = lf.reduce_windows(x, 2, "argmax", min_count=1, fill_value=7)
    assert found.tolist() == [None, 1, 1, None, 4]


def test_hard_cases():
    assert lf.cumsum(np.ones(1 << 25, "float32"))[-1] == 1 << 25
    assert lf.scan([-np.inf, -np.inf, 1], "logsumexp").tolist() == [-np.inf, -np.inf, 1]
    np.testing.assert_array_equal(lf.scan([1, 3, np.nan, 5], "max"), [1, 3, np.nan, np.nan])
    assert lf.reduce_windows([1, np.inf, 1, 1], 2, "sum")[-1] == 2
    assert lf.reduce_windows([1200, 1.3e17, 1.5e17, 1995, 1990], 2, "std", ddof=1)[-1] == 12.5**0.5
    assert lf.cumsum([1e100, 1, -1e100], exact=True)[-1] == 1


@pytest.mark.parametrize(
    ("error", "text", "call"),
    [
        (ValueError, "size is 0", lambda x, out: lf.reduce_windows(x, 0, "sum", out=out)),
        (TypeError, "integer", lambda x, out: lf.reduce_windows(x, 2.5, "sum", out=out)),
        (ValueError, "axis 2 is out of bounds", lambda x, out: lf.scan(x, "sum", 2, out=out)),
        (TypeError, "integer", lambda x, out: lf.cumsum(x, (0, 1), out=out)),
        (ValueError, "out has shape", lambda x, out: lf.cumsum(x, out=out)),
        (
            ValueError,
            "min_count is -1",
            lambda x, out: lf.reduce_windows(x, 2, "sum", min_count=-1, out=out),
        ),
        (
            TypeError,
            "needs a fill_value",
            lambda x, out: lf.reduce_windows(x, 2, "sum", min_count=2, out=out),
        ),
        (
            ValueError,
            "pass initial",
            lambda x, out: lf.scan(x, lambda a, _: a, exclusive=True, out=out),
        ),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(error, text, call):
    out = np.full((2, 3), 7)
    with pytest.raises(error, match=text):
        call(np.ones((2, 3), int), out)
    assert (out == 7).all()
